"""Overlapping communities as data: given, read from a file, or drawn at random."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from jaxnet._kernels import joining, shapes
from jaxnet._kernels.device import concretely, is_traced
from jaxnet._kernels.draws import Source
from jaxnet.core.arguments import key_words, type_name, whole_number
from jaxnet.core.convert.edge_lists import node_labels
from jaxnet.core.graph import Graph, require_graph
from jaxnet.core.graph_data import MAX_EDGES, as_labels, check_size, is_missing
from jaxnet.core.notices import counted, notify
from jaxnet.io import files
from jaxnet.io.delimited.groups import linked_groups
from jaxnet.io.field import rows
from jaxnet.percolation._inputs import as_counts, trimmed
from jaxnet.percolation._runs import STAGE, uniforms

if TYPE_CHECKING:
    import pandas as pd

_ROLES = {
    "node": f"member orf protein gene author actor {rows.NODE}",
    "community": "community communityid complex complexid complexname group groupid cluster "
    "clusterid module",
}


@dataclass(frozen=True, eq=False, repr=False)
class Cover:
    """Communities that may overlap, as `read_cover`, `random_cover` or a ``from_`` method gives.

    Attributes
    ----------
    labels, names
        The label of each node, and the name of each community.
    memberships
        Distinct pairs of indices into `labels` and `names`, in the order of the communities.

    Examples
    --------
    >>> cover = Cover.from_groups([["a", "b", "c"], ["c", "d"]])
    >>> cover, [law.tolist() for law in cover.laws]
    (Cover(4 nodes, 2 communities, 5 memberships), [[0, 3, 1], [0, 0, 1, 1]])
    """

    labels: np.ndarray
    names: np.ndarray
    memberships: np.ndarray

    @classmethod
    def _of(cls, labels: np.ndarray, names: np.ndarray, node: Any, community: Any) -> Self:
        keys = np.sort(joining.joined(np.asarray(community), np.asarray(node)))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        memberships = np.column_stack(joining.parted(keys)[::-1])
        memberships.flags.writeable = False
        return cls(labels, names, memberships)

    @classmethod
    def from_groups(
        cls, groups: Iterable[Iterable[Any]] | Mapping[Any, Iterable[Any]], nodes: Any = None
    ) -> Self:
        """From the members of each community: a list of lists, or a dict by name.

        `nodes` lists every label, to include the nodes that are in no community.
        """
        if isinstance(groups, str) or hasattr(groups, "columns"):
            raise TypeError("from_groups takes lists of members. For a table, use read_cover.")
        named = dict(groups.items() if hasattr(groups, "items") else enumerate(groups))  # pyright: ignore
        for name, members in named.items():
            if isinstance(members, str) or not isinstance(members, Iterable):
                raise TypeError(
                    f"Community {name!r} must be a list of labels, not {type_name(members)}."
                )
        pairs = [(node, name) for name, members in named.items() for node in members]
        return cls._from_pairs(pairs, nodes, list(named))

    @classmethod
    def from_pairs(cls, pairs: Iterable[Sequence[Any]], nodes: Any = None) -> Self:
        """From a (node, community) pair for each membership, or a table of these two columns."""
        listed = np.asarray(pairs, object).tolist() if hasattr(pairs, "columns") else list(pairs)
        for i, pair in enumerate(listed):
            if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
                raise ValueError(f"Row {i} must be a node and a community, not {pair!r}.")
        return cls._from_pairs(listed, nodes, _in_order(name for _, name in listed))

    @classmethod
    def _from_pairs(cls, pairs: Sequence[Sequence[Any]], nodes: Any, names: list[Any]) -> Self:
        labels = as_labels(_in_order(x for x, _ in pairs)) if nodes is None else node_labels(nodes)
        node_at = {label: i for i, label in enumerate(labels.tolist())}
        name_at = {name: i for i, name in enumerate(names)}
        for node, name in pairs:
            if is_missing(node) or is_missing(name):
                raise ValueError(f"The membership of {node!r} in {name!r} has a blank.")
            if node not in node_at:
                raise ValueError(f"Community {name!r} has {node!r}, which is not in nodes=.")
        node, community = [node_at[x] for x, _ in pairs], [name_at[x] for _, x in pairs]
        cover = cls._of(labels, as_labels(names), node, community)
        if repeats := len(pairs) - len(cover.memberships):
            notify([f"Merged {counted(repeats, 'repeated membership')}."])
        return cover

    @classmethod
    def from_graph(cls, graph: Graph) -> Self:
        """From a two-mode graph: side 0 has the nodes, and side 1 the communities."""
        require_graph(graph)
        if (sides := graph.sides) is None:
            raise ValueError("from_graph needs a two-mode graph. Name its sides with with_sides.")
        place = np.where(sides, np.cumsum(sides), np.cumsum(1 - sides)) - 1
        ends = np.take_along_axis(graph.edges, np.argsort(sides[graph.edges], axis=1), axis=1)
        return cls._of(graph.labels[sides == 0], graph.labels[sides == 1], *place[ends].T)

    @property
    def n_nodes(self) -> int:
        """The number of nodes, with those in no community."""
        return len(self.labels)

    @property
    def n_communities(self) -> int:
        """The number of communities."""
        return len(self.names)

    @property
    def sizes(self) -> np.ndarray:
        """The members of each community."""
        return np.bincount(self.memberships[:, 1], minlength=self.n_communities)

    @property
    def laws(self) -> tuple[np.ndarray, np.ndarray]:
        """`r` and `s`: the nodes by number of communities, and the communities by size."""
        per_node = np.bincount(self.memberships[:, 0], minlength=self.n_nodes)
        return np.bincount(per_node), np.bincount(self.sizes)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each membership."""
        import pandas as pd

        node, community = self.memberships.T
        return pd.DataFrame({"node": self.labels[node], "community": self.names[community]})

    def to_graph(self) -> Graph:
        """The node network, whose `weight` counts the communities that a pair shares."""
        return Graph(linked_groups(self.labels, self.memberships[:, 0], self.sizes))

    def __repr__(self) -> str:
        count = self.n_communities
        communities = f"{count:,} {'community' if count == 1 else 'communities'}"
        memberships = counted(len(self.memberships), "membership")
        return f"Cover({counted(self.n_nodes, 'node')}, {communities}, {memberships})"


