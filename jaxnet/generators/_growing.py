"""What the growing graphs share."""

from jaxnet.core.arguments import whole_number
from jaxnet.core.graph import Graph
from jaxnet.generators._pairs import check_edges


def checked_links(links: int, parent: Graph) -> int:
    """The number of edges that a new node brings."""
    links = whole_number(links, "links", 1)
    if links >= parent.n_nodes:
        raise ValueError(f"links must be less than the {parent.n_nodes:,} nodes, not {links:,}.")
    check_edges(links * parent.n_nodes)
    return links
