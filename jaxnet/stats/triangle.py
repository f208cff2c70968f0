"""Triangles and the clustering measures built on them."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxnet._kernels.bits import Bits, unpack
from jaxnet._kernels.tiles import sum_rows
from jaxnet.core.batch import Batch
from jaxnet.core.graph import Graph
from jaxnet.stats._evaluate import evaluate, per_node, ratio


def triangles(graphs: Graph | Batch) -> Array:
    """The number of triangles. Works under `jit` and `vmap`."""
    return evaluate(graphs, lambda block: block.triangles)


def transitivity(graphs: Graph | Batch) -> Array:
    """Three times the triangles per path of two edges; NaN without such a path.

    Works under `jit` and `vmap`.

    Examples
    --------
    >>> import jaxnet as jn
    >>> round(float(jn.stats.transitivity(jn.karate_club())), 4)
    0.2557
    """
    return evaluate(graphs, lambda block: _transitivity(block.triangles, *block.degree_powers[:2]))


@jax.jit
def _transitivity(count: Array, ends: Array, squares: Array) -> Array:
    return ratio(6 * count, squares - ends)


def clustering(graphs: Graph | Batch) -> Array:
    """The share of pairs of each node's neighbours that are linked (Watts and Strogatz 1998).

    It is 0 below degree 2, and NaN for an absent node. Works under `jit` and `vmap`.
    """
    return per_node(graphs, lambda b: _clustering(b.node_triangles, b.degrees, b.nodes))


def mean_clustering(graphs: Graph | Batch) -> Array:
    """The mean of `clustering` over the present nodes, zeros included; NaN without nodes.

    Works under `jit` and `vmap`.

    Examples
    --------
    >>> import jaxnet as jn
    >>> round(float(jn.stats.mean_clustering(jn.karate_club())), 4)
    0.5706
    """
    return evaluate(graphs, lambda b: _mean_clustering(b.node_triangles, b.degrees, b.n_nodes))


def _linked_share(through: Array, degree: Array) -> Array:
    degree = degree.astype(float)
    return 2 * through.astype(float) / jnp.maximum(degree * (degree - 1), 1)


@jax.jit
def _clustering(through: Array, degree: Array, nodes: Bits) -> Array:
    return jnp.where(unpack(nodes.words, nodes.lanes), _linked_share(through, degree), np.nan)


@jax.jit
def _mean_clustering(through: Array, degree: Array, count: Array) -> Array:
    return ratio(sum_rows(_linked_share, (through, degree), len(degree), len(count)), count)
