"""The Chung-Lu model."""

from typing import Any

import numpy as np

from jaxnet.core.batch import Batch
from jaxnet.core.graph import Graph
from jaxnet.generators._fitted_weights import fitted_weights
from jaxnet.generators._nodes import Nodes, amounts, nodes_of, require_concrete_graph, without_edges
from jaxnet.generators._pairs import Pairs, independent_edges
from jaxnet.generators._sampler import Sampler


def chung_lu(
    key: Any,
    degrees: Any,
    *,
    nodes: Nodes | None = None,
    fit: bool = True,
    replicates: int = 1,
    start: int = 0,
) -> Batch:
    """Independent edges, with given expected degrees (Chung and Lu 2002).

    A possible pair is an edge with probability ``min(1, w[i] * w[j] / sum(degrees))``. With the
    degrees as the weights w, hubs fall short: they lose their self-loops, and the part of a
    probability above 1. So w is fitted until each expected degree is within 0.01% of its target.
    Works under `jit`, and under `vmap` over keys.

    Parameters
    ----------
    degrees
        One number per node, a dict or Series by label, or a graph whose degrees, labels, node
        attributes and possible pairs are taken.
    nodes
        Labels, or a graph whose nodes are taken.
    fit
        False takes the degrees themselves as the weights, as the paper does.

    Examples
    --------
    >>> import jaxnet as jn
    >>> batch = jn.generators.chung_lu(0, jn.karate_club(), replicates=4000)
    >>> round(float(jn.stats.degrees(batch)[:, 33].mean()))
    17
    """
    return sampler(degrees, nodes, fit).sample(key, replicates, start)


def sampler(degrees: Any, nodes: Nodes | None = None, fit: bool = True) -> Sampler:
    """The tables behind `chung_lu`."""
    if isinstance(degrees, Graph):
        require_concrete_graph(degrees)
        degrees, nodes = degrees._data.degrees(), degrees if nodes is None else nodes
    parent = without_edges(nodes_of(degrees, nodes, "degrees"))
    degrees, pairs = amounts(degrees, parent, "degrees"), Pairs.possible_in(parent)

    totals = np.bincount(pairs.group, degrees, len(pairs.sizes))
    for i in np.flatnonzero(~np.isclose(totals[pairs.a], totals[pairs.b], 1e-6, 0))[:1]:
        raise ValueError(
            f"The degrees of the two sides must have one sum, but have {totals[pairs.a[i]]:g} "
            f"and {totals[pairs.b[i]]:g}."
        )
    weights = degrees / np.sqrt(np.where(totals > 0, totals, 1))[pairs.group]
    if fit:
        weights = fitted_weights(pairs, degrees, weights, parent.labels)
    return independent_edges(parent, pairs, np.ones(len(pairs.a)), weights, None)
