"""Matrix Market files, through SciPy."""

import io
import re

import numpy as np

from jaxnet.core.convert import matrices
from jaxnet.core.convert.simplify import Symmetrize
from jaxnet.core.graph_data import GraphData, check_size


def read_matrix_market(text: str, symmetrize: Symmetrize) -> GraphData:
    """Nodes are numbered from 1. A matrix that is not square is a two-sided table."""
    from scipy.io import mminfo, mmread

    content = text.strip().encode() + b"\n"
    try:
        n_rows, n_columns, entries, storage, field, symmetry = mminfo(io.BytesIO(content))
        check_size(max(n_rows, n_columns))
        if field == "complex":
            raise ValueError("Line 1 declares complex values, which cannot be weights.")
        # SciPy allocates what the header claims, and fills a short symmetric array with zeros.
        if storage == "array":
            entries = {"general": entries, "skew-symmetric": n_rows * (n_rows - 1) // 2}.get(
                symmetry, n_rows * (n_rows + 1) // 2
            )
        found = (
            sum(1 for line in io.BytesIO(content) if line.strip() and not line.startswith(b"%")) - 1
        )
        if found < entries:
            last = content.count(b"\n")
            raise ValueError(
                f"Line {last} is entry {found:,} and the last, but the file declares "
                f"{entries:,}. Is it cut off?"
            )
        # SciPy stops reading a number at the first character that does not fit: 0.5 becomes 0.
        misfit = rb"[.][0-9]*[1-9]|,|[0-9][eE]" if field == "integer" else rb","
        if bad := re.search(rb"(?m)^[^%\n]*(?:" + misfit + rb")", content):
            line = content.count(b"\n", 0, bad.end()) + 1
            raise ValueError(f"Line {line} has a value that is not written as {field}.")
        matrix = mmread(io.BytesIO(content), spmatrix=False)
    except OverflowError as error:
        raise ValueError(str(error)) from None
    rows, columns = np.arange(1, n_rows + 1), np.arange(1, n_columns + 1)
    if n_rows == n_columns:
        return matrices.from_adjacency(matrix, rows, symmetrize)
    return matrices.from_biadjacency(matrix, rows, columns)
