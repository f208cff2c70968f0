"""Sums of values over the neighbours, edges and triangles of samples of one parent."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxnet._kernels.bits import Bits, unpack
from jaxnet._kernels.edge_sums import Ends
from jaxnet._kernels.tiles import add_at, fold_tiles, stored, take, tile_rows
from jaxnet._kernels.triangle_list import TriangleList, complete


def present(bits: Bits, values: Array) -> Array:
    """Values, (items, lanes or 1), in the lanes that have the item, and otherwise 0."""
    return jnp.where(stored(unpack(bits.words, bits.lanes)), values, 0)


def at_nodes(ends: Ends, at_u: Array, at_v: Array, dtype: type = np.float64) -> Array:
    """Per node, the sum of the values, (edges, lanes), at its own end of its edges."""

    def step(totals: Array, u: Array, v: Array, at_u: Array, at_v: Array) -> Array:
        return add_at(add_at(totals, u, at_u.astype(dtype)), v, at_v.astype(dtype))

    lanes = at_u.shape[1]
    zeros, rows = jnp.zeros((ends.node_slots, lanes), dtype), tile_rows(len(ends.u), 8 * lanes)
    return fold_tiles(step, zeros, (ends.u, ends.v, at_u, at_v), ends.count, rows)


def over_neighbours(ends: Ends, to_u: Bits, to_v: Bits, values: Array) -> Array:
    """Per node, the sum of its neighbours' values, along the edges marked as leading to it."""
    lanes, values = to_u.lanes, stored(values)

    def step(totals: Array, u: Array, v: Array, to_u: Array, to_v: Array) -> Array:
        for here, there, words in ((u, v, to_u), (v, u, to_v)):
            totals = add_at(totals, here, jnp.where(unpack(words, lanes), take(values, there), 0))
        return totals

    zeros = jnp.zeros((ends.node_slots, lanes), values.dtype)
    arrays, rows = (ends.u, ends.v, to_u.words, to_v.words), tile_rows(len(ends.u), 8 * lanes)
    return fold_tiles(step, zeros, arrays, ends.count, rows)


def edge_triangles(listed: TriangleList, edges: Bits, weights: Array | None = None) -> Array:
    """Per edge, the number of triangles through it, or the sum of their weights."""
    # Of at most 2**24 listed triangles, one edge may still be in more than 2**16.
    dtype = np.float64 if weights is not None else np.int32

    def step(totals: Array, first: Array, second: Array, third: Array, *weight: Array) -> Array:
        found = unpack(complete(edges, first, second, third), edges.lanes, dtype)
        found = found * weight[0][:, None] if weight else found
        for side in (first, second, third):
            totals = add_at(totals, side, found)
        return totals

    zeros = jnp.zeros((len(edges.words), edges.lanes), dtype)
    arrays = listed[:3] if weights is None else (*listed[:3], weights)
    return fold_tiles(step, zeros, arrays, listed.size, tile_rows(len(arrays[0]), 4 * edges.lanes))


def corners(ends: Ends, listed: TriangleList) -> tuple[Array, Array, Array]:
    """The three nodes of each listed triangle."""
    a, b, c, d = (take(end, side) for side in listed[:2] for end in (ends.u, ends.v))
    return a, b, jnp.where((c == a) | (c == b), d, c)
