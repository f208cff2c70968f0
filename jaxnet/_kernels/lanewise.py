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

from jaxnet._kernels.bits import Bits, pack, unpack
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

    @mappable.def_vmap
    def _(size: int, batched: list[Any], shared: Any, *per_lane: Any) -> tuple[Any, Any]:
        def stretch(is_batched: bool, x: Array) -> Array:
            return x if is_batched else jnp.broadcast_to(x, (size, *x.shape))

        per_lane = jax.tree.map(stretch, tuple(batched[1:]), per_lane)
        if any(jax.tree.leaves(batched[0])):
            shared = jax.tree.map(stretch, batched[0], shared)
            out = lax.map(lambda args: mappable(*args), (shared, *per_lane))
        elif per_lane[0].lanes > 1 or size <= 1:
            out = lax.map(lambda args: mappable(shared, *args), per_lane)
        else:
            lanes = min(block_lanes(size, per_lane[0].words.shape[1]), -(-size // WORD) * WORD)

            def run(members: Any) -> Any:
                return _map_values(_from_lanes, mappable(shared, *_map_values(_to_lanes, members)))

            slots = -(-size // lanes) * lanes
            groups = jax.tree.map(
                lambda x: jnp.asarray(padded(x, slots)).reshape(-1, lanes, *x.shape[1:]), per_lane
            )
            out = jax.tree.map(lambda x: lax.collapse(x, 0, 2)[:size], lax.map(run, groups))
        return out, jax.tree.map(lambda _: True, out)

    @functools.wraps(kernel)
    def call(*args: Any) -> Any:
        return mappable(*args) if is_traced(args) else compiled(*args)

    return cast(Kernel, call)


def _map_values(function: Callable[[Any], Any], tree: Any) -> Any:
    return jax.tree.map(function, tree, is_leaf=lambda x: isinstance(x, Bits))


def _to_lanes(members: Any) -> Any:
    if isinstance(members, Bits):
        return Bits(pack(_to_lanes(members.words) != 0), len(members.words))
    return jnp.moveaxis(members[..., 0], 0, -1)


def _from_lanes(value: Any) -> Any:
    if isinstance(value, Bits):
        return Bits(_from_lanes(unpack(value.words, value.lanes, jnp.uint32)), 1)
    return jnp.moveaxis(value, -1, 0)[..., None]
