"""Which peers does a packet monitor see? Theory (lines) over simulation, for three groups.

    python examples/peer_to_peer.py 1000000

Busy peers have more links and heavier traffic, so a low sampling rate shows mostly them. Without a
number of nodes, a quick 40,000 are used.
"""

import sys

import numpy as np
from scipy.sparse.csgraph import connected_components

import jaxnet as jn

n = int(float(sys.argv[1])) if sys.argv[1:] else 40_000
groups = {"casual": n // 2, "regular": 3 * n // 10, "busy": n // 5}
sizes = np.array(list(groups.values()))
rates = np.array([[8, 1, 0.5], [1, 12, 2], [0.5, 2, 20]]) / n
packets = [[1, 1, 1], [1, 2, 2], [1, 2, 4]]

critical = jn.percolation.packet_threshold(groups, rates, packets)
print(f"The links seen have a giant component from p = {critical:.4f} on.")
print(jn.percolation.packet_sampling(groups, rates, [0.01, 0.1, 0.3], packets))
ax = jn.percolation.packet_sampling(groups, rates, np.linspace(0, 0.5, 64), packets).plot()

network = jn.generators.block_model(0, sizes, rates)[0].graph
for p in np.linspace(0.025, 0.475, 10):
    seen = jn.designs.Packets(p, packets).sample(0, network)[0].graph
    group, component = seen.node_attrs["block"], connected_components(seen.to_scipy(), False)[1]
    in_largest = component == np.bincount(component).argmax()
    for k, size in enumerate(sizes):
        ax.plot(p, (group == k).sum() / size, f"C{k}o", fillstyle="none")
        ax.plot(p, (group[in_largest] == k).sum() / size, f"C{k}o")
ax.set_title(f"{n:,} peers")
ax.figure.savefig("peer_to_peer.png", dpi=120)
print("Saved peer_to_peer.png")
