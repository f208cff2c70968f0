"""Labels never pass through a trace: a number stands in for them.

As static data, labels would either recompile a function for every graph or hand one graph's labels
to the next. A ticket is an ordinary array leaf, exchanged for the labels when it comes out again.
"""

import secrets
from typing import Any
from weakref import WeakValueDictionary

import jax
import numpy as np

from jaxnet._kernels.device import is_traced
from jaxnet.core.graph_data import GraphData

_holders: WeakValueDictionary[int, GraphData] = WeakValueDictionary()


def issue(data: GraphData) -> np.ndarray:
    """A ticket, good while a graph holds `data`; random, so that arithmetic cannot forge one."""
    number = secrets.randbits(62)
    _holders[number] = data
    return np.array(number, np.int64)


def redeem(ticket: Any) -> GraphData | None:
    """The data behind a ticket; None inside a trace, or for anything that is not one ticket."""
    if not isinstance(ticket, np.ndarray | jax.Array) or ticket.shape or is_traced(ticket):
        return None
    return _holders.get(np.asarray(ticket).item())
