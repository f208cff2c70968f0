"""If only 30% of these proteins had been tested, what would have happened to the numbers?

    python examples/protein_study.py HuRI.tsv

HuRI, the human reference interactome (Luck et al., Nature 580, 402, 2020), is published by the
Center for Cancer Systems Biology at interactome-atlas.org. Any other network file works too, and
without one the karate club is used.
"""

import sys

import jax
import matplotlib.pyplot as plt

import jaxnet as jn

g = jn.read(sys.argv[1]) if sys.argv[1:] else jn.karate_club()
kinds = jn.designs.Induced, jn.designs.Incident
designs = [kind(p=p / 10) for kind in kinds for p in range(1, 10)]
statistics = ["n_edges", "transitivity", "assortativity", "largest_component"]
result = jn.study(jax.random.key(0), g, designs, statistics, replicates=1000)

table = result.to_frame().set_index("design")
print(g)
print(table.loc["Induced(p=0.3)"].to_string(index=False, float_format="{:.5g}".format))
result.plot()
plt.savefig("protein_study.png", dpi=120)
print("Saved protein_study.png")
