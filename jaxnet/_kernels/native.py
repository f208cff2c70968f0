"""Nested scalar loops as one native function on the CPU."""

from collections.abc import Callable
from typing import Any

import jax

from jaxnet._kernels import device

try:
    from jax.experimental.xla_metadata import set_xla_metadata
except ImportError:  # The same results, at a tenth of the speed.
    set_xla_metadata = None


def natively(loop: Callable[..., Any], *args: Any) -> Any:
    """``loop(*args)`` inside a trace, compiled whole instead of operation by operation.

    XLA does so by itself only for loops that touch a few bytes, and marks them as this does. The
    loop must not scatter, sort or call a library. JAX 0.12 declines if a loop body or a branch has
    more than eight operations on large arrays, so pass such a body through here as well.
    """
    result = jax.jit(loop)(*args)
    if set_xla_metadata is None or not device.on_cpu():
        return result
    return set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")
