"""Statistics of a `Graph`, or of every replicate of a `Batch` along a leading axis."""

from jaxnet.stats.connectivity import largest_component
from jaxnet.stats.counts import density, mean_degree, n_edges, n_nodes
from jaxnet.stats.degree import assortativity, degree_counts, degrees
from jaxnet.stats.from_host import from_networkx
from jaxnet.stats.lookup import by_name
from jaxnet.stats.triangle import clustering, mean_clustering, transitivity, triangles

__all__ = [
    "assortativity",
    "by_name",
    "clustering",
    "degree_counts",
    "degrees",
    "density",
    "from_networkx",
    "largest_component",
    "mean_clustering",
    "mean_degree",
    "n_edges",
    "n_nodes",
    "transitivity",
    "triangles",
]
