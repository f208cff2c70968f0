"""Nodes that a design starts from: a number to draw, or labels."""

from collections.abc import Callable, Iterable
from typing import Any

import jax
import numpy as np

from jaxnet._kernels import bits, draws
from jaxnet._kernels.bits import Bits
from jaxnet._kernels.draws import Source
from jaxnet.core.arguments import whole_number
from jaxnet.core.by_label import node_indices
from jaxnet.core.graph import Graph

Choice = int | tuple[Any, ...]
Chooser = Callable[[Source, Bits], Bits]

_FEW = 32


def choice(value: Any, argument: str) -> Choice:
    """A count as it is, and a list of labels as a tuple."""
    if isinstance(value, str):
        raise ValueError(
            f"{argument} is a count or a list of labels; for one label write [{value!r}]."
        )
    if not isinstance(value, Iterable):
        return whole_number(value, argument, 1)
    labels = tuple(x.item() if isinstance(x, np.generic | jax.Array) else x for x in value)
    if not labels or len(set(labels)) < len(labels):
        raise ValueError(f"{argument} must list one or more labels, each once.")
    return labels


def count_of(chosen: Choice) -> int:
    """How many nodes are chosen."""
    return chosen if isinstance(chosen, int) else len(chosen)


def check_count(count: Any, graph: Graph, argument: str) -> None:
    """Refuse more nodes than the graph has; a traced count passes."""
    if isinstance(count, int) and count > graph.n_nodes:
        raise ValueError(f"{argument}={count:,} is more than the {graph.n_nodes:,} nodes.")


def chooser(chosen: Choice, graph: Graph, argument: str) -> Chooser:
    """A function that picks these nodes from those present."""
    if isinstance(chosen, int):
        check_count(chosen, graph, argument)
        keep = draws.keep_few if chosen <= _FEW else draws.keep_exactly
        return lambda source, present: keep(source, present, chosen)
    listed = np.zeros((graph._skeleton.node_slots, 1), np.uint32)
    listed[node_indices(graph.labels, chosen, argument)] = bits.FULL
    return lambda _, present: present & Bits(listed, present.lanes)  # pyright: ignore[reportArgumentType]
