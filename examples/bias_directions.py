"""Which way does sampling bend five statistics? Beside the directions of Lee, Kim and Jeong (2006).

    python examples/bias_directions.py --protein YeastS.net --internet as20000102.txt \
        --arxiv cond-mat.txt

A preferential-attachment graph is always run. The files are published in the Pajek data sets (Bu et
al. 2003), by SNAP (Leskovec et al. 2005), and with Opsahl's tnet (Newman 2001).
"""

import argparse

import networkx as nx
import pandas as pd

import jaxnet as jn

# Induced, incident and snowball, in the order of the statistics: Up, Down or unchanged.
PUBLISHED = {
    "attachment": ["UUD", "UU=", "UUD", "==D", "==U"],
    "protein": ["UU=", "UUD", "UUD", "==D", "UDU"],
    "internet": ["==D", "UUD", "UUD", "==D", "DDU"],
    "arxiv": ["UUD", "UUD", "===", "==D", "DDD"],
}
LETTERS = {"up": "U", "down": "D", "none": "=", "unclear": "?"}

parser = argparse.ArgumentParser(description=__doc__)
for kind in list(PUBLISHED)[1:]:
    parser.add_argument(f"--{kind}", metavar="FILE")
parser.add_argument("--replicates", type=int, default=30)
options = vars(parser.parse_args())

graphs = {"attachment": jn.Graph.from_networkx(nx.barabasi_albert_graph(2000, 4, seed=0))}
graphs |= {kind: jn.read(options[kind]) for kind in PUBLISHED if options.get(kind)}
summary = {}
for kind, g in graphs.items():
    table = jn.bias_table(0, g, fraction=0.4, replicates=options["replicates"])
    print(f"\n{kind}: {g}\n{table.to_string(float_format='{:.3g}'.format)}")
    ours = table["direction"].map(LETTERS).groupby("statistic", sort=False).sum()
    summary[kind] = ours + " (" + PUBLISHED[kind] + ")"
print(f"\nOurs (published)\n{pd.DataFrame(summary).to_string()}")
