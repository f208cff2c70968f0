"""Several replicates as one small graph, for work that costs far more than a pass over the edges.

Only the nodes and edges present are kept, so the cost follows the sample and not its parent. The
replicates are separate components, so one search serves a source in each of them.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Int32

from jaxnet._kernels.tiles import take


class Sizes(NamedTuple):
    """The static shape of a union."""

    nodes: int
    overflow: int
    width: int


class Union(NamedTuple):
    """Neighbour lists in rows of one width: a first row for each node, then the overflow rows.

    The last node is never real, and fills the unused slots.
    """

    source: Int32[Array, "width rows"]
    #: Each slot's edge, as replicate * edges + edge.
    edge: Int32[Array, "width rows"]
    owner: Int32[Array, " rows"]
    #: Each node's first overflow row; the last row, which is empty, if it has none.
    overflow: Int32[Array, " nodes"]
    #: Each node's replicate; for padding, the last node, which no replicate's number reaches.
    replicate: Int32[Array, " nodes"]
    #: Each node's turn as a source within its replicate; very large for padding.
    turn: Int32[Array, " nodes"]
    #: Where each replicate's nodes stand; an absent one is the last node.
    place: Int32[Array, "replicates labels"]


def sizes_for(n_nodes: int, n_edges: int, overflow: int | None = None) -> Sizes:
    """A shape that holds this much, from a short list; without `overflow`, any such graph."""

    def rounded(count: int) -> int:
        step = max(1 << count.bit_length() >> 2, 256)
        return (count // step + 1) * step

    width = 4 if n_edges < 3 * n_nodes else 8
    return Sizes(
        rounded(n_nodes), rounded(2 * n_edges // width if overflow is None else overflow), width
    )


def build(
    nodes: np.ndarray,
    edges: np.ndarray,
    present: np.ndarray,
    priority: np.ndarray | None,
    clustered: bool,
    sizes: Sizes | None = None,
) -> Union:
    """The union, on the host, from masks with the replicates first.

    Nodes take their turns by `priority` if given, and else near ones together if `clustered`.
    """
    replicate, label = np.nonzero(nodes)
    which, edge = np.nonzero(present)
    n_nodes, number = len(label), (np.cumsum(nodes) - 1).reshape(nodes.shape)
    ends = number[which[:, None], edges[edge] if edges.ndim == 2 else edges[which, edge]]
    order = np.arange(n_nodes)
    if priority is not None:
        order = np.lexsort((priority[replicate, label], replicate))
    elif clustered and nodes.shape[1] > 64 and len(ends):
        order = _near_together(ends, n_nodes)
        order = order[np.argsort(replicate[order], kind="stable")]
    renumber = np.empty(n_nodes, np.int32)
    renumber[order] = np.arange(n_nodes)
    owners = renumber[ends].ravel()

    degree = np.bincount(owners, minlength=n_nodes)
    width = (sizes or sizes_for(n_nodes + len(nodes), len(ends))).width
    extra = np.maximum(degree - 1, 0) // width
    sizes = sizes or sizes_for(n_nodes + len(nodes), len(ends), int(extra.sum()))
    rows, last = sizes.nodes + sizes.overflow, sizes.nodes - 1
    first_extra = sizes.nodes + np.cumsum(extra) - extra
    half = np.sort(owners.astype(np.int64) << 32 | np.arange(len(owners))).astype(np.int32)
    owner = owners[half]
    chunk, slot = np.divmod(np.arange(len(half)) - (np.cumsum(degree) - degree)[owner], width)
    row = np.where(chunk == 0, owner, first_extra[owner] + chunk - 1)

    def filled(shape: tuple[int, ...], fill: int, at: object, values: object) -> np.ndarray:
        array = np.full(shape, fill, np.int32)
        array[at] = values  # pyright: ignore[reportArgumentType, reportCallIssue]
        return array

    real, counts = slice(n_nodes), nodes.sum(1)
    overflow_owner = filled(
        (sizes.overflow,), last, slice(extra.sum()), np.repeat(np.arange(n_nodes), extra)
    )
    return Union._make(
        [
            filled((width, rows), last, (slot, row), owners[half ^ 1]),
            filled((width, rows), 0, (slot, row), (which * present.shape[1] + edge)[half >> 1]),
            np.concatenate([np.arange(sizes.nodes, dtype=np.int32), overflow_owner]),
            filled((sizes.nodes,), rows - 1, real, np.where(extra > 0, first_extra, rows - 1)),
            filled((sizes.nodes,), last, real, replicate),
            filled(
                (sizes.nodes,),
                2**30,
                real,
                np.arange(n_nodes) - (np.cumsum(counts) - counts)[replicate],
            ),
            filled(nodes.shape, last, (replicate, label), renumber),
        ]
    )


def _near_together(ends: np.ndarray, n_nodes: int) -> np.ndarray:
    """An order in which neighbours in the list are near in the graph: depth first through a
    breadth-first forest. It changes only the speed of a search, not its result."""
    from scipy.sparse import csgraph, csr_array

    def graph(u: np.ndarray, v: np.ndarray) -> csr_array:
        return csr_array(
            (np.ones(len(u)), (u.astype(np.int32), v.astype(np.int32))), shape=(n_nodes + 1,) * 2
        )

    component = csgraph.connected_components(graph(*ends.T), directed=False)[1][:n_nodes]
    by_degree = np.argsort(-np.bincount(ends.ravel(), minlength=n_nodes), kind="stable")
    hubs = by_degree[np.unique(component[by_degree], return_index=True)[1]]
    rooted = np.concatenate([ends, np.column_stack([np.full(len(hubs), n_nodes), hubs])])
    above = csgraph.breadth_first_order(graph(*rooted.T), n_nodes, directed=False)[1][:n_nodes]
    return csgraph.depth_first_order(graph(above, np.arange(n_nodes)), n_nodes)[0][1:]


def over_slots(union: Union, term: Callable[[int], Array], combine: Callable[..., Array]) -> Array:
    """`term(slot)` combined over the slots of each row."""
    return functools.reduce(combine, map(term, range(len(union.source))))


def any_neighbour(union: Union, words: Array) -> Array:
    """For each node, the OR of its neighbours' words. The last node's words must be zero."""
    n_nodes = len(words)
    first, more = (
        over_slots(union, lambda k, rows=rows: take(words, union.source[k, rows]), jnp.bitwise_or)
        for rows in (slice(n_nodes), slice(n_nodes, None))
    )
    # There is no scatter that ORs, so each overflow row takes in those after it, by leaps of 4.
    owner, rows = union.owner[n_nodes:], jnp.arange(len(more), dtype=np.int32)
    longest = jnp.where(owner < n_nodes - 1, rows + n_nodes - take(union.overflow, owner), 0).max()

    def leap(state: tuple[Array, Array]) -> tuple[Array, Array]:
        stride, merged = state
        for k in (1, 2, 3):
            ahead = jnp.minimum(rows + k * stride, len(rows) - 1)
            merged |= take(state[1], jnp.where(take(owner, ahead) == owner, ahead, len(rows) - 1))
        return 4 * stride, merged

    more = lax.while_loop(lambda state: state[0] <= longest, leap, (jnp.int32(1), more))[1]
    return first | take(more, union.overflow - n_nodes)
