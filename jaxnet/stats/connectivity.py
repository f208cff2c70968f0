"""Connected components."""

import jax.numpy as jnp
from jax import Array

from jaxnet.core.batch import Batch
from jaxnet.core.graph import Graph
from jaxnet.stats._evaluate import evaluate


def largest_component(graphs: Graph | Batch) -> Array:
    """The number of nodes in the largest connected component. Works under `jit` and `vmap`.

    Examples
    --------
    >>> import jaxnet as jn
    >>> int(jn.stats.largest_component(jn.Graph.from_edges([(1, 2), (2, 3), (4, 5)])))
    3
    """
    return evaluate(graphs, lambda block: jnp.minimum(block.largest_component, block.n_nodes))
