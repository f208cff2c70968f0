"""How many of a village's contacts did two weeks of sensors record?

    python examples/village_contacts.py tnet_malawi_pilot.csv.gz

The proximity events from rural Malawi (Ozella et al., EPJ Data Science 10, 46, 2021) are published
at sociopatterns.org. Without a file, the karate club meets at random.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import jaxnet as jn

if sys.argv[1:]:
    events = pd.read_csv(sys.argv[1])
else:
    random, club = np.random.default_rng(0), jn.karate_club()
    events = pd.DataFrame(random.choice(club.edges, 150), columns=["id1", "id2"])
    events["contact_time"] = random.uniform(0, 14 * 86_400, len(events))

print("Split at half time:")
print(jn.size.two_lists(jn.Measurements.from_events(events), method="lincoln_petersen"))

days = jn.Measurements.from_events(events, width="1D")
print("\nBy day, which shows whether some contacts are rarer than others:")
print(jn.size.chao(days))
fit = jn.size.binomial_mixture(days)
print(fit)
print("\nAfter one more week:")
print(jn.size.forecast(days, rounds=7))

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
fit.plot(left), fit.plot_aic(right)
plt.savefig("village_contacts.png", dpi=150)
