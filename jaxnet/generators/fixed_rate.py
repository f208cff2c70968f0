"""G(n, p)."""

from typing import Any

from jaxnet._kernels.device import namespace
from jaxnet.core.arguments import one_probability
from jaxnet.core.batch import Batch
from jaxnet.generators._nodes import Nodes, without_edges
from jaxnet.generators._pairs import Pairs, independent_edges


def gnp(
    key: Any,
    nodes: Nodes,
    p: Any,
    *,
    replicates: int = 1,
    start: int = 0,
    capacity: int | None = None,
) -> Batch:
    """Each possible pair is an edge with probability `p`, independently (Gilbert 1959).

    Works under `jit`, and under `vmap` over keys and `p`.

    Parameters
    ----------
    nodes
        A count, labels, or a graph whose labels, node attributes and possible pairs are taken.
    capacity
        Room for candidate edges, needed only if `p` is traced. They are a few more than the
        edges, and at most 1.6 times as many. A replicate that outgrows it is marked `exhausted`.

    Examples
    --------
    >>> import jaxnet as jn
    >>> batch = jn.generators.gnp(0, 100, 0.1, replicates=1000)
    >>> round(float(jn.stats.density(batch).mean()), 2)
    0.1
    """
    parent, p = without_edges(nodes), one_probability(p, "p")
    pairs = Pairs.possible_in(parent)
    rates = namespace(p).full(len(pairs.a), p)
    return independent_edges(parent, pairs, rates, None, capacity).sample(key, replicates, start)
