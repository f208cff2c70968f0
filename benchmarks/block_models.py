"""Block models with the number of blocks unknown, beside graph-tool and spectral clustering.

Set GRAPH_TOOL_PYTHON to an interpreter that has graph-tool. It takes minutes on the large graphs,
so its answers and CPU times are kept in the folder GRAPH_TOOL_KEEP, if that is set. Spectral
clustering is told the true number of blocks. Agreement is the adjusted Rand index.
"""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import harness
import numpy as np
from harness import against, median_time, peak_gb, seconds, timed

#: The file, its node file and the known groups; then the best ICL of blockmodels, sparsebm and
#: graph-tool, and the seconds of blockmodels, as recorded on two like cores.
REAL = {
    "fblog": ("fblog_edges.csv", "fblog_nodes.csv", "PolParty", -3662.57, 6.2),
    "football": ("football.gml", None, "value", -1600.87, 1.8),
    "polblogs": ("polblogs.gml.gz", None, "value", None, None),
}
#: Block sizes, mean degree, the share of edges inside blocks, and whether there are hubs. Two
#: equal blocks of mean degree 5 cannot be detected below a share of 0.724.
PLANTED = {
    "equal": ([1] * 10, 20, 0.8, False),
    "unequal": (1.5 ** np.arange(10), 20, 0.7, False),
    "hubs": ([1] * 8, 16, 0.7, True),
    "sparse 0.9": ([1, 1], 5, 0.9, False),
    "sparse 0.76": ([1, 1], 5, 0.76, False),
}
WHOLE_PROCESS = """import sys, numpy as np, jaxnet as jn
given = np.load(sys.argv[1])
g = jn.Graph.from_edges(given["edges"], nodes=int(given["n_nodes"]))
jn.models.sbm.fit(0, g, degree_correction=bool(given["corrected"]))"""


def planted(kind, n_nodes):
    import jaxnet as jn

    sizes, degree, inside, hubs = PLANTED[kind]
    shares = np.divide(sizes, np.sum(sizes))
    sizes = np.round(shares * n_nodes).astype(int)
    between = degree * (1 - inside) / (n_nodes * (1 - shares @ shares))
    rates = np.where(np.eye(len(sizes)), degree * inside / sizes, between)
    propensity = 1 + np.random.default_rng(7).pareto(1.5, sizes.sum()).clip(0, 100)
    g = jn.generators.block_model(7, sizes, rates, propensity=propensity if hubs else None)[0].graph
    return g, g.node_attrs["block"], hubs


def save(folder, g, corrected, seeds=1):
    path = Path(folder, "edges.npz")
    np.savez(path, edges=g.edges, n_nodes=g.n_nodes, corrected=corrected, seeds=seeds)
    return path


def graph_tool(name, g, corrected, seeds=1):
    """Its labels of shortest description, and its CPU seconds for one seed."""
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(os.environ.get("GRAPH_TOOL_KEEP", folder), f"{name} {corrected}.npz")
        if not answer.exists():
            if "GRAPH_TOOL_PYTHON" not in os.environ:
                return None, None
            script, edges = (
                Path(__file__).with_name("graph_tool_blocks.py"),
                save(folder, g, corrected, seeds),
            )
            subprocess.run([os.environ["GRAPH_TOOL_PYTHON"], script, edges, answer], check=True)
        with np.load(answer) as found:
            return found["labels"], float(found["seconds"])


def spectral(g, n_blocks):
    """Regularised spectral clustering, with the best of five runs of k-means."""
    from scipy.cluster.vq import kmeans2
    from scipy.sparse.linalg import eigsh

    matrix = g.to_scipy().astype(float)
    scale = (matrix.sum(1) + matrix.sum() / g.n_nodes) ** -0.5
    points = eigsh(matrix * scale[:, None] * scale, n_blocks, which="LA", tol=1e-4, rng=0)[1]
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-12
    runs = [kmeans2(points, n_blocks, minit="++", rng=seed) for seed in range(5)]
    return min(runs, key=lambda run: ((points - run[0][run[1]]) ** 2).sum())[1]


def found(labels, truth):
    from jaxnet.models.sbm import adjusted_rand

    return "-" if labels is None else f"{len(set(labels))}, {adjusted_rand(labels, truth):.3f}"


def real(name, corrected):
    import jaxnet as jn

    warnings.simplefilter("ignore", jn.Notice)
    edges, nodes, known, icl, recorded = REAL[name]
    folder = Path(os.environ["JAXNET_DATA"])
    g = jn.read(folder / edges, nodes=nodes and folder / nodes)
    blocks = range(1, 13) if recorded else None  # The range that blockmodels was given.
    fit = partial(jn.models.sbm.fit, graph=g, blocks=blocks, degree_correction=corrected)
    _, first = timed(lambda: fit(0))
    warm, fits = median_time(fit), sorted(map(fit, range(5)), key=lambda x: x.icl)
    labels, theirs = graph_tool(name, g, corrected, seeds=3)
    compared = icl is not None and not corrected
    return {
        "first call": seconds(first),
        "warm": seconds(warm),
        "blockmodels / ours": against(10, recorded / warm.wall) if compared else "-",
        "ICL, five keys": f"{fits[0].icl:.2f} to {fits[-1].icl:.2f}",
        "peers' best ICL": f"{icl}" if compared else "-",
        "blocks, agreement": found(fits[2].membership, g.node_attrs[known]),
        "graph-tool's": found(labels, g.node_attrs[known]),
        "its time": "-" if theirs is None else f"{theirs:.2g} s",
    }


def drawn(kind, n_nodes):
    import jaxnet as jn

    g, truth, corrected = planted(kind, n_nodes)
    fit = partial(jn.models.sbm.fit, graph=g, degree_correction=corrected)
    result, warm = timed(lambda: fit(0))
    whole, peak, told = warm, peak_gb(), None
    if n_nodes < 10**6:
        warm, told = median_time(fit, 3 if n_nodes < 10**5 else 1), fit(0, blocks=truth.max() + 1)
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-c", WHOLE_PROCESS, save(folder, g, corrected)]
            whole = timed(lambda: subprocess.run(command, check=True))[1]
    labels, theirs = graph_tool(f"{kind} {n_nodes}", g, corrected) if told else (None, None)
    return {
        "warm": seconds(warm),
        "whole process": seconds(whole) if told else "-",
        "peak GB": f"{peak:.2f}",
        "graph-tool": "-" if theirs is None else f"{theirs:.0f} s",
        "ratio": "-" if theirs is None else against(20, theirs / warm.wall),
        "as a process": "-" if theirs is None else against(5, theirs / whole.wall),
        "blocks, agreement": found(result.membership, truth),
        "graph-tool's": found(labels, truth),
        "ours, told": found(told and told.membership, truth),
        "spectral, told": found(told and spectral(g, truth.max() + 1), truth),
    }


CASES = {
    **{
        f"{name}, {model}": partial(real, name, model == "corrected")
        for name in REAL
        for model in ("plain", "corrected")
    },
    **{
        f"{kind}, 1e{power}": partial(drawn, kind, 10**power)
        for power in (4, 5)
        for kind in PLANTED
    },
    "equal, 1e6": partial(drawn, "equal", 10**6),
}

if __name__ == "__main__":
    harness.main(__doc__, CASES)
