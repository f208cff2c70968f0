"""Edges drawn among the pairs that a lane does not have, without listing those pairs.

Pairs arrive as a Poisson process. A pair with intensity r then occurs with probability
1 - exp(-r), independently of all others, and that stays true when repeats and true edges are
dropped. Rates down to 1e-16 are exact.
"""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxnet._kernels import bits, draws
from jaxnet._kernels.bits import Bits
from jaxnet._kernels.draws import Source
from jaxnet._kernels.edge_sums import Ends
from jaxnet._kernels.tiles import take

_NO_PAIR = np.iinfo(np.int64).max


def intensity(probability: Array) -> Array:
    """The intensity at which a pair occurs with this probability."""
    return -jnp.log1p(-jnp.clip(probability, 0, 1 - 2.0**-53))


def capacity_for(arrivals: float) -> int:
    """Room that this many expected arrivals overflow less than once in 10**15 times."""
    return math.ceil(arrivals + 8 * math.sqrt(arrivals) + 24)


@partial(jax.jit, static_argnames="capacity")
def draw(
    source: Source,
    ends: Ends,
    edges: Bits,
    weights: tuple[Array, Array],
    arrivals: Array,
    groups: tuple[Array | None, Array | None],
    capacity: int,
) -> tuple[Array, Array, Array]:
    """The two ends of the new edges, each (capacity, lanes), and whether the room ran out.

    `arrivals` pairs are expected in each lane, with one end drawn by each of the integer `weights`,
    (nodes, lanes). `groups` say which pairs are possible. An unused row joins node 0 to itself.
    """
    lanes, rows = edges.lanes, jnp.arange(capacity + 1)
    times = jnp.cumsum(-jnp.log1p(-draws.uniforms(source.fork(0), rows, lanes)[0]), axis=0)
    arrived = times < arrivals[None]
    u, v = map(_by_weight, weights, draws.uniforms(source.fork(1), rows[:-1], lanes))
    valid = arrived[:-1] & (u != v)
    within, unless = groups
    if within is not None:
        valid &= take(within, u) == take(within, v)
    if unless is not None:
        valid &= take(unless, u) != take(unless, v)

    keys = jnp.sort(jnp.where(valid, _key(u, v), _NO_PAIR), axis=0)
    repeated = jnp.concatenate([jnp.zeros((1, lanes), bool), keys[1:] == keys[:-1]])
    keys = jnp.where(repeated | (keys == _NO_PAIR) | _is_edge(ends, edges, keys), 0, keys)
    return (keys >> 32).astype(np.int32), keys.astype(np.int32), arrived[-1]


def _by_weight(weight: Array, uniform: Array) -> Array:
    def one_lane(weight: Array, uniform: Array) -> Array:
        upto = jnp.cumsum(weight, dtype=np.int32)
        node = jnp.searchsorted(upto, (uniform * upto[-1]).astype(np.int32), side="right")
        return jnp.minimum(node, len(weight) - 1)

    return jax.vmap(one_lane, 1, 1)(weight, uniform)


def _key(u: Array, v: Array) -> Array:
    return jnp.minimum(u, v).astype(np.int64) << 32 | jnp.maximum(u, v)


def _is_edge(ends: Ends, edges: Bits, keys: Array) -> Array:
    present = bits.unpack(edges.words, edges.lanes)
    if ends.shared and edges.lanes > 1:  # Shared candidates are distinct, and are sorted once.
        order = jnp.argsort(_key(ends.u, ends.v))
        known = take(_key(ends.u, ends.v), order)
        place = jnp.minimum(jnp.searchsorted(known, keys), len(known) - 1)
        return (take(known, place) == keys) & jnp.take_along_axis(present, take(order, place), 0)
    known = jnp.sort(jnp.where(present, _key(ends.u, ends.v).reshape(present.shape), 0), axis=0)
    place = jnp.minimum(jax.vmap(jnp.searchsorted, 1, 1)(known, keys), len(known) - 1)
    return jnp.take_along_axis(known, place, 0) == keys


@partial(jax.jit, static_argnames=("count", "slots"))
def append(
    ends: Ends, edges: Bits, u: Array, v: Array, count: int, slots: int
) -> tuple[Ends, Bits]:
    """The first `count` candidates, followed by each lane's new edges."""

    def joined(old: Array, new: Array) -> Array:
        old = jnp.broadcast_to(
            old[:count].reshape(count, -1) if count else new[:0], (count, new.shape[1])
        )
        return jnp.pad(jnp.concatenate([old, new]), ((0, slots - count - len(new)), (0, 0)))

    words = joined(edges.words, bits.pack(u != v))
    total = np.int32(count + len(u))
    u, v = joined(ends.u, u), joined(ends.v, v)
    if edges.lanes == 1:
        u, v = u[:, 0], v[:, 0]
    return Ends(u, v, total, ends.node_slots), Bits(words, edges.lanes)
