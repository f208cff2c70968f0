"""Do a village's communities survive when half of its contacts are missed?

    python examples/communities.py tnet_malawi_pilot.csv.gz

The Malawi contacts (Ozella et al., EPJ Data Science 10, 46, 2021) are published by SocioPatterns.
Any other network file works too, and without one the karate club is used.
"""

import sys

import jax
import matplotlib.pyplot as plt
import numpy as np

import jaxnet as jn

g = jn.read(sys.argv[1]) if sys.argv[1:] else jn.karate_club()
key = jax.random.key(0)
whole = jn.stats.louvain(key, g)
sizes = np.bincount(whole.membership)
print(f"{g}: modularity {whole.modularity:.3f}, {whole.n_communities} communities of {sizes}")

halves = jn.stats.louvain(key, jn.designs.Incident(p=0.5).sample(key, g, replicates=100))
sampled_sizes = np.concatenate(
    [np.bincount(row[row >= 0]) for row in np.asarray(halves.membership)]
)
print(
    f"At p = 0.5: modularity {halves.modularity.mean():.3f}, {halves.n_communities.mean():.1f} "
    "communities"
)

figure, axes = plt.subplots(2, 2, figsize=(9, 7), layout="constrained")
panels = [
    ("modularity", halves.modularity, [whole.modularity]),
    ("number of communities", halves.n_communities, [whole.n_communities]),
    ("size of a community", sampled_sizes, sizes),
]
for ax, (name, sampled, true) in zip(axes.flat, panels, strict=False):
    bins = 15 if name == "modularity" else np.arange(sampled.min(), sampled.max() + 2) - 0.5
    ax.hist(sampled, bins)
    for value in true:
        ax.axvline(value, color="0.3", linestyle="--", linewidth=1)
    ax.set(xlabel=f"{name} at p = 0.5", ylabel="count")

# Modularity rises as edges are lost: a sparser graph is easier to cut.
designs = [jn.designs.Incident(p=p / 10) for p in range(1, 11)]
jn.study(key, g, designs, "louvain", replicates=100).plot(axes[1, 1]).set_ylabel("modularity")
figure.suptitle("Dashed lines are the whole graph")
figure.savefig("communities.png", dpi=110)
print("Saved communities.png")