def _in_order(values: Iterable[Any]) -> list[Any]:
    """The distinct values, sorted if they can be, so that the order of rows does not matter."""
    distinct = list(dict.fromkeys(values))
    try:
        return sorted(distinct)
    except TypeError:
        return distinct


def read_cover(
    source: Any,
    nodes: Any = None,
    *,
    columns: Mapping[str, str] | None = None,
    header: bool | None = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> Cover:
    """Read communities: a table with a row for each membership, or a file with a row for each.

    Parameters
    ----------
    source
        A delimited file or a data frame. A table of memberships needs a header that names the node
        and the community. In any other file, each row lists the members of one community.
    nodes
        Every label, to include the nodes that are in no community.
    columns
        The names of the two columns if they are unusual, as ``{"node": ..., "community": ...}``.
    header
        For rows of members: True skips the first row, and False says that there is no header.
    sep, encoding
        As for `jaxnet.read`.

    Examples
    --------
    >>> import pandas as pd
    >>> read_cover(pd.DataFrame({"Complex": ["x", "x", "y"], "Protein": ["a", "b", "b"]}))
    Cover(2 nodes, 2 communities, 3 memberships)
    """
    if not rows.is_table(source):
        raise TypeError(
            f"read_cover takes a file or a data frame, not {type_name(source)}. For lists, use "
            "Cover.from_groups or Cover.from_pairs."
        )
    table = None
    if header is not False:
        table = rows.read_rows(source, _ROLES, list(_ROLES), columns, sep, encoding)
    if table is not None:
        members, names = (table.labels(role) for role in _ROLES)
        label, name = rows.typed(members), rows.typed(names)
        return Cover.from_pairs(
            zip(map(label.get, members), map(name.get, names), strict=True), nodes
        )
    if not rows.is_path(source):
        raise rows.needs_header(source, "A table of memberships", list(_ROLES))
    sheet = rows.sheet_of(source, sep, encoding)
    with files.naming(Path(source)):
        groups = [[cell for cell in row.cells if cell] for row in sheet.rows()][bool(header) :]
    if header is not False and {len(group) for group in groups} == {2}:
        raise ValueError(
            f"{rows.needs_header(source, 'A table of memberships', list(_ROLES))} If each row is a "
            "community of two, pass header=False."
        )
    label = rows.typed(cell for group in groups for cell in group)
    return Cover.from_groups([[label[cell] for cell in group] for group in groups], nodes)


def random_cover(key: Any, nodes: int, r: Any, s: Any) -> Cover:
    """The model behind `communities`: memberships and places in communities, matched at random.

    The last community is cut short to use up the memberships, and a node that is matched to one
    community twice is in it once. It runs on the host, and cannot be traced.

    Parameters
    ----------
    key
        A JAX key or an integer seed.
    nodes
        The number of nodes.
    r, s
        The laws of a node's memberships and of a community's size, as for `communities`.

    Examples
    --------
    >>> random_cover(0, 600, {1: 1}, {6: 1})
    Cover(600 nodes, 100 communities, 600 memberships)
    """
    if is_traced((key, r, s)):
        raise ValueError("random_cover runs on the host, not inside jit, vmap or grad.")
    n_nodes = whole_number(nodes, "nodes")
    r, s = _one_law(r, "r"), _one_law(s, "s")
    s[0] = 0
    if not s.any():
        raise ValueError("s gives only communities without members.")
    mean_memberships, mean_size = (np.average(np.arange(len(x)), weights=x) for x in (r, s))
    check_size(n_nodes)
    if n_nodes * mean_memberships > MAX_EDGES:
        raise ValueError(
            f"A cover holds up to {MAX_EDGES:,} memberships, not {n_nodes * mean_memberships:,.0f}."
        )
    with concretely(()):
        source = Source(key_words(key), np.int64(0), STAGE + 1)
        places = np.repeat(np.arange(n_nodes), _drawn(source.fork(0), r, n_nodes))
        total, count = len(places), int(1.05 * len(places) / mean_size) + 64
        while (filled := np.cumsum(_drawn(source.fork(1), s, count)))[-1] < total:
            count *= 2
        slots = shapes.edge_slots(total)
        keys = joining.ordered(joining.shuffled(source.fork(2), np.int32(total), 1, slots))
        order = joining.item_of(np.asarray(keys)[0, :total], slots)
    count = filled.searchsorted(total) + 1 if total else 0
    sizes = np.diff(np.minimum(filled[:count], total), prepend=0)
    names = np.arange(count)
    return Cover._of(np.arange(n_nodes), names, places[order], np.repeat(names, sizes))


def _one_law(law: Any, argument: str) -> np.ndarray:
    counts = np.array(trimmed(as_counts(law, argument)))
    if counts.ndim != 1:
        raise ValueError(f"{argument} must be one law, not an array of shape {counts.shape}.")
    return counts


def _drawn(source: Source, law: np.ndarray, count: int) -> np.ndarray:
    below = np.cumsum(law)
    uniform = np.asarray(uniforms(source, shapes.edge_slots(count), 1))[:count, 0]
    return (below / below[-1]).searchsorted(uniform, side="right")
