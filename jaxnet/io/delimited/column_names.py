"""The names that people give to the two ends of an edge."""

import itertools
import re
from collections.abc import Sequence

from jaxnet.io.delimited.cells import Row
from jaxnet.io.values import is_number

_ROLES = (
    (
        "source src from origin start sender ego",
        "target tgt dst dest destination to end receiver recipient alter",
    ),
    ("bait", "prey"),
    ("head", "tail"),
    ("tail", "head"),
    ("parent", "child"),
    ("regulator tf", "target"),
    ("follower", "followee"),
    ("citing", "cited"),
    ("plant", "pollinator"),
    ("u", "v"),
    ("i", "j"),
)
_SUFFIXES = (("a", "b"), ("1", "2"), ("i", "j"), ("x", "y"), ("u", "v"))
_NOUNS = re.compile(
    "node|vertex|gene|protein|interactor|symbol|uniprot|orf|name|label|person|user|author|actor"
    "|partner|species|individual|animal|item|entity|character|^ids?|ids?$|^ind$|^col(umn)?$|^v$"
)


def simplified(name: str) -> str:
    """A name without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def is_noun(name: str) -> bool:
    """Whether this is a usual name for a column of labels."""
    return _NOUNS.search(simplified(name)) is not None


def usual_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The columns whose names mark them as the two ends of an edge."""
    simple = [simplified(name) for name in names[:64]]
    pairs = list(itertools.permutations(enumerate(simple), 2))
    for starts, ends in _ROLES:
        roles = list(itertools.product(starts.split(), ends.split()))
        for (i, first), (j, second) in sorted(pairs, key=lambda pair: len(pair[0][1])):
            if (first, second) in roles or any(_differ_in(first, second, *role) for role in roles):
                return i, j
    for (i, first), (j, second) in pairs:
        stem = first[:-1]
        if stem == second[:-1] and (first[-1:], second[-1:]) in _SUFFIXES and _NOUNS.search(stem):
            return i, j
    return None


def _differ_in(first: str, second: str, start: str, end: str) -> bool:
    """As FromNodeId and ToNodeId do."""
    stem = first.replace(start, "", 1)
    return (
        len(start) > 1
        and start in first
        and end in second
        and stem == second.replace(end, "", 1)
        and is_noun(stem)
    )


def names_edges(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has the usual names of two ends, and they are not just labels like the rest."""
    ends = usual_ends(row.cells)
    if ends is None:
        return False
    first, second = (simplified(row.cells[i]) for i in ends)
    if (first, second) == ("source", "target") or (
        len(first) == 1 and row.width > 2 and not any(map(is_number, row.cells))
    ):
        return True
    labels = {
        simplified(r.cells[i])
        for r in below
        if r.cells != row.cells
        for i in ends
        if i < len(r.cells)
    }
    if first[:-1] == second[:-1]:  # node1,node2 above node2,node3, or u,v above a,b.
        series = re.escape(first[:-1]) + (r"([a-z]|\d+)" if len(first) > 1 else "[a-z]")
        return not any(re.fullmatch(series, label) for label in labels)
    return not labels & {first, second}
