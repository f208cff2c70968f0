"""Statistics by name."""

from collections.abc import Callable
from typing import Any

from jaxnet.core.arguments import unknown_name
from jaxnet.stats import connectivity, counts, degree, triangle

Statistic = Callable[..., Any]


def _named(*functions: Statistic) -> dict[str, Statistic]:
    return {function.__name__: function for function in functions}


#: The statistics that give one number per graph.
SCALARS = _named(
    counts.n_nodes,
    counts.n_edges,
    counts.density,
    counts.mean_degree,
    triangle.triangles,
    triangle.transitivity,
    triangle.mean_clustering,
    degree.assortativity,
    connectivity.largest_component,
)
#: Those that give an array per graph.
ARRAYS = _named(degree.degrees, degree.degree_counts, triangle.clustering)


def by_name(name: str) -> Statistic:
    """The built-in statistic of this name; an unknown name is an error with the nearest one."""
    known = SCALARS | ARRAYS
    if name not in known:
        raise unknown_name("statistic", name, known)
    return known[name]
