"""Stars, snowballs, walks and traceroutes against plain enumerations of their laws."""

import itertools
from collections import Counter

import jax
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from support import (
    KEY,
    as_numbers,
    assert_agrees_with_igraph,
    assert_follows,
    graphs,
    labelled_edges,
    random_graph,
)

import jaxnet as jn
from jaxnet.designs import (
    EdgeNoise,
    Incident,
    NodeNoise,
    RandomWalk,
    Snowball,
    Star,
    Traceroute,
)

# A square with a diagonal and a tail, a separate edge, and an isolated node.
EDGES = [(0, 1), (0, 2), (1, 3), (2, 3), (1, 2), (3, 4), (5, 6)]
G = jn.Graph.from_edges(EDGES, nodes=8)
NX = G.to_networkx()
FRAGMENTS = jn.Graph.from_edges([(10, 11), (20, 21)], nodes=[10, 11, 20, 21, 30])
DRAWS = 30_000
ALL_KINDS = [
    Star(0.4),
    Snowball(2, waves=2),
    Snowball(p=0.3, contacts=1, size=4),
    RandomWalk(6, method="metropolis", restart=0.2, burn_in=2),
    RandomWalk(size=3, induced=True),
    Traceroute(2, 2),
    EdgeNoise(0.2, 0.1),
    EdgeNoise(0.2, spurious_share=0.5, by="degree"),
    NodeNoise(0.2, 0.3, by="degree"),
    Snowball(2).then(EdgeNoise(0.1, 0.1)).then(NodeNoise(0.1, 0.2, capacity=64)).then(Star(0.7)),
]


def code(nodes, edges, exhausted=False):
    """An outcome as one number."""
    edge_bits = sum(1 << EDGES.index(edge) for edge in {tuple(sorted(edge)) for edge in edges})
    return sum(1 << node for node in set(nodes)) | edge_bits << 8 | exhausted << 15


def outcomes(design, layout):
    """Draws from G itself, or from G as each member of a batch in another layout."""
    if layout == "masks":
        batch = design.sample(KEY, G, DRAWS)
        edges = np.asarray(batch.edge_mask)
    elif layout == "dense":
        batch = design.sample(
            KEY, jn.Batch.from_adjacency(np.broadcast_to(G.to_dense(), (DRAWS, 8, 8)))
        )
        edges = np.asarray(batch.to_dense())[:, *G.edges.T]
    else:
        batch = design.sample(KEY, jn.Batch.from_graphs([G] * 4096))
        edges = np.asarray(batch.edge_mask)
    return as_numbers(np.column_stack([batch.node_mask, edges, batch.exhausted]))


def subsets(items, size):
    """(subset, probability) for a uniform choice of at most `size` items."""
    chosen = list(itertools.combinations(items, min(size, len(items))))
    return [(set(subset), 1 / len(chosen)) for subset in chosen]


LAYOUTS = pytest.mark.parametrize("layout", ["masks", "lists", "dense"])


@LAYOUTS
def test_star(layout):
    law = Counter()
    for tested, p in subsets(range(8), 2):
        edges = list(NX.edges(tested))
        law[code(tested.union(*edges), edges)] += p
    assert_follows(outcomes(Star(size=2), layout), law)


def snowball_law(seeds, waves, contacts, size):
    law = Counter()
    for naming in itertools.product(*(subsets(list(NX[node]), contacts) for node in NX)):
        for seen, p in subsets(range(8), seeds):
            p *= np.prod([chance for _, chance in naming])
            new, wave, dry, endings = seen, 0, False, [(set(), 1)]
            while wave < waves and len(seen) < size and not dry:
                new, wave = set().union(*(naming[node][0] for node in new)) - seen, wave + 1
                dry = not new
                if len(seen) + len(new) > size:
                    endings = subsets(sorted(new), size - len(seen))
                    break
                seen = seen | new
            for last, chance in endings:
                nodes = seen | last
                named = [(u, v) for u in nodes for v in naming[u][0] & nodes]
                law[code(nodes, named, dry)] += p * chance
    return law


@pytest.mark.parametrize(
    ("layout", "settings"),
    [
        ("masks", {"seeds": 1, "waves": 0}),
        ("masks", {"seeds": 2, "waves": 1}),
        ("masks", {"seeds": 1, "size": 3}),
        ("masks", {"seeds": 1, "waves": 2, "contacts": 2}),
        ("masks", {"seeds": 2, "size": 4, "contacts": 1}),
        ("lists", {"seeds": 2, "size": 4, "contacts": 1}),
        ("dense", {"seeds": 1, "size": 3}),
    ],
    ids=str,
)
def test_snowball(layout, settings):
    law = snowball_law(**{"waves": 99, "contacts": 99, "size": 99} | settings)
    assert_follows(outcomes(Snowball(**settings), layout), law)


