"""Statistics by name."""

from collections.abc import Callable
from typing import Any

from jaxnet.core.arguments import unknown_name
from jaxnet.stats import (
    centrality,
    community,
    connectivity,
    counts,
    degree,
    paths,
    power_law,
    triangle,
)

Statistic = Callable[..., Any]


def _named(*functions: Statistic) -> dict[str, Statistic]:
    return {function.__name__: function for function in functions}


#: One number per graph, from a few passes over a block.
QUICK = _named(
    counts.n_nodes,
    counts.n_edges,
    counts.density,
    counts.mean_degree,
    triangle.triangles,
    triangle.transitivity,
    triangle.mean_clustering,
    degree.assortativity,
    connectivity.largest_component,
    power_law.degree_exponent,
)
#: One number per graph, from searches of each replicate.
SLOW = _named(paths.mean_path_length, power_law.betweenness_exponent, community.louvain)
#: One number per node.
PER_NODE = _named(
    degree.degrees,
    triangle.clustering,
    centrality.strength,
    centrality.pagerank,
    centrality.eigenvector,
    paths.closeness,
    paths.betweenness,
)
_OTHERS = _named(degree.degree_counts, community.modularity)


def by_name(name: str) -> Statistic:
    """The built-in statistic of this name; an unknown name is an error with the nearest one."""
    known = QUICK | SLOW | PER_NODE | _OTHERS
    if name not in known:
        raise unknown_name("statistic", name, known)
    return known[name]
