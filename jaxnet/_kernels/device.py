"""What the kernels need to know about the machine and about tracing."""

import functools
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer, eval_context


def on_cpu() -> bool:
    """Whether kernels take their CPU form: small tiles and scalar loops."""
    return jax.default_backend() == "cpu"


def usable_cores() -> int:
    """The cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def is_traced(tree: Any) -> bool:
    """Whether any array of a pytree belongs to a running `jit`, `vmap` or `grad`."""
    return any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves(tree))


def namespace(*inputs: Any) -> ModuleType:
    """NumPy unless something is traced, so that a few small steps compile nothing."""
    return jnp if is_traced(inputs) else np


def concretely(inputs: Any) -> AbstractContextManager[Any]:
    """A context in which work on concrete inputs stays concrete, even in a caller's trace."""
    return nullcontext() if is_traced(inputs) else eval_context()


def one_core_jit(*static: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`jax.jit` for a kernel of many short steps, several calls of which run side by side.

    XLA would hand such steps from core to core, at up to twice their cost. Inside a caller's trace
    the choice is the caller's.
    """

    def decorate(kernel: Callable[..., Any]) -> Callable[..., Any]:
        nested = jax.jit(kernel, static_argnames=static)
        options = {
            "xla_cpu_multi_thread_eigen": False,
            "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
        }
        alone = jax.jit(kernel, static_argnames=static, compiler_options=options)

        @functools.wraps(kernel)
        def call(*args: Any) -> Any:
            if is_traced(args):
                return nested(*args)
            with eval_context():
                return alone(*args)

        return call

    return decorate


def require_x64() -> None:
    """Refuse to count in 32 bits, where pair counts overflow from 46,341 nodes."""
    if not jax.config.read("jax_enable_x64"):
        raise RuntimeError(
            "jaxnet needs JAX's 64-bit mode, which it turns on at import, but the mode is off. "
            "Call jax.config.update('jax_enable_x64', True)."
        )
