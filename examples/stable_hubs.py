"""Would the most central nodes still lead if the network had been crawled, or measured with noise?

python examples/stable_hubs.py [FILE]
"""

import sys

import jaxnet as jn
from jaxnet.designs import EdgeNoise, RandomWalk, Snowball, Star, Traceroute

g = jn.read(sys.argv[1]) if sys.argv[1:] else jn.karate_club()
half = g.n_nodes // 2
designs = [
    Star(p=0.2),
    RandomWalk(size=half),
    Traceroute(sources=3, targets=half),
    Snowball(seeds=2, size=half).then(EdgeNoise(missing=0.2, spurious_share=0.1)),
]
result = jn.rank_stability(0, g, designs, "betweenness", replicates=100, top=5)
print(result)
nodes = result.nodes()
print(nodes[nodes["rank"] <= 3].to_string())
