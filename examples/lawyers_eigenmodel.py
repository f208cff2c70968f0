"""Who works with whom in a law firm, and how much of that do offices and practice explain?

    python examples/lawyers_eigenmodel.py lazega_edges.csv lazega_nodes.csv

The 36 partners are those of Lazega, The Collegial Phenomenon (2001), as published in the R package
sand (Kolaczyk and Csárdi). Without the files, a firm of that size is simulated.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import jaxnet as jn

em = jn.models.eigenmodel


def simulated_firm():
    random = np.random.default_rng(0)
    office, practice = random.integers(1, 3, (2, 36))
    interests = random.normal(size=(36, 2))
    pull = 0.8 * interests @ interests.T - 2.2
    pull += 1.0 * np.equal.outer(office, office) + 0.6 * np.equal.outer(practice, practice)
    edges = np.argwhere(np.triu(pull > random.normal(size=pull.shape), 1))
    attrs = {"Office": office, "Practice": practice, "Seniority": np.arange(1, 37)}
    return jn.Graph.from_edges(edges, nodes=36, node_attrs=attrs)


g = jn.read(sys.argv[1], nodes=sys.argv[2]) if sys.argv[1:] else simulated_firm()
terms = [em.nodematch("Office"), em.nodematch("Practice"), em.nodecov("Seniority")]

others = {"block model": jn.models.sbm.fit, "common neighbours": "common_neighbours"}
compared = em.compare_ranks(0, g, [0, 2], covariates=terms, beside=others, folds=4)
print(compared, end="\n\n")

fit = em.fit(0, g, rank=2, covariates=terms)
print(fit, end="\n\n")
print("The partners likeliest to work together, of those who do not:")
print(fit.candidates(5))

figure, axes = plt.subplots(1, 3, figsize=(14, 4.2), layout="constrained")
fit.plot(axes[0], color="Office").set_title("What the covariates leave unexplained")
compared.plot(axes[1:])
figure.savefig("lawyers_eigenmodel.png", dpi=110)
print("Saved lawyers_eigenmodel.png")
