"""From one sample to the whole network. Each estimator takes a `Sample` or a `Batch`."""

from jaxnet.estimate.counts import edges, mean_degree, nodes, transitivity, triangles
from jaxnet.estimate.hidden import hidden_population
from jaxnet.estimate.values import mean, total

__all__ = [
    "edges",
    "hidden_population",
    "mean",
    "mean_degree",
    "nodes",
    "total",
    "transitivity",
    "triangles",
]
