"""From a function of one block to a statistic of a graph or a batch."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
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
    return like(graphs, Batch._of(graphs)._gather(compute, rows, uses))


def like(graphs: Graph | Batch, values: Any) -> Array:
    """Values with the replicates first as a JAX array, without that axis for a graph."""
    if isinstance(graphs, Batch):
        return values if isinstance(values, Array) else jax.device_put(values)
    return values[0] if is_traced(values) else jax.device_put(np.asarray(values)[0])


def from_formula(graphs: Graph | Batch, arrays: dict[str, Any], formula: Callable[..., Any]) -> Any:
    """`formula(xp, arrays)`, where `xp` is NumPy outside a trace so that nothing is compiled."""
    with np.errstate(all="ignore"):
        result = formula(jnp, arrays) if is_traced(arrays) else formula(np, jax.device_get(arrays))
    return jax.tree.map(lambda values: like(graphs, values), result)


def per_node(graphs: Graph | Batch, compute: Callable[[Block], Array], uses: Any = ()) -> Array:
    """One value per node, in the order of the labels."""
    return evaluate(graphs, compute, Batch._of(graphs)._parent.n_nodes, uses)


@jax.jit
def ratio(numerator: Array, denominator: Array) -> Array:
    """The quotient in float64, and NaN where the denominator is 0."""
    return numerator.astype(float) / jnp.where(denominator == 0, np.nan, denominator)
