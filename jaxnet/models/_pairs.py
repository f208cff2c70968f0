"""Pairs that a user names by label."""

from typing import Any

import numpy as np

from jaxnet.core.graph import Graph


def pair_indices(graph: Graph, pairs: Any, argument: str) -> np.ndarray:
    """Rows of two indices into the labels, from pairs, a table's first two columns or a graph."""
    import pandas as pd

    if isinstance(pairs, Graph):
        pairs = pairs.labels[pairs.edges]
    elif hasattr(pairs, "columns"):
        pairs = pairs.iloc[:, :2].to_numpy()
    elif not hasattr(pairs, "__array__") or isinstance(pairs, pd.Index | pd.Series):
        rows = list(pairs)
        for row, pair in enumerate(rows):
            if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
                raise ValueError(f"Row {row} of {argument} is {pair!r}, not a pair of labels.")
        pairs = np.fromiter((x for pair in rows for x in pair), object).reshape(-1, 2)
    pairs = np.asarray(pairs)
    if pairs.size and pairs.shape[1:] != (2,):
        raise ValueError(f"{argument} must have two labels in each row, not shape {pairs.shape}.")
    labels = pd.Index(graph.labels, tupleize_cols=False)
    found = labels.get_indexer(pd.Index(pairs.ravel(), tupleize_cols=False))
    for i in np.flatnonzero(found < 0)[:1]:
        label = pairs.ravel()[[i]].tolist()[0]
        raise ValueError(f"Row {i // 2} of {argument}: {label!r} is not a node of the graph.")
    return found.astype(np.int32).reshape(-1, 2)
