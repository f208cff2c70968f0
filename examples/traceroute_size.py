"""How many nodes has the Internet, if traceroutes reach only some of them?

    python examples/traceroute_size.py as20000102.txt

The map of autonomous systems of 2 January 2000, from the Route Views project, is published by the
Stanford Network Analysis Project at snap.stanford.edu. Any other network file works too, and
without one a random graph with hubs is used.
"""

import sys

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import jaxnet as jn

g = (
    jn.read(sys.argv[1])
    if sys.argv[1:]
    else jn.Graph.from_networkx(nx.barabasi_albert_graph(600, 2, seed=0))
)
densities = np.geomspace(0.02, 0.4, 7) if sys.argv[1:] else np.array([0.2])
designs = [jn.designs.Traceroute(sources=5, targets=round(x * g.n_nodes)) for x in densities]
counts = {"nodes seen": "n_nodes", "leave one out": jn.estimate.nodes}
result = jn.study(0, g, designs, counts, replicates=128)
print(
    result.to_frame()[["design", "statistic", "q50", "coverage", "undefined"]].to_string(
        index=False
    )
)

figure, ax = plt.subplots(figsize=(6, 4), layout="constrained")
for name, values in result.values.items():
    low, middle, high = np.nanquantile(values / g.n_nodes, [0.25, 0.5, 0.75], axis=1)
    ax.errorbar(densities, middle, [middle - low, high - middle], marker="o", label=name)
ax.axhline(1, color="0.3", linestyle="--", linewidth=1)
ax.set(xscale="log", xlabel="targets per node", ylabel="count / true number of nodes", ylim=0)
ax.set_xticks(densities, [f"{x:.2f}" for x in densities])
ax.minorticks_off()
ax.legend(title="median and central half", frameon=False)
figure.savefig("traceroute_size.png", dpi=120)
print("Saved traceroute_size.png")
