"""How many packets must a monitor keep before the groups of a peer-to-peer network show?

    python examples/thinned_groups.py 10000

The network is simulated, with three groups whose links carry different loads. The argument is its
number of nodes.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import jaxnet as jn

n_nodes = int(sys.argv[1]) if sys.argv[1:] else 1000
shares = np.array([0.5, 0.3, 0.2])
rates = np.array([[24, 3, 1.5], [3, 36, 6], [1.5, 6, 60]]) / n_nodes
loads = [[1, 1, 1], [1, 2, 2], [1, 2, 4]]
g = jn.generators.block_model(0, np.round(shares * n_nodes).astype(int), rates)[0].graph

kept, rows = [0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0], []
print("    p  nodes seen  blocks  agreement  agreement if told 3")
for p in kept:
    sample = jn.designs.Packets(p, loads).sample(1, g)[0]
    truth = sample.graph.node_attrs["block"]
    free, told = (jn.models.sbm.fit(2, sample, blocks) for blocks in (range(1, 6), 3))
    agreement = [jn.models.sbm.adjusted_rand(fit.membership, truth) for fit in (free, told)]
    rows.append([sample.graph.n_nodes / n_nodes, *agreement])
    print(
        f"{p:5}  {rows[-1][0]:10.0%}  {free.n_blocks:6}  {agreement[0]:9.2f}  {agreement[1]:19.2f}"
    )

labels = ["share of the nodes seen", "agreement, blocks by ICL", "agreement, told 3 blocks"]
figure, ax = plt.subplots(layout="constrained")
ax.semilogx(kept, rows, ".-", label=labels)
ax.set_xticks(kept, map(str, kept))
ax.minorticks_off()
ax.set(xlabel="share of the packets kept", ylim=(-0.03, 1.03))
ax.legend(frameon=False)
figure.savefig("thinned_groups.png", dpi=110)
print("Saved thinned_groups.png")
