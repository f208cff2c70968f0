"""Who works with whom in a law firm, and what does leaving out closure do to the answer?

    python examples/lawyers_collaboration.py lazega_edges.csv lazega_nodes.csv

Emmanuel Lazega surveyed the 36 partners (The Collegial Phenomenon, 2001). The R package sand
(Kolaczyk and Csárdi) publishes the data. Without files, a firm like it is simulated.
"""

import sys

import numpy as np
import pandas as pd

import jaxnet as jn

ergm = jn.models.ergm
attributes = [
    ergm.edges(),
    *map(ergm.nodecov, ["Seniority", "Practice"]),
    *map(ergm.nodematch, ["Practice", "Gender", "Office"]),
]
terms = [*attributes, ergm.gwesp(np.log(3))]
if sys.argv[2:]:
    g = jn.read(sys.argv[1], nodes=sys.argv[2])
else:
    i = np.arange(36)
    columns = {"Seniority": i + 1, "Practice": 1 + i % 2, "Gender": i > 29, "Office": i % 3 == 0}
    firm = jn.Graph.from_edges([], 36, node_attrs=columns)
    g = ergm.simulate(0, firm, terms, [-7, 0.025, 0.4, 0.8, 0.7, 1.2, 0.6])[0].graph

plain, closure = ergm.fit(0, g, attributes), ergm.fit(0, g, terms)
print(closure.summary(), end="\n\n")
print(
    pd.DataFrame({"with closure": closure.coef, "without": plain.coef.round(3)}, closure.coef.index)
)
print(f"AIC {closure.aic:.1f} with closure, {plain.aic:.1f} without")
closure.plot().figure.savefig("lawyers_collaboration.png", dpi=100)
print("Saved lawyers_collaboration.png")
