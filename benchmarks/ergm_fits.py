"""Exponential random graph models, beside statnet's ergm and ergmx.

Set RSCRIPT to an Rscript that has ergm, and ERGMX_PYTHON to an interpreter that has ergmx, pandas
and networkx. Without them, the times recorded on two like cores stand in. No fit computes its
log-likelihood. Monte Carlo error is the spread over five keys, in standard errors.
"""

import json
import math
import os
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path

import harness
import numpy as np
from harness import against, peak_gb, seconds, timed

SCHOOL = [("edges",), *[("nodematch", x) for x in ("Grade", "Race", "Sex")], ("gwesp", 0.25)]
LAWYERS = [
    *[("edges",), ("gwesp", math.log(3)), ("nodecov", "Seniority"), ("nodecov", "Practice")],
    *[("nodematch", x) for x in ("Practice", "Gender", "Office")],
]
#: The terms; the coefficients and errors of ergm 4.12.0; the recorded seconds of ergm and ergmx.
MODELS = {
    "lazega": (
        LAWYERS,
        [-6.956, 0.592, 0.0243, 0.388, 0.774, 0.712, 1.157],
        [0.713, 0.086, 0.0065, 0.110, 0.197, 0.241, 0.195],
        (9.1, 0.55),
    ),
    "faux.mesa.high": (
        SCHOOL,
        [-6.708, 1.985, 0.296, 0.542, 1.440],
        [0.179, 0.157, 0.130, 0.127, 0.113],
        (11.4, 1.6),
    ),
    "faux.magnolia.high": (
        SCHOOL,
        [-9.780, 2.746, 0.906, 0.766, 1.801],
        [0.102, 0.086, 0.074, 0.064, 0.049],
        (27.7, 8.9),
    ),
}
OURS = """import sys, json, jaxnet as jn
terms = [getattr(jn.models.ergm, name)(*rest) for name, *rest in json.loads(sys.argv[3])]
print(jn.models.ergm.fit(0, jn.read(sys.argv[1], nodes=sys.argv[2]), terms))"""
ERGMX = """import sys, json, time, ergmx, networkx as nx, pandas as pd
g = nx.Graph()
g.add_nodes_from(pd.read_csv(sys.argv[2], index_col=0).to_dict("index").items())
g.add_edges_from(pd.read_csv(sys.argv[1]).iloc[:, :2].itertuples(index=False))
found = []
for seed in range(1, 6):
    start = time.perf_counter()
    coef = ergmx.ergm(g, sys.argv[3], seed=seed, eval_loglik=False).coef
    values = [x for _, x in coef.items()] if hasattr(coef, "items") else list(coef)
    found.append([time.perf_counter() - start, *map(float, values)])
print(json.dumps(found))"""
STATNET = """suppressMessages(library(ergm)); given <- commandArgs(TRUE)
g <- network(read.csv(given[1]), directed=FALSE, vertices=read.csv(given[2]))
took <- system.time(fit <- suppressMessages(ergm(as.formula(paste("g ~", given[3])),
  eval.loglik=FALSE, control=control.ergm(seed=1))))
cat("\\n", took[["elapsed"]], coef(fit))"""


def formula(terms):
    def written(name, *rest):
        fixed = ", fixed=TRUE" * (name == "gwesp")
        return f"{name}({rest[0]!r}{fixed})" if rest else name

    return " + ".join(written(*term) for term in terms)


def last_line(*command):
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).splitlines()[-1]


def spread(coefs, se):
    return f"{np.sqrt((np.var(coefs, axis=0, ddof=1) / np.square(se)).mean()):.3f}"


def race(name):
    import jaxnet as jn

    warnings.simplefilter("ignore", jn.Notice)
    given, coef, se, (statnet, ergmx) = MODELS[name]
    files = [str(Path(os.environ["JAXNET_DATA"], f"{name}_{x}.csv")) for x in ("edges", "nodes")]
    g = jn.read(files[0], nodes=files[1])
    terms = [getattr(jn.models.ergm, term)(*rest) for term, *rest in given]
    first = timed(partial(jn.models.ergm.fit, 0, g, terms))[1]
    runs = [timed(partial(jn.models.ergm.fit, key, g, terms)) for key in range(1, 6)]
    fits, warm = [x[0] for x in runs], sorted(x[1] for x in runs)[2]
    whole = timed(lambda: last_line(sys.executable, "-c", OURS, *files, json.dumps(given)))[1]
    apart = max((abs(fit.coef - coef) / se).max() for fit in fits)
    se_apart = max(abs(fit.se / se - 1).max() for fit in fits)
    assert apart < 0.25
    assert se_apart < 0.15

    statnet_whole, their_spread, notes = statnet, "", [" (recorded)"] * 2
    if rscript := os.environ.get("RSCRIPT"):
        line, took = timed(lambda: last_line(rscript, "-e", STATNET, *files, formula(given)))
        (statnet, *found), statnet_whole, notes[0] = map(float, line.split()), took.wall, ""
        assert (abs(fits[0].coef - found) < 0.4 * np.array(se)).all()
    if python := os.environ.get("ERGMX_PYTHON"):
        found = np.array(json.loads(last_line(python, "-c", ERGMX, *files, formula(given))))
        ergmx, their_spread, notes[1] = np.median(found[:, 0]), spread(found[:, 1:], se), ""
        assert (abs(fits[0].coef - found[:, 1:].mean(0)) < 0.25 * np.array(se)).all()
    return {
        "first call": seconds(first),
        "warm": seconds(warm),
        "statnet": f"{statnet:.3g} s{notes[0]}, {against(10, statnet / warm.wall)}",
        "ergmx": f"{ergmx:.3g} s{notes[1]}, {against(2, ergmx / warm.wall)}",
        "whole process": f"{seconds(whole)}, {against(2, statnet_whole / whole.wall)}",
        "Monte Carlo error": spread([fit.coef for fit in fits], se),
        "that of ergmx": their_spread,
        "furthest from statnet": f"{apart:.2f} se; se {se_apart:.0%}",
    }


def planted(n_nodes):
    import jaxnet as jn

    ergm, truth = jn.models.ergm, np.array([-math.log(n_nodes) - 0.6, 2.5, 2.4])
    terms = [ergm.edges(), ergm.nodematch("group"), ergm.gwesp(0.25)]
    nodes = jn.Graph.from_edges([], n_nodes, node_attrs={"group": np.arange(n_nodes) % 10})
    batch, drawing = timed(lambda: ergm.simulate(0, nodes, terms, truth))
    fit, fitting = timed(lambda: ergm.fit(1, batch[0].graph, terms))
    apart = (abs(fit.coef - truth) / fit.se).max()
    assert apart < 3.5
    return {
        "statistics": ", ".join(f"{x:,.0f}" for x in fit.observed),
        "simulate": seconds(drawing),
        "fit": seconds(fitting),
        "peak": f"{peak_gb():.2f} GB",
        "furthest from the truth": f"{apart:.1f} se",
    }


if __name__ == "__main__":
    cases = {name: partial(race, name) for name in MODELS}
    harness.FILES |= {name: f"{name}_edges.csv" for name in MODELS}
    harness.main(__doc__, cases | {"planted 10,000": partial(planted, 10_000)})
