"""How many nodes lie at each distance from some sources."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxnet._kernels import device
from jaxnet._kernels.union import Union, any_neighbour


@device.one_core_jit()
def by_distance(union: Union, seeds: Array) -> Array:
    """The pairs of a source and a node, by distance from 1 on. Sources are bits of `seeds`."""

    def level(state: tuple[Array, ...]) -> tuple[Array, ...]:
        number, frontier, seen, counts, _ = state
        new = any_neighbour(union, frontier) & ~seen
        found = lax.population_count(new).sum(dtype=np.int64)
        return number + 1, new, seen | new, counts.at[number].set(found), found

    start = jnp.int32(0), seeds, seeds, jnp.zeros(len(seeds), np.int64), jnp.int64(1)
    return lax.while_loop(lambda state: state[4] > 0, level, start)[3]
