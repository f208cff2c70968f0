"""Graphs to test on, and igraph as the independent judge of statistics."""

import itertools
import math
from contextlib import contextmanager

import igraph as ig
import jax
import numpy as np
from hypothesis import strategies as st
from scipy import stats as scipy_stats

import jaxnet as jn

KEY = jax.random.key(2024)

# igraph calls the mean clustering of no nodes 0; here it is undefined, like any mean of nothing.
IGRAPH_SCALARS = {
    "n_nodes": ig.Graph.vcount,
    "n_edges": ig.Graph.ecount,
    "density": ig.Graph.density,
    "mean_degree": ig.Graph.mean_degree,
    "triangles": lambda g: len(g.list_triangles()),
    "transitivity": ig.Graph.transitivity_undirected,
    "mean_clustering": lambda g: (
        g.transitivity_avglocal_undirected(mode="zero") if g.vcount() else np.nan
    ),
    "assortativity": ig.Graph.assortativity_degree,
    "largest_component": lambda g: max(g.connected_components().sizes(), default=0),
}


def from_igraph(g):
    return jn.Graph.from_edges(g.get_edgelist(), nodes=g.vcount())


def random_graph(n_nodes, n_edges, seed=0, skew=0.0):
    """Ends drawn with weights that fall as rank ** -skew, so that skew makes hubs."""
    weights = np.arange(1, n_nodes + 1) ** -skew
    pairs = np.random.default_rng(seed).choice(n_nodes, (n_edges, 2), p=weights / weights.sum())
    return jn.Graph.from_edges(pairs, nodes=n_nodes)


@st.composite
def graphs(draw, max_nodes=14):
    n_nodes = draw(st.integers(0, max_nodes))
    pairs = list(itertools.combinations(range(n_nodes), 2))
    chosen = draw(st.lists(st.sampled_from(pairs), unique=True)) if pairs else []
    return jn.Graph.from_edges(chosen, nodes=n_nodes)


def replicates_in_igraph(batch, which=None):
    """(replicate, its nodes, its graph in igraph), from the batch's public masks."""
    nodes, present = np.asarray(batch.node_mask), np.asarray(batch.edge_mask)
    edges = np.asarray(batch.edges)
    for i in range(len(batch)) if which is None else which:
        pairs = (edges if edges.ndim == 2 else edges[i])[present[i]]
        assert nodes[i][pairs].all()
        renumbered = (np.cumsum(nodes[i]) - 1)[pairs]
        yield i, nodes[i], ig.Graph(int(nodes[i].sum()), renumbered.tolist())


def assert_agrees_with_igraph(batch, which=None):
    names = [*IGRAPH_SCALARS, "degrees", "degree_counts", "clustering"]
    ours = {name: np.asarray(jn.stats.by_name(name)(batch)) for name in names}
    for i, nodes, g in replicates_in_igraph(batch, which):
        assert g.is_simple()
        for name, oracle in IGRAPH_SCALARS.items():
            message = f"{name} of replicate {i}"
            np.testing.assert_allclose(ours[name][i], oracle(g), 1e-9, 1e-11, err_msg=message)
        assert ours["degrees"][i][nodes].tolist() == g.degree()
        assert not ours["degrees"][i][~nodes].any()
        counts = np.bincount(np.array(g.degree(), int), minlength=ours["degree_counts"].shape[1])
        assert ours["degree_counts"][i].tolist() == counts.tolist()
        local = g.transitivity_local_undirected(mode="zero")
        np.testing.assert_allclose(ours["clustering"][i][nodes], local, 1e-12)
        assert np.isnan(ours["clustering"][i][~nodes]).all()


def assert_follows(outcomes, law):
    """Outcomes against an enumerated law, by a test that a right law fails once in 10^5."""
    values, counts = np.unique(np.asarray(outcomes), return_counts=True)
    seen = dict(zip(values.tolist(), counts.tolist(), strict=True))
    law = {outcome: p for outcome, p in law.items() if p > 0}
    assert seen.keys() <= law.keys()
    if len(law) > 1:
        expected = [p * counts.sum() for p in law.values()]
        assert scipy_stats.chisquare([seen.get(x, 0) for x in law], expected).pvalue > 1e-5


def independent_law(rates):
    """The law of independent draws at these rates, by `as_numbers`."""
    return {
        sum(bit << i for i, bit in enumerate(kept)): math.prod(
            p if bit else 1 - p for p, bit in zip(rates, kept, strict=True)
        )
        for kept in itertools.product((0, 1), repeat=len(rates))
    }


def as_numbers(masks):
    """Each row of booleans as one number."""
    masks = np.asarray(masks)
    return masks @ (1 << np.arange(masks.shape[1]))


@contextmanager
def compilations():
    """A list that grows by one for each program compiled."""
    seen = []

    def listen(event, *_, **__):
        if event.endswith("backend_compile_duration"):
            seen.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield seen
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


def labelled_edges(g):
    return {frozenset(pair) for pair in g.to_edges()}


def edge_values(g, name):
    return dict(zip(map(frozenset, g.to_edges()), g.edge_attrs[name].tolist(), strict=True))


def weighted(g):
    """The graph with weights 1, 2 and 4, so that many routes tie."""
    return g.with_attrs(edges={"weight": 2.0 ** np.random.default_rng(1).integers(0, 3, g.n_edges)})


def weighted_replicates(batch):
    """As `replicates_in_igraph`, with each replicate's weights."""
    present = np.asarray(batch.edge_mask)
    weights = np.broadcast_to(batch.edge_attrs["weight"], present.shape)
    for i, nodes, g in replicates_in_igraph(batch):
        yield i, nodes, g, weights[i][present[i]].tolist()


def assert_paths_agree(batch, how=None):
    arguments = {how: "weight"} if how else {}
    length, between = (
        jn.stats.mean_path_length(batch, **arguments),
        jn.stats.betweenness(batch, **arguments),
    )
    close = jn.stats.closeness(batch, within_component=True, **arguments)
    for i, nodes, g, weights in weighted_replicates(batch):
        lengths = {None: None, "length": weights, "weight": [1 / w for w in weights]}[how] or None
        np.testing.assert_allclose(length[i], g.average_path_length(weights=lengths), 1e-10)
        np.testing.assert_allclose(np.asarray(close)[i, nodes], g.closeness(weights=lengths), 1e-10)
        np.testing.assert_allclose(
            np.asarray(between)[i, nodes], g.betweenness(weights=lengths), 1e-9
        )
        assert np.isnan(np.asarray(between)[i, ~nodes]).all()