def test_one_wave_inclusion_probabilities():
    seen = np.asarray(Snowball(p=0.2).sample(KEY, G, DRAWS).node_mask).mean(0)
    expected = 1 - 0.8 ** (np.array([NX.degree[node] for node in NX]) + 1)
    assert (abs(seen - expected) < 4.5 * np.sqrt(expected * (1 - expected) / DRAWS)).all()


def walk_law(graph, steps, size=99, method="simple", restart=0.0, burn_in=0):
    law = Counter()

    def go(home, here, time, nodes, edges, p):
        nodes = nodes | {here} if time >= 0 else nodes
        component = nx.node_connected_component(graph, home)
        if (
            not graph[here]
            or time == steps
            or len(nodes) == min(size, len(component) if size < 99 else 99)
        ):
            short = len(nodes) < size if size < 99 else not graph[here]
            law[code(nodes | {here}, edges, short)] += p
            return
        stay = 0
        for there in graph[here]:
            pick = (1 - restart) / graph.degree[here]
            accept = min(1, graph.degree[here] / graph.degree[there]) if method != "simple" else 1
            crossed = [*edges, (here, there)] if time >= 0 else edges
            go(home, there, time + 1, nodes, crossed, p * pick * accept)
            stay += pick * (1 - accept)
        for there, chance in ((home, restart), (here, stay)):
            if chance:
                go(home, there, time + 1, nodes, edges, p * chance)

    for home in graph:
        go(home, home, -burn_in, set(), [], 1 / 8)
    return law


@pytest.mark.parametrize(
    ("layout", "settings"),
    [
        ("masks", {"steps": 3}),
        ("masks", {"steps": 3, "method": "metropolis"}),
        ("masks", {"steps": 2, "restart": 0.3, "burn_in": 2}),
        ("masks", {"steps": 4, "size": 3}),
        ("lists", {"steps": 3, "method": "metropolis"}),
        ("dense", {"steps": 3, "restart": 0.3}),
    ],
    ids=str,
)
def test_random_walk(layout, settings):
    assert_follows(outcomes(RandomWalk(**settings), layout), walk_law(NX, **settings))


def test_a_walk_on_a_sample_keeps_to_its_edges():
    design = Incident([1, 1, 1, 0, 1, 1, 1]).then(RandomWalk(3, start=None, restart=0.2))
    thinned = nx.restricted_view(NX, [7], [(2, 3)])
    law = {x: p * 8 / 7 for x, p in walk_law(thinned, 3, restart=0.2).items()}
    assert_follows(outcomes(design, "masks"), law)


def test_long_walks_visit_by_degree_or_alike():
    g = jn.karate_club()
    for method, weights in (
        ("simple", np.asarray(jn.stats.degrees(g))),
        ("metropolis", np.ones(34)),
    ):
        ends = RandomWalk(0, method=method, burn_in=400).sample(KEY, g, 10_000).node_mask
        assert_follows(ends.argmax(1), dict(enumerate(weights / weights.sum())))


def route(graph, order, source, target):
    hops = nx.single_source_shortest_path_length(graph, source)
    path = [target]
    while target in hops and path[-1] != source:
        nearer = [node for node in graph[path[-1]] if hops[node] < hops[path[-1]]]
        path.append(min(nearer, key=lambda node: order.index(tuple(sorted((node, path[-1]))))))
    return path[::-1]


@pytest.mark.parametrize("layout", ["masks", "lists"])
def test_traceroute(layout):
    law = Counter()
    for sources, p in subsets(range(8), 2):
        for targets, q in subsets(sorted(set(NX) - sources), 2):
            paths = [route(NX, EDGES, s, t) for s in sources for t in targets]
            edges = [edge for path in paths for edge in itertools.pairwise(path)]
            law[code(sources.union(*paths), edges, min(map(len, paths)) == 1)] += p * q
    assert_follows(outcomes(Traceroute(2, 2), layout), law)


