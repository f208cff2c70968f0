"""The exact laws of random graphs on a few nodes, found by following each definition."""

import itertools
from collections import Counter

import numpy as np
from support import independent_law


def bit(u, v):
    """A graph is the sum of its edges' bits."""
    return 1 << (max(u, v) * (max(u, v) - 1) // 2 + min(u, v))


def code(edges):
    return sum(bit(u, v) for u, v in edges)


def codes(batch):
    """Each replicate as one number; a loop or a repeated edge fails here."""
    edges, present = np.asarray(batch.edges), np.asarray(batch.edge_mask)
    u, v = edges[..., 0].astype(np.int64), edges[..., 1].astype(np.int64)
    assert (u < v)[present].all()
    bits = np.where(present, 1 << (v * (v - 1) // 2 + u), 0)
    assert (bits.sum(1) == np.bitwise_or.reduce(bits, axis=1)).all()
    return bits.sum(1)


def all_pairs(n_nodes):
    return [(u, v) for v in range(n_nodes) for u in range(v)]


def uniform(graphs):
    graphs = [code(edges) for edges in graphs]
    return dict.fromkeys(graphs, 1 / len(graphs))


def independent(chances):
    """From a matrix of chances."""
    return independent_law([min(chances[u][v], 1) for u, v in all_pairs(len(chances))])


def with_degrees(degrees, pairs=None):
    """Every graph with these degrees, among these pairs."""
    pairs = all_pairs(len(degrees)) if pairs is None else pairs

    def extend(node, left):
        if node == len(left):
            yield []
            return
        free = [v for u, v in pairs if u == node and left[v]]
        for chosen in itertools.combinations(free, left[node]):
            rest = [x - (i in chosen) for i, x in enumerate(left)]
            yield from ([(node, v) for v in chosen] + more for more in extend(node + 1, rest))

    return list(extend(0, list(degrees)))


def _run(start, steps):
    """The law of a state, after steps that each map a state to (next state, chance) pairs."""
    law = {start: 1.0}
    for step in steps:
        before, law = law, Counter()
        for state, p in before.items():
            for following, q in step(state):
                law[following] += p * q
    return law


def _by_graph(law, edges_of):
    merged = Counter()
    for state, p in law.items():
        merged[code({tuple(sorted(edge)) for edge in edges_of(state)})] += p
    return merged


def small_world(n_nodes, degree, rate):
    ring = [(u, (u + lap) % n_nodes) for lap in range(1, degree // 2 + 1) for u in range(n_nodes)]

    def move(u, v):
        def step(graph):
            lifted = graph - bit(u, v)
            free = [w for w in range(n_nodes) if w != u and not lifted & bit(u, w)]
            return [(graph, 1 - rate)] + [(lifted + bit(u, w), rate / len(free)) for w in free]

        return step

    return _run(code(ring), [move(*edge) for edge in ring])


def preferential_attachment(n_nodes, links):
    def link(node):
        def step(edges):
            taken = {u for u, v in edges if v == node}
            ends = [x for edge in edges if node not in edge for x in edge if x not in taken]
            return [(edges | {(end, node)}, 1 / len(ends)) for end in ends]

        return step

    steps = [link(node) for node in range(links + 1, n_nodes) for _ in range(links)]
    return _by_graph(_run(frozenset(all_pairs(links + 1)), steps), lambda edges: edges)


def copying(n_nodes, links, at_random):
    def arrive(lists):
        node = len(lists)
        for model in lists:
            for own in itertools.product(range(node), repeat=links):
                each = [
                    at_random / node + (1 - at_random) * (a == b)
                    for a, b in zip(own, model, strict=True)
                ]
                yield (*lists, own), np.prod(each) / node

    size = links + 1
    clique = tuple(tuple((u + i + 1) % size for i in range(links)) for u in range(size))
    law = _run(clique, [arrive] * (n_nodes - size))
    return _by_graph(law, lambda lists: [(u, v) for u, own in enumerate(lists) for v in own])
