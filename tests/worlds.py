"""Every possible world of a tiny probabilistic graph, and every path in it."""

import itertools
import math

import networkx as nx
import numpy as np

import jaxnet as jn


def from_table(probabilities, **more):
    """From a dict by pair."""
    return jn.ProbabilisticGraph(jn.Graph.from_edges(list(probabilities)), probabilities, **more)


def all_worlds(*matrices):
    """The adjacency matrices and their chances, under an even mixture of probability matrices."""
    matrices = np.array(matrices)
    u, v = np.nonzero(np.triu(matrices.any(0)))
    present = np.array(list(itertools.product((0, 1), repeat=len(u))))
    chances = [np.where(present, p[u, v], 1 - p[u, v]).prod(1) for p in matrices]
    worlds = np.zeros((len(present), *matrices.shape[1:]))
    worlds[:, u, v] = worlds[:, v, u] = present
    return worlds, np.mean(chances, axis=0)


def node_counts(worlds):
    """Per world and node: the degree, the triangles, the two-paths and the clustering."""
    degree, triangles = worlds.sum(2), np.einsum("wab,wbc,wca->wa", worlds, worlds, worlds) / 2
    two_paths = degree * (degree - 1) / 2
    return degree, triangles, two_paths, triangles / np.maximum(two_paths, 1)


def best_routes(matrix, beta):
    """Per ordered pair with a path, all its best paths as (nodes, probabilities of the edges)."""
    graph, best = nx.from_numpy_array(matrix), {}
    for pair in itertools.permutations(graph, 2):
        routes = [(x, matrix[x[:-1], x[1:]]) for x in nx.all_simple_paths(graph, *pair)]
        scores = [math.prod(beta * p) for _, p in routes]
        if routes:
            best[pair] = [
                x for x, s in zip(routes, scores, strict=True) if math.isclose(s, max(scores))
            ]
    return best
