"""One group in each row, such as a protein complex; the members of a group are all linked."""

from dataclasses import replace

import numpy as np

from jaxnet.core.convert.edge_lists import sorted_labels
from jaxnet.core.convert.simplify import simplify
from jaxnet.core.graph_data import GraphData, check_size
from jaxnet.io.delimited.cells import Sheet
from jaxnet.io.values import typed_labels


def read_groups(sheet: Sheet, header: bool | None) -> GraphData:
    """The graph of shared membership, whose weights count the groups that a pair shares."""
    index: dict[str, int] = {}
    groups = [
        np.unique([index.setdefault(cell, len(index)) for cell in row.cells if cell])
        for row in list(sheet.rows())[bool(header) :]
    ]
    if not groups:
        raise ValueError("The file is empty, or holds only comments.")
    check_size(len(index), sum(len(group) * (len(group) - 1) // 2 for group in groups))
    pairs = np.concatenate(
        [group[np.column_stack(np.triu_indices(len(group), 1))] for group in groups]
    )
    labels, pairs = sorted_labels(typed_labels(index), pairs)
    data = simplify(labels, pairs, {}, {"weight": np.ones(len(pairs), np.int64)}, directed=False)
    return replace(data, notices=(*sheet.notices, *data.notices))
