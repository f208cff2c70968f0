"""Race best paths, possible worlds and exact expectations against SciPy and igraph."""

from functools import partial

import harness
import igraph as ig
import numpy as np
from harness import against, median_time, seconds, timed
from scipy.sparse import csgraph, csr_array

import jaxnet as jn
from jaxnet import uncertain


def probabilistic(name):
    """The network with its own probabilities, or else with uniform ones from 0.05 to 1."""
    g = harness.network(name)
    drawn = np.random.default_rng(0).uniform(0.05, 1, g.n_edges)
    return jn.ProbabilisticGraph(g, None if name.startswith("Krogan") else drawn)


def race(work, peers, target):
    """`work(run)` beside the fastest of the peers' times."""
    first, warm = timed(lambda: work(0))[1], median_time(work)
    name = min(peers, key=peers.get)
    return {
        "first call": seconds(first),
        "warm": seconds(warm),
        "fastest peer": f"{seconds(peers[name])} ({name})",
        "speed-up": against(target, peers[name].wall / warm.wall),
    }


def in_igraph(pg):
    return ig.Graph(pg.n_nodes, pg.edges.tolist())


def path_lengths(name, beta, target):
    pg = probabilistic(name)
    cost, graph = -np.log(beta * pg.probability), in_igraph(pg)
    matrix = csr_array((cost, tuple(pg.edges.T)), (pg.n_nodes,) * 2)
    matrix = matrix + matrix.T
    theirs, scipy_time = timed(lambda: csgraph.dijkstra(matrix))
    peers = {
        "SciPy": scipy_time,
        "igraph": timed(lambda: graph.distances(weights=cost.tolist()))[1],
    }
    row = race(lambda _: uncertain.path_lengths(pg, beta), peers, target)
    np.testing.assert_allclose(uncertain.path_lengths(pg, beta).cost, theirs, 1e-12)
    return row


def betweenness(name, beta, target):
    pg = probabilistic(name)
    cost, graph = (-np.log(beta * pg.probability)).tolist(), in_igraph(pg)
    theirs, peer = timed(lambda: graph.betweenness(weights=cost))
    row = race(lambda _: np.asarray(uncertain.betweenness(pg, beta)), {"igraph": peer}, target)
    np.testing.assert_allclose(uncertain.betweenness(pg, beta), theirs, 1e-9)
    return row


def igraph_worlds(pg, count, measure):
    """The measures of some worlds, and the time per world by the faster way to make one."""
    whole, random, p = in_igraph(pg), np.random.default_rng(1), pg.probability

    def loop(make):
        return np.array([measure(make(random.random(len(p)) < p)) for _ in range(count)])

    def without(kept):
        world = whole.copy()
        world.delete_edges(np.flatnonzero(~kept).tolist())
        return world

    ways = [without, lambda x: whole.subgraph_edges(np.flatnonzero(x).tolist(), False)]
    values, time = min((timed(partial(loop, make)) for make in ways), key=lambda x: x[1])
    return values, time.per(count)


def worlds(name, target):
    pg = probabilistic(name)

    def ours(run):
        batch = pg.sample(run, 10_000)
        return np.array([jn.stats.transitivity(batch), jn.stats.largest_component(batch)]).T

    def measure(g):
        return g.transitivity_undirected(), max(g.connected_components().sizes())

    theirs, each = igraph_worlds(pg, 500, measure)
    row = race(ours, {"igraph": each.per(1 / 10_000)}, target)
    assert (abs(ours(0).mean(0) - theirs.mean(0)) < 5 * theirs.std(0) / 500**0.5).all()
    return row


def clustering(name, target):
    pg = probabilistic(name)
    theirs, each = igraph_worlds(pg, 100, lambda g: g.transitivity_local_undirected(mode="zero"))
    peers = {"igraph": each.per(1 / 100)}
    row = race(lambda _: np.asarray(uncertain.expected_clustering(pg)), peers, target)
    means = theirs.mean(1)
    assert abs(uncertain.expected_clustering(pg).mean() - means.mean()) < 5 * means.std() / 10
    return row


def weighted(name, statistic):
    """`jaxnet.stats` with lengths, which shares the searches."""
    pg = probabilistic(name)
    lengths, graph = -np.log(pg.probability), in_igraph(pg)
    peer = graph.betweenness if statistic == "betweenness" else graph.average_path_length
    theirs, time = timed(lambda: peer(weights=lengths.tolist()))
    ours = partial(getattr(jn.stats, statistic), pg.graph, length=lengths)
    row = race(lambda _: np.asarray(ours()), {"igraph": time}, None)
    np.testing.assert_allclose(ours(), theirs, 1e-9)
    return row


def large(work):
    """10^5 nodes in groups of 25, with 10^6 uncertain edges, half of them within the groups."""
    random = np.random.default_rng(0)
    u, v = random.integers(0, 10**5, (2, 1_170_000))
    v[500_000:] = u[500_000:] // 25 * 25 + v[500_000:] % 25
    pairs = np.unique((np.minimum(u, v) * 10**5 + np.maximum(u, v))[u != v])[: 10**6]
    g = jn.Graph.from_edges(np.column_stack(np.divmod(pairs, 10**5)), nodes=10**5)
    pg = jn.ProbabilisticGraph(g, random.uniform(0.05, 1, g.n_edges))
    first, warm = (timed(lambda: work(pg))[1] for _ in range(2))
    peak = harness.peak_gb()
    return {
        "edges": f"{g.n_edges:,}",
        "first call": seconds(first),
        "warm": seconds(warm),
        "peak": f"{peak:.2f} GB ({'target' if peak < 2 else 'MISSED'} 2)",
    }


def expectations(pg):
    pg = jn.ProbabilisticGraph(pg.graph, pg.probability, background=1e-6)
    names = "expected_triangles degree_variance degree_distribution expected_clustering"
    return [np.asarray(getattr(uncertain, name)(pg)) for name in names.split()]


CASES = {}
for name in ("Krogan core", "Krogan extended", "power grid", "HuRI"):
    targets = (None,) * 4 if name == "HuRI" else (1, 1, 25, 1) if "grid" in name else (5, 2, 25, 1)
    for beta in (1, 0.8) if "Krogan" in name else (1,):
        suffix = name if beta == 1 else f"{name}, beta = {beta}"
        CASES[f"path lengths, {suffix}"] = partial(path_lengths, name, beta, targets[0])
        CASES[f"betweenness, {suffix}"] = partial(betweenness, name, beta, targets[1])
    CASES[f"10,000 worlds, {name}"] = partial(worlds, name, targets[2])
    CASES[f"expected clustering, {name}"] = partial(clustering, name, targets[3])
for name in ("facebook", "ring 3000", "lattice 50"):
    for statistic in ("betweenness", "mean_path_length"):
        CASES[f"stats.{statistic} with lengths, {name}"] = partial(weighted, name, statistic)
CASES["large: expectations with a background"] = partial(large, expectations)
CASES["large: measure_next for mean clustering"] = partial(
    large, lambda pg: uncertain.measure_next(pg, "mean_clustering")
)
CASES["large: paths from 100 sources"] = partial(
    large, lambda pg: uncertain.path_lengths(pg, sources=range(100))
)

if __name__ == "__main__":
    harness.main(__doc__, CASES)
