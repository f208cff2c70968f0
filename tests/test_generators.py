"""Random graphs: their exact laws, their published figures, and their manners."""

import itertools
import pickle
from functools import partial

import graph_laws as laws
import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from support import (
    KEY,
    assert_agrees_with_igraph,
    assert_follows,
    compilations,
    labelled_edges,
    random_graph,
)

import jaxnet as jn
from jaxnet import generators
from jaxnet._kernels import device

MANY = 40_000
KARATE = jn.karate_club()
TWO_MODE = jn.Graph.from_edges([(0, 1), (2, 3)], nodes=5).with_sides([0, 1, 0, 1, 1])
ROOMS = jn.Graph.from_edges([(0, 2)], nodes=5).with_blocks(list("ababa"))
BOTH = jn.Graph.from_edges([(0, 1)], nodes=5).with_sides([0, 1, 1, 0, 1]).with_blocks(list("aaabb"))
POSSIBLE = [
    (5, laws.all_pairs(5)),
    (TWO_MODE, [(0, 1), (0, 3), (0, 4), (1, 2), (2, 3), (2, 4)]),
    (ROOMS, [(0, 2), (0, 4), (2, 4), (1, 3)]),
    (BOTH, [(0, 1), (0, 2), (3, 4)]),
]
# Small enough to share their programs with the tests of the laws.
GENERATORS = {
    "gnm": partial(generators.gnm, nodes=12, edges=30),
    "gnp": partial(generators.gnp, nodes=7, p=0.2),
    "block_model": partial(
        generators.block_model,
        sizes=[2, 3],
        rates=[[0.8, 0.1], [0.1, 0.3]],
        propensity=[1, 3, 1, 2, 4],
    ),
    "small_world": partial(generators.small_world, nodes=12, degree=2, rewired=0.4),
    "preferential_attachment": partial(generators.preferential_attachment, nodes=20, links=2),
    "copying": partial(generators.copying, nodes=20, links=2, uniform=0.3),
    "degree_sequence": partial(generators.degree_sequence, degrees=[4, 3, 3, 2, 2, 2, 1, 1]),
    "permute_nodes": partial(generators.permute_nodes, graph=KARATE),
}


def same(first, second):
    """Whether two batches have the same edges in the same rows."""
    return np.array_equal(first.edges, second.edges) and np.array_equal(
        first.edge_mask, second.edge_mask
    )


def assert_mean(values, expected):
    values = np.asarray(values, float)
    error = values.std(0) / np.sqrt(len(values))
    assert (np.abs(values.mean(0) - expected) <= 4.5 * error + 2e-4 * np.abs(expected)).all()


