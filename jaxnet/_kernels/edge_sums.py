"""Sums over the edges of every lane."""

from dataclasses import dataclass, field, replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float64, Int32, Int64, UInt

from jaxnet._kernels import device
from jaxnet._kernels.bits import Bits, by_word, count_rows, pack, spread, unpack
from jaxnet._kernels.lanewise import lanewise
from jaxnet._kernels.tiles import add_at, fold_tiles, sum_rows, take, tile_rows, to_front


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Ends:
    """The ends of candidate edges: (edges,) if the lanes share them, (edges, lanes) if not."""

    u: Int32[Array, "edges *lanes"]
    v: Int32[Array, "edges *lanes"]
    #: No lane has an edge from this row on.
    count: ArrayLike
    node_slots: int = field(metadata={"static": True})

    @property
    def shared(self) -> bool:
        """Whether all lanes choose from the same edges."""
        return self.u.ndim == 1


def at_end(values: Array, end: Array) -> Array:
    """Per-node values, (nodes, lanes), at one end of each edge."""
    if end.ndim == 1:
        return take(values, end)
    end = end.reshape(-1, *values.shape[1:])
    return jnp.take_along_axis(values, end, axis=0, mode="promise_in_bounds")


def add_at_end(totals: Array, end: Array, values: Array) -> Array:
    """Add per-edge values, (edges, lanes), to the node at one end of each edge."""
    lane = np.arange(totals.shape[1], dtype=np.int32)[None]
    return add_at(totals, end if end.ndim == 1 else (end, lane), values)


def compact(ends: Ends, edges: Bits) -> tuple[Ends, Bits]:
    """Move the edges that some lane has to the front, so that a sparse sample costs little."""
    worthwhile = ends.shared and edges.lanes > 1 and len(ends.u) > 8192
    return _compact(ends, edges) if worthwhile else (ends, edges)


@jax.jit
def _compact(ends: Ends, edges: Bits) -> tuple[Ends, Bits]:
    rows, live = to_front((edges.words != 0).any(1))
    words = jnp.where(
        (jnp.arange(len(rows)) < live)[:, None], take(edges.words, rows), np.uint32(0)
    )
    ends = replace(ends, u=take(ends.u, rows), v=take(ends.v, rows), count=live)
    return ends, Bits(words, edges.lanes)


def words_at(nodes: Bits, end: Array) -> Array:
    """The lanes in which one end of each edge is among `nodes`."""
    if end.ndim == 1:
        return take(nodes.words, end)
    return pack(at_end(unpack(nodes.words, nodes.lanes), end))


@lanewise
def induce(ends: Ends, edges: Bits, nodes: Bits) -> Bits:
    """The edges with both ends among `nodes`."""
    return Bits(edges.words & words_at(nodes, ends.u) & words_at(nodes, ends.v), edges.lanes)


@lanewise
def touching(ends: Ends, edges: Bits, nodes: Bits) -> Bits:
    """The edges with an end among `nodes`."""
    return Bits(edges.words & (words_at(nodes, ends.u) | words_at(nodes, ends.v)), edges.lanes)


@lanewise
def count(ends: Ends, edges: Bits) -> Int64[Array, " lanes"]:
    """The number of edges."""
    return count_rows(lambda words: words, [edges.words], ends.count, edges.lanes)


def tally(ends: Ends, lanes: int, at_u: Array, at_v: Array) -> UInt[Array, "nodes lanes"]:
    """Per node, the edges marked at its own end, in 16 bits where they suffice."""
    dtype = np.uint16 if ends.node_slots <= 2**16 else np.uint32

    # A GPU has no atomic sum of 16 bits, so there two lanes share a cell, or each takes a whole.
    cell = dtype if device.on_cpu() else np.uint32
    paired = cell != dtype and ends.shared and lanes > 1

    def step(totals: Array, u: Array, v: Array, *marks: Array) -> Array:
        ones = [unpack(words, lanes, cell) for words in marks]
        ones = [x[:, 0::2] | x[:, 1::2] << 16 for x in ones] if paired else ones
        return add_at_end(add_at_end(totals, u, ones[0]), v, ones[-1])

    arrays = (ends.u, ends.v, at_u) if at_u is at_v else (ends.u, ends.v, at_u, at_v)
    zeros = jnp.zeros((ends.node_slots, lanes // 2 if paired else lanes), cell)
    totals = fold_tiles(step, zeros, arrays, ends.count, tile_rows(len(ends.u), lanes))
    return totals.view(dtype) if paired else totals.astype(dtype)


@lanewise
def degrees(ends: Ends, edges: Bits) -> UInt[Array, "nodes lanes"]:
    """Each node's degree."""
    return tally(ends, edges.lanes, edges.words, edges.words)


@lanewise
def degree_products(ends: Ends, edges: Bits, degree: Array) -> Float64[Array, " lanes"]:
    """The sum over edges of the product of the degrees at the two ends."""
    degree = by_word(degree)

    def term(words: Array, u: Array, v: Array) -> Array:
        first = at_end(degree, u) * spread(words, edges.lanes, degree.dtype)
        return first.astype(np.uint64) * at_end(degree, v).astype(np.uint64)

    # The sum is at most twice the square of the edge count, so it cannot overflow.
    total = sum_rows(term, (edges.words, ends.u, ends.v), ends.count, edges.lanes)
    return total.ravel().astype(float)


@jax.jit
def degree_powers(degree: Array, n_nodes: ArrayLike) -> tuple[Array, Array, Array]:
    """The sums over nodes of the degree and its square (integers) and of its cube (a float)."""
    # The cube of a degree of 32 bits can pass 64 bits, and is summed as a float.
    cube_type = np.uint64 if degree.dtype == np.uint16 else np.float64

    def term(tile: Array) -> tuple[Array, ...]:
        wide = tile.astype(np.uint64)
        return tile.astype(np.uint32), wide * wide, (wide * wide).astype(cube_type) * tile

    first, second, third = sum_rows(term, [degree], n_nodes, degree.shape[1])
    return first.astype(np.int64), second.astype(np.int64), third.astype(float)
