"""Induced and incident sampling against their enumerated laws."""

import itertools
import math

import jax
import numpy as np
import pandas as pd
import pytest
from support import KEY, as_numbers, assert_follows, independent_law, labelled_edges, random_graph

import jaxnet as jn
from jaxnet.designs import Incident, Induced

G5 = jn.Graph.from_edges([("a", "b"), ("b", "c"), ("a", "c"), ("c", "d"), ("d", "e")])
RATES = [0.1, 0.3, 0.5, 0.77, 0.95]


def units(design, batch):
    return np.asarray(batch.node_mask if design is Induced else batch.edge_mask)


@pytest.mark.parametrize("design", [Induced, Incident])
@pytest.mark.parametrize("p", [0.0, 0.3, 1.0, RATES])
def test_rates_give_independent_draws(design, p):
    batch = design(p=p).sample(KEY, G5, 100_000)
    assert_follows(as_numbers(units(design, batch)), independent_law(np.broadcast_to(p, 5)))


@pytest.mark.parametrize("design", [Induced, Incident])
@pytest.mark.parametrize("size", range(6))
def test_sizes_give_every_subset_alike(design, size):
    subsets = [sum(1 << i for i in kept) for kept in itertools.combinations(range(5), size)]
    outcomes = as_numbers(units(design, design(size=size).sample(KEY, G5, 20_000)))
    assert_follows(outcomes, dict.fromkeys(subsets, 1 / len(subsets)))


def test_neighbouring_replicates_are_independent():
    kept = np.asarray(Induced(0.3).sample(KEY, G5, 100_000).node_mask)[:, 0]
    assert_follows(as_numbers(kept.reshape(-1, 4)), independent_law([0.3] * 4))


@pytest.mark.parametrize("p", [1e-4, 1e-6, 1 - 1e-5])
def test_extreme_rates_are_exact(p):
    g = jn.Graph.from_edges([], nodes=100_000)
    total = jn.stats.n_nodes(Induced(p).sample(KEY, g, 4000)).sum()
    assert abs(total - 4e8 * p) < 4.5 * math.sqrt(4e8 * p * (1 - p))


def test_what_each_design_records():
    induced, incident = Induced(0.5).sample(KEY, G5, 64), Incident(0.5).sample(KEY, G5, 64)
    assert (induced.edge_mask == np.asarray(induced.node_mask)[:, G5.edges].all(2)).all()
    for nodes, edges in zip(
        np.asarray(incident.node_mask), np.asarray(incident.edge_mask), strict=True
    ):
        assert set(np.flatnonzero(nodes)) == set(G5.edges[edges].ravel())


def test_fragments_and_isolated_nodes():
    g = jn.Graph.from_edges([(10, 11), (20, 21)], nodes=[10, 11, 20, 21, 30])
    assert repr(Induced(1).sample(KEY, g)[0].graph) == "Graph(5 nodes, 2 edges)"
    assert repr(Incident(1).sample(KEY, g)[0].graph) == "Graph(4 nodes, 2 edges)"


@pytest.mark.parametrize(
    "design", [Induced(0.5), Incident(0.4), Induced(size=3), Incident(size=2)], ids=repr
)
def test_a_replicate_depends_on_its_number_alone(design):
    whole = np.asarray(design.sample(KEY, G5, 2100).edge_mask)
    for start, count in [(0, 10), (0, 1), (37, 1), (31, 2), (20, 300), (1000, 1100)]:
        assert (design.sample(KEY, G5, count, start).edge_mask == whole[start:][:count]).all()
    assert (design.sample(jax.random.key(1), G5, 2100).edge_mask != whole).any()


def test_kinds_of_key():
    def draw(key):
        return as_numbers(Induced(0.5).sample(key, G5, 32).node_mask).tolist()

    assert draw(7) == draw(jax.random.key(7)) == draw(jax.random.PRNGKey(7)) != draw(8)
    assert draw(-(2**40)) == draw(jax.random.key(-(2**40)))
    assert draw(jax.random.key(7, impl="rbg")) != draw(jax.random.key(8, impl="rbg"))