@pytest.mark.parametrize(("nodes", "pairs"), POSSIBLE)
def test_gnm_is_uniform_on_the_possible_pairs(nodes, pairs):
    for edges in (0, 2, len(pairs) - 1, len(pairs)):
        drawn = generators.gnm(KEY, nodes, edges, replicates=MANY // 4)
        assert_follows(laws.codes(drawn), laws.uniform(itertools.combinations(pairs, edges)))


@pytest.mark.parametrize(("nodes", "pairs"), [(4, laws.all_pairs(4)), *POSSIBLE[1:3]])
def test_gnp_tosses_a_coin_for_each_possible_pair(nodes, pairs):
    for p in (0, 0.3, 0.7, 1):
        chances = [[p * ((u, v) in pairs) for v in range(5)] for u in range(5)]
        drawn = generators.gnp(KEY, nodes, p, replicates=MANY)
        assert_follows(laws.codes(drawn), laws.independent(chances))


def test_chung_lu_without_a_fit_is_the_papers_formula():
    w = np.array([0.9, 3.5, 0, 3, 1.3])
    drawn = generators.chung_lu(KEY, w, fit=False, replicates=MANY)
    assert_follows(laws.codes(drawn), laws.independent(np.outer(w, w) / w.sum()))


def test_the_block_model_follows_its_rates_and_propensities():
    rates, block = np.array([[0.8, 0.25], [0.25, 0.5]]), np.array([1, 0, 1, 0])
    plain = generators.block_model(KEY, rates=rates, membership=block, replicates=MANY)
    assert_follows(laws.codes(plain), laws.independent(rates[block][:, block]))
    assert (
        plain.node_attrs["block"].tolist()
        == plain[3].graph.node_attrs["block"].tolist()
        == [1, 0, 1, 0]
    )
    scaled = np.array([0.5, 0.8, 1.5, 1.2])
    corrected = generators.block_model(
        KEY, rates=rates, membership=block, propensity=[1, 20, 3, 30], replicates=MANY
    )
    assert_follows(
        laws.codes(corrected), laws.independent(rates[block][:, block] * np.outer(scaled, scaled))
    )


@pytest.mark.parametrize(("n_nodes", "degree", "rate"), [(5, 2, 0.6), (6, 4, 0.5), (5, 4, 1)])
def test_the_small_world_moves_its_edges_in_turn(n_nodes, degree, rate):
    drawn = generators.small_world(KEY, n_nodes, degree, rate, replicates=MANY // degree)
    assert_follows(laws.codes(drawn), laws.small_world(n_nodes, degree, rate))


def test_growth_follows_its_definitions():
    drawn = generators.preferential_attachment(KEY, 6, 2, replicates=MANY)
    assert_follows(laws.codes(drawn), laws.preferential_attachment(6, 2))
    drawn = generators.copying(KEY, 5, 2, 0.3, replicates=MANY)
    assert_follows(laws.codes(drawn), laws.copying(5, 2, 0.3))


def test_permuted_nodes_stay_on_their_side_and_in_their_stratum():
    g = jn.Graph.from_edges([(0, 1), (0, 3), (2, 3), (2, 5)], nodes=6).with_sides([0, 1] * 3)
    strata = list("aaaaab")
    law = {}
    for left, right in itertools.product(itertools.permutations([0, 2, 4]), [(1, 3), (3, 1)]):
        to = dict(zip([0, 2, 4, 1, 3, 5], [*left, *right, 5], strict=True))
        law[laws.code((to[u], to[v]) for u, v in g.edges.tolist())] = 1 / 12
    assert_follows(
        laws.codes(generators.permute_nodes(KEY, g, within=strata, replicates=MANY // 4)), law
    )


def test_expected_degrees_are_met_by_hubs_and_across_sides():
    for g in (KARATE, jn.Graph.from_networkx(nx.davis_southern_women_graph())):
        drawn = generators.chung_lu(KEY, g, replicates=4000)
        ends = np.where(np.asarray(drawn.edge_mask)[..., None], drawn.edges, g.n_nodes)
        degrees = [np.bincount(x.ravel(), minlength=g.n_nodes + 1)[:-1] for x in ends]
        assert_mean(degrees, np.bincount(g.edges.ravel()))
        assert np.array_equal(drawn[0].graph.sides, g.sides)


def test_published_figures():
    def degrees(batch):
        return np.bincount(batch[0].graph.edges.ravel())

    assert_mean(jn.stats.triangles(generators.gnm(KEY, 34, 78, replicates=MANY)), 15.553488)
    shares = np.bincount(degrees(generators.copying(KEY, 10**6, 1, 0.5))) / 10**6
    np.testing.assert_allclose(shares[1:4], [0.667, 0.166, 0.067], atol=0.002)
    shares, k = (
        np.bincount(degrees(generators.preferential_attachment(KEY, 10**5, 3))) / 10**5,
        np.arange(3, 9),
    )
    np.testing.assert_allclose(shares[k], 24 / (k * (k + 1) * (k + 2)), atol=0.005)
    ring = generators.small_world(KEY, 20_000, 10, 0.1)[0].graph
    assert ring.n_edges == len(labelled_edges(ring)) == 100_000
    assert nx.average_clustering(ring.to_networkx(), range(0, 20_000, 5)) == pytest.approx(
        2 / 3 * 0.9**3, abs=0.02
    )


def test_rare_edges_among_very_many_pairs():
    drawn = generators.gnp(KEY, 100_000, 1e-9, replicates=400)
    assert_mean(np.asarray(drawn.edge_mask).sum(1), 5.0)
    ends = np.asarray(generators.gnm(KEY, 10**6, 20_000).edges)[0]
    assert len(np.unique(ends, axis=0)) == 20_000
    assert_mean(ends / 10**6, np.array([1 / 3, 2 / 3]))


def test_every_pair_is_numbered_once():
    """A rounded division by 103 or 107 falls short of a whole number."""
    for n_nodes in (103, 107):
        g = generators.gnp(KEY, n_nodes, 1)[0].graph
        assert g.n_edges == len(labelled_edges(g)) == n_nodes * (n_nodes - 1) // 2
        assert (g.edges[:, 0] < g.edges[:, 1]).all()


def test_many_links_are_distinct():
    g = generators.preferential_attachment(KEY, 60, 20)[0].graph
    assert g.n_edges == len(labelled_edges(g)) == 210 + 39 * 20


@pytest.mark.parametrize("name", GENERATORS)
def test_a_replicate_depends_on_the_key_and_its_number_alone(name):
    draw = GENERATORS[name]
    whole = draw(KEY, replicates=1100)
    with compilations() as compiled:
        later, other = (
            draw(KEY, replicates=1050, start=777),
            draw(jax.random.key(1), replicates=1050),
        )
    assert not compiled
    assert same(later[:300], whole[777:1077])
    # These work in tiles that follow the lanes.
    if name in ("gnm", "gnp", "preferential_attachment"):
        assert same(draw(KEY, start=1033), whole[1033:1034])
    assert not same(other[:300], whole[:300])
    assert not whole.exhausted.any()


def test_a_traced_rate_draws_the_same_and_marks_overflow():
    def draw(key, p, capacity):
        return generators.gnp(key, list("abcdefg"), p, replicates=1500, capacity=capacity)

    eager, traced = draw(KEY, 0.5, None), jax.jit(draw, static_argnums=2)(KEY, 0.5, 14)
    full = np.asarray(traced.exhausted)
    assert 0 < full.sum() < len(full)
    assert (laws.codes(traced) == laws.codes(eager))[~full].all()
    assert traced[int(full.argmax())].exhausted
    assert not traced[int(full.argmin())].exhausted
    assert traced[1100:].exhausted.tolist() == full[1100:].tolist()
    assert traced.labels.tolist() == list("abcdefg")
    with pytest.raises(ValueError, match="needs capacity="):
        jax.jit(lambda p: generators.gnp(KEY, 7, p))(0.5)


def test_vmap_over_keys_and_sizes():
    keys, counts = jax.random.split(KEY, 3), jnp.array([4, 9, 20])

    def draw(key, edges):
        batch = generators.gnm(key, 12, edges, capacity=10)
        return batch.edges[0], batch.exhausted[0]

    edges, exhausted = jax.vmap(draw)(keys, counts)
    assert exhausted.tolist() == [False, False, True]
    assert np.array_equal(np.asarray(edges)[1, :9], generators.gnm(keys[1], 12, 9).edges[0])


def test_a_new_rate_compiles_nothing():
    generators.gnp(KEY, 7, 0.1)
    with compilations() as compiled:
        for p in np.linspace(0, 0.3, 20):
            generators.gnp(KEY, 7, p)
    assert not compiled


def test_statistics_and_designs_work_on_draws():
    drawn = generators.gnp(KEY, 100, 0.08, replicates=20)
    seen = jn.designs.Induced(0.6).sample(KEY, drawn)
    assert_agrees_with_igraph(drawn)
    assert_agrees_with_igraph(seen)
    assert labelled_edges(seen[7].graph) < labelled_edges(drawn[7].graph)
    study = jn.study(KEY, drawn, jn.designs.Induced(0.6), "triangles", replicates=20)
    assert study.values["triangles"][0].tolist() == jn.stats.triangles(seen).tolist()
    assert same(pickle.loads(pickle.dumps(drawn)), drawn)


def test_labels_and_attributes_travel():
    named = generators.chung_lu(
        KEY, pd.Series([0.0, 1, 1], index=list("xyz")), fit=False, replicates=300
    )
    assert set().union(*(labelled_edges(x.graph) for x in named[:20])) == {frozenset("yz")}
    placed, fresh = generators.gnm(KEY, KARATE)[0].graph, generators.gnm(KEY, KARATE, 78)[0].graph
    assert placed.edge_attrs["weight"].sum() == KARATE.edge_attrs["weight"].sum()
    assert fresh.node_attrs["club"].tolist() == KARATE.node_attrs["club"].tolist()
    assert not fresh.edge_attrs


@pytest.mark.parametrize("n_nodes", [0, 1])
def test_graphs_without_pairs(n_nodes):
    for drawn in (
        generators.gnm(KEY, n_nodes, 0),
        generators.gnp(KEY, n_nodes, 0.5),
        generators.chung_lu(KEY, [0] * n_nodes),
        generators.degree_sequence(KEY, [0] * n_nodes, replicates=300),
    ):
        assert (drawn[0].graph.n_nodes, drawn[0].graph.n_edges) == (n_nodes, 0)


@pytest.mark.parametrize(
    ("generator", "arguments", "message"),
    [
        (generators.gnm, (4, 7), "more than the 6 possible pairs"),
        (generators.gnm, (TWO_MODE, 7), "more than the 6 possible pairs"),
        (generators.gnm, (4,), "needs the number of edges"),
        (generators.gnm, (10**6, 10**10), "past the limit"),
        (generators.gnp, (10**6, 0.5), "past the limit"),
        (generators.gnp, (10**9, 0), "0 to 100,000,000 nodes"),
        (generators.gnp, (5, 1.5), "between 0 and 1"),
        (partial(generators.gnp, replicates=10**8), (100, 0.5), "GiB at once"),
        (generators.chung_lu, ([1, -1, 1],), "is -1 for the node 1"),
        (generators.chung_lu, ([3, 1, 1],), "2 possible partners"),
        (generators.chung_lu, ([3, 3, 1, 1],), "No graph with independent edges"),
        (partial(generators.chung_lu, nodes=TWO_MODE), ([1] * 5,), "two sides must have one sum"),
        (
            generators.block_model,
            ([2, 2], [[0.5, 0.1], [0.2, 0.5]]),
            r"symmetric.*rates\[0, 1\] is 0.1",
        ),
        (generators.block_model, ([2, 2], [[0.5, 2], [2, 0.5]]), "between 0 and 1"),
        (generators.block_model, ([2, 2, 2], np.eye(2)), "each of the 2 blocks"),
        (
            partial(generators.block_model, membership=[0, 2]),
            (None, np.eye(2)),
            "is 2 for the node 1",
        ),
        (generators.small_world, (10, 3, 0.1), "must be even"),
        (generators.small_world, (TWO_MODE, 2, 0.1), "small_world may link any pair.*two sides"),
        (generators.preferential_attachment, (ROOMS, 2), "blocks of possible pairs"),
        (generators.copying, (3, 3, 0.5), "less than the 3 nodes"),
        (generators.degree_sequence, ([1, 1, 1],), "sum, 3, is odd"),
        (generators.degree_sequence, ([3, 3, 1, 1],), "the 2 largest sum to 6.*at most 4"),
        (generators.degree_sequence, ([4, 1, 1],), "only 2 others"),
        (generators.degree_sequence, ([1.5, 1.5],), "use chung_lu"),
    ],
)
def test_what_cannot_be_drawn_is_explained(generator, arguments, message):
    with pytest.raises(ValueError, match=message):
        generator(KEY, *arguments)


@pytest.mark.slow
def test_the_forms_for_a_gpu_agree(monkeypatch):
    hubs = random_graph(300, 500, skew=0.8)
    draws = [
        *(
            GENERATORS[name]
            for name in ("gnp", "small_world", "preferential_attachment", "copying")
        ),
        partial(
            generators.rewire,
            graph=hubs.with_attrs(edges={"weight": range(hubs.n_edges)}),
            sweeps=9,
        ),
    ]
    on_cpu = [draw(KEY, replicates=300) for draw in draws]
    monkeypatch.setattr(device, "on_cpu", lambda: False)
    jax.clear_caches()
    try:
        for draw, expected in zip(draws, on_cpu, strict=True):
            assert same(draw(KEY, replicates=32), expected[:32])
    finally:
        jax.clear_caches()
