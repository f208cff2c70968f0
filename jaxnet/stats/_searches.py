"""Searches from many sources: how the host prepares them, and shares them among the cores."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxnet._kernels import arcs, device, paths, survey, union
from jaxnet._kernels.arcs import Arcs
from jaxnet._kernels.device import is_traced
from jaxnet._kernels.runner import run_in_order
from jaxnet._kernels.union import Flat, Reduced, Sizes, Union
from jaxnet.core.batch import Batch
from jaxnet.stats._edge_values import EdgeValues
from jaxnet.stats._on_unions import Extent, Method, on_unions

# One task searches from this many sources, so that a single graph uses every core.
_SOURCES_PER_TASK = 512
_LEAST_DEPTH_OF_A_THIN_GRAPH = 64


@dataclass(frozen=True)
class Searches(Method):
    """Searches from so many sources in each replicate, on what `fold` leaves of it."""

    sources: int
    fold: Callable[[Flat], Reduced] = union.unreduced
    has_zeros: bool = False

    def reduce(self, flat: Flat, traced: bool) -> Reduced:
        many = min(self.sources, np.bincount(flat.group).max(initial=0)) >= survey.LEAST_SOURCES
        surveys = many and not traced and flat.values is not None
        return self.fold(survey.surveyed(flat) if surveys else flat)

    def build(
        self, flat: Flat, shape: Callable[..., Sizes], traced: bool
    ) -> tuple[Any, np.ndarray]:
        if flat.values is None and (traced or not _is_thin(flat)):
            return union.build(flat, shape)
        return arcs.build(flat, shape, self.has_zeros, traced)

    def run(
        self, kernel: Callable[..., paths.Sums], batch: Batch, lengths: EdgeValues, key: Any = None
    ) -> dict[str, Any]:
        """The kernel's sums as (replicates, nodes). With a key, the sources are random."""
        in_parts = functools.partial(self._in_parts, kernel)
        return on_unions(batch, in_parts, lengths, key, self)

    def _in_parts(
        self, kernel: Callable[..., paths.Sums], tables: Union | Arcs, extent: Extent
    ) -> paths.Sums:
        words, turns = paths.words_for(self.sources), extent.nodes
        if kernel is paths.distance_totals and isinstance(tables, Union):
            kernel, turns = paths.hop_totals, extent.mass
        if is_traced(turns):
            return kernel(tables, 0, jnp.minimum(turns, self.sources), words)
        stop = min(int(turns), self.sources)
        step = _SOURCES_PER_TASK // (1 if isinstance(tables, Union) else 4)
        if stop <= step or not device.on_cpu():
            return kernel(tables, 0, stop, words)

        def part(first: int) -> paths.Sums:
            return jax.device_get(kernel(tables, first, min(first + step, stop), words))

        parts = run_in_order(part, range(0, stop, step))
        return functools.reduce(functools.partial(jax.tree.map, np.add), parts)


def _is_thin(flat: Flat) -> bool:
    """Whether the graph is so much longer than wide that sweeps beat a search level by level."""
    largest, least = np.bincount(flat.group).max(initial=0), _LEAST_DEPTH_OF_A_THIN_GRAPH
    if not device.on_cpu() or largest < 2 * least or len(flat.ends) > 4 * len(flat.group):
        return False
    return union.depth(flat) >= max(least, 2 * largest**0.5)
