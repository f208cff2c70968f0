"""Race a sampling study against igraph, NetworKit and networkx, and check that they agree."""

import math
import subprocess
import sys
from functools import partial
from pathlib import Path

import harness
import numpy as np
from harness import against, median_time, peak_gb, seconds, timed
from peers import STATISTICS, Igraph, NetworKit, Networkx, choose

SWEEP = [p / 10 for p in range(1, 10)]
SECONDS_PER_PEER = 3


def race(name, target, design="induced", rates=SWEEP, replicates=1000, memory=None):
    import jaxnet as jn

    g = harness.network(name)
    designs = [getattr(jn.designs, design.title())(p) for p in rates]
    result, first = timed(lambda: jn.study(0, g, designs, STATISTICS, replicates))
    runs = 1 if first.wall > 6 else 5
    warm = median_time(lambda seed: jn.study(seed, g, designs, STATISTICS, replicates), runs)
    warm, peak = warm.per(replicates * len(rates)), peak_gb()

    units = g.n_nodes if design == "induced" else g.n_edges
    checked = 1 if g.n_edges > 10**6 else 2
    batches = [d.sample(0, g, 32)[:checked] for d in designs]
    masks = [np.asarray(b.node_mask if design == "induced" else b.edge_mask) for b in batches]
    ours = np.stack([result.values[name][:, :checked] for name in STATISTICS], axis=-1)
    peers = {}
    for peer in (Igraph, NetworKit, Networkx)[: 3 if g.n_edges < 100_000 else 2]:
        run = getattr(peer(g.n_nodes, g.edges), design)
        theirs, trial = timed(lambda run=run: [[run(np.flatnonzero(m)) for m in x] for x in masks])
        np.testing.assert_allclose(ours, theirs, 1e-7, 1e-9, err_msg=peer.__name__)
        count = min(math.ceil(SECONDS_PER_PEER * checked / trial.wall / 3), replicates)

        def loop(seed, run=run, count=count):
            rng = np.random.default_rng(seed)
            return [run(choose(rng, units, p)) for p in rates for _ in range(count)]

        peers[peer] = median_time(loop, 1 if trial.wall > 3 else 3).per(count * len(rates))

    limit = "" if memory is None else f" ({'target' if peak < memory else 'MISSED'} {memory:g})"
    return {
        "first call": seconds(first),
        "warm, per replicate": seconds(warm),
        **{
            p.__name__: seconds(peers[p]) if p in peers else "-"
            for p in (Igraph, NetworKit, Networkx)
        },
        "against the fastest": against(target, min(peers.values()).wall / warm.wall),
        "peak GB": f"{peak:.2f}{limit}",
    }


def whole_process():
    def run(*command):
        subprocess.run([sys.executable, *command], check=True, capture_output=True)

    path = harness.data_path("HuRI")
    ours = median_time(lambda _: run("-m", "jaxnet", "study", path), 3)
    theirs = median_time(lambda _: run(Path(__file__).with_name("peers.py"), path), 1)
    return {
        "jaxnet study": seconds(ours),
        "igraph script": seconds(theirs),
        "speed-up": against(5, theirs.wall / ours.wall),
        "--help": seconds(median_time(lambda _: run("-m", "jaxnet", "--help"))),
    }


def interfaces(name):
    """Induced sampling at p = 0.5 and the four statistics, 1,000 replicates, through each door."""
    import jax

    import jaxnet as jn

    g, design = harness.network(name).prepare(), jn.designs.Induced(0.5)

    def measure(key, g, replicates):
        batch = design.sample(key, g, replicates)
        return [jn.stats.by_name(statistic)(batch) for statistic in STATISTICS]

    def mapped(key, g):
        return jax.vmap(lambda k: measure(k, g, 1))(jax.random.split(key, 1000))

    doors = {
        "call": partial(measure, replicates=1000),
        "jit": jax.jit(partial(measure, replicates=1000)),
        "jit of vmap over keys": jax.jit(mapped),
    }
    row = {}
    for door, function in doors.items():

        def run(seed, function=function):
            return jax.block_until_ready(function(jax.random.key(seed), g))

        first = timed(partial(run, 0))[1]
        row[door] = f"{first.wall:.1f} s, then {seconds(median_time(run).per(1000))}"
    return row


def clique():
    import jaxnet as jn

    g = harness.network("clique")
    count, whole = timed(lambda: int(jn.stats.triangles(g)))
    result, study = timed(
        lambda: jn.study(0, g, jn.designs.Induced(0.5), ["n_nodes", "triangles", *STATISTICS], 32)
    )
    assert count == math.comb(3000, 3)
    assert result.values["triangles"][0].tolist() == [
        math.comb(int(n), 3) for n in result.values["n_nodes"][0]
    ]
    peak = f"{peak_gb():.2f} ({'target' if peak_gb() < 1.5 else 'MISSED'} 1.5)"
    return {
        "its triangles": seconds(whole),
        "a study of 32 replicates": seconds(study),
        "peak GB": peak,
    }


CASES = {
    "HuRI sweep, induced": partial(race, "HuRI", 25, memory=1.5),
    "HuRI sweep, incident": partial(race, "HuRI", 25, "incident", memory=1.5),
    "HuRI sweep, 100,000 replicates": partial(race, "HuRI", 25, replicates=100_000, memory=1.5),
    "HuRI, p = 0.01, induced": partial(race, "HuRI", 5, rates=[0.01]),
    "HuRI, p = 0.01, incident": partial(race, "HuRI", 5, "incident", rates=[0.01]),
    **{
        f"{name} sweep": partial(race, name, 5)
        for name in ("karate", "power grid", "facebook", "git_edges")
    },
    **{
        f"{name} sweep (not tuned on)": partial(race, name, None)
        for name in ("Enron", "cond-mat", "lattice")
    },
    "random, 10^5 nodes, p = 0.5": partial(race, "random 1e5", None, rates=[0.5], replicates=256),
    "random, 10^6 nodes, p = 0.5": partial(
        race, "random 1e6", 5, rates=[0.5], replicates=256, memory=4
    ),
    "HuRI sweep, whole process": whole_process,
    **{f"{name}, by interface": partial(interfaces, name) for name in ("karate", "HuRI")},
    "clique of 3,000 nodes": clique,
}

if __name__ == "__main__":
    harness.main(__doc__, CASES)
