"""What a graph's rows said before they were merged, in case a column is taken as probabilities.

Only the reader knows the row of a value, and only a `ProbabilisticGraph` knows that it is wrong.
"""

from collections.abc import Callable, Container
from dataclasses import replace

import numpy as np

from jaxnet.core.graph_data import AsListed, GraphData


def complaint(values: np.ndarray, place: Callable[[int], str]) -> str | None:
    """What is wrong with the first of these numbers that is no probability, if there is one."""
    if not values.size or (valid := (values >= 0) & (values <= 1)).all():
        return None
    first = int(np.argmin(valid))
    value, top = float(values.flat[first]), np.nanmax(values, initial=0)
    if np.isnan(value):
        return f"{place(first)} is missing (NaN)."
    scale = next((x for x in (100, 1000) if value > 1 and x / 10 < top <= x), None)
    hint = f" If these are scores out of {scale:,}, divide them by {scale}." if scale else ""
    return f"{place(first)} is {value:.12g}, which is not between 0 and 1.{hint}"


def noted(
    merged: GraphData, rows: GraphData, name_row: Callable[[int], str], combined: Container[str]
) -> GraphData:
    """The merged graph, with a note on each numeric column that would mislead as probabilities.

    Repeated rows have one value for the `combined` columns, and NaN in others if they disagree.
    """

    def place(row: int) -> str:
        u, v = rows.labels[rows.edges[row]].tolist()
        return f"{name_row(row)}: the probability of {u!r} - {v!r}"

    notes, edge = {}, None
    for name, listed in rows.edge_attrs.items():
        if listed.dtype.kind not in "iuf":
            continue
        column = merged.edge_attrs[name]
        if fault := complaint(listed, place):
            notes[name] = AsListed(column, fault)
        elif len(listed) > len(column) and (
            name in combined or column.dtype == object or np.isnan(column).any()
        ):
            edge = merged.find(rows.edges) if edge is None else edge
            first = np.full(len(column) + 1, len(listed))
            np.minimum.at(first, edge, np.arange(len(listed)))
            for row in np.flatnonzero((listed != listed[first[edge]]) & (edge >= 0))[:1].tolist():
                other = int(first[edge[row]])
                fault = (
                    f"{place(row)} is {listed[row]:.12g}, but {name_row(other).lower()} gave "
                    f"{listed[other]:.12g}. A pair has one probability."
                )
            notes[name] = AsListed(column, fault, listed[first[:-1]])
    return replace(merged, as_listed=notes)
