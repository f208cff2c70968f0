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
    labels, members = sorted_labels(typed_labels(index), np.concatenate(groups))
    data = linked_groups(labels, members, np.array([len(group) for group in groups]))
    return replace(data, notices=(*sheet.notices, *data.notices))


def linked_groups(labels: np.ndarray, members: np.ndarray, sizes: np.ndarray) -> GraphData:
    """The graph of groups of these sizes, whose distinct members are listed one after another."""
    check_size(len(labels), int((sizes * (sizes - 1) // 2).sum()))
    starts, pairs = np.cumsum(sizes) - sizes, [np.zeros((0, 2), np.int64)]
    for size in np.unique(sizes):
        places = starts[sizes == size, None, None] + np.column_stack(np.triu_indices(size, 1))
        pairs.append(members[places.reshape(-1, 2)])
    pairs = np.concatenate(pairs)
    return simplify(labels, pairs, {}, {"weight": np.ones(len(pairs), np.int64)}, directed=False)
