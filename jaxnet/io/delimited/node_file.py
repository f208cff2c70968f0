"""A file of nodes: their labels, and any attributes."""

from collections.abc import Sequence

import numpy as np

from jaxnet.core.graph_data import Columns
from jaxnet.io.delimited.cells import SPACES, Row, first_lines, open_sheet
from jaxnet.io.delimited.column_names import is_noun
from jaxnet.io.delimited.edge_list import attribute_names
from jaxnet.io.delimited.headers import parse
from jaxnet.io.values import typed_labels, whole_numbers

# No line holds this, so each is a single cell.
NO_SEPARATOR = "\x1f"


def read_nodes(
    text: str, known: set[str], comments: str | None, escaped: bool
) -> tuple[np.ndarray, Columns, tuple[str, ...]]:
    """Labels, attributes and notices. `known` are the labels that the edges use."""
    sheet = open_sheet(text, None, comments, escaped)
    if (any(line.strip() in known for line in first_lines(text)) and sheet.sep != "\t") or (
        sheet.sep == SPACES and not any(known.intersection(row.cells[:2]) for row in sheet.head())
    ):
        sheet = open_sheet(text, NO_SEPARATOR, comments, escaped)

    def is_data(row: Row) -> bool:
        return row.cells[0] in known

    def is_named(row: Row, _: Sequence[Row]) -> bool:
        # "node" names a column; "node7" is an isolated node.
        name = next(filter(None, row.cells))
        return (
            not is_data(row)
            and is_noun(name)
            and not any(map(str.isdigit, name))
            and (row.width > 1 or name.count(" ") < 2)
        )

    parsed = parse(sheet, None, is_named, is_data)
    table, names = parsed.table, parsed.names
    columns = [i for i in range(table.codes.shape[1]) if not table.holds(i, "").all()]
    if not columns:
        raise ValueError("The file lists no nodes.")
    named = [i for i in columns if names is None or names[i]] or columns

    def words_of(column: int) -> list[str]:
        words = table.column(column)
        numbers = None if known <= set(words) else whole_numbers(words)
        return words if numbers is None else list(map(str, numbers.tolist()))

    def fit(column: int) -> tuple[int, bool]:
        distinct = set(words_of(column))
        return len(known & distinct), len(distinct) == len(table.codes)

    label = max(named + columns, key=fit)
    words = words_of(label)
    seen: set[str] = set()
    for row, word in enumerate(words):
        if not word or word in seen:
            raise ValueError(
                f"{table.line(row)} {f'repeats the node {word!r}' if word else 'lacks a label'}."
            )
        seen.add(word)

    kept = attribute_names(names, [i for i in named if i != label])
    role = "a header" if names else "a node, not a header"
    notices = (
        *parsed.notices,
        f"Line {parsed.first_line or 1} of the node file is taken as {role}.",
    )
    return typed_labels(words), {name: table.values(i) for name, i in kept.items()}, notices
