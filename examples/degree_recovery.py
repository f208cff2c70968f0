"""Two groups with different degrees: does a sample of 10% or 30% of the nodes still show them?

    python examples/degree_recovery.py 5000

The network is a block model of density 0.08 with the given number of nodes, or a quick 500.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import jaxnet as jn

n = int(sys.argv[1]) if sys.argv[1:] else 500
group = np.arange(n) % 2
chance = np.array([[0.16, 0.04], [0.04, 0.08]])[group][:, group]
linked = np.triu(np.random.default_rng(0).random((n, n)) < chance, 1)
g = jn.Graph.from_edges(np.argwhere(linked), nodes=n)

figure, axes = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
for ax, p in zip(axes, (0.1, 0.3), strict=True):
    sample = jn.designs.Induced(p=p).sample(0, g)[0]
    fit = jn.estimate.degree_distribution(sample)
    fit.with_bands(0, replicates=32).plot(ax, cumulative=False, truth=g)
    ax.set_title(f"{p:.0%} of {n:,} nodes")
    print(f"p = {p}: mean degree {fit.mean:.1f}, against {2 * g.n_edges / n:.1f} in the whole")
figure.savefig("degree_recovery.png", dpi=120)
print("Saved degree_recovery.png")
