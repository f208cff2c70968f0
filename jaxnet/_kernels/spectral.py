"""Products with each lane's adjacency matrix, and the centralities that repeat them."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxnet._kernels import bits
from jaxnet._kernels.bits import Bits
from jaxnet._kernels.edge_sums import Ends, add_at_end, at_end
from jaxnet._kernels.shapes import WORD
from jaxnet._kernels.tiles import fold_tiles, stored, sum_rows, tile_rows

_KRYLOV = 16
_MAX_RESTARTS = 500
_TOLERANCE = 1e-11


def each_word(work: Callable[..., Any], ends: Ends, edges: Bits, *per_lane: Any) -> Any:
    """`work(ends, edges, *per_lane)` on 32 lanes at a time, so that floats stay in cache."""
    if edges.lanes <= WORD:
        return work(ends, edges, *per_lane)

    def one(word: Array) -> Any:
        def cut(x: Array) -> Array:
            return (
                lax.dynamic_slice_in_dim(x, word * WORD, WORD, 1)
                if x.shape[1:] == (edges.lanes,)
                else x
            )

        part = Bits(lax.dynamic_slice_in_dim(edges.words, word, 1, 1), WORD)
        return work(
            replace(ends, u=cut(ends.u), v=cut(ends.v)),
            *stored((part, *jax.tree.map(cut, per_lane))),
        )

    results = lax.map(one, jnp.arange(edges.lanes // WORD))
    return jax.tree.map(lambda x: lax.collapse(jnp.moveaxis(x, 0, -2), x.ndim - 2), results)


def multiply(ends: Ends, edges: Bits, weight: Array | None, x: Array) -> Array:
    """Per node, the weighted sum of `x`, (nodes, lanes), over its neighbours.

    `weight` is (edges, 1) or (edges, lanes).
    """

    def step(totals: Array, u: Array, v: Array, words: Array, *weight: Array) -> Array:
        u, v, words = stored((u, v, words[:, 0]))
        present = bits.spread(words, edges.lanes)
        scale = jnp.where(present, weight[0], 0) if weight else None
        for end, other in ((u, v), (v, u)):
            sent = (
                jnp.where(present, at_end(x, other), 0)
                if scale is None
                else scale * at_end(x, other)
            )
            totals = add_at_end(totals, end, sent)
        return totals

    arrays = (ends.u, ends.v, edges.words) + (() if weight is None else (weight,))
    # A loop of fixed length can be differentiated in the weights.
    count = ends.count if weight is None else len(ends.u)
    return fold_tiles(
        step, jnp.zeros_like(x), arrays, count, tile_rows(len(ends.u), 8 * edges.lanes)
    )


def _strength(ends: Ends, edges: Bits, weight: Array | None) -> Array:
    return multiply(ends, edges, weight, jnp.ones((ends.node_slots, edges.lanes)))


@jax.jit
def strength(ends: Ends, edges: Bits, weight: Array | None) -> Array:
    """Per node, the sum of its edges' weights."""
    return each_word(_strength, ends, edges, weight)


@partial(jax.jit, static_argnames="damping")
def pagerank(ends: Ends, edges: Bits, weight: Array | None, nodes: Bits, damping: float) -> Array:
    """Solves x = 1 + damping * A x / strength by Chebyshev iteration, and scales x to sum to 1.

    The spectrum lies within the damping, so the number of steps is known in advance.
    """
    rate = damping / (1 + math.sqrt(1 - damping**2))
    steps = math.ceil(math.log(_TOLERANCE) / math.log(rate)) if damping else 0
    blend = [2.0]
    for _ in range(steps):
        blend.append(1 / (1 - damping**2 * blend[-1] / 4))

    def solve(ends: Ends, edges: Bits, weight: Array | None, present: Array) -> Array:
        total, ones = _strength(ends, edges, weight), present.astype(float)
        share = jnp.where(total > 0, damping / jnp.where(total > 0, total, 1), 0)

        def step(state: tuple[Array, Array], blend: Array) -> tuple[tuple[Array, Array], None]:
            before, x = state
            plain = ones + multiply(ends, edges, weight, share * x)
            return (x, before + blend * (plain - before)), None

        x = lax.scan(step, (jnp.zeros_like(ones), ones), jnp.array(blend[1:]))[0][1]
        return jnp.where(present, x / jnp.maximum(x.sum(0, keepdims=True), 1), np.nan)

    return each_word(solve, ends, edges, weight, bits.to_flags(nodes))


def _dot(x: Array, y: Array) -> Array:
    return sum_rows(jnp.multiply, (x, y), len(x), 4 * x.shape[1])[None]


def _unit(x: Array) -> Array:
    return x / jnp.maximum(jnp.sqrt(_dot(x, x)), 1e-300)


@jax.jit
def leading_eigenvector(
    ends: Ends, edges: Bits, weight: Array | None, nodes: Bits
) -> tuple[Array, Array]:
    """The part of the vector of ones in the leading eigenspace, by restarted Lanczos.

    Returns it at unit length, and whether it converged.
    """

    def solve(ends: Ends, edges: Bits, weight: Array | None, present: Array) -> tuple[Array, Array]:
        def extend(
            state: tuple[Array, ...], _: None
        ) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
            before, q, beta = state
            w = multiply(ends, edges, weight, q) - beta * before
            alpha = _dot(q, w)
            w -= alpha * q
            size = jnp.sqrt(_dot(w, w))
            # On a small graph the Krylov space ends, and what is left is rounding.
            size = jnp.where(size > _TOLERANCE * (abs(alpha) + beta), size, 0)
            return (q, w * jnp.where(size > 0, 1 / size, 0), size), (q, alpha[0], size[0])

        def restart(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            count, x, done = state
            start = jnp.zeros_like(x), x, jnp.zeros((1, edges.lanes))
            basis, alpha, beta = lax.scan(extend, start, length=_KRYLOV)[1]
            ended = jnp.concatenate([jnp.zeros_like(beta[:1], bool), beta[:-1] == 0])
            diagonal, beside = jnp.where(ended, -1, alpha).T, beta[:-1].T
            small = jax.vmap(lambda d, e: jnp.diag(d) + jnp.diag(e, 1) + jnp.diag(e, -1))(
                diagonal, beside
            )
            # One at a time: batched, it waits on the thread pool, and two such calls deadlock.
            values, vectors = lax.map(jnp.linalg.eigh, small)
            # Rounding breeds copies of a converged value; the start's part in all of them is safe.
            top = values >= values[:, -1:] - _TOLERANCE * abs(values[:, -1:])
            mix = (vectors * jnp.where(top, vectors[:, 0], 0)[:, None]).sum(2).T
            better = _unit(
                functools.reduce(jnp.add, (basis[k] * mix[k][None] for k in range(_KRYLOV)))
            )
            residual = multiply(ends, edges, weight, better) - values[None, :, -1] * better
            converged = jnp.sqrt(_dot(residual, residual)[0]) <= 10 * _TOLERANCE * values[:, -1]
            return count + 1, jnp.where(done[None], x, better), done | converged

        start = jnp.int32(0), _unit(present.astype(float)), ~present.any(0)
        return lax.while_loop(lambda s: (s[0] < _MAX_RESTARTS) & ~s[2].all(), restart, start)[1:]

    return each_word(solve, ends, edges, weight, bits.to_flags(nodes))
