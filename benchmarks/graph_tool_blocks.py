"""Fit graph-tool's block model to saved edges. It runs in graph-tool's own environment."""

import sys
import time

import graph_tool.all as gt
import numpy as np

given = np.load(sys.argv[1])
g = gt.Graph(int(given["n_nodes"]), directed=False)
g.add_edge_list(given["edges"])
gt.openmp_set_num_threads(1)
runs = []
for seed in range(1, int(given["seeds"]) + 1):
    gt.seed_rng(seed)
    np.random.seed(seed)  # noqa: NPY002
    start = time.process_time()
    state = gt.minimize_blockmodel_dl(g, state_args={"deg_corr": bool(given["corrected"])})
    runs.append((state.entropy(), time.process_time() - start, state.get_blocks().a.copy()))
labels = min(runs, key=lambda run: run[0])[2]
np.savez(sys.argv[2], labels=labels, seconds=np.median([run[1] for run in runs]))
