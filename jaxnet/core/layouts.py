"""The ways to hold a block of replicates, behind one set of primitives.

Statistics and designs use the primitives and never ask for the layout. Every result has the lanes
on its last axis and is computed once per block. Per-node and per-edge results are padded.
"""

import copy
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxnet._kernels import (
    added_triangles,
    bits,
    components,
    edge_sums,
    false_edges,
    shapes,
    sparse_samples,
    triangle_count,
    triangle_list,
    walks,
)
from jaxnet._kernels.bits import Bits
from jaxnet._kernels.device import is_traced
from jaxnet._kernels.edge_sums import Ends
from jaxnet._kernels.spreading import Links
from jaxnet._kernels.tiles import add_at
from jaxnet.core.kept import kept
from jaxnet.core.skeleton import Skeleton


@dataclass(frozen=True, eq=False)
class Block:
    """Replicates on one set of nodes. The edges that they choose from depend on the layout."""

    parent: Skeleton
    nodes: Bits
    edges: Bits
    #: Edge attributes that differ between the lanes, (edges, lanes).
    edge_values: dict[str, Array] = field(default_factory=dict, kw_only=True)
    #: What each design that was applied noted for the observer.
    records: tuple[dict[str, Any], ...] = field(default=(), kw_only=True)

    #: Whether all replicates choose from the same candidate edges, and whether from the parent's.
    shares_edges: ClassVar[bool] = True
    is_subgraph: ClassVar[bool] = False

    @property
    def ends(self) -> Ends:
        """The ends of the candidate edges."""
        raise NotImplementedError

    @property
    def n_candidates(self) -> int:
        """The number of candidate edges, without padding."""
        raise NotImplementedError

    @property
    def degree_bound(self) -> int:
        """A number that no degree passes, known even inside a trace."""
        return max(self.parent.n_nodes - 1, 0)

    @property
    def lanes(self) -> int:
        """The number of replicates."""
        return self.nodes.lanes

    def keep_nodes(self, nodes: Bits) -> Self:
        """The subgraphs on a subset of the present nodes."""
        return replace(self, nodes=nodes, edges=edge_sums.induce(self.ends, self.edges, nodes))

    def keep_edges(self, edges: Bits) -> Self:
        """A subset of the present edges, with all nodes."""
        return replace(self, edges=edges)

    def with_edges(self, u: Array, v: Array) -> "Block":
        """Each lane with edges of its own added, (edges, lanes); a row with u == v is none."""
        count = self.n_candidates
        edges, kept = self._with_rows(u, v)
        ends = false_edges.append(self.ends, u, v, count, len(edges.words))
        bound = max(self.parent.n_nodes - 1, 0)
        return EdgeLists(self.parent, self.nodes, edges, ends, count + len(u), bound, **kept)

    def _with_rows(self, u: Array, v: Array) -> tuple[Bits, dict[str, Any]]:
        """The edges with these added after the candidates, and the fields that carry over."""
        count = self.n_candidates
        slots = shapes.edge_slots(count + len(u))
        words = false_edges.appended(self.edges.words, bits.nonzero(u != v).words, count, slots)
        values = {
            name: jnp.pad(x[:count], ((0, slots - count), (0, 0)), constant_values=np.nan)
            for name, x in self.edge_values.items()
        }
        return Bits(words, self.lanes), {"edge_values": values, "records": self.records}

    def on_more_nodes(self, parent: Skeleton) -> "Block":
        """The same replicates in a parent that has further nodes, which they lack."""
        nodes = replace(self.nodes, words=shapes.padded(self.nodes.words, parent.node_slots))
        if self.is_subgraph:
            return replace(self, parent=parent, nodes=nodes)
        ends = replace(self.ends, node_slots=parent.node_slots)
        return EdgeLists(
            parent,
            nodes,
            self.edges,
            ends,
            self.n_candidates,
            self.degree_bound,
            edge_values=self.edge_values,
            records=self.records,
        )

    def without_isolated_nodes(self, keep: Bits | None = None) -> Self:
        """Only the nodes that have an edge, and those to `keep`."""
        linked = bits.nonzero(self.degrees)
        block = replace(self, nodes=linked if keep is None else linked | keep)
        block.__dict__.update(_live=self._live, degrees=self.degrees)
        return block

    def noting(self, record: dict[str, Any]) -> Self:
        """The same replicates, with one more record."""
        block = copy.copy(self)  # A copy keeps the primitives computed so far.
        block.__dict__["records"] = (*self.records, record)
        return block

    @property
    def degree_record(self) -> dict[str, Array]:
        """The degrees, for a design that reveals them; the parent's own need no record."""
        return {} if self.is_subgraph and not self.records else {"degrees": self.degrees}

    @property
    def links(self) -> Links:
        """The edges, as searches take them."""
        return Links(self.ends, self.edges, self.parent.neighbours if self.is_subgraph else None)

    @kept
    def slots(self) -> walks.Slots:
        """The candidate edges of each node."""
        return walks.slots_of(self.ends)

    @kept
    def _live(self) -> tuple[Ends, Bits]:
        return edge_sums.compact(self.ends, self.edges)

    @kept
    def n_nodes(self) -> Array:
        """The number of nodes."""
        return bits.count(self.nodes)

    @kept
    def n_edges(self) -> Array:
        """The number of edges."""
        return edge_sums.count(*self._live)

    @kept
    def n_pairs(self) -> Array:
        """The number of pairs of present nodes that could be an edge."""
        return _possible_pairs(self.nodes, self.n_nodes, *self.parent.pair_groups)

    @kept
    def degrees(self) -> Array:
        """Each node's degree, in a narrow unsigned type."""
        return edge_sums.degrees(*self._live)

    @kept
    def degree_powers(self) -> tuple[Array, Array, Array]:
        """The sums over nodes of the degree, its square and its cube."""
        return edge_sums.degree_powers(self.degrees, self.parent.n_nodes)

    @kept
    def degree_products(self) -> Array:
        """The sum over edges of the product of the degrees at the two ends."""
        return edge_sums.degree_products(*self._live, self.degrees)

    @kept
    def node_triangles(self) -> Array:
        """The number of triangles through each node."""
        return triangle_count.from_edges(self.ends, self.edges)

    @kept
    def triangles(self) -> Array:
        """The number of triangles."""
        return _third_of_sum(self.node_triangles)

    @kept
    def largest_component(self) -> Array:
        """The size of the largest component; 1 even where there is no node."""
        return components.largest(*self._live)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Masks(Block):
    """Subgraphs of the parent, whose tables all lanes share."""

    is_subgraph = True

    @property
    def ends(self) -> Ends:
        return self.parent.ends

    @property
    def n_candidates(self) -> int:
        return self.parent.n_edges

    @property
    def degree_bound(self) -> int:
        return self.parent.max_degree

    def with_edges(self, u: Array, v: Array) -> Block:
        # The parent's tables pay only on a graph of some size that the additions do not swamp.
        if self.parent.node_slots <= 256 or len(u) > self.parent.edge_slots or len(u) % 64:
            return super().with_edges(u, v)
        edges, kept = self._with_rows(u, v)
        return Augmented(self.parent, self.nodes, edges, u, v, **kept)

    @kept
    def _sparse_capacity(self) -> int | None:
        return None if is_traced(self._live) else sparse_samples.capacity_for(*self._live)

    @property
    def _is_sparse(self) -> bool:
        return self._sparse_capacity is not None

    @kept
    def _sparse_totals(self) -> sparse_samples.Totals:
        return sparse_samples.totals(*self._live, self._sparse_capacity)

    @kept
    def degree_powers(self) -> tuple[Array, Array, Array]:
        return self._sparse_totals.degree_powers if self._is_sparse else super().degree_powers

    @kept
    def degree_products(self) -> Array:
        return self._sparse_totals.degree_products if self._is_sparse else super().degree_products

    @kept
    def triangles(self) -> Array:
        listed = self.parent.triangles
        if listed is None:
            return super().triangles
        count = sparse_samples.triangles if self._is_sparse else triangle_list.total
        return count(listed, self.edges)

    @kept
    def node_triangles(self) -> Array:
        listed = self.parent.triangles
        if listed is None:
            return super().node_triangles
        return triangle_list.per_node((self.ends, listed), self.edges)

    @kept
    def largest_component(self) -> Array:
        if self._is_sparse:
            return self._sparse_totals.largest_component
        # A search pays only when lanes share it, as traced ones may under vmap.
        if self.lanes == 1 and not is_traced(self.edges):
            return super().largest_component
        ends, edges = self._live
        shared = ends, self.parent.neighbours
        return components.largest_by_reach(shared, edges, self.edges, self.degrees, self.n_edges)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Augmented(Block):
    """Subgraphs of the parent, each with some edges of its own, which follow the parent's."""

    shares_edges = False

    added_u: Array
    added_v: Array

    @kept
    def ends(self) -> Ends:  # pyright: ignore[reportIncompatibleMethodOverride]
        parent, slots = self.parent, len(self.edges.words)
        return false_edges.append(parent.ends, self.added_u, self.added_v, parent.n_edges, slots)

    @property
    def n_candidates(self) -> int:
        return self.parent.n_edges + len(self.added_u)

    @kept
    def _parts(self) -> tuple[Masks, Ends, Bits]:
        """The subgraphs, and the added edges."""
        parent, room = self.parent, len(self.added_u)
        kept, added = false_edges.split(self.edges, parent.n_edges, parent.edge_slots, room)
        ends = false_edges.own_ends(self.added_u, self.added_v, np.int32(room), parent.node_slots)
        return Masks(parent, self.nodes, kept), ends, added

    def keep_nodes(self, nodes: Bits) -> Self:
        base, ends, added = self._parts
        parts = base.keep_nodes(nodes).edges.words, edge_sums.induce(ends, added, nodes).words
        words = false_edges.appended(*parts, self.parent.n_edges, len(self.edges.words))
        return replace(self, nodes=nodes, edges=Bits(words, self.lanes))

    @kept
    def n_edges(self) -> Array:
        return bits.count(self.edges)

    @kept
    def degrees(self) -> Array:
        base, ends, added = self._parts
        return base.degrees + edge_sums.degrees(ends, added)

    @kept
    def degree_products(self) -> Array:
        base, ends, added = self._parts
        in_parent = edge_sums.degree_products(*base._live, self.degrees)
        return in_parent + edge_sums.degree_products(ends, added, self.degrees)

    @kept
    def _added_triangles(self) -> Array:
        base, ends, added = self._parts
        return added_triangles.per_node(self.parent.sorted_lists, base.edges, ends, added)

    @kept
    def node_triangles(self) -> Array:
        return self._parts[0].node_triangles + self._added_triangles

    @kept
    def triangles(self) -> Array:
        return self._parts[0].triangles + _third_of_sum(self._added_triangles)

    @kept
    def largest_component(self) -> Array:
        base, ends, added = self._parts
        table = self.parent.neighbours
        return components.largest_with_added(
            base.ends, table, base.edges, ends, added, self.degrees
        )


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class EdgeLists(Block):
    """Each lane has its own edges, padded to one capacity. The parent gives only the nodes."""

    shares_edges = False

    lists: Ends
    capacity: int = field(metadata={"static": True})
    max_degree: int = field(metadata={"static": True})

    @property
    def ends(self) -> Ends:
        return self.lists

    @property
    def n_candidates(self) -> int:
        return self.capacity

    @property
    def degree_bound(self) -> int:
        return self.max_degree


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Dense(Block):
    """A whole adjacency matrix per lane, held as the bits of its upper triangle."""

    pairs: Ends

    @property
    def ends(self) -> Ends:
        return self.pairs

    @property
    def n_candidates(self) -> int:
        return self.parent.n_nodes * (self.parent.n_nodes - 1) // 2

    @kept
    def node_triangles(self) -> Array:
        return triangle_count.from_pairs(self.pairs, self.edges)


@jax.jit
def _third_of_sum(node_triangles: Array) -> Array:
    return node_triangles.sum(0) // 3


@jax.jit
def _possible_pairs(nodes: Bits, count: Array, within: Array | None, unless: Array | None) -> Array:
    def pairs_within(groups: Array) -> Array:
        ones = bits.unpack(nodes.words, nodes.lanes, np.int32)
        sizes = add_at(jnp.zeros_like(ones), groups, ones).astype(np.int64)
        return (sizes * (sizes - 1) // 2).sum(0)

    pairs = count * (count - 1) // 2 if within is None else pairs_within(within)
    return pairs if unless is None else pairs - pairs_within(unless)
