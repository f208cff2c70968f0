"""Do grade, race and sex explain a school's friendships, or does it take friends of friends?

    python examples/school_friendships.py faux.mesa.high_edges.csv faux.mesa.high_nodes.csv

The R package ergm publishes faux.mesa.high, which its authors simulated from a school of the Add
Health study (Hunter, Goodreau and Handcock, JASA 103, 248, 2008). Without files, a school like it
is simulated here.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import jaxnet as jn

ergm = jn.models.ergm
alike = [ergm.edges(), *map(ergm.nodematch, ["Grade", "Race", "Sex"])]
terms = [*alike, ergm.gwesp(0.25)]
if sys.argv[2:]:
    g = jn.read(sys.argv[1], nodes=sys.argv[2])
else:
    random, levels = np.random.default_rng(0), {"Grade": 6, "Race": 3, "Sex": 2}
    columns = {name: random.integers(count, size=205) for name, count in levels.items()}
    school = jn.Graph.from_edges([], 205, node_attrs=columns)
    g = ergm.simulate(0, school, terms, [-6.7, 2, 0.3, 0.5, 1.5])[0].graph

figure, axes = plt.subplots(2, 3, figsize=(13, 7), layout="constrained")
for row, name, model in zip(axes, ["Alike only", "With closure"], [alike, terms], strict=True):
    fit = ergm.fit(0, g, model)
    check = fit.goodness_of_fit(1)
    print(f"{fit}\n{check}\n")
    first = check.plot(row)[0]
    first.set_title(f"{name}: {first.get_title()}", fontsize="medium")
figure.savefig("school_friendships.png", dpi=100)
fit.plot_chains()[0].figure.savefig("school_chains.png", dpi=100)
print("Saved school_friendships.png and school_chains.png")
