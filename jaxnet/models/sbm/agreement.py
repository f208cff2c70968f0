"""How well two partitions agree."""

from typing import Any

import numpy as np

from jaxnet.core.graph_data import as_column, category_codes


def adjusted_rand(first: Any, second: Any) -> float:
    """The adjusted Rand index (Hubert and Arabie 1985): 1 if equal, and about 0 by chance.

    Each partition is one group name per node, in the same order. Nodes that lack one in either are
    left out. Runs on the host.

    Examples
    --------
    >>> adjusted_rand([0, 0, 1, 1], ["b", "b", "a", "a"]), adjusted_rand([0, 0, 1, 1], [0, 1, 0, 1])
    (1.0, -0.5)
    """
    a, b = (category_codes(as_column(x)).astype(np.int64) for x in (first, second))
    if len(a) != len(b):
        raise ValueError(f"The partitions have {len(a):,} and {len(b):,} nodes.")
    a, b = a[(a >= 0) & (b >= 0)], b[(a >= 0) & (b >= 0)]

    def together(groups: np.ndarray) -> int:
        sizes = np.unique(groups, return_counts=True)[1]
        return int(sizes @ (sizes - 1))

    pairs, in_a, in_b, in_both = (together(x) for x in (0 * a, a, b, a * len(a) + b))
    room = pairs * (in_a + in_b) - 2 * in_a * in_b
    return 2 * (pairs * in_both - in_a * in_b) / room if room else 1.0
