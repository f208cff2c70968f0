"""From a function of one block to a statistic of a graph or a batch."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxnet._kernels.device import is_traced
from jaxnet.core.batch import Batch
from jaxnet.core.graph import Graph
from jaxnet.core.layouts import Block


def evaluate(
    graphs: Graph | Batch,
    compute: Callable[[Block], Array],
    rows: int | None = None,
    uses: Any = (),
) -> Array:
    """One value per replicate, or `rows` of them; a graph has no replicate axis."""
    values = Batch._of(graphs)._gather(compute, rows, uses)
    if isinstance(graphs, Batch):
        return values
    return values[0] if is_traced(values) else jax.device_put(np.asarray(values)[0])


def per_node(graphs: Graph | Batch, compute: Callable[[Block], Array], uses: Any = ()) -> Array:
    """One value per node, in the order of the labels."""
    return evaluate(graphs, compute, Batch._of(graphs)._parent.n_nodes, uses)


@jax.jit
def ratio(numerator: Array, denominator: Array) -> Array:
    """The quotient in float64, and NaN where the denominator is 0."""
    return numerator.astype(float) / jax.numpy.where(denominator == 0, np.nan, denominator)
