"""Networks from a known eigenmodel, and its likelihood written out with SciPy."""

from typing import NamedTuple

import numpy as np
from scipy import special

import jaxnet as jn

CHANCE = {"probit": special.ndtr, "logit": special.expit}


def all_pairs(n_nodes):
    return np.column_stack(np.triu_indices(n_nodes, 1))


class Planted(NamedTuple):
    graph: jn.Graph
    pairs: np.ndarray
    #: A matrix, and then for each of the pairs its chance and whether it is an edge.
    covariate: np.ndarray
    chance: np.ndarray
    is_edge: np.ndarray
    #: Those of the low-rank term over the number of nodes, from the largest down.
    eigenvalues: np.ndarray


def planted(random, n_nodes, coef, eigenvalues, link="probit"):
    """With an intercept and one standard normal covariate."""
    pairs, covariate = all_pairs(n_nodes), np.triu(random.normal(size=(n_nodes, n_nodes)), 1)
    positions = random.normal(size=(n_nodes, len(eigenvalues)))
    low_rank = positions * eigenvalues @ positions.T
    chance = CHANCE[link](coef[0] + coef[1] * covariate + low_rank)[*pairs.T]
    is_edge = random.random(len(pairs)) < chance
    spectrum = np.linalg.eigvalsh(low_rank / n_nodes)
    spectrum = np.sort(spectrum[np.argsort(-abs(spectrum))[: len(eigenvalues)]])[::-1]
    graph = jn.Graph.from_edges(pairs[is_edge], nodes=n_nodes)
    return Planted(graph, pairs, covariate + covariate.T, chance, is_edge, spectrum)


def hits_among(random, is_edge, trials, false_positive, false_negative):
    return random.binomial(trials, np.where(is_edge, 1 - false_negative, false_positive))


def measured(pairs, hits, trials, nodes):
    table = {"source": pairs[:, 0], "target": pairs[:, 1], "hits": hits}
    table["trials"] = np.broadcast_to(trials, hits.shape)
    return jn.Measurements.from_pandas(table, nodes=nodes, unlisted=0)


def joint_chances(chance, hits, trials, false_positive, false_negative):
    """The chance of a pair's reports together with an edge, and together with a gap."""
    return (
        chance * (1 - false_negative) ** hits * false_negative ** (trials - hits),
        (1 - chance) * false_positive**hits * (1 - false_positive) ** (trials - hits),
    )
