"""Induced sampling."""

from typing import Any

from jaxnet._kernels.draws import Source
from jaxnet.core.batch import Batch
from jaxnet.core.design import Draw
from jaxnet.core.layouts import Block
from jaxnet.designs._selection import Selection


class Induced(Selection):
    """Test some nodes, and see every edge between two of them.

    A tested node stays in the sample even if it has no edge there.

    Parameters
    ----------
    p
        The probability that a node is kept, independently of the others. For unequal rates: an
        array in the order of ``g.labels``, a dict or Series by label, or a node attribute's name.
    size
        Instead of `p`, the number of nodes, drawn without replacement. A member of a batch that
        has fewer keeps all of its own.

    Examples
    --------
    >>> import jaxnet as jn
    >>> jn.designs.Induced(size=20).sample(0, jn.karate_club())[0].graph.n_nodes
    20
    """

    _unit = "node"

    def _drawer(self, batch: Batch) -> Draw:
        select = self._selector(batch)

        def draw(source: Source, block: Block) -> tuple[Block, dict[str, Any]]:
            tested, record = select(source, block.nodes)
            return block.keep_nodes(tested), {"tested": tested, **record}

        return draw
