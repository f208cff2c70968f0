"""Rank stability and the bias table."""

import functools

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from scipy.stats import rankdata, spearmanr
from support import KEY

import jaxnet as jn
from jaxnet.designs import EdgeNoise, Incident, Induced, NodeNoise, Snowball

CLUB = jn.karate_club()


def test_ranks_and_correlations_are_scipys():
    design = Induced(0.7)
    result = jn.rank_stability(KEY, CLUB, design, "betweenness", 40, top=5)
    full = np.round(jn.stats.betweenness(CLUB), 8)
    leaders = set(np.argsort(-full)[:5].tolist())
    for i, scores in enumerate(np.round(jn.stats.betweenness(design.sample(KEY, CLUB, 40)), 8)):
        present = ~np.isnan(np.asarray(scores))
        ranks = rankdata(-scores, nan_policy="omit")
        np.testing.assert_array_equal(result.ranks[0, i], ranks)
        expected = spearmanr(scores[present], full[present]).statistic
        assert result.values["correlation"][0, i] == pytest.approx(expected)
        if {5, 6} <= set(ranks):
            overlap = len(leaders & set(np.flatnonzero(ranks <= 5).tolist())) / 5
            assert result.values["top_overlap"][0, i] == pytest.approx(overlap)
    hub, ranks = result.nodes(level=0.5).loc[0], result.ranks[0, :, 0]
    quartiles = np.nanquantile(ranks, [0.25, 0.5, 0.75], method="inverted_cdf")
    assert [hub["low"], hub["median"], hub["high"]] == quartiles.tolist()
    assert (hub["rank"], hub["present"]) == (1, np.isfinite(ranks).mean())


@pytest.mark.parametrize("order", [1, -1])
def test_ties_share_the_top_places(order):
    ring = jn.Graph.from_edges(
        [("a", "b"), ("b", "c"), ("c", "d"), ("d", "a")], nodes=list("abcd")[::order]
    )
    result = jn.rank_stability(KEY, ring, Induced(1), "degrees", 5, top=2)
    assert result.nodes()["top_chance"].to_dict() == dict.fromkeys("abcd", 0.5)
    assert (result.values["top_overlap"] == 1).all()
    assert np.isnan(result.values["correlation"]).all()


def test_an_absent_node_is_outside_the_top():
    result = jn.rank_stability(KEY, CLUB, Induced(np.arange(34) != 33), "degrees", 3, top=2)
    assert result.nodes().loc[33, ["top_chance", "present"]].tolist() == [0, 0]
    assert (result.values["top_overlap"] == 0.5).all()


def test_any_scores_and_spurious_nodes():
    ours = jn.rank_stability(KEY, CLUB, NodeNoise(0.1, 0.2), "closeness", 8)
    theirs = jn.rank_stability(KEY, CLUB, NodeNoise(0.1, 0.2), nx.closeness_centrality, 8)
    np.testing.assert_array_equal(ours.ranks, theirs.ranks)
    assert len(ours.nodes()) == 34
    with pytest.raises(ValueError, match="per replicate and node"):
        jn.rank_stability(KEY, CLUB, Induced(0.5), "transitivity", 8)


def test_slow_statistics_in_a_study():
    weighted = functools.partial(jn.stats.mean_path_length, weight="weight")
    result = jn.study(KEY, CLUB, Incident(0.6), ["louvain", weighted], 40)
    batch = Incident(0.6).sample(KEY, CLUB, 40)
    np.testing.assert_allclose(result.values["louvain"][0], jn.stats.louvain(KEY, batch).modularity)
    np.testing.assert_allclose(result.values["mean_path_length"][0], weighted(batch))


def test_a_plot_runs_along_the_setting_that_varies():
    plt.switch_backend("agg")
    designs = [Snowball(2, waves=1).then(EdgeNoise(missing)) for missing in (0.1, 0.3)]
    ax = jn.study(KEY, CLUB, designs, "n_edges", 20).plot()
    assert (ax.get_xlabel(), ax.lines[0].get_xdata().tolist()) == ("share kept", [0.7, 0.9])
    plt.close("all")


@pytest.mark.slow
def test_the_bias_table_matches_its_designs_and_finds_known_directions():
    # Without hubs, induced sampling leaves transitivity as it is, and edge sampling lowers it.
    g = jn.Graph.from_networkx(nx.circulant_graph(400, range(1, 7)))
    table = jn.bias_table(KEY, g, 0.5, ["n_nodes", "transitivity", "mean_degree"], 1000)
    seen = table.loc["n_nodes"]
    assert (abs(seen["mean"] - 200) <= 4 * seen["mc_error"]).all()
    assert table.loc["transitivity", "direction"].tolist()[:2] == ["none", "down"]
    assert table.loc[("mean_degree", "induced"), "mean"] == pytest.approx(
        199 / 399 * 2 * g.n_edges / 400, rel=0.02
    )


@pytest.mark.slow
def test_dry_snowballs_are_left_out_of_the_bias_table():
    g = jn.Graph.from_edges([*nx.path_graph(10).edges, (10, 11), (12, 13)])
    row = jn.bias_table(KEY, g, 0.5, "n_nodes", 200).loc[("n_nodes", "snowball")]
    assert row["mean"] == 7
    assert 120 < row["replicates"] < 170
    with pytest.raises(ValueError, match="fraction=0 is 0 nodes"):
        jn.bias_table(KEY, g, 0)
