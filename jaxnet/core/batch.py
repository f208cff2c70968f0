"""The `Batch` value."""

import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, overload

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxnet._kernels import bits, shapes
from jaxnet._kernels.device import is_traced
from jaxnet.core import stacking
from jaxnet.core.arguments import numeric_attribute
from jaxnet.core.blockwise import join_lanes, map_blocks, with_parent
from jaxnet.core.convert.edge_lists import Nodes
from jaxnet.core.convert.matrices import check_dense_size
from jaxnet.core.graph import Graph
from jaxnet.core.layouts import Block, Masks
from jaxnet.core.notices import counted
from jaxnet.core.sample import Sample

if TYPE_CHECKING:
    from jaxnet.core.design import Design

#: Most bytes that the masks of one batch, or one per-node or per-edge result, may take.
MAX_BYTES = 2**33


@jax.tree_util.register_pytree_node_class
@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """Many graphs on one set of labelled nodes: samples of a graph, or any graphs stacked.

    A statistic of a batch has a leading replicate axis. ``batch[i]`` is a `Sample` and
    ``batch[a:b]`` a shorter batch. A batch is a JAX pytree.

    Examples
    --------
    >>> import jax, jaxnet as jn
    >>> batch = jn.designs.Induced(size=10).sample(jax.random.key(0), jn.karate_club(), 3)
    >>> batch.node_mask.sum(axis=1).tolist()
    [10, 10, 10]
    """

    _parent: Graph
    _blocks: tuple[Block, ...]
    #: The replicates are `_count` lanes, from lane `_skip` of the first block.
    _count: int
    _skip: int = 0
    #: The replicate number of the first block's lane 0.
    _first: Any = 0
    #: How the replicates were drawn, if by a design.
    design: "Design | None" = None

    @classmethod
    def from_adjacency(cls, stack: Any, nodes: Nodes = None) -> Self:
        """A batch from an array of shape (replicates, n, n), which may be traced.

        Cells are read as in `Graph.from_adjacency`; `nodes` gives the n labels.
        """
        parent, blocks = stacking.from_matrices(stack, nodes)
        return cls(parent, tuple(blocks), len(stack))

    @classmethod
    def from_graphs(cls, graphs: Iterable[Graph]) -> Self:
        """A batch of any graphs, with their nodes matched by label."""
        graphs = list(graphs)
        parent, blocks = stacking.from_graphs(graphs)
        return cls(parent, tuple(blocks), len(graphs))

    @classmethod
    def _copies(cls, graph: Graph, replicates: int, start: int = 0) -> Self:
        """The whole graph as each of the replicates from number `start` on."""
        skeleton = graph._skeleton
        _check_bytes(replicates * (skeleton.node_slots + skeleton.edge_slots) // 8, replicates)
        skip = 0 if replicates == 1 else start % shapes.WORD
        lanes = lanes_for(graph, skip + replicates)
        block = Masks(skeleton, *skeleton.everything(lanes))
        return cls(
            graph, (block,) * -(-(skip + replicates) // lanes), replicates, skip, start - skip
        )

    @classmethod
    def _of(cls, graphs: "Graph | Batch") -> "Batch":
        """A batch as it is, or a graph as a batch of one that remembers its primitives."""
        if isinstance(graphs, Batch):
            return graphs
        if not isinstance(graphs, Graph):
            raise TypeError(
                f"Expected a jaxnet Graph or Batch, not {type(graphs).__name__}. "
                "Use sample.graph, jaxnet.read or a Graph.from_... method."
            )
        return cls._whole(graphs, 1)

    @classmethod
    def _whole(cls, graph: Graph, lanes: int) -> Self:
        """One block of copies of the graph, which keeps it, and so its primitives."""
        kept = graph._skeleton.results
        if lanes not in kept:
            kept[lanes] = cls._copies(graph, lanes)._blocks
        return cls(graph, kept[lanes], lanes)

    def _gather(
        self, compute: Callable[[Block], Array], rows: int | None = None, uses: Any = ()
    ) -> Array:
        """`compute(block)` over all blocks, as (replicates,) or (replicates, rows)."""
        _check_bytes(8 * len(self) * (rows or 1), len(self))
        parts = map_blocks(lambda block, _: compute(block), self._blocks, uses)
        return join_lanes(parts, self._skip, self._count, rows)

    @property
    def labels(self) -> np.ndarray:
        """The label of each node that a replicate may have."""
        return self._parent.labels

    @property
    def node_attrs(self) -> dict[str, Any]:
        """Node attributes by name, in the order of `labels`."""
        return dict(self._parent.node_attrs)

    @property
    def node_mask(self) -> Array:
        """Which nodes each replicate has, (replicates, nodes)."""
        return self._gather(lambda block: bits.to_flags(block.nodes), self._parent.n_nodes)

    @property
    def edge_mask(self) -> Array:
        """Which of `edges` each replicate has, (replicates, edges)."""
        return self._gather(lambda block: bits.to_flags(block.edges), self._n_candidates)

    @property
    def edges(self) -> Array:
        """The candidate edges as indices into `labels`.

        The shape is (edges, 2) for samples of one graph, in that graph's order, and for a stack
        of matrices, which lists all pairs. It is (replicates, edges, 2) for `from_graphs`.
        """
        block = self._blocks[0]
        if block.shares_edges:
            return jnp.stack([block.ends.u, block.ends.v], axis=1)[: self._n_candidates]
        u = self._gather(lambda b: b.ends.u.reshape(-1, b.lanes), self._n_candidates)
        v = self._gather(lambda b: b.ends.v.reshape(-1, b.lanes), self._n_candidates)
        return jnp.stack([u, v], axis=2)

    @property
    def edge_attrs(self) -> dict[str, Any]:
        """Edge attributes by name: (edges,) if shared and (replicates, edges) if not."""
        return dict(self._parent.edge_attrs) | {
            name: self._gather(lambda b, name=name: b.edge_values[name], self._n_candidates)
            for name in self._blocks[0].edge_values
        }

    def at_ends(self, values: Any) -> tuple[Array, Array]:
        """Per-node `values` at the two ends of `edges`, each of shape (replicates, edges).

        `values` has shape (nodes,) or (replicates, nodes).
        """
        values = jnp.broadcast_to(jnp.asarray(values), (len(self), self._parent.n_nodes))
        ends = jnp.broadcast_to(self.edges, (len(self), self._n_candidates, 2))
        u, v = (jnp.take_along_axis(values, ends[..., side], axis=1) for side in (0, 1))
        return u, v

    def to_dense(self, weight: str | None = None) -> Array:
        """Adjacency matrices, (replicates, n, n), of ones or of the edge attribute `weight`."""
        n_nodes = self._parent.n_nodes
        check_dense_size(len(self), n_nodes, n_nodes)
        values = self.edge_mask.astype(np.int64)
        if weight is not None:
            column = jnp.atleast_2d(numeric_attribute(self.edge_attrs, weight, "weight"))
            values = jnp.where(self.edge_mask, column, 0)
        ends, replicate = self.edges, jnp.arange(len(self))[:, None]
        upper = jnp.zeros((len(self), n_nodes, n_nodes), values.dtype)
        upper = upper.at[replicate, ends[..., 0], ends[..., 1]].add(values)
        return upper + upper.swapaxes(1, 2)

    @property
    def _n_candidates(self) -> int:
        return self._blocks[0].n_candidates

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Sample]:
        return (self[i] for i in range(len(self)))

    @overload
    def __getitem__(self, which: int) -> Sample: ...
    @overload
    def __getitem__(self, which: slice) -> Self: ...
    def __getitem__(self, which: int | slice) -> Sample | Self:
        lanes = self._blocks[0].lanes
        if isinstance(which, slice):
            chosen = range(len(self))[which]
            if chosen.step != 1 or not chosen:
                raise ValueError("A slice of a batch is one or more consecutive replicates.")
            first, skip = divmod(self._skip + chosen.start, lanes)
            blocks = self._blocks[first : first + -(-(skip + len(chosen)) // lanes)]
            number = self._first + first * lanes
            return replace(self, _blocks=blocks, _count=len(chosen), _skip=skip, _first=number)
        if not -len(self) <= operator.index(which) < len(self):
            raise IndexError(f"There is no replicate {which} in a batch of {len(self):,}.")
        block, lane = divmod(self._skip + operator.index(which) % len(self), lanes)
        return self._sample(self._blocks[block], lane)

    def _sample(self, block: Block, lane: int) -> Sample:
        if is_traced(block.edges):
            raise RuntimeError("batch[i] runs on the host, not inside jit, vmap or grad.")
        data, count = self._parent._data, self._n_candidates
        ends = (
            np.asarray(x if x.ndim == 1 else np.asarray(x)[:, lane])
            for x in (block.ends.u, block.ends.v)
        )
        values = {name: np.asarray(x)[:count, lane] for name, x in block.edge_values.items()}
        data = replace(
            data, edges=np.column_stack([*ends])[:count], edge_attrs=data.edge_attrs | values
        )
        node_mask = bits.lane_flags(block.nodes, lane)[: len(data.labels)]
        edge_mask = bits.lane_flags(block.edges, lane)[:count]
        graph = Graph(data.select(node_mask, edge_mask))
        if self.design is None:
            return Sample(graph, None, graph.n_nodes)
        return self.design._observe(
            graph, Lane(self._parent, block.records, lane, node_mask, edge_mask)
        )

    def __repr__(self) -> str:
        drawn = "" if self.design is None else f", design={self.design!r}"
        nodes = counted(self._parent.n_nodes, "node")
        return f"Batch({counted(len(self), 'replicate')} on {nodes}{drawn})"

    def tree_flatten(self) -> tuple[tuple[Any, ...], tuple[int, int]]:
        """The parent once, and each block's own arrays."""
        blocks = with_parent(self._blocks, None)
        return (self._parent, blocks, self._first, self.design), (self._count, self._skip)

    @classmethod
    def tree_unflatten(cls, sizes: tuple[int, int], children: tuple[Any, ...]) -> Self:
        """Rebuild the batch around its parent."""
        parent, blocks, first, design = children
        return cls(
            parent, with_parent(blocks, getattr(parent, "_skeleton", None)), *sizes, first, design
        )

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Any, ...]]:
        children, sizes = self.tree_flatten()
        return type(self).tree_unflatten, (sizes, children)


@dataclass(frozen=True)
class Lane:
    """One replicate of a block on the host, for a design to say what its observer knows."""

    parent: Graph
    records: tuple[dict[str, Any], ...]
    lane: int
    node_mask: np.ndarray
    edge_mask: np.ndarray

    def nodes(self, name: str, stage: int = 0) -> np.ndarray:
        """A recorded set of nodes, as a mask over the parent's."""
        return bits.lane_flags(self.records[stage][name], self.lane)[: self.parent.n_nodes]


def lanes_for(graph: Graph, replicates: int) -> int:
    """The replicates per block for samples of this graph."""
    skeleton = graph._skeleton
    return shapes.block_lanes(replicates, 4 * skeleton.node_slots + skeleton.edge_slots // 4)


def _check_bytes(needed: int, replicates: int) -> None:
    if needed > MAX_BYTES:
        raise ValueError(
            f"{replicates:,} replicates would take {needed / 2**30:,.0f} GiB at once, past the "
            f"limit of {MAX_BYTES // 2**30}. Use jaxnet.study, or work in parts with start= or "
            "slices."
        )
