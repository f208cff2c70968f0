"""From repeated measurements to an interval for each node's betweenness.

python examples/centrality_interval.py [FILE]

FILE has rows of a time and two people, as do the contacts on a hospital ward in Lyon from
SocioPatterns (Vanhems et al., PLoS ONE 8, e73970, 2013). Without one, the karate club is surveyed
five times with errors, and the truth is shown beside the interval.

The observer takes all pairs as equally likely beforehand. That pulls hubs towards the rest, so
their intervals lie low unless the measurements are many.
"""

import sys

import numpy as np
import pandas as pd

import jaxnet as jn

truth = None
if sys.argv[1:]:
    events = pd.read_csv(sys.argv[1], sep=r"\s+", header=None, usecols=[0, 1, 2], names=[*"tij"])
    data = jn.Measurements.from_events(events, "i", "j", "t", windows=4)
else:
    truth = jn.karate_club()
    surveys = jn.designs.EdgeNoise(missing=0.4, spurious=0.02).sample(0, truth, replicates=5)
    data = jn.Measurements.from_graphs(surveys)

# Each world takes its error rates from the posterior, and then its edges given those rates.
pg = jn.uncertain.bayesian_edge_observer(1, data).graph
values = np.asarray(jn.stats.betweenness(pg.sample(2, replicates=1000)))

table = pd.DataFrame(
    np.quantile(values, [0.025, 0.5, 0.975], axis=0).T, pg.labels, ["low", "median", "high"]
)
table["every pair seen"] = jn.stats.betweenness(pg.graph)
table["most likely graph"] = jn.stats.betweenness(pg.most_likely())
table["chance of leading"] = (values == values.max(1, keepdims=True)).mean(0)
if truth is not None:
    table["truth"] = pd.Series(jn.stats.betweenness(truth), truth.labels)
print(data, pg, table.nlargest(8, "median").round(2).to_string(), sep="\n")
print("The prior takes all pairs as alike, so a hub may lie above its 95% interval.")
