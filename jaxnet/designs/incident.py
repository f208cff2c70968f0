"""Incident sampling."""

from typing import Any

from jaxnet._kernels.draws import Source
from jaxnet.core.batch import Batch
from jaxnet.core.design import Draw
from jaxnet.core.layouts import Block
from jaxnet.designs._selection import Selection


class Incident(Selection):
    """See some edges, and the nodes at their ends.

    A node none of whose edges is seen is absent, so even ``p=1`` loses the isolated nodes.

    Parameters
    ----------
    p
        The probability that an edge is kept, independently of the others. For unequal rates: an
        array in the order of ``g.edges``, a dict or Series by pair of labels in either order, or
        an edge attribute's name.
    size
        Instead of `p`, the number of edges, drawn without replacement. A member of a batch that
        has fewer keeps all of its own.

    Examples
    --------
    >>> import jaxnet as jn
    >>> jn.designs.Incident(size=20).sample(0, jn.karate_club())[0].graph.n_edges
    20
    """

    _unit = "edge"

    def _drawer(self, batch: Batch) -> Draw:
        select = self._selector(batch)

        def draw(source: Source, block: Block) -> tuple[Block, dict[str, Any]]:
            edges, record = select(source, block.edges)
            return block.keep_edges(edges).without_isolated_nodes(), record

        return draw
