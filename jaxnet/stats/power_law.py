"""Exponents of power-law tails, by maximum likelihood (Clauset, Shalizi and Newman 2009).

A fitted cut-off is the one whose tail is nearest to its power law in the Kolmogorov-Smirnov
distance. An exponent says nothing about whether a power law fits.
"""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import zeta

from jaxnet.core.arguments import non_negative, optional_count
from jaxnet.core.batch import Batch
from jaxnet.core.graph import Graph
from jaxnet.stats._evaluate import evaluate, like
from jaxnet.stats.degree import histogram
from jaxnet.stats.paths import betweenness

#: A fitted cut-off leaves at least this many nodes in the tail.
LEAST_TAIL = 10
_MOST_CANDIDATES = 512
_STEEPEST = 40.0


def degree_exponent(graphs: Graph | Batch, *, cutoff: int | None = None) -> Array:
    """The exponent of a discrete power law fitted to the degrees from `cutoff` on.

    Without `cutoff` it is fitted too, as by igraph's ``power_law_fit``, leaving at least ten nodes.
    NaN if no degree lies above the cut-off, or past an exponent of 40.
    Works under `jit` and `vmap`.

    Examples
    --------
    >>> import jaxnet as jn
    >>> round(float(jn.stats.degree_exponent(jn.karate_club(), cutoff=2)), 2)
    2.16
    """
    cutoff, block = optional_count(cutoff, "cutoff", 1), Batch._of(graphs)._blocks[0]
    # Distinct degrees 1, 2, ..., k take k (k + 1) / 4 edges.
    distinct = -(-min(block.degree_bound + 1, 2 * math.isqrt(block.n_candidates) + 2) // 32) * 32
    return evaluate(
        graphs, lambda block: _discrete(histogram(block), cutoff, distinct), uses=cutoff
    )


@partial(jax.jit, static_argnames="distinct")
def _discrete(counts: Array, cutoff: Array | None, distinct: int) -> Array:
    def one(counts: Array) -> Array:
        (degrees,) = jnp.nonzero(counts.at[0].set(0), size=distinct)
        counts = jnp.where(degrees > 0, counts[degrees], 0).astype(float)
        degrees = jnp.maximum(degrees, 1).astype(float)
        starts = degrees if cutoff is None else jnp.asarray(cutoff, float)[None]
        in_tail = (degrees[None] >= starts[:, None]) * counts[None]
        size = in_tail.sum(1)
        exponent = _solve(starts, (in_tail * jnp.log(degrees)[None]).sum(1) / size)
        if cutoff is not None:
            return exponent[0]
        fitted = zeta(exponent[:, None], degrees[None]) / zeta(exponent, starts)[:, None]
        gaps = jnp.where(in_tail > 0, abs(fitted - size[None] / size[:, None]), 0)
        return _nearest(exponent, gaps.max(1), (counts > 0) & (size >= LEAST_TAIL))

    return lax.map(one, counts.T)


def _solve(starts: Array, mean_log: Array) -> Array:
    """The exponent at which the law's mean logarithm, which falls as it grows, is the data's."""

    def halve(_: Array, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        middle = (bounds[0] + bounds[1]) / 2
        value, slope = jax.jvp(lambda a: zeta(a, starts), (middle,), (jnp.ones_like(middle),))
        steeper = -slope / value > mean_log
        return jnp.where(steeper, middle, bounds[0]), jnp.where(steeper, bounds[1], middle)

    low, high = lax.fori_loop(
        0, 40, halve, (jnp.ones_like(starts), jnp.full_like(starts, _STEEPEST))
    )
    return jnp.where(
        (high < _STEEPEST) & (mean_log > jnp.log(starts) + 1e-12), (low + high) / 2, np.nan
    )


def _nearest(exponent: Array, distance: Array, allowed: Array) -> Array:
    allowed &= jnp.isfinite(exponent)
    return jnp.where(allowed.any(), exponent[jnp.where(allowed, distance, np.inf).argmin()], np.nan)


def betweenness_exponent(
    graphs: Graph | Batch, *, cutoff: float | None = None, length: Any = None, weight: Any = None
) -> Array:
    """The exponent of a continuous power law fitted to `betweenness` from `cutoff` on.

    Without `cutoff` it is fitted too, among at most 512 values evenly spaced in rank, leaving at
    least ten nodes. NaN if no value lies above the cut-off. Works under `jit` and `vmap`.
    """
    if cutoff is not None and non_negative(cutoff, "cutoff") == 0:
        raise ValueError("cutoff must be above 0.")
    values = betweenness(Batch._of(graphs), length=length, weight=weight)
    return like(graphs, _continuous(values, cutoff))


@jax.jit
def _continuous(values: Array, cutoff: Array | None) -> Array:
    def one(values: Array) -> Array:
        values = jnp.sort(jnp.nan_to_num(jnp.append(values, 0)))
        place, positive = jnp.arange(len(values)), (values > 0).sum()
        count = min(len(values), _MOST_CANDIDATES)
        starts = (
            values[-1 - jnp.arange(count) * positive // count]
            if cutoff is None
            else jnp.asarray(cutoff, float)[None]
        )

        def fit(start: Array) -> tuple[Array, Array, Array]:
            # Values that are equal but for rounding stand or fall together.
            in_tail = values >= start * (1 - 1e-10)
            size, logs = in_tail.sum(), jnp.where(in_tail, jnp.log(values / start), 0)
            rate = jnp.where(logs.max() > 1e-9, size / logs.sum(), np.nan)
            gaps = abs(jnp.exp(-rate * logs) - (len(values) - place) / size)
            return 1 + rate, jnp.where(in_tail, gaps, 0).max(), (size >= LEAST_TAIL) & (start > 0)

        exponent, distance, allowed = lax.map(fit, starts, batch_size=32)
        return _nearest(exponent, distance, allowed) if cutoff is None else exponent[0]

    return lax.map(one, values)
