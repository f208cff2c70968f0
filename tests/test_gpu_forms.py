"""The data-parallel forms that kernels take on a GPU, run on whatever device there is."""

import igraph as ig
import jax
import numpy as np
import pytest
from support import (
    KEY,
    assert_agrees_with_igraph,
    assert_paths_agree,
    random_graph,
    replicates_in_igraph,
    weighted,
)

import jaxnet as jn
from jaxnet._kernels import device

GRAPH = weighted(random_graph(1500, 9000, skew=0.5))
DESIGN = jn.designs.Incident(0.15)


@pytest.fixture(scope="module")
def drawn_as_usual():
    return DESIGN.sample(KEY, GRAPH, 40).edge_mask


@pytest.fixture(scope="module")
def batch(drawn_as_usual):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(device, "on_cpu", lambda: False)
        jax.clear_caches()
        yield DESIGN.sample(KEY, GRAPH, 40)
    jax.clear_caches()


def test_headline_statistics(batch, drawn_as_usual):
    assert (batch.edge_mask == drawn_as_usual).all()
    assert_agrees_with_igraph(batch)
    assert_agrees_with_igraph(jn.Batch.from_graphs(s.graph for s in batch[:3]))


def test_triangles_of_false_edges(batch):
    noisy = jn.designs.EdgeNoise(spurious_share=0.2, by="degree").sample(KEY, GRAPH, 2)
    expected = [len(g.list_triangles()) for _, _, g in replicates_in_igraph(noisy)]
    assert jn.stats.triangles(noisy).tolist() == expected


def test_exponents(batch):
    few = jn.stats.degree_exponent(batch[:2], cutoff=3)
    for i, _, g in replicates_in_igraph(batch[:2]):
        assert float(few[i]) == pytest.approx(
            ig.power_law_fit(g.degree(), 3, p_precision=0.5).alpha, 1e-4
        )


def test_paths(batch):
    assert_paths_agree(batch[:2])


@pytest.mark.slow
def test_paths_with_lengths(batch):
    assert_paths_agree(batch[:1], "length")
    g = jn.karate_club()
    theirs, certain = ig.Graph(g.edges.tolist()), jn.ProbabilisticGraph(g, 1)
    np.testing.assert_allclose(jn.uncertain.betweenness(certain), theirs.betweenness())
    assert jn.uncertain.path_lengths(certain).lengths.tolist() == theirs.distances()


def test_louvain_is_as_good_as_igraphs_and_replicates_do_not_affect_each_other(batch):
    found = jn.stats.louvain(KEY, batch[:12])
    theirs = []
    for i, nodes, g in replicates_in_igraph(batch[:12]):
        membership = np.asarray(found.membership)[i, nodes].tolist()
        assert ig.Graph.modularity(g, membership) == pytest.approx(found.modularity[i])
        theirs.append(g.community_multilevel().modularity)
    assert abs(found.modularity.mean() - np.mean(theirs)) < 0.005
    assert (jn.stats.louvain(KEY, batch[5:6]).membership[0] == found.membership[5]).all()