def test_samples_at_one_key_are_nested():
    g = random_graph(500, 900)
    low, high = (Induced(p).sample(KEY, g, 64).node_mask for p in (0.3, 0.301))
    assert (low <= high).all()
    assert (low < high).any()


def test_rates_by_label_and_by_attribute():
    by_node = pd.Series(RATES, index=G5.labels)
    by_edge = {(v, u): p for (u, v), p in reversed(list(zip(G5.to_edges(), RATES, strict=True)))}
    g = G5.with_attrs(nodes={"effort": RATES}, edges={"effort": RATES})
    for design, forms in ((Induced, [by_node[::-1], by_node.to_dict()]), (Incident, [by_edge])):
        expected = design(RATES).sample(KEY, g, 64).edge_mask
        for p in [*forms, "effort"]:
            assert (design(p).sample(KEY, g, 64).edge_mask == expected).all()


def test_a_sample_holds_only_what_was_seen():
    g = G5.with_attrs(nodes={"age": [1, 2, 3, 4, 5]}, edges={"weight": [1, 2, 3, 4, 5]})
    sample = Induced([1, 0, 1, 0, 1]).sample(KEY, g, 40)[-1]
    assert sample.graph.labels.tolist() == sample.tested.tolist() == ["a", "c", "e"]
    assert labelled_edges(sample.graph) == {frozenset("ac")}
    assert sample.graph.node_attrs["age"].tolist() == [1, 3, 5]
    assert sample.graph.edge_attrs["weight"].tolist() == [3]
    assert (sample.population, sample.design.p.tolist()) == (5, [1, 1, 1])


def test_a_second_design_is_independent_of_the_first_even_with_the_same_key():
    twice = Induced(0.5).sample(KEY, Induced(0.6).sample(KEY, G5, 20_000))
    assert_follows(as_numbers(twice.node_mask), independent_law([0.3] * 5))
    chained = Induced(0.6).then(Induced(0.5)).sample(KEY, G5, 20_000)
    assert (chained.node_mask == twice.node_mask).all()
    assert repr(chained[0].design) == "Induced(p=0.6) then Induced(p=0.5)"
    assert chained[0].population == 5


def test_a_size_is_drawn_from_each_members_own_nodes():
    first = Induced(0.5).sample(KEY, G5, 64)
    second = Induced(size=3).sample(KEY, first)
    assert (second.node_mask <= first.node_mask).all()
    assert (jn.stats.n_nodes(second) == np.minimum(jn.stats.n_nodes(first), 3)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Induced(30), "p must be a probability between 0 and 1, not 30"),
        (lambda: Induced(float("nan")), "between 0 and 1"),
        (lambda: Induced([0.1, -1]), r"p\[1\]"),
        (lambda: Induced(), "either a rate p or a size"),
        (lambda: Induced(0.5, size=2), "either a rate p or a size"),
        (lambda: Induced(size=2.5), "size must be a whole number"),
        (lambda: Induced(size=6).sample(KEY, G5), "size=6 is more than the 5 nodes"),
        (lambda: Incident([0.1, 0.2]).sample(KEY, G5), "2 rates, but the graph has 5 edges"),
        (lambda: Induced({"a": 1}).sample(KEY, G5), "no rate for the node 'b'"),
        (lambda: Induced("effort").sample(KEY, G5), "Unknown attribute"),
        (lambda: Induced(0.5).sample(KEY, G5, 0), "replicates must be"),
        (lambda: Induced(0.5).sample(KEY, G5, 10**10), "Use jaxnet.study"),
        (lambda: Induced(0.5).sample(G5, KEY), "first argument must be one random key"),
        (lambda: Induced(0.5).sample(jax.random.split(KEY), G5), "use jax.vmap"),
    ],
)
def test_impossible_requests(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