def test_what_the_observer_knows_on_a_graph_with_hubs():
    g = random_graph(400, 1500, skew=0.9)
    truth, order = g.to_networkx(), g.to_edges()

    traced = Traceroute(3, 40).sample(KEY, g, 40)[7]
    routes = {(s, t): route(truth, order, s, t) for s in traced.sources for t in traced.targets}
    assert traced.paths == {ends: path for ends, path in routes.items() if len(path) > 1}
    hops = {frozenset(hop) for path in routes.values() for hop in itertools.pairwise(path)}
    assert labelled_edges(traced.graph) == hops

    ball = Snowball(3, waves=3).sample(KEY, g, 40)[7]
    distances = nx.multi_source_dijkstra_path_length(truth, set(ball.seeds), cutoff=3)
    assert dict(zip(ball.graph.labels, ball.waves, strict=True)) == distances

    walk = RandomWalk(500, start=0).sample(KEY, g, 40)[7]
    assert (len(walk.visits), walk.visits[0]) == (501, 0)
    assert labelled_edges(walk.graph) == set(map(frozenset, itertools.pairwise(walk.visits)))

    star = Star(0.1).sample(KEY, g, 40)[7]
    for sample in (ball, walk, star):
        known = [truth.degree[x] if x in sample.tested else np.nan for x in sample.graph.labels]
        np.testing.assert_array_equal(sample.degrees, known)
    assert Snowball(3, contacts=2).sample(KEY, g)[0].degrees is None


@pytest.mark.parametrize("design", [Snowball([10], size=4), RandomWalk(size=4, start=10)], ids=repr)
def test_a_crawl_that_runs_dry_is_marked(design):
    sample = design.sample(KEY, FRAGMENTS)[0]
    assert (sample.graph.labels.tolist(), sample.exhausted) == ([10, 11], True)


def test_only_the_dry_replicates_are_marked_and_counted():
    batch = Snowball(size=2).sample(KEY, FRAGMENTS, 100)
    assert (batch.exhausted == batch.node_mask[:, -1]).all()
    table = jn.study(KEY, FRAGMENTS, Snowball(size=2), "n_nodes", 100).to_frame()
    assert 0 < table["exhausted"][0] == batch.exhausted.sum() < 100


@pytest.mark.parametrize("design", ALL_KINDS, ids=repr)
def test_every_design_in_any_block_and_under_jit(design):
    batch = design.sample(KEY, G, 70)
    assert_agrees_with_igraph(batch, range(0, 70, 7))
    assert batch[3].graph.n_edges == jn.stats.n_edges(batch)[3]
    assert batch[3].population == 8
    whole = np.asarray(batch.to_dense())
    assert (design.sample(KEY, G, 1, start=37).to_dense() == whole[37]).all()
    assert (
        jax.jit(lambda key: design.sample(key, G, 5, start=33).to_dense())(KEY) == whole[33:38]
    ).all()


@pytest.mark.parametrize("design", ALL_KINDS[:-1], ids=repr)
def test_every_design_under_vmap(design):
    def run(key):
        return jn.stats.degrees(design.sample(key, G))

    keys = jax.random.split(KEY, 3)
    assert (jax.vmap(run)(keys) == np.stack([run(key) for key in keys])).all()


@given(graphs().filter(lambda g: g.n_nodes >= 4))
def test_crawls_see_only_true_edges(g):
    for design in ALL_KINDS[:6]:
        batch = design.sample(KEY, g, 70)
        assert (np.asarray(batch.edge_mask) <= np.asarray(batch.node_mask)[:, g.edges].all(2)).all()
        assert labelled_edges(batch[0].graph) <= labelled_edges(g)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Snowball(9).sample(KEY, G), "seeds=9 is more than the 8 nodes"),
        (lambda: Snowball([9]).sample(KEY, G), "Unknown label in seeds: 9"),
        (
            lambda: Snowball(["bobb"]).sample(KEY, jn.Graph.from_edges([("ann", "bob")])),
            "mean 'bob'",
        ),
        (lambda: Snowball("ann"), r"write \['ann'\]"),
        (lambda: Snowball(3, size=2), "less than the 3 seeds"),
        (lambda: Snowball(3, p=0.1), "either seeds or a rate"),
        (lambda: Snowball(contacts=0), "contacts must be"),
        (lambda: RandomWalk(), "needs steps or a size"),
        (lambda: RandomWalk(5, method="metropolys"), "Did you mean 'metropolis'"),
        (lambda: RandomWalk(5, restart=2), "restart must be a probability"),
        (lambda: RandomWalk(10**12), "at most"),
        (lambda: RandomWalk(size=9).sample(KEY, G), "size=9 is more"),
        (lambda: Traceroute(4, 5).sample(KEY, G), r"sources \+ targets=9"),
    ],
)
def test_impossible_requests(call, message):
    with pytest.raises(ValueError, match=message):
        call()
