"""The degree-corrected block model as a law of simple graphs, for given blocks.

An edge is one Poisson link or more. Propensities have a gamma prior of mean 1 and a learnt shape,
and are integrated out. So the bound pays for them, and can be set against the plain model's, which
is the limit of a large shape.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import digamma, gammaln

from jaxnet._kernels import device
from jaxnet._kernels.block_em import Problem, one_hot, x_log_y
from jaxnet._kernels.pair_sums import column_totals, inner, over_tested, product
from jaxnet._kernels.tiles import add_at, take

_LOG_SHAPES = np.log([0.02, 1e4])
_MOST_STEPS = 200


class _State(NamedTuple):
    theta: Array
    shape: Array
    rates: Array
    #: The expected links in each edge.
    links: Array
    bound: Array
    gain: Array
    turn: Array


def _better_shape(shape: Array, degree: Array, expected: Array, real: Array) -> Array:
    """One Newton step on the negative binomial likelihood of the degrees, in the log shape."""
    near = (shape * np.exp([-0.02, 0, 0.02]))[:, None]
    fits = gammaln(near + degree[None]) - gammaln(near) - degree[None] * jnp.log(near)
    fits -= (near + degree[None]) * jnp.log1p(expected[None] / near)
    less, here, more = jnp.where(real[None], fits, 0).sum(1)
    slope, bend = (more - less) / 0.04, (more - 2 * here + less) / 4e-4
    step = slope / jnp.maximum(jnp.maximum(-bend, abs(slope)), 1e-9)
    return jnp.exp(jnp.clip(jnp.log(shape) + step, *_LOG_SHAPES))


@device.one_core_jit("slots")
def fit(
    problem: Problem, ends: tuple[Array, Array], labels: Array, slots: int
) -> tuple[Array, Array, Array]:
    """The bound, the mean propensities and the rates. `ends` are padded with `n_nodes`."""
    members, labels = one_hot(problem, labels, slots).astype(float), labels.astype(np.int32)
    is_edge, real, sizes = ends[0] < problem.n_nodes, problem.real[:, 0], column_totals(members)
    cell = take(labels, ends[0]) * slots + take(labels, ends[1])

    def centred(theta: Array) -> Array:
        means = inner(members, theta[:, None])[:, 0] / jnp.maximum(sizes, 1)
        return jnp.where(real, theta / take(means, labels), 1)

    def iterate(state: _State) -> _State:
        theta, shape = state.theta, state.shape
        links = add_at(jnp.zeros(slots**2), cell, state.links).reshape(slots, slots)
        degree = add_at(add_at(jnp.zeros(len(real)), ends[0], state.links), ends[1], state.links)
        around = over_tested(problem.exposure, members * theta[:, None])
        pairs = inner(members * theta[:, None], around)
        rates = (links + links.T) / jnp.maximum(pairs, 1e-9)

        # A propensity's posterior is a gamma law of mean `theta` and this shape.
        posterior = shape + degree
        log_scale = jnp.log(theta / posterior)
        logs = digamma(posterior) + log_scale
        own = gammaln(posterior) - gammaln(shape) + shape * (jnp.log(shape) - theta)
        own += posterior * (1 + log_scale) - degree * logs
        pull = jnp.exp(logs)
        mean = take(pull, ends[0]) * take(pull, ends[1]) * take(rates.ravel(), cell)
        linked = -jnp.expm1(-mean)
        bound = jnp.where(is_edge, mean + jnp.log(linked), 0).sum() - (rates * pairs).sum() / 2
        bound += jnp.where(real, own, 0).sum()

        expected = jnp.maximum((members * product(around, rates)).sum(1), 0)
        shape = _better_shape(shape, degree, expected, real)
        theta = centred((shape + degree) / (shape + expected))
        links = jnp.where(is_edge, mean / linked, 0)
        return _State(theta, shape, rates, links, bound, bound - state.bound, state.turn + 1)

    def is_gaining(state: _State) -> Array:
        small = abs(state.gain) < 2e-3 + 1e-6 * abs(state.bound)
        return (state.turn < 2) | (~small & (state.turn < _MOST_STEPS))

    # The start is by moments: how far degrees vary within their blocks, beyond Poisson's law.
    degree = problem.degree.astype(float)
    usual = take(inner(members, degree[:, None])[:, 0] / jnp.maximum(sizes, 1), labels) * real
    shape = jnp.clip(
        (usual**2).sum() / jnp.maximum(((degree - usual) ** 2 - usual).sum(), 1e-9), 0.5, 1e4
    )
    zero, rates = jnp.float64(0), jnp.zeros((slots, slots))
    start = _State(
        centred(shape + degree), shape, rates, is_edge.astype(float), zero, zero, jnp.int32(0)
    )
    end = lax.while_loop(is_gaining, iterate, start)
    return end.bound + x_log_y(sizes, sizes / problem.n_nodes).sum(), end.theta, end.rates
