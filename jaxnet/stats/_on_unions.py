"""Runs a kernel on the replicates of a batch, a few at a time as one `Union`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.core import eval_context

from jaxnet._kernels import bits, draws, shapes, union
from jaxnet._kernels.device import is_traced, require_x64
from jaxnet._kernels.draws import Source
from jaxnet._kernels.runner import run_in_order
from jaxnet._kernels.union import Union
from jaxnet.core.batch import Batch, check_bytes
from jaxnet.core.layouts import Block
from jaxnet.stats._edge_values import EdgeValues

#: From a union, a value per slot, and the most nodes that a replicate has, to arrays per node.
Kernel = Callable[[Union, Array | None, Any], dict[str, Array]]

# Small replicates share a union, up to about this many nodes and edges.
_CELLS = 2**14
# Far past the stages of any design, so that a statistic may use a design's key.
_STAGE = 2**15


def on_unions(
    batch: Batch, kernel: Kernel, values: EdgeValues, key: Any = None, clustered: bool = False
) -> dict[str, Any]:
    """The kernel's arrays as (replicates, nodes), and "present". With a key, turns are random."""
    require_x64()
    n_nodes, n_edges = batch._parent.n_nodes, batch._n_candidates
    check_bytes(8 * len(batch) * n_nodes, len(batch))
    together = min(max(_CELLS // (n_nodes + n_edges + 1), 1), len(batch))
    if is_traced((batch._arrays, values.shared, key)):
        return _traced(batch, kernel, values, key, clustered, together)

    def run(task: tuple[int, tuple[Block, int, int]]) -> dict[str, np.ndarray]:
        done, (block, first, stop) = task
        nodes = bits.lanes_flags(block.nodes, first, stop)[:, :n_nodes]
        present = bits.lanes_flags(block.edges, first, stop)[:, :n_edges]
        u, v = (np.asarray(x)[:n_edges] for x in (block.ends.u, block.ends.v))
        edges = np.stack([u, v] if block.ends.shared else [u.T[first:stop], v.T[first:stop]], -1)
        priority = None
        if key is not None:
            number = int(batch._first) + batch._skip + done
            priority = np.asarray(_priorities(key, number, len(block.nodes.words), together))[
                : stop - first
            ]
        joined = union.build(nodes, edges, present, priority, clustered)
        per_slot = values.of(block)
        if per_slot is not None:
            own = np.asarray(per_slot)[:n_edges].T
            per_slot = _per_slot(joined, own[first:stop] if len(own) > 1 else own, np)
        table, per_slot = jax.device_put((joined._replace(place=None), per_slot))
        results = kernel(table, per_slot, int(nodes.sum(1).max()))
        return {name: np.asarray(x)[joined.place] for name, x in results.items()} | {
            "present": nodes
        }

    spans = list(batch._spans(together))
    tasks = list(
        zip(
            np.cumsum([0] + [stop - first for _, first, stop in spans]).tolist(),
            spans,
            strict=False,
        )
    )
    with eval_context():
        parts = [run(tasks[0])] if len(tasks) == 1 else list(run_in_order(run, tasks))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _traced(
    batch: Batch, kernel: Kernel, values: EdgeValues, key: Any, clustered: bool, together: int
) -> dict[str, Array]:
    """The same in a trace, where shapes must hold any sample and the host is called back."""
    n_nodes, n_edges, count = batch._parent.n_nodes, batch._n_candidates, len(batch)
    sizes = union.sizes_for(together * (n_nodes + 1), together * n_edges)
    edges, nodes = batch.edges, batch.node_mask
    per_edge = values.shared[:n_edges].T if values.shared is not None else None
    if values.name is not None:
        per_edge = batch.edge_attrs[values.name]

    def build(*arrays: Any) -> Union:
        nodes, edges, present, priority = jax.tree.map(np.asarray, arrays)
        return union.build(nodes, edges, present, priority, clustered, sizes)

    empty = (
        np.zeros((together, n_nodes), bool),
        np.zeros((0, 2), int),
        np.zeros((together, 0), bool),
    )
    layout = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), build(*empty, None))

    def run(group: dict[str, Any]) -> dict[str, Array]:
        priority = (
            None if key is None else _priorities(key, group["number"], max(n_nodes, 1), together)
        )
        arrays = group["nodes"], group.get("edges", edges), group["present"], priority
        joined = jax.pure_callback(build, layout, *arrays, vmap_method="sequential")
        per_slot = (
            None if per_edge is None else _per_slot(joined, group.get("values", per_edge), jnp)
        )
        results = kernel(joined._replace(place=None), per_slot, group["nodes"].sum(1).max())
        return {name: x[joined.place] for name, x in results.items()}

    groups = -(-count // together)
    arrays: dict[str, Any] = {"nodes": nodes, "present": batch.edge_mask}
    arrays |= {"edges": edges} if edges.ndim == 3 else {}
    arrays |= {"values": per_edge} if values.name is not None else {}
    grouped = {
        name: shapes.padded(x, groups * together).reshape(groups, together, *x.shape[1:])
        for name, x in arrays.items()
    }
    numbers = batch._first + batch._skip + together * jnp.arange(groups)
    results = lax.map(run, grouped | {"number": numbers})
    return {name: lax.collapse(x, 0, 2)[:count] for name, x in results.items()} | {"present": nodes}


def _per_slot(joined: Union, per_edge: Any, xp: Any) -> Any:
    """Values of shape (1 or replicates, edges) at each slot, and 1 at the unused ones."""
    flat = xp.concatenate([per_edge.ravel(), xp.ones(1)])
    used = joined.source < len(joined.turn) - 1
    return flat[xp.where(used, joined.edge % max(per_edge.size, 1), per_edge.size)]


@partial(jax.jit, static_argnames=("n_nodes", "replicates"))
def _priorities(key: Array, first: Any, n_nodes: int, replicates: int) -> Array:
    return draws.uniforms(Source(key, first, _STAGE), jnp.arange(n_nodes), replicates)[0].T
