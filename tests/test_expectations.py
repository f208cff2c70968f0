"""Exact expectations and the next measurement, against enumeration of all worlds."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import graphs, random_graph
from worlds import all_worlds, from_table, node_counts

import jaxnet as jn
from jaxnet import ProbabilisticGraph, uncertain

FIVE = from_table(
    {(0, 1): 0.9, (0, 2): 0.6, (0, 3): 0.3, (0, 4): 0.5}
    | {(1, 2): 0.8, (1, 3): 0.4, (2, 3): 0.7, (3, 4): 0.2}
)
RATES, CELLS, BACKGROUNDS = (
    np.array([[0.9, 0.1], [0.4, 0.6], [1, 0]]),
    np.arange(8) % 2,
    [0.3, 0, 1],
)
DRAWS = ProbabilisticGraph.from_draws(FIVE.graph, CELLS, RATES, BACKGROUNDS)
DRAWN_FROM = [
    ProbabilisticGraph(FIVE.graph, p[CELLS], b).to_dense()
    for p, b in zip(RATES, BACKGROUNDS, strict=True)
]
PROBABILITIES = st.sampled_from([0, 1e-12, 0.3, 0.75, 1])


def assert_exact(pg, *matrices):
    worlds, chances = all_worlds(*matrices or [pg.to_dense()])
    degree, triangles, two_paths, clustering = node_counts(worlds)

    def mean(x):
        return np.tensordot(chances, x, 1)

    def covariance(x, y):
        return mean((x - mean(x)) * (y - mean(y)))

    edges, pmf = degree.sum(1) / 2, mean(degree[..., None] == np.arange(6))
    with np.errstate(all="ignore"):
        conditional, ratio = mean(clustering) / mean(degree > 1), mean(triangles) / mean(two_paths)
        bend = ratio * covariance(two_paths, two_paths) - covariance(triangles, two_paths)
        second_order = ratio + bend / mean(two_paths) ** 2
    pairs = [
        (uncertain.expected_edges(pg), mean(edges)),
        (uncertain.edge_count_variance(pg), covariance(edges, edges)),
        (uncertain.expected_degrees(pg), mean(degree)),
        (uncertain.degree_variance(pg), covariance(degree, degree)),
        (uncertain.degree_distribution(pg, max_degree=5), pmf),
        (uncertain.expected_degree_counts(pg, max_degree=5), pmf.sum(0)),
        (uncertain.expected_triangles(pg), mean(triangles).sum() / 3),
        (uncertain.expected_triangles(pg, per_node=True), mean(triangles)),
        (uncertain.expected_two_paths(pg), mean(two_paths).sum()),
        (uncertain.expected_clustering(pg), mean(clustering)),
        (uncertain.expected_clustering(pg, conditional=True), conditional),
        (uncertain.expected_clustering(pg, "ratio"), ratio),
    ]
    for number, (ours, expected) in enumerate(pairs):
        np.testing.assert_allclose(ours, expected, 1e-9, 1e-12, err_msg=str(number))
    # Divided by the square of next to nothing, the enumeration's own rounding would show.
    sound = ~(mean(two_paths) < 1e-3)
    ours = np.asarray(uncertain.expected_clustering(pg, "second_order"))
    np.testing.assert_allclose(ours[sound], second_order[sound], 1e-9, 1e-11)


@pytest.mark.parametrize(
    "background", [st.just(0), st.sampled_from([1e-7, 0.2, 1])], ids=["none", "some"]
)
@given(graphs(5), st.data())
def test_against_all_worlds(background, g, data):
    p = data.draw(st.lists(PROBABILITIES, min_size=g.n_edges, max_size=g.n_edges))
    assert_exact(ProbabilisticGraph(g, p, data.draw(background)))


@pytest.mark.slow
def test_draws_of_the_parameters():
    assert_exact(DRAWS, *DRAWN_FROM)


@pytest.mark.parametrize("kind", ["with_sides", "with_blocks"])
def test_possible_pairs(kind):
    g = jn.Graph.from_edges([(0, 1), (1, 2), (4, 5)], nodes=6)
    groups = [0, 1, 0, 0, 0, 1] if kind == "with_sides" else [0, 0, 0, 0, 1, 1]
    pg = ProbabilisticGraph(getattr(g, kind)(groups), [0.9, 0.5, 0.2], 0.3)
    worlds, chances = all_worlds(pg.to_dense())
    degree, _, _, clustering = node_counts(worlds)
    np.testing.assert_allclose(uncertain.expected_degrees(pg), chances @ degree)
    np.testing.assert_allclose(uncertain.expected_clustering(pg), chances @ clustering, atol=1e-15)


def test_known_values():
    for arguments, expected in [
        ({}, [0.323850, 0.456800, 0.423600, 0.299653, 0.03]),
        ({"conditional": True}, [0.395421, 0.554369, 0.537563, 0.567096, 0.3]),
        ({"method": "ratio"}, [0.368254, 0.545714, 0.535616, 0.548315, 0.3]),
        ({"method": "second_order"}, [0.393149, 0.556630, 0.537776, 0.611876, 0.3]),
    ]:
        np.testing.assert_allclose(
            uncertain.expected_clustering(FIVE, **arguments), expected, 0, 1e-6
        )
    assert uncertain.expected_triangles(FIVE) == pytest.approx(0.92)
    assert uncertain.expected_two_paths(FIVE) == pytest.approx(5.74)


@pytest.mark.slow
def test_a_hub():
    # Whoever its neighbours are, each two of them are joined at the rate of the background.
    star = jn.Graph.from_edges([(0, i) for i in range(1, 2001)])
    p = np.linspace(0.5, 1, 2000)
    pg = ProbabilisticGraph(star, p, 0.01)
    assert uncertain.expected_clustering(pg)[0] == pytest.approx(0.01, 1e-9)
    hub, leaf = np.asarray(uncertain.degree_distribution(pg, [0, 2000]))
    degrees, product = np.arange(len(hub)), functools.reduce(np.convolve, np.c_[1 - p, p])
    np.testing.assert_allclose(hub[:2001], product, 1e-9, 1e-200)
    np.testing.assert_allclose(leaf, stats.binom.pmf(degrees - 1, 1999, 0.01), 1e-9, 1e-16)


@pytest.mark.slow
def test_matrix_products_agree_with_the_list_of_triangles():
    g = random_graph(100, 6000)
    p = np.random.default_rng(0).random(g.n_edges)
    dense = ProbabilisticGraph(g, p)
    among_many = ProbabilisticGraph(jn.Graph.from_edges(g.edges, nodes=500), p)
    ours, listed = map(uncertain.expected_clustering, (dense, among_many))
    np.testing.assert_allclose(ours, listed[:100], 1e-12)
    matrix = (with_background := ProbabilisticGraph(g, p, 0.1)).to_dense()
    expected = np.trace(matrix @ matrix @ matrix) / 6
    assert uncertain.expected_triangles(with_background) == pytest.approx(expected, 1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    "function",
    [
        uncertain.expected_clustering,
        lambda pg: uncertain.expected_clustering(pg, "second_order"),
        lambda pg: uncertain.degree_distribution(pg, max_degree=4)[:, 3],
    ],
    ids=["exact", "second order", "degrees"],
)
def test_gradients_match_differences_even_at_0_and_1(function):
    @jax.jit
    def total(x, g):
        return function(ProbabilisticGraph(g, x[1:], x[0])) @ jnp.arange(1.0, 6)

    steps, gradient = 1e-7 * np.eye(9), jax.jit(jax.grad(total))
    for x in np.array([[0.2, *FIVE.probability], [0, 0, 0.6, 0.3, 0.5, 0.8, 1, 0.7, 0.2]]):
        differences = [total(x + step, FIVE.graph) - total(x, FIVE.graph) for step in steps]
        np.testing.assert_allclose(
            gradient(x, FIVE.graph), np.array(differences) / 1e-7, 1e-5, 1e-5
        )


def test_a_traced_matrix():
    matrix = FIVE.to_dense()
    gradient = jax.grad(lambda x: uncertain.expected_triangles(ProbabilisticGraph(x)))(matrix)
    np.testing.assert_allclose(gradient, matrix @ matrix * (1 - np.eye(5)) / 2)


@pytest.mark.parametrize(
    ("pg", "arguments", "quantity"),
    [
        (FIVE, {}, lambda counts: counts[1].sum(1) / 3),
        (FIVE, {"expectation": "clustering", "node": 3}, lambda counts: counts[3][:, 3]),
        (DRAWS, {"expectation": uncertain.expected_edges}, lambda counts: counts[0].sum(1) / 2),
    ],
    ids=["triangles", "clustering", "draws"],
)
def test_the_next_measurement_against_all_worlds(pg, arguments, quantity):
    worlds, chances = all_worlds(*DRAWN_FROM if pg is DRAWS else [pg.to_dense()])
    values = quantity(node_counts(worlds))

    def moments(where):
        mean = np.average(values[where], weights=chances[where])
        return mean, chances[where] @ (values[where] - mean) ** 2

    ranking = uncertain.measure_next(pg, **arguments)
    table = ranking.to_frame()
    assert len(table) == 8 and table["reduction"].is_monotonic_decreasing
    for row in table.itertuples():
        present = worlds[:, row.source, row.target] == 1
        (high, left_if_present), (low, left_if_absent) = moments(present), moments(~present)
        fall = moments(...)[1] - left_if_present - left_if_absent
        np.testing.assert_allclose(
            [row.reduction, row.if_present, row.if_absent], [fall, high, low], 1e-9, 1e-14
        )
    assert len(ranking.plot(top=3).patches) == 3


def test_certain_pairs_are_not_ranked_and_the_background_is_announced():
    pg = ProbabilisticGraph(FIVE.graph, [1, 0, 1, 1, 0.4, 1, 1, 1], 0.1)
    with pytest.warns(jn.Notice, match="only listed pairs"):
        assert uncertain.measure_next(pg, "edges").order.tolist() == [4]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: uncertain.expected_clustering(FIVE, "second order"), "mean 'second_order'"),
        (lambda: uncertain.measure_next(FIVE, "clustering"), "without node="),
        (lambda: uncertain.measure_next(FIVE, uncertain.expected_degrees), "must give one number"),
        (lambda: uncertain.degree_distribution(FIVE, max_degree=10**8), "past the limit"),
    ],
)
def test_impossible_requests(call, message):
    with pytest.raises(ValueError, match=message):
        call()
