"""Statistics of a `Graph`, or of every replicate of a `Batch` along a leading axis."""

from jaxnet.stats.centrality import eigenvector, pagerank, strength
from jaxnet.stats.community import Communities, louvain, modularity
from jaxnet.stats.connectivity import largest_component
from jaxnet.stats.counts import density, mean_degree, n_edges, n_nodes
from jaxnet.stats.degree import assortativity, degree_counts, degrees
from jaxnet.stats.from_host import from_networkx
from jaxnet.stats.lookup import by_name
from jaxnet.stats.paths import (
    Sampled,
    betweenness,
    closeness,
    mean_path_length,
    sampled_betweenness,
    sampled_closeness,
    sampled_mean_path_length,
)
from jaxnet.stats.power_law import betweenness_exponent, degree_exponent
from jaxnet.stats.triangle import clustering, mean_clustering, transitivity, triangles

__all__ = [
    "Communities",
    "Sampled",
    "assortativity",
    "betweenness",
    "betweenness_exponent",
    "by_name",
    "closeness",
    "clustering",
    "degree_counts",
    "degree_exponent",
    "degrees",
    "density",
    "eigenvector",
    "from_networkx",
    "largest_component",
    "louvain",
    "mean_clustering",
    "mean_degree",
    "mean_path_length",
    "modularity",
    "n_edges",
    "n_nodes",
    "pagerank",
    "sampled_betweenness",
    "sampled_closeness",
    "sampled_mean_path_length",
    "strength",
    "transitivity",
    "triangles",
]
