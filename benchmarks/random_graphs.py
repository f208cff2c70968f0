"""Random graphs and fixed-degree tests, beside igraph, NetworKit and, if installed, graph-tool.

python benchmarks/random_graphs.py --data DIR [words in the names of the cases to run]
"""

from functools import partial

import harness
import numpy as np
import random_graph_peers as peers
from harness import against, median_time, peak_gb, seconds, timed

LINKS, BLOCKS = 5, 4


def settings(n_nodes):
    """Every generator has a mean degree of about 10."""
    weights = np.arange(1, n_nodes + 1) ** -0.3
    weights *= 2 * LINKS / weights.mean()
    degrees = np.round(weights).astype(int)
    degrees[-1] += degrees.sum() % 2
    return peers.Settings(n_nodes, LINKS, weights, degrees, (np.eye(BLOCKS) * 24 + 4) / n_nodes)


def generator(name, s):
    """jaxnet's generator as a function of the key and `replicates`."""
    from jaxnet import generators as g

    blocks = partial(g.block_model, sizes=s.sizes, rates=s.rates)
    return {
        "gnm": partial(g.gnm, nodes=s.n, edges=s.links * s.n),
        "gnp": partial(g.gnp, nodes=s.n, p=2 * s.links / s.n),
        "degree_sequence": partial(g.degree_sequence, degrees=s.degrees),
        "chung_lu": partial(g.chung_lu, degrees=s.weights),
        "small_world": partial(g.small_world, nodes=s.n, degree=2 * s.links, rewired=0.1),
        "preferential_attachment": partial(g.preferential_attachment, nodes=s.n, links=s.links),
        "copying": partial(g.copying, nodes=s.n, links=s.links, uniform=0.5),
        "block_model": blocks,
        "block_model, corrected": partial(blocks, propensity=s.weights),
    }[name]


def with_equal_mixing(name, s):
    """Scale jaxnet's sweeps to Curveball's trades, by how fast each forgets the edges of a draw."""
    import jaxnet as jn
    from jaxnet.generators import _graphical, _mixing, _swap_chain

    if name != "degree_sequence":
        return s
    g = jn.Graph.from_edges(_graphical.realise(s.degrees), nodes=s.n)
    sweeps = _mixing.chain_length(_swap_chain.SwapChain.of(g), 1).sweeps
    by_chance = 2 * s.links / s.n
    curveball = next(x for x in peers.chains(s.n, g.edges) if "Curveball" in x.name)
    ours = np.asarray(jn.generators.rewire(0, g, sweeps=2).edges)[0]
    theirs = np.array(curveball.library.edges(curveball.run(2)))
    ours, theirs = (np.log(peers.memory(g.edges, x)[0] - by_chance) for x in (ours, theirs))
    return s._replace(trades=int(sweeps * ours / theirs))


def row(first, warm, peak, rivals, target):
    best = min(rivals, key=lambda name: rivals[name].wall)
    return {
        "first call": seconds(first),
        "warm": seconds(warm),
        "peak": f"{peak:.2f} GB",
        "fastest peer": f"{best}, {seconds(rivals[best])}",
        "speed-up": against(target, rivals[best].wall / warm.wall),
    }


def small_graphs(name, replicates=10_000):
    import jax

    import jaxnet as jn

    s = settings(100)
    draw = partial(generator(name, s), replicates=replicates)

    def work(key):
        return jn.stats.transitivity(draw(key))

    ours, first = timed(lambda: np.asarray(work(0)))
    warm, peak = median_time(lambda run: np.asarray(work(run))), peak_gb()
    compiled = jax.jit(work)
    assert np.array_equal(compiled(jax.random.key(0)), ours)
    jitted = median_time(lambda run: np.asarray(compiled(jax.random.key(run))), 3)

    rivals, count = {}, replicates // 10
    for label, (library, make, same_law) in peers.generators(
        name, with_equal_mixing(name, s)
    ).items():
        with library.threads(1):
            theirs, time = timed(lambda: [library.transitivity(make()) for _ in range(count)])  # noqa: B023
        rivals[label] = time.per(count / replicates)
        if same_law:
            assert abs(np.mean(theirs) - ours.mean()) < 5 * ours.std() / count**0.5, label
    return row(first, warm, peak, rivals, 5) | {"under jit": seconds(jitted)}


