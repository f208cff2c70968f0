"""The real networks that estimators are judged on."""

import os
import warnings
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components

import jaxnet as jn

#: The interval's rules were chosen on the first seven, and then tried on the others.
FILES = {
    "HuRI": "HuRI.tsv.gz",
    "Internet": "as20000102.txt",
    "GrQc": "CA-GrQc.txt.gz",
    "power grid": "power.gml.gz",
    "yeast": "YeastS.net",
    "blogs": "polblogs.gml.gz",
    "GitHub": "git_edges.csv.gz",
    "cond-mat": "Newman-Cond_mat_95-99-binary.txt.gz",
    "Facebook": "facebook_combined.txt.gz",
    "Krogan": "krogan2006_extended.txt.gz",
    "schools": "out.moreno_health_health",
}


def add_options(parser):
    parser.add_argument("networks", nargs="*", help=f"any of: {', '.join(FILES)}")
    parser.add_argument("--data", default=os.environ.get("JAXNET_DATA"), help="folder of networks")


def read(folder, name):
    if folder is None:
        raise SystemExit("Give the folder of networks as --data.")
    warnings.simplefilter("ignore", jn.Notice)
    return jn.read(Path(folder, FILES[name]))


def largest_component(g):
    _, component = connected_components(g.to_scipy())
    return jn.Graph.from_edges(g.edges[component[g.edges[:, 0]] == np.bincount(component).argmax()])


def print_table(frame):
    print(f"\n| {' | '.join(map(str, frame.columns))} |\n|{'---|' * frame.shape[1]}")
    for row in frame.itertuples(index=False):
        print(f"| {' | '.join(map(str, row))} |")
