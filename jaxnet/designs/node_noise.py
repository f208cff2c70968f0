"""Missing and spurious nodes."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxnet._kernels import bits, draws
from jaxnet._kernels.device import is_traced
from jaxnet._kernels.draws import Source
from jaxnet.core.added_edges import on_more_nodes
from jaxnet.core.arguments import non_negative
from jaxnet.core.batch import Batch
from jaxnet.core.graph import Graph
from jaxnet.core.graph_data import as_labels, check_size, extended
from jaxnet.core.layouts import Block
from jaxnet.designs._noise import Noise, is_zero


class NodeNoise(Noise):
    """A survey that misses true nodes, with their edges, and holds nodes that do not belong.

    False nodes follow the true ones in ``batch.labels``, as "spurious 1", "spurious 2" and so on.
    Each is linked to each true node independently, so that its expected degree is about the true
    mean degree; links to missing nodes are lost.

    Parameters
    ----------
    missing
        The probability that a true node is lost.
    spurious
        The number of false nodes as a share of the graph's nodes, rounded. It cannot be traced,
        and neither can the graph. Not for graphs with sides or blocks.
    by
        With "degree", nodes are lost in proportion to their degree in the whole graph, at the same
        mean rate, and false nodes link to true ones in proportion to their degree.
    capacity
        Room for the edges of false nodes, needed only on a traced batch. A replicate that outgrows
        it is marked `exhausted`.

    Examples
    --------
    >>> import jaxnet as jn
    >>> jn.designs.NodeNoise(spurious=0.06).sample(0, jn.karate_club()).labels[-3:].tolist()
    [33, 'spurious 1', 'spurious 2']
    """

    _leaves = ("missing",)
    _swept = ("missing", "spurious")

    def __init__(
        self,
        missing: Any = 0.0,
        spurious: float = 0.0,
        *,
        by: str = "uniform",
        capacity: int | None = None,
    ) -> None:
        super().__init__(missing, by, capacity)
        if is_traced(spurious):
            raise ValueError(
                "NodeNoise's spurious fixes the number of nodes, and cannot be traced."
            )
        self.spurious = non_negative(spurious, "spurious")

    def _bytes_per_lane(self, graph: Graph) -> int:
        return (
            0
            if is_zero(self.spurious)
            else int(graph._skeleton.edge_slots * (16 + 128 * self.spurious))
        )

    def _apply(self, words: Any, batch: Batch) -> Batch:
        n_true = batch._parent.n_nodes
        n_false = round(self.spurious * n_true)
        kept = self._kept(batch, lambda whole: (whole.degrees[:, 0], whole.n_nodes[0]))
        if not n_false:
            return self._run(words, batch, lambda source, block: (_lose(source, block, kept), {}))

        def arrivals(block: Block) -> Array:
            return n_false * 2 * block.n_edges / jnp.maximum(block.n_nodes, 1)

        parent = _with_false_nodes(batch._parent, n_false)
        room = self._room(batch, lambda: batch._gather(arrivals))
        slots = parent._skeleton.node_slots
        kept = jnp.pad(kept, (0, slots - len(kept))) if np.ndim(kept) else kept

        def draw(source: Source, block: Block) -> tuple[Block, dict[str, Any]]:
            false = bits.first_rows(parent.n_nodes, slots, block.lanes) - bits.first_rows(
                n_true, slots, block.lanes
            )
            weights = bits.to_flags(false), self._weights(block)
            noisy, record = self._add(source.fork(0), block, block, weights, arrivals(block), room)
            return noisy.keep_nodes(draws.keep_at_rate(source, block.nodes, kept) | false), record

        blocks = tuple(on_more_nodes(block, parent._skeleton) for block in batch._blocks)
        return self._run(words, replace(batch, _parent=parent, _blocks=blocks), draw)


def _lose(source: Source, block: Block, kept: Any) -> Block:
    return block.keep_nodes(draws.keep_at_rate(source, block.nodes, kept))


def _with_false_nodes(graph: Graph, count: int) -> Graph:
    """The graph with isolated nodes added; it keeps the result for the next block."""
    check_size(graph.n_nodes + count)
    if any(groups is not None for groups in graph._skeleton.pair_groups):
        raise ValueError("NodeNoise cannot add spurious nodes to a graph with sides or blocks.")
    kept = graph._skeleton.results
    if ("false nodes", count) not in kept:
        data, labels = graph._data, graph.labels.tolist()
        taken = set(labels)
        names = (f"spurious {i + 1}" for i in range(count + len(labels)))
        labels += [name for name in names if name not in taken][:count]
        attrs = {name: extended(values, len(labels)) for name, values in data.node_attrs.items()}
        kept["false nodes", count] = Graph(
            replace(data, labels=as_labels(labels), node_attrs=attrs)
        )
    return kept["false nodes", count]
