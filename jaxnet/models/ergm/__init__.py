"""Exponential random graph models, with the terms and names of statnet."""

from typing import Any

from jaxnet.models.covariates import (
    absdiff,
    edgecov,
    edges,
    nodecov,
    nodefactor,
    nodematch,
    nodemix,
)
from jaxnet.models.ergm import terms as _terms
from jaxnet.models.ergm.counts import change_statistics, statistics
from jaxnet.models.ergm.fitting import fit
from jaxnet.models.ergm.result import ErgmFit
from jaxnet.models.ergm.simulation import simulate
from jaxnet.models.ergm.terms import (
    degree,
    dsp,
    esp,
    gwdegree,
    gwdsp,
    gwesp,
    isolates,
    kstar,
    offset,
    term,
    triangle,
)

__all__ = [
    "ErgmFit",
    "absdiff",
    "change_statistics",
    "degree",
    "dsp",
    "edgecov",
    "edges",
    "esp",
    "fit",
    "gwdegree",
    "gwdsp",
    "gwesp",
    "isolates",
    "kstar",
    "nodecov",
    "nodefactor",
    "nodematch",
    "nodemix",
    "offset",
    "simulate",
    "statistics",
    "term",
    "triangle",
]


def __getattr__(name: str) -> Any:
    """A directed term exists only to say why it cannot be used."""
    if name not in _terms.DIRECTED:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return lambda *_, **__: _terms.refuse_directed(name)
