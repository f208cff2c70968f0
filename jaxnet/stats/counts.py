"""How many nodes and edges there are."""

import jax
from jax import Array

from jaxnet.core.batch import Batch
from jaxnet.core.graph import Graph
from jaxnet.stats._evaluate import evaluate, ratio


def n_nodes(graphs: Graph | Batch) -> Array:
    """The number of nodes, isolated ones included. Works under `jit` and `vmap`."""
    return evaluate(graphs, lambda block: block.n_nodes)


def n_edges(graphs: Graph | Batch) -> Array:
    """The number of edges. Works under `jit` and `vmap`."""
    return evaluate(graphs, lambda block: block.n_edges)


def density(graphs: Graph | Batch) -> Array:
    """Edges per possible pair of present nodes; NaN without such a pair.

    In a two-mode graph only pairs across the sides are possible, and with blocks only pairs
    within one. Works under `jit` and `vmap`.

    Examples
    --------
    >>> import jaxnet as jn
    >>> float(jn.stats.density(jn.Graph.from_biadjacency([[1, 0], [0, 1]])))
    0.5
    """
    return evaluate(graphs, lambda block: ratio(block.n_edges, block.n_pairs))


def mean_degree(graphs: Graph | Batch) -> Array:
    """Twice the edges per node; NaN without nodes. Works under `jit` and `vmap`."""
    return evaluate(graphs, lambda block: _mean_degree(block.n_edges, block.n_nodes))


@jax.jit
def _mean_degree(edges: Array, nodes: Array) -> Array:
    return ratio(2 * edges, nodes)
