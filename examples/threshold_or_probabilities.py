"""What is lost when a network with confidences is cut at a threshold?

python examples/threshold_or_probabilities.py [FILE]

FILE has rows of two proteins and a probability, as do the core and extended sets of Krogan et al.,
Nature 440, 637 (2006). Without one, a simulated screen of 30 complexes is used.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import jaxnet as jn
from jaxnet import uncertain

if sys.argv[1:]:
    pg = jn.ProbabilisticGraph(jn.read(sys.argv[1]))
else:
    random, complexes = np.random.default_rng(0), np.arange(240) // 8
    together = complexes[:, None] == complexes
    reported = np.triu(random.random(together.shape) < np.where(together, 0.7, 0.012), 1)
    pg = jn.ProbabilisticGraph(reported * random.beta(np.where(together, 2, 0.8), 1.2))

names = ["n_edges", "triangles", "mean_clustering", "transitivity", "largest_component"]
cuts = {f"cut at {cut}": pg.most_likely(cut) for cut in (0.2, 0.5, 0.8)}
table = pd.DataFrame(
    {title: [float(jn.stats.by_name(name)(g)) for name in names] for title, g in cuts.items()},
    names,
)
clustering = uncertain.expected_clustering(pg)
exact = [uncertain.expected_edges(pg), uncertain.expected_triangles(pg), clustering.mean()]
table["exact mean"] = pd.Series(np.array(exact), names[:3])
worlds = jn.study(0, pg, names, replicates=1000).to_frame().set_index("statistic")
table[["mean of worlds", "2.5%", "97.5%"]] = worlds[["mean", "q2.5", "q97.5"]]
print(pg, table.to_string(float_format="{:.4g}".format, na_rep=""), sep="\n")

cut = cuts["cut at 0.5"]
between = {"best paths": uncertain.betweenness(pg, 0.8), "cut at 0.5": jn.stats.betweenness(cut)}
ranks = pd.DataFrame(between, pg.labels).rank(ascending=False).sort_values("best paths")
print(f"\nRanks by betweenness:\n{ranks.head().to_string(float_format='{:g}'.format)}")

# The protein that the cut leaves without an edge, and that is most likely to have one.
lost = pg.labels[np.argmax(uncertain.expected_degrees(pg) * (jn.stats.degrees(cut) == 0))]
joined = uncertain.connection_probability(0, pg, lost, ranks.index[0], replicates=1000)
print(
    f"\nThe cut isolates {lost}, which is connected to {ranks.index[0]} in {joined.value:.1%} "
    "of worlds."
)
print("The best path:", uncertain.best_path(pg, lost, ranks.index[0], 0.8))
print(f"\n{uncertain.measure_next(pg, 'triangles')}")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
left.scatter(jn.stats.clustering(cut), clustering, s=8, alpha=0.4)
left.set(xlabel="clustering, cut at 0.5", ylabel="expected clustering")
left.axline((0, 0), slope=1, color="0.5", linewidth=1)
right.plot(uncertain.expected_degree_counts(pg, max_degree=15), "o-", label="expected")
for title, g in cuts.items():
    right.plot(np.asarray(jn.stats.degree_counts(g))[:16], linewidth=1, label=title)
right.set(xlabel="degree", ylabel="proteins")
right.legend()
plt.savefig("threshold_or_probabilities.png", dpi=130)
print("Saved threshold_or_probabilities.png")
