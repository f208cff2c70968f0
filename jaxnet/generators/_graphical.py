"""What degrees alone say: whether a graph has them, one that does, and which edges can move."""

import numpy as np

from jaxnet.core.graph import Graph
from jaxnet.generators._pairs import Pairs


def _room(degrees: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """For k from 0, how many more edge ends the k largest degrees could have than they do.

    `degrees` descend. This is the slack in the inequalities of Erdős and Gallai, or, with the
    degrees of the other side, in those of Gale and Ryser.
    """
    k = np.arange(len(degrees) + 1)
    partners = degrees if others is None else others
    at_least = np.cumsum(np.bincount(partners, minlength=len(k) + 1)[::-1])[::-1][: len(k)]
    offered = np.cumsum(np.where(k > 0, at_least, 0))  # The sum of min(k, degree).
    taken = np.concatenate([[0], np.cumsum(degrees)])
    if others is None:
        large = np.minimum(k, at_least)
        offered += k * (k - 1) - k * large - (taken - taken[large])
    return offered - taken


def realise(degrees: np.ndarray) -> np.ndarray:
    """The edges of one simple graph with these degrees, or an error that says why there is none.

    The nodes of least degree link to those with the most ends left (Kleitman and Wang 1973), as
    many at once as the nodes that tie for the most can serve.
    """
    order = np.argsort(-degrees, kind="stable").astype(np.int32)
    left = degrees[order]
    _check(left)
    left, edges = -left, [np.zeros((0, 2), np.int32)]  # Negated, it ascends for searchsorted.
    while (alive := np.searchsorted(left, 0)) > 0:
        tied, need = np.searchsorted(left, left[0], side="right"), -left[alive - 1]
        peers = alive - np.searchsorted(left, -need)
        count = max(min(min(tied, alive * need // (need + 1)) // need, peers), 1)
        rest, wanted = left[: alive - count], count * need
        # Of the nodes that tie for the last place, the last are taken, which keeps the order.
        low, high = np.searchsorted(rest, rest[wanted - 1] + np.arange(2))
        partners = np.concatenate([np.arange(low), np.arange(high - (wanted - low), high)])
        left[partners] += 1
        left[alive - count : alive] = 0
        edges.append(np.column_stack([order[alive - count : alive].repeat(need), order[partners]]))
    return np.sort(np.concatenate(edges), axis=1)


def _check(degrees: np.ndarray) -> None:
    problem = None
    if degrees.sum() % 2:
        problem = f"their sum, {degrees.sum():,}, is odd, and every edge has two ends"
    elif len(degrees) and degrees[0] >= len(degrees):
        problem = f"a node of degree {degrees[0]:,} has only {len(degrees) - 1:,} others to link to"
    elif (room := _room(degrees)).min() < 0:
        k = np.argmax(room < 0)
        problem = (
            f"the {k:,} largest sum to {degrees[:k].sum():,}, but those nodes can have at most "
            f"{degrees[:k].sum() + room[k]:,} edge ends (the Erdős-Gallai condition)"
        )
    if problem:
        raise ValueError(f"No simple graph has these degrees: {problem}.")


def free_pairs(graph: Graph) -> Pairs:
    """The pairs that are an edge in some graphs with these degrees, and in others not.

    Wherever an inequality has no slack, the k largest nodes have every edge that they can have, in
    all such graphs. The nodes between two such k are free only towards the nodes whose degree is
    between them, and past the last k the nodes are free among themselves (Tyshkevich 2000).
    Part i has the groups 2 i and 2 i + 1, or 2 i alone.
    """
    possible, degrees = Pairs.possible_in(graph), graph._data.degrees()
    by_group = np.split(np.lexsort((-degrees, possible.group)), np.cumsum(possible.sizes)[:-1])
    group, two_sided = np.full(graph.n_nodes, -1), []
    for a, b in zip(possible.a, possible.b, strict=True):
        rows, columns = by_group[a], by_group[b]
        tight = np.flatnonzero(_room(degrees[rows], None if a == b else degrees[columns]) == 0)
        first, last = len(two_sided), tight[-1]
        group[rows[:last]] = 2 * (first + np.searchsorted(tight, np.arange(last), "right") - 1)
        outer = columns[last:] if a == b else columns
        outer = outer[~np.isin(degrees[outer], tight)]
        part = np.searchsorted(tight, degrees[outer]) - 1
        group[outer] = 2 * (first + part) + (degrees[outer] < last)
        two_sided += [True] * (len(tight) - 1) + [False]
    each = 2 * np.arange(len(two_sided))
    return Pairs(group, each, each + np.array(two_sided, int))