def large_graph(name, n_nodes):
    import jax

    import jaxnet as jn

    s = settings(n_nodes)
    draw = generator(name, s)

    def work(key):
        return jax.block_until_ready(draw(key)._blocks[0].ends)

    runs = 1 if name == "degree_sequence" else 3
    first, warm = timed(lambda: work(0))[1], median_time(work, runs)
    peak, rivals = peak_gb(), {}
    edges = s.degrees.sum() / 2 if name == "degree_sequence" else int(jn.stats.n_edges(draw(0))[0])
    for label, (library, make, _) in peers.generators(name, with_equal_mixing(name, s)).items():
        theirs, rivals[label] = timed(make)
        short = 0.045 if (name, label) == ("chung_lu", "igraph") else 0  # It draws fewer edges.
        assert abs(library.n_edges(theirs) / edges - 1 + short) < 0.01, label
    assert peak < 2 or n_nodes > 10**6
    return row(first, warm, peak, rivals, 1 if n_nodes == 10**6 else None)


def fixed_degrees(name, draws, target):
    """Each peer's chain runs as long as it needs to forget the graph as well as ours does."""
    import jaxnet as jn

    g = harness.network(name)

    def work(key):  # A new copy, so that the length of the chain is chosen again.
        return jn.models.null_test(key, g.with_attrs(), "transitivity", "degrees", draws)

    test, first = timed(lambda: work(0))
    warm, peak = median_time(work, 5 if draws > 1000 else 1), peak_gb()

    # Halfway, what is left of the graph is still large enough to measure.
    runs = max(2**17 // g.n_edges, 1)
    half = jn.generators.rewire(0, g, sweeps=test.sweeps // 2, replicates=runs)
    left = np.array([peers.memory(g.edges, edges) for edges in np.asarray(half.edges)]).mean(0)
    rivals, count = {}, max(draws // 50, 4)
    for chain in peers.chains(g.n_nodes, g.edges):
        length = 2 * peers.length_to_reach(chain, g.edges, left, runs)
        with chain.library.threads(1 if g.n_edges < 10**4 else None):
            theirs, time = timed(lambda: [chain.transitivity(length) for _ in range(count)])  # noqa: B023
        rivals[f"{chain.name}, {length:g} {chain.unit}"] = time.per(count / draws)
        assert abs(np.mean(theirs) - test.mean) < 5 * test.sd * (1 / count + 1 / draws) ** 0.5, (
            chain.name
        )
    best = min(rivals.values())
    others = "; ".join(
        f"{label}, {seconds(time)}" for label, time in rivals.items() if time != best
    )
    return (
        {"sweeps": str(test.sweeps)}
        | row(first, warm, peak, rivals, target)
        | {"other peers": others}
    )


NAMES = [
    "gnm",
    "gnp",
    "degree_sequence",
    "chung_lu",
    "small_world",
    "preferential_attachment",
    "copying",
    "block_model",
    "block_model, corrected",
]
CASES = {
    "null_test, karate, 10,000 draws": partial(fixed_degrees, "karate", 10_000, 5),
    "null_test, HuRI, 200 draws": partial(fixed_degrees, "HuRI", 200, 2),
    "null_test, Enron, 200 draws": partial(fixed_degrees, "Enron", 200, 2),
    **{f"small {name}": partial(small_graphs, name) for name in NAMES},
    **{f"large {name}": partial(large_graph, name, 10**6) for name in NAMES},
}

if __name__ == "__main__":
    harness.main(__doc__, CASES)
