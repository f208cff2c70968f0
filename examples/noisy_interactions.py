"""Which protein interactions are real, when a screen misses some and invents others?

    python examples/noisy_interactions.py ppi.CC_edges.csv ppi.CC_nodes.csv

The yeast "cell communication" network (Jiang et al., BMC Bioinformatics 9, 350, 2008) is published
in the R package sand (Kolaczyk and Csárdi). It stands for the truth here, and errors are added to
it. Without the files, a small network with motifs is simulated.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import jaxnet as jn

em = jn.models.eigenmodel


def simulated_proteins():
    random = np.random.default_rng(0)
    motifs, hidden = random.random((48, 3)) < 0.2, random.normal(size=(48, 2))
    pull = 0.7 * hidden @ hidden.T + 1.0 * motifs @ motifs.T - 1.8
    edges = np.argwhere(np.triu(pull > random.normal(size=pull.shape), 1))
    attrs = {f"IPR{i}": x.astype(int) for i, x in enumerate(motifs.T)}
    return jn.Graph.from_edges(edges, nodes=48, node_attrs=attrs)


g = jn.read(sys.argv[1], nodes=sys.argv[2]) if sys.argv[1:] else simulated_proteins()
motifs = g.node_table().filter(like="IPR").to_numpy()
g = g.with_attrs({"motifs": motifs.sum(1)})
terms = [em.nodecov("motifs"), em.edgecov(motifs @ motifs.T, "shared motifs")]
indices = np.column_stack(np.triu_indices(g.n_nodes, 1))
pairs, is_edge = g.labels[indices], g.to_dense()[*indices.T] > 0

# A screen misses 30% of the interactions, and adds a fifth as many false ones as there are true.
missed, spurious = 0.3, 0.2 * is_edge.sum() / (~is_edge).sum()
screens = jn.designs.EdgeNoise(missing=missed, spurious=spurious).sample(0, g, replicates=2)
first = screens[0].graph
# A follow-up has settled the truth of a tenth of the pairs, chosen at random.
settled = np.random.default_rng(1).random(len(pairs)) < 0.1
gold = pd.DataFrame(pairs[settled]).assign(edge=is_edge[settled])

fits = {
    "plain, one screen": em.fit(0, first, covariates=terms),
    "LEPLU, one screen and gold": em.leplu(0, first, covariates=terms, gold=gold),
    "LEPLU, two screens": em.leplu(
        0, jn.Measurements.from_graphs(screens, nodes=g), covariates=terms
    ),
}
print(f"{g}; true rates {spurious:.4f} and {missed}\n")
rows = {}
for name, fit in fits.items():
    print(f"{name}\n{fit}\n")
    chance = fit.edge_probability(pairs)
    rows[name] = {
        "expected edges": chance.sum(),
        "squared error on unsettled pairs": ((chance - is_edge)[~settled] ** 2).sum(),
    }
print(pd.DataFrame(rows).T.round(1))

best = fits["LEPLU, two screens"]
print("\nThe reported interactions to doubt most:")
print(best.doubtful(5))

figure, axes = plt.subplots(2, 2, figsize=(9, 6.5), layout="constrained")
for row, name in zip(axes, list(fits)[1:], strict=True):
    for ax, truth in zip(fits[name].plot_error_rates(row), (spurious, missed), strict=True):
        ax.axvline(truth, color="C3", linestyle="--")
        ax.set_title(name, fontsize="medium")
figure.suptitle("Dashed lines are the true rates")
figure.savefig("noisy_interactions.png", dpi=110)
print("Saved noisy_interactions.png")
