"""Building a probabilistic graph, its worlds, and studies of them."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from support import (
    KEY,
    as_numbers,
    assert_agrees_with_igraph,
    assert_follows,
    random_graph,
    replicates_in_igraph,
)
from worlds import all_worlds

import jaxnet as jn
from jaxnet import ProbabilisticGraph
from jaxnet.designs import Incident, Induced, Star

G = jn.Graph.from_edges(
    [("b", "a"), ("b", "c"), ("c", "d")], edge_attrs={"score": [0.9, 0.25, 0.5]}
)
P = [0.9, 0.25, 0.5]
MATRIX = np.array([[0, 0.9, 0, 0], [0.9, 0, 0.25, 0], [0, 0.25, 0, 0.5], [0, 0, 0.5, 0]])
TABLE = pd.DataFrame(MATRIX, [*"abcd"], [*"abcd"])
# A rate below 1/256 is decided wholly by the digits that each lane compares on its own.
DRAWS = ProbabilisticGraph.from_draws(G, [0, 1, 0], [[0.9, 0.003], [0.2, 1.0]], [0.3, 0.0])
DRAWN_FROM = [
    ProbabilisticGraph(G, [0.9, 0.003, 0.9], 0.3).to_dense(),
    ProbabilisticGraph(G, [0.2, 1, 0.2]).to_dense(),
]
KARATE = ProbabilisticGraph(jn.karate_club(), np.linspace(0.1, 1, 78))


class Model:
    def predict(self, pairs):
        return [TABLE.loc[pair] for pair in pairs]


@pytest.mark.parametrize(
    "make",
    [
        lambda: ProbabilisticGraph(G),
        lambda: ProbabilisticGraph(G, "score"),
        lambda: ProbabilisticGraph(G.with_attrs(edges={"Probability": P})),
        lambda: ProbabilisticGraph(G, P),
        lambda: ProbabilisticGraph(G, jnp.array(P)),
        lambda: ProbabilisticGraph(G, pd.Series(P)),
        lambda: ProbabilisticGraph(G, {("d", "c"): 0.5, ("a", "b"): 0.9, ("c", "b"): 0.25}),
        lambda: ProbabilisticGraph(G, MATRIX.tolist()),
        lambda: ProbabilisticGraph(G, TABLE.iloc[::-1, [2, 0, 1, 3]]),
        lambda: ProbabilisticGraph(jn.Graph.from_edges([("c", "d")], nodes=[*"abcd"]), MATRIX),
        lambda: ProbabilisticGraph(MATRIX + np.eye(4), nodes=[*"abcd"]),
        lambda: ProbabilisticGraph(np.tril(MATRIX), nodes=[*"abcd"]),
        lambda: ProbabilisticGraph(sparse.csr_array(MATRIX), nodes=[*"abcd"]),
        lambda: ProbabilisticGraph(TABLE),
        lambda: ProbabilisticGraph.from_model(Model(), G),
        lambda: ProbabilisticGraph.from_draws(G, None, [P, P]),
        lambda: pickle.loads(pickle.dumps(ProbabilisticGraph(G))),
    ],
)
def test_every_source_gives_the_same_graph(make):
    pg = make()
    assert pg.labels.tolist() == [*"abcd"]
    np.testing.assert_array_equal(pg.to_dense(), MATRIX)
    assert sorted(pg.to_frame()["probability"]) == sorted(P)


@pytest.mark.parametrize(
    "text",
    [
        "a\tb\t0.9\nb\tc\t0.25\nc\td\t0.5\n",
        "a b 0.9\nb c 0.25\nc b 0.25\nc d 0.5\nd d 7\n",
        "Protein A;Protein B;Probability;screens\r\nb;a;0,9;2\r\n\r\nb;c;0,25;1\r\nc;d;0,5;1\r\n",
    ],
    ids=["bare", "a repeated pair is not summed", "a spreadsheet"],
)
def test_files(read, text):
    np.testing.assert_array_equal(ProbabilisticGraph(read(text)).to_dense(), MATRIX)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b 0.5\nb c 950\n", "Line 2: the probability of 'b' - 'c' is 950.*out of 1,000"),
        ("# note\n\na a 1\na b 0.5\n\nb c -0.1\n", "Line 6: .* is -0.1"),
        ("source,target,probability\na,b,0.5\nb,c,\n", "Line 3: .* is missing"),
        ("a b 0.2\nb c 0.5\nb a 0.3\n", "Line 3: .* 'b' - 'a' is 0.3, but line 1 gave 0.2"),
        ("source,target,score\na,b,0.2\na,b,0.3\n", "Line 3: .* but line 2 gave 0.2"),
    ],
)
def test_errors_name_the_line(read, text, message):
    g = read(text)
    with pytest.raises(ValueError, match=message):
        ProbabilisticGraph(g)
    (name,) = g.edge_attrs
    mended = g.with_attrs(edges={name: np.full(g.n_edges, 0.5)})
    assert set(ProbabilisticGraph(mended).probability) == {0.5}


def test_a_column_passed_itself_is_not_summed(read):
    g = read("a b 0.4\na b 0.4\nb c 0.3\n")
    assert ProbabilisticGraph(g, g.edge_attrs["weight"]).probability.tolist() == [0.4, 0.3]


def test_a_slip_in_the_probabilities_does_not_make_another_column_theirs(read):
    g = read("source,target,confidence,verified\na,b,0.4,1\nb,c,O.3,0\nc,d,0.2,1\n")
    with pytest.raises(ValueError, match=r"Say where.*'confidence', 'verified'"):
        ProbabilisticGraph(g)
    with pytest.raises(ValueError, match=r"'b' - 'c' is 'O\.3', which is not a number"):
        ProbabilisticGraph(g, "confidence")


def test_probabilities_by_pair():
    both_ways = TABLE.stack().loc[lambda p: p > 0]
    assert ProbabilisticGraph(G, both_ways).probability.tolist() == P
    with pytest.raises(ValueError, match=r"'b' - 'a' is given as 0\.9 and as 0\.1"):
        ProbabilisticGraph(G, dict(both_ways) | {("b", "a"): 0.1})
    with pytest.warns(jn.Notice, match="1 pair that the graph lacks"):
        ProbabilisticGraph(G, dict(both_ways) | {("a", "d"): 0.8})


def test_a_graph_that_is_all_background():
    pg = ProbabilisticGraph(jn.Graph.from_edges([], nodes=3), background=0.25)
    np.testing.assert_array_equal(pg.to_dense(), (1 - np.eye(3)) / 4)


TWICE = pd.DataFrame({"u": [1, 2], "v": [2, 1], "probability": [0.5, 0.6]}, [10, 20])
TWO_MODE = jn.Graph.from_biadjacency([[1, 0], [1, 1]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ProbabilisticGraph(G, [0.5, np.nan, 1]), "Row 1: .*'b' - 'c' is missing"),
        (lambda: ProbabilisticGraph(G, [0.5, "high", 1]), "Row 1: .*'high', which is not a num"),
        (lambda: ProbabilisticGraph(G, {("a", "b"): 1}), "'b' - 'c' is missing"),
        (lambda: ProbabilisticGraph(MATRIX, 0.1), "background= and nodes= by name"),
        (lambda: ProbabilisticGraph(G, [0.5]), "each of the 3 edges"),
        (lambda: ProbabilisticGraph(G, "scor"), "Did you mean 'score'"),
        (lambda: ProbabilisticGraph(G, P, background=2), "background is 2"),
        (lambda: ProbabilisticGraph(TWO_MODE), "Say where the probabilities are"),
        (lambda: ProbabilisticGraph(jn.Graph.from_pandas(TWICE)), "Row 20: .* row 10 gave 0.5"),
        (lambda: ProbabilisticGraph(100 * TABLE), "Row 'a', column 'b' .* is 90"),
        (lambda: ProbabilisticGraph([[0, 0.5], [0.4, 0]]), "mirror image"),
        (lambda: ProbabilisticGraph(np.ones((2, 3))), "from_biadjacency"),
        (lambda: ProbabilisticGraph(TWO_MODE, MATRIX), "0 - 1, an impossible pair"),
        (lambda: ProbabilisticGraph("edges.txt"), r"jaxnet.read\(path\)"),
        (lambda: ProbabilisticGraph.from_draws(G, [0, 1, 2], [[0.1, 0.2]]), r"cell\[2\] is 2"),
        (lambda: ProbabilisticGraph.from_draws(G, [0, 0, 0], [[0], [3]]), "Draw 1, cell 0 is 3"),
        (lambda: ProbabilisticGraph(random_graph(10**5, 9), 1, 0.5).sample(0), "past the limit"),
        (lambda: KARATE.log_likelihood(G), "label in the graph: 'a'"),
        (lambda: jn.uncertain.expected_edges(G), "Expected a jaxnet ProbabilisticGraph"),
        (lambda: jn.study(0, KARATE, Induced(p=0.5)), "statistics is missing"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


LAWS = {
    "listed": (ProbabilisticGraph(G), [MATRIX]),
    "background": (ProbabilisticGraph(G, [0.9, 0, 1], 0.2), None),
    "two-mode": (ProbabilisticGraph(TWO_MODE, 0.5, 0.3), None),
    "draws": (DRAWS, DRAWN_FROM),
}


def numbered(matrices):
    return as_numbers(np.asarray(matrices, int)[:, *np.triu_indices(4, 1)])


@pytest.mark.parametrize("name", LAWS)
def test_worlds_and_their_likelihood_follow_the_law(name):
    pg, matrices = LAWS[name]
    worlds, chances = all_worlds(*matrices or [pg.to_dense()])
    law = dict(zip(numbered(worlds).tolist(), chances, strict=True))
    drawn = pg.sample(KEY, 20_000)
    numbers = numbered(drawn.to_dense())
    assert_follows(numbers, law)
    np.testing.assert_allclose(
        np.exp(pg.log_likelihood(drawn[:50])), [law[x] for x in numbers[:50]]
    )
    stack = jn.Batch.from_adjacency(worlds, nodes=pg.labels)
    np.testing.assert_allclose(np.exp(pg.log_likelihood(stack)), chances)
    if pg.n_draws == 1:
        assert np.exp(pg.log_likelihood(pg.most_likely())) == pytest.approx(chances.max())


def test_the_background_fills_only_possible_pairs():
    assert ProbabilisticGraph(TWO_MODE, 1, 0.3).to_dense()[0].tolist() == [0, 0, 1, 0.3]
    assert ProbabilisticGraph(TWO_MODE, [0, 1, 1], 0.6).most_likely().n_edges == 3
    across = jn.Graph.from_edges([(0, 1)])
    assert ProbabilisticGraph(TWO_MODE, 0.5, 0.5).log_likelihood(across) == -np.inf


def test_the_gradient_of_the_likelihood():
    seen = jn.Graph.from_edges([("b", "a"), ("a", "d")])

    def log_likelihood(p, background):
        return ProbabilisticGraph(G, p, background).log_likelihood(seen)

    by_pair, by_background = jax.jit(jax.grad(log_likelihood, (0, 1)))(
        jnp.array([0.8, 0, 0.5]), 0.1
    )
    np.testing.assert_allclose([*by_pair, by_background], [1 / 0.8, -1, -2, 1 / 0.1 - 2 / 0.9])


@pytest.mark.parametrize("name", ["listed", "draws"])
def test_a_world_depends_on_the_key_and_its_number_alone(name):
    pg = LAWS[name][0]
    many = numbered(pg.sample(KEY, 20_000).to_dense())
    assert [numbered(pg.sample(KEY, 1, start=r).to_dense())[0] for r in range(1020, 1030)] == [
        *many[1020:1030]
    ]
    traced = jax.jit(lambda key, pg: pg.sample(key, 9, start=30, capacity=64).to_dense())(KEY, pg)
    assert numbered(traced).tolist() == many[30:39].tolist()


def test_statistics_of_worlds_with_a_background():
    pg = ProbabilisticGraph(random_graph(400, 1500, skew=0.6), 0.5, background=0.002)
    assert_agrees_with_igraph(pg.sample(KEY, 5))


def test_components_of_a_graph_that_is_nearly_a_tree():
    worlds = ProbabilisticGraph(random_graph(400, 420), 0.6).sample(KEY, 100)
    assert worlds._parent._skeleton.elimination is not None
    for batch in (worlds, Induced(p=0.9).sample(KEY, worlds)):
        theirs = [max(g.connected_components().sizes()) for _, _, g in replicates_in_igraph(batch)]
        assert jn.stats.largest_component(batch).tolist() == theirs


def test_a_design_reveals_the_degrees_of_the_world():
    worlds = KARATE.sample(KEY, 3)
    assert Star(p=1).sample(KEY, worlds)[2].degrees.tolist() == jn.stats.degrees(worlds)[2].tolist()


def test_studies_of_worlds():
    worlds, design = KARATE.sample(KEY, 1100), Incident(p=0.5)
    edges = np.asarray(jn.stats.n_edges(worlds))
    for truth in (KARATE, worlds):
        alone = jn.study(KEY, truth, ["n_edges"], replicates=1100)
        assert alone.values["n_edges"].tolist() == [edges.tolist()]
        assert alone.to_frame()["mc_error"][0] == pytest.approx(stats.sem(edges))
        sampled = jn.study(KEY, truth, design, "n_edges", 1100)
        assert sampled.truths["n_edges"].tolist() == edges.tolist()
        assert (sampled.values["n_edges"][0] == jn.stats.n_edges(design.sample(KEY, worlds))).all()
    # The same key serves both, and yet the design is independent of the worlds.
    assert sampled.values["n_edges"].mean() == pytest.approx(edges.mean() / 2, abs=0.5)
    assert "bias" not in repr(alone) and alone.plot().get_xlabel() == "n_edges"


def test_rankings_of_worlds():
    worlds, design = KARATE.sample(KEY, 1100), Incident(p=0.5)
    degrees = np.asarray(jn.stats.degrees(worlds))
    alone = jn.rank_stability(KEY, KARATE, "degrees", 1100)
    assert alone.nodes()["rank"].sort_index().tolist() == stats.rankdata(-degrees.mean(0)).tolist()
    sampled = jn.rank_stability(KEY, worlds, [Incident(p=1), design], "degrees")
    np.testing.assert_allclose(sampled.values["correlation"][0], 1)
    seen = np.asarray(jn.stats.degrees(design.sample(KEY, worlds)))
    for r in (0, 1099):
        expected = stats.spearmanr(degrees[r], degrees.mean(0)).statistic
        assert alone.values["correlation"][0, r] == pytest.approx(expected)
        expected = stats.spearmanr(seen[r][seen[r] > 0], degrees[r][seen[r] > 0]).statistic
        assert sampled.values["correlation"][1, r] == pytest.approx(expected)
