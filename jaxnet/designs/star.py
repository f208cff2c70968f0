"""Star sampling."""

from typing import Any

from jaxnet._kernels import edge_sums
from jaxnet._kernels.draws import Source
from jaxnet.core.batch import Batch
from jaxnet.core.design import Draw
from jaxnet.core.lane import Lane
from jaxnet.core.layouts import Block
from jaxnet.designs._selection import Selection


class Star(Selection):
    """Test some nodes, and see all their edges and the nodes at the other ends.

    An edge between two untested nodes is not seen. The sample knows which nodes were tested, and
    their true degrees.

    Parameters
    ----------
    p, size
        The rate or the number of nodes tested, as for `Induced`.

    Examples
    --------
    >>> import jaxnet as jn
    >>> jn.designs.Star(p={i: i == 0 for i in range(34)}).sample(0, jn.karate_club())[0].graph
    Graph(17 nodes, 16 edges)
    """

    _unit = "node"

    def _drawer(self, batch: Batch) -> Draw:
        select = self._selector(batch)

        def draw(source: Source, block: Block) -> tuple[Block, dict[str, Any]]:
            tested, record = select(source, block.nodes)
            seen = block.keep_edges(edge_sums.touching(block.ends, block.edges, tested))
            return seen.without_isolated_nodes(keep=tested), {
                "tested": tested,
                **record,
                **block.degree_record,
            }

        return draw

    def _known(self, lane: Lane, stage: int) -> dict[str, Any]:
        return super()._known(lane, stage) | {"degrees": lane.degrees(stage)}
