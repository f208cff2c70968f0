"""Networks that need no file."""

from jaxnet.core.graph import Graph


def karate_club() -> Graph:
    """Zachary's karate club (J. Anthropol. Res. 33, 452, 1977), as networkx ships it.

    Examples
    --------
    >>> karate_club()
    Graph(34 nodes, 78 edges)
    """
    import networkx as nx

    return Graph.from_networkx(nx.karate_club_graph())
