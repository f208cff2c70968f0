"""Centralities from repeated products with each lane's adjacency matrix."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxnet._kernels import bits, device
from jaxnet._kernels.adjacency import lanes_at_once, multiplier, multiply, rows_of
from jaxnet._kernels.bits import Bits
from jaxnet._kernels.edge_sums import Ends
from jaxnet._kernels.slices import in_slices
from jaxnet._kernels.tiles import stored, sum_rows

_KRYLOV = 16
_MAX_RESTARTS = 500
_TOLERANCE = 1e-11


def _strength(ends: Ends, edges: Bits, weight: Array | None) -> Array:
    return multiply(ends, edges, weight, jnp.ones((ends.node_slots, edges.lanes)))


@jax.jit
def strength(ends: Ends, edges: Bits, weight: Array | None) -> Array:
    """Per node, the sum of its edges' weights."""
    return in_slices(_strength, lanes_at_once(ends, edges), ends, edges, weight)


@device.one_core_jit("damping")
def pagerank(ends: Ends, edges: Bits, weight: Array | None, nodes: Bits, damping: float) -> Array:
    """Solves x = 1 + damping * A x / strength by Chebyshev iteration, and scales x to sum to 1.

    The spectrum lies within the damping, so the number of steps is known in advance.
    """
    rate = damping / (1 + math.sqrt(1 - damping**2))
    steps = math.ceil(math.log(_TOLERANCE) / math.log(rate)) if damping else 0
    blend = [2.0]
    for _ in range(steps):
        blend.append(1 / (1 - damping**2 * blend[-1] / 4))
    rows = rows_of(ends, edges.lanes)

    def solve(ends: Ends, edges: Bits, weight: Array | None, present: Array) -> Array:
        times, ones = multiplier(ends, edges, weight, rows), present.astype(float)
        total = times(ones)
        share = jnp.where(total > 0, damping / jnp.where(total > 0, total, 1), 0)

        def step(state: tuple[Array, Array], blend: Array) -> tuple[tuple[Array, Array], None]:
            before, x = state
            plain = ones + times(stored(share * x))
            return (x, before + blend * (plain - before)), None

        x = lax.scan(step, (jnp.zeros_like(ones), ones), jnp.array(blend[1:]), unroll=2)[0][1]
        return jnp.where(present, x / jnp.maximum(x.sum(0, keepdims=True), 1), np.nan)

    return in_slices(solve, lanes_at_once(ends, edges), ends, edges, weight, bits.to_flags(nodes))


def _dot(x: Array, y: Array) -> Array:
    return sum_rows(jnp.multiply, (x, y), len(x), 4 * x.shape[1])[None]


def _unit(x: Array) -> Array:
    return x / jnp.maximum(jnp.sqrt(_dot(x, x)), 1e-300)


@device.one_core_jit()
def leading_eigenvector(
    ends: Ends, edges: Bits, weight: Array | None, nodes: Bits
) -> tuple[Array, Array]:
    """The part of the vector of ones in the leading eigenspace, by restarted Lanczos.

    Returns it at unit length, and whether it converged.
    """
    rows = rows_of(ends, edges.lanes)

    def solve(ends: Ends, edges: Bits, weight: Array | None, present: Array) -> tuple[Array, Array]:
        times = multiplier(ends, edges, weight, rows)

        def extend(
            state: tuple[Array, ...], _: None
        ) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
            before, q, beta = state
            w = times(q) - beta * before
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
            # Batched on the CPU, it waits on the thread pool, and two such calls deadlock.
            values, vectors = (
                lax.map(jnp.linalg.eigh, small) if device.on_cpu() else jnp.linalg.eigh(small)
            )
            # Rounding breeds copies of a converged value; the start's part in all of them is safe.
            top = values >= values[:, -1:] - _TOLERANCE * abs(values[:, -1:])
            mix = (vectors * jnp.where(top, vectors[:, 0], 0)[:, None]).sum(2).T
            better = _unit(
                functools.reduce(jnp.add, (basis[k] * mix[k][None] for k in range(_KRYLOV)))
            )
            residual = times(better) - values[None, :, -1] * better
            converged = jnp.sqrt(_dot(residual, residual)[0]) <= 10 * _TOLERANCE * values[:, -1]
            return count + 1, jnp.where(done[None], x, better), done | converged

        start = jnp.int32(0), _unit(present.astype(float)), ~present.any(0)
        return lax.while_loop(lambda s: (s[0] < _MAX_RESTARTS) & ~s[2].all(), restart, start)[1:]

    return in_slices(solve, lanes_at_once(ends, edges), ends, edges, weight, bits.to_flags(nodes))
