"""Stochastic block models: the groups of a network, and how many there are."""

from jaxnet.models.sbm.agreement import adjusted_rand
from jaxnet.models.sbm.fitting import fit
from jaxnet.models.sbm.likelihood import bound
from jaxnet.models.sbm.result import BlockModel

__all__ = ["BlockModel", "adjusted_rand", "bound", "fit"]
