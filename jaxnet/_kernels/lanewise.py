"""Kernels under `vmap`: the mapped axis becomes lanes.

Left to itself, `vmap` over single replicates would spend a word on each and run every loop until
the slowest had finished.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

from jaxnet._kernels.bits import Bits
from jaxnet._kernels.device import is_traced
from jaxnet._kernels.shapes import WORD, block_lanes, padded

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def lanewise(kernel: Kernel) -> Kernel:
    """Compile `kernel(shared, *per_lane)`, whose lanes do not affect each other.

    The first of `per_lane` is `Bits`. The others, and the results, are `Bits` or arrays with the
    lanes on the last axis.
    """
    compiled = jax.jit(kernel)
    mappable = custom_vmap(compiled)

    @jax.jit
    def in_turn(*args: Any) -> Any:
        return lax.map(lambda member: mappable(*member), args)

    @jax.jit
    def as_lanes(shared: Any, *per_lane: Any) -> Any:
        size, items = per_lane[0].words.shape[:2]
        if per_lane[0].lanes > 1 or size <= 1:
            return lax.map(lambda member: mappable(shared, *member), per_lane)
        lanes = min(block_lanes(size, items), -(-size // WORD) * WORD)
        groups = _map_values(lambda members: _to_lanes(members, lanes), per_lane)
        out = lax.map(lambda group: mappable(shared, *group), groups)
        return _map_values(lambda value: _from_lanes(value, size), out)

    @mappable.def_vmap
    def _(size: int, batched: list[Any], shared: Any, *per_lane: Any) -> tuple[Any, Any]:
        def stretch(is_batched: bool, x: Array) -> Array:
            return x if is_batched else jnp.broadcast_to(x, (size, *jnp.shape(x)))

        per_lane = jax.tree.map(stretch, tuple(batched[1:]), per_lane)
        if any(jax.tree.leaves(batched[0])):
            out = in_turn(jax.tree.map(stretch, batched[0], shared), *per_lane)
        else:
            out = as_lanes(shared, *per_lane)
        return out, jax.tree.map(lambda _: True, out)

    @functools.wraps(kernel)
    def call(*args: Any) -> Any:
        return mappable(*args) if is_traced(args) else compiled(*args)

    return cast(Kernel, call)


def _map_values(function: Callable[[Any], Any], tree: Any) -> Any:
    return jax.tree.map(function, tree, is_leaf=lambda x: isinstance(x, Bits))


def _to_lanes(members: Any, lanes: int) -> Any:
    """Members of one lane each, as groups of `lanes` lanes."""
    values = (members.words if isinstance(members, Bits) else members)[..., 0]
    values = padded(values, -(-len(values) // lanes) * lanes)
    if not isinstance(members, Bits):
        return jnp.moveaxis(values.reshape(-1, lanes, *values.shape[1:]), 1, -1)
    planes = values.reshape(-1, lanes // WORD, WORD, values.shape[1])
    words = functools.reduce(jnp.bitwise_or, (planes[:, :, bit] << bit for bit in range(WORD)))
    return Bits(words.swapaxes(1, 2), lanes)


def _from_lanes(groups: Any, size: int) -> Any:
    """The inverse of `_to_lanes`."""
    if not isinstance(groups, Bits):
        return lax.collapse(jnp.moveaxis(groups, -1, 1), 0, 2)[:size, ..., None]
    words = lax.collapse(groups.words.swapaxes(1, 2), 0, 2)
    member = jnp.arange(size, dtype=jnp.uint32)
    return Bits(((words[member // WORD] >> (member % WORD)[:, None]) & 1)[..., None], 1)
