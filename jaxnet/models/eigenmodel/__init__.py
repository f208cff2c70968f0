"""The latent eigenmodel: which pairs are edges, if they were never tested or wrongly reported."""

from jaxnet.models.covariates import absdiff, edgecov, nodecov, nodefactor, nodematch, nodemix
from jaxnet.models.eigenmodel.density import log_density
from jaxnet.models.eigenmodel.fitting import fit, leplu
from jaxnet.models.eigenmodel.ranks import compare_ranks
from jaxnet.models.eigenmodel.result import Eigenmodel

__all__ = [
    "Eigenmodel",
    "absdiff",
    "compare_ranks",
    "edgecov",
    "fit",
    "leplu",
    "log_density",
    "nodecov",
    "nodefactor",
    "nodematch",
    "nodemix",
]
