"""Several Markov chains side by side, and whether they have mixed.

A chain is an initialiser and a pure step. Draw t of chain c depends on the key, c and t alone.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxnet._kernels.device import is_traced, namespace

#: Chains count as mixed below this R-hat, and from this many effective draws on.
MOST_R_HAT, LEAST_EFFECTIVE = 1.05, 100


def _own_key(key: Array, _: Any) -> Array:
    return key


class Chain(NamedTuple):
    """Hashable functions of one chain. `data` is a pytree that all chains share."""

    #: (key, data) -> state
    init: Callable[[Array, Any], Any]
    #: (randomness, state, data) -> (state, what to store)
    step: Callable[[Any, Any, Any], tuple[Any, Any]]
    #: (key, data) -> the randomness of one step, by default the key. It is drawn for many steps at
    #: once, which for a small step is several times faster than drawing inside the loop.
    randomness: Callable[[Array, Any], Any] = _own_key


def _keys(words: Array, stream: int, chains: int) -> Array:
    key = jax.random.fold_in(jax.random.wrap_key_data(words, impl="threefry2x32"), stream)
    return jax.vmap(partial(jax.random.fold_in, key))(jnp.arange(chains))


@partial(jax.jit, static_argnums=(0, 3))
def start(chain: Chain, words: Any, data: Any, chains: int) -> Any:
    """The first state of each chain, from the two words of a key."""
    return jax.vmap(chain.init, (0, None))(_keys(words, 0, chains), data)


@partial(jax.jit, static_argnums=(0, 5))
def _advance(chain: Chain, words: Any, states: Any, data: Any, first: Any, steps: int) -> Any:
    def one(key: Array, state: Any) -> tuple[Any, Any]:
        def randomness(t: Array) -> Any:
            return chain.randomness(jax.random.fold_in(key, t), data)

        drawn = jax.vmap(randomness)(first + jnp.arange(steps))
        return lax.scan(lambda state, own: chain.step(own, state, data), state, drawn)

    return jax.vmap(one)(_keys(words, 1, len(jax.tree.leaves(states)[0])), states)


def run(
    chain: Chain,
    words: Any,
    states: Any,
    data: Any,
    draws: int,
    *,
    first: int = 0,
    chunk: int = 250,
    advanced: Callable[[int], object] = lambda _: None,
) -> tuple[Any, Any]:
    """Step on from number `first`: the last states, and what was stored as (chains, draws, ...).

    Steps are taken in whole chunks, so any number of draws compiles once, and the states may be
    past the last draw. Between chunks `advanced` is told of the progress, and Ctrl-C is heard.
    """
    stored = []
    for done in range(0, draws, chunk):
        states, some = _advance(chain, words, states, data, first + done, chunk)
        stored.append(some if is_traced(some) else jax.device_get(some))
        advanced(min(chunk, draws - done))
    xp = namespace(stored)
    return states, jax.tree.map(lambda *parts: xp.concatenate(parts, 1)[:, :draws], *stored)


class Mixing(NamedTuple):
    """For each quantity, the split R-hat and the effective number of draws, both on ranks."""

    r_hat: np.ndarray
    effective: np.ndarray

    @property
    def mixed(self) -> bool:
        """Whether every quantity that varies passes both tests."""
        return not ((self.r_hat > MOST_R_HAT) | (self.effective < LEAST_EFFECTIVE)).any()


def mixing(draws: np.ndarray) -> Mixing:
    """On the host, from an array of (chains, draws, quantities). NaN for one that never varies."""
    from scipy.special import ndtri

    chains, half = len(draws), draws.shape[1] // 2
    pooled = np.asarray(draws)[:, : 2 * half].reshape(2 * chains * half, -1)

    def normal_scores(column: np.ndarray) -> np.ndarray:
        _, place, ties = np.unique(column, return_inverse=True, return_counts=True)
        return ndtri((np.cumsum(ties) - ties / 2 + 1 / 8) / (len(column) + 1 / 4))[place]

    scores = np.column_stack([normal_scores(column) for column in pooled.T])
    found = jax.device_get(_diagnostics(scores.reshape(2 * chains, half, -1)))
    return Mixing(*(np.where(np.ptp(pooled, axis=0) > 0, x, np.nan) for x in found))


@jax.jit
def _diagnostics(draws: Array) -> tuple[Array, Array]:
    from blackjax.diagnostics import effective_sample_size, potential_scale_reduction

    return potential_scale_reduction(draws), effective_sample_size(draws)
