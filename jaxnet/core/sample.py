"""The `Sample` value."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxnet.core.graph import Graph

if TYPE_CHECKING:
    from jaxnet.core.design import Design


@dataclass(frozen=True, eq=False)
class Sample:
    """One replicate, as its observer would know it.

    Attributes
    ----------
    graph
        The nodes and edges seen, with their labels and attributes.
    design
        How they were observed, or None for a member of a batch that no design has touched.
        Unequal rates are those of the nodes or edges seen.
    population
        The number of nodes in the whole network.
    tested
        The labels of the nodes tested, with or without an edge; None if the design tests edges.
    """

    graph: Graph
    design: "Design | None"
    population: int
    tested: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"Sample({self.graph!r} of {self.population:,} nodes, design={self.design!r})"
