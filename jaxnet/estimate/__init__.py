"""From one sample to the whole network. Each estimator takes a `Sample` or a `Batch`."""

from jaxnet.estimate.counts import edges, mean_degree, nodes, transitivity, triangles
from jaxnet.estimate.degrees.distribution import degree_distribution, degrees_from_counts
from jaxnet.estimate.degrees.result import DegreeDistribution
from jaxnet.estimate.hidden import hidden_population
from jaxnet.estimate.planning import Plan, plan
from jaxnet.estimate.values import mean, total

__all__ = [
    "DegreeDistribution",
    "Plan",
    "degree_distribution",
    "degrees_from_counts",
    "edges",
    "hidden_population",
    "mean",
    "mean_degree",
    "nodes",
    "plan",
    "total",
    "transitivity",
    "triangles",
]
