"""Totals of samples that keep next to nothing, at a cost that follows what they keep.

At a rate of 1%, a table of every node in every lane is nearly all zeros. Here the few edges of each
word of lanes become a small graph of their own, which the usual kernels then measure.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxnet._kernels import components, edge_sums, triangle_list
from jaxnet._kernels.bits import Bits
from jaxnet._kernels.edge_sums import Ends
from jaxnet._kernels.shapes import WORD
from jaxnet._kernels.tiles import take, to_front
from jaxnet._kernels.triangle_list import TriangleList


class Totals(NamedTuple):
    """The primitives that are one number per lane."""

    degree_powers: tuple[Array, Array, Array]
    degree_products: Array
    largest_component: Array


def _capacity(ends: Ends) -> int:
    """The edges that one word of lanes may have: a power of two, a tenth of the nodes or so."""
    return 1 << (ends.node_slots // 16).bit_length()


def _head(ends: Ends, edges: Bits) -> int:
    """The compacted rows that are searched for them."""
    return min(len(ends.u), _capacity(ends) * max(edges.words.shape[1] // 2, 1))


def applies(ends: Ends, edges: Bits) -> bool:
    """Whether compacted, concrete edges are few enough for `totals`."""
    if edges.lanes == 1 or _capacity(ends) < 256 or np.asarray(ends.count) > _head(ends, edges):
        return False
    words = np.asarray(edges.words[: _head(ends, edges)])
    return bool(np.count_nonzero(words, axis=0).max() <= _capacity(ends))


@jax.jit
def totals(ends: Ends, edges: Bits) -> Totals:
    """The totals of edges that `applies` accepts."""
    capacity = _capacity(ends)

    def measure(words: Array) -> Totals:
        rows, count = to_front(words != 0, capacity)
        kept = jnp.where(jnp.arange(capacity) < count, take(words, rows), np.uint32(0))
        # Each node takes the number of one of the places where it is an end.
        nodes = jnp.stack([take(ends.u, rows), take(ends.v, rows)], axis=1)
        places = jnp.arange(2 * capacity, dtype=np.int32).reshape(-1, 2)
        u, v = take(
            jnp.full(ends.node_slots, 2 * capacity, np.int32).at[nodes].min(places), nodes
        ).T
        small = Ends(u, v, count, 2 * capacity), Bits(kept[:, None], WORD)
        degree = edge_sums.degrees(*small)
        return Totals(
            edge_sums.degree_powers(degree, 2 * count),
            edge_sums.degree_products(*small, degree),
            components.largest(*small),
        )

    return jax.tree.map(jnp.ravel, lax.map(measure, edges.words[: _head(ends, edges)].T))


@jax.jit
def triangles(listed: TriangleList, edges: Bits) -> Array:
    """The number of triangles, from those whose three edges occur at the same bit of some words."""
    somewhere = Bits(lax.reduce_or(edges.words, (1,))[:, None], WORD)
    rows, count = to_front(triangle_list.complete(somewhere, *listed[:3])[:, 0] != 0)
    chosen = jnp.arange(len(rows)) < count
    first, second, third = (jnp.where(chosen, take(side, rows), 0) for side in listed[:3])
    return triangle_list.total(TriangleList(first, second, third, count), edges)
