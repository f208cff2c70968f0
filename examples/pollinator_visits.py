"""Which visits of pollinators to plants are a habit, and which are chance?

    python examples/pollinator_visits.py example_matrix.txt

The counts from the Seychelles (Kaiser-Bunbury et al., Nature 542, 223, 2017) are published as the
example of Young, Valdovinos and Newman (Nature Communications 12, 3911, 2021). Without a file,
random counts stand in.
"""

import sys

import numpy as np

import jaxnet as jn

if sys.argv[1:]:
    visits = jn.read_measurements(sys.argv[1], format="counts")
else:
    random = np.random.default_rng(0)
    visits = jn.Measurements.from_counts(
        random.poisson(np.where(random.random((8, 21)) < 0.15, 6, 0.2))
    )

fit = jn.uncertain.edge_observer(visits)
print(fit)
print(fit.pairs().groupby("counts")[["probability", "low", "high"]].first().head(6).round(3))
print("Pairs that would be seen at all, given time:")
print(jn.size.chao(visits))
