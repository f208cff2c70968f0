"""Any networkx function as a statistic."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jaxnet.core.batch import Batch
from jaxnet.core.graph import Graph
from jaxnet.core.notices import notify


class from_networkx:
    """Wrap a function of a networkx graph as a statistic.

    It runs on the host, one replicate at a time at networkx's speed, and not under `jit`. Where
    networkx finds the value undefined (the diameter of a disconnected graph) the result is NaN,
    with a `Notice` that gives the reason. A dict by node becomes one value per node.

    Parameters
    ----------
    function
        Called with each replicate as an ``nx.Graph``, and with any further arguments given here.

    Examples
    --------
    >>> import jaxnet as jn, networkx as nx
    >>> float(jn.stats.from_networkx(nx.diameter)(jn.karate_club()))
    5.0
    """

    def __init__(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        if not callable(function):
            raise TypeError(f"from_networkx needs a function, not {function!r}.")
        self._call = lambda graph: function(graph, *args, **kwargs)
        self.__name__: str = getattr(function, "__name__", "networkx")

    def __call__(self, graphs: Graph | Batch) -> np.ndarray:
        """The value on a graph, or on each replicate of a batch."""
        batch = Batch._of(graphs)
        results = [self._on(sample.graph) for sample in batch]
        if any(isinstance(result, dict) for result in results):
            labels = batch.labels.tolist()
            by_node = (result if isinstance(result, dict) else {} for result in results)
            results = [[values.get(label, np.nan) for label in labels] for values in by_node]
        values = np.array(results, dtype=float)
        return values if graphs is batch else values[0]

    def _on(self, graph: Graph) -> Any:
        import networkx as nx

        try:
            return self._call(graph.to_networkx())
        except nx.NetworkXNotImplemented:
            raise
        except (nx.NetworkXException, ZeroDivisionError) as error:
            notify([f"{self.__name__} is NaN where networkx says: {error}"])
            return np.nan
