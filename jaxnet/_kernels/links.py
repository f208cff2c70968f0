"""The probit and logit links, as logarithms that hold in both tails."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

LINKS = ("probit", "logit")
_STRETCH = 0.25


@functools.cache
def _tail_polynomial(degree: int) -> tuple[float, ...]:
    """`_scaled_tail` over s = 1 / (1 + t / 4), which is smooth, in powers of 2 s - 1."""
    from scipy.special import erfcx

    def smooth(y: Any) -> Any:
        s = (y + 1) / 2
        return erfcx((1 / s - 1) / _STRETCH / np.sqrt(2)) / 2 / s

    series = np.polynomial.chebyshev.chebinterpolate(smooth, degree)
    return tuple(np.polynomial.chebyshev.cheb2poly(series)[::-1].tolist())


def _scaled_tail(t: Array) -> Array:
    """Phi(-t) exp(t^2 / 2) for t >= 0. JAX's `log_ndtr` computes three branches for each cell."""
    s = 1 / (1 + _STRETCH * t)
    y, powers = 2 * s - 1, _tail_polynomial(9 if t.dtype == np.float32 else 22)
    return s * functools.reduce(lambda total, power: total * y + power, powers)


def _normal_parts(x: Array) -> tuple[Array, Array]:
    """Phi(x) and the bell exp(-x^2 / 2); below 0, both divided by the bell."""
    scaled, bell = _scaled_tail(jnp.where(x < 0, -x, x)), jnp.exp(-x * x / 2)
    return jnp.where(x < 0, scaled, 1 - scaled * bell), jnp.where(x < 0, 1, bell)


@jax.custom_jvp
def _log_normal(x: Array) -> Array:
    return jnp.log(_normal_parts(x)[0]) - jnp.where(x < 0, x * x / 2, 0)


@_log_normal.defjvp
def _(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    chance, bell = _normal_parts(*primals)
    return _log_normal(*primals), bell / (chance * (2 * np.pi) ** 0.5) * tangents[0]


def log_chance(link: str, eta: Array) -> Array:
    """The logarithm of the chance of an edge. That of none is the same at `-eta`."""
    return _log_normal(eta) if link == "probit" else jax.nn.log_sigmoid(eta)


def blurred(link: str, eta: Array, variance: Array) -> Array:
    """The value whose chance is the mean chance over normal noise; for the logit, nearly."""
    return eta * jax.lax.rsqrt(1 + variance * (1 if link == "probit" else np.pi / 8))
