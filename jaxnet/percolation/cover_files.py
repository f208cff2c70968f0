"""Overlapping communities from a file or a table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxnet.core.arguments import type_name
from jaxnet.core.notices import notify
from jaxnet.io import files
from jaxnet.io.field import rows
from jaxnet.percolation.cover import Cover

_ROLES = {
    "node": f"member orf protein gene author actor {rows.NODE}",
    "community": "community communityid complex complexid complexname group groupid cluster "
    "clusterid module",
}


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
        For rows of members: True skips the first row, and False says that there is no header. Rows
        that are all as long as each other need one of the two, as they might be a table.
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
    groups = _rows_of_members(source, header, sep, encoding)
    label = rows.typed(cell for group in groups for cell in group)
    return Cover.from_groups([[label[cell] for cell in group] for group in groups], nodes)


def _rows_of_members(
    source: Any, header: bool | None, sep: str | None, encoding: str | None
) -> list[list[str]]:
    sheet = rows.sheet_of(source, sep, encoding)
    with files.naming(Path(source)):
        groups = [[cell for cell in row.cells if cell] for row in sheet.rows()]
    notify(sheet.notices)
    if header is not None:
        return groups[header:]
    first, *rest = groups
    if len(first) == 1 and " " in first[0] and not any(" " in x for row in rest for x in row):
        notify([f"{Path(source).name}: {first[0]!r} is taken as a title."])
        groups = rest
    if len(groups) > 1 and len({len(group) for group in groups}) == 1:
        raise ValueError(
            f"{rows.needs_header(source, 'A table of memberships', list(_ROLES))} If each row is a "
            f"community of {len(groups[0])}, pass header=False."
        )
    return groups
