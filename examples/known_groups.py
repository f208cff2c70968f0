"""Does a block model find the groups that a network is known to have?

    python examples/known_groups.py fblog_edges.csv PolParty fblog_nodes.csv
    python examples/known_groups.py football.gml value

The French political blogs and their parties were collected by the Observatoire Présidentielle, and
are published in the R package sand (Kolaczyk and Csárdi). The college football games and their
conferences (Girvan and Newman, PNAS 99, 7821, 2002) are published by Mark Newman. Without a file,
the karate club and its two factions are used.
"""

import sys

import matplotlib.pyplot as plt
import pandas as pd

import jaxnet as jn

file, known, nodes = (*sys.argv[1:], None)[:3] if sys.argv[2:] else (None, "club", None)
g = jn.read(file, nodes=nodes) if file else jn.karate_club()
groups = g.node_attrs[known]

figure, axes = plt.subplots(2, 3, figsize=(13, 8), layout="constrained")
for ax, corrected in zip(axes[0], (False, True), strict=False):
    fit = jn.models.sbm.fit(0, g, degree_correction=corrected)
    agreement = jn.models.sbm.adjusted_rand(fit.membership, groups)
    name = "Degree-corrected" if corrected else "Plain"
    print(f"\n{name}: ICL {fit.icl:.1f}, adjusted Rand index {agreement:.2f}")
    print(pd.crosstab(groups, fit.membership, rownames=[known], colnames=["block"]))
    fit.plot(ax).set_title(f"{name}: {fit.n_blocks} blocks")

best = jn.models.sbm.fit(0, g, degree_correction="auto")
best.plot_icl(axes[0, 2])
check = best.goodness_of_fit(1)
print(f"\n{check}")
check.plot(axes[1])
figure.savefig("known_groups.png", dpi=100)
print("Saved known_groups.png")
