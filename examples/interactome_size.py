"""How many protein interactions are there, and how many of them have been found?

    python examples/interactome_size.py HuRI.tsv

HuRI, the human reference interactome (Luck et al., Nature 580, 402, 2020), is published by the
Center for Cancer Systems Biology at interactome-atlas.org. Without a file, the karate club stands
in.
"""

import sys

import pandas as pd

import jaxnet as jn

if sys.argv[1:]:
    g, screened, genes = jn.read(sys.argv[1]), 17_500, 19_379
else:
    g, screened, genes = jn.karate_club(), 50, 60

assumptions = {
    "only those with an edge were tested": {"tested": g.n_nodes},
    f"{screened:,} were tested": {"tested": screened},
    "and, say, a recall of 0.1 ± 0.02": {"tested": screened, "recall": (0.1, 0.02)},
}
sizes = {
    x: jn.size.scale_up(g, population=genes, **known).to_frame() for x, known in assumptions.items()
}
table = pd.concat(sizes).droplevel(1)[["value", "low", "high", "coverage"]]
print(table.round({"value": 0, "low": 0, "high": 0, "coverage": 4}).to_string())
