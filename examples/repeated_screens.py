"""How many protein interactions do nine screens with three assays point to?

    python examples/repeated_screens.py "Supplementary Table 9.txt"

The screens of HuRI (Luck et al., Nature 580, 402, 2020) are published with that paper by the Center
for Cancer Systems Biology. Without a file, three assays that each detect a fifth of 20,000 edges
stand in.
"""

import sys

import numpy as np

import jaxnet as jn

assays = ["v1"] * 3 + ["v2"] * 3 + ["v3"] * 3
if sys.argv[1:]:
    screens = jn.read_measurements(sys.argv[1], flags="in_screen", groups=assays)
else:
    random = np.random.default_rng(0)
    rates = 0.35 * (random.random((20_000, 3)) < 0.2)
    flags = random.random((20_000, 9)) < rates.repeat(3, axis=1)
    screens = jn.Measurements.from_histories(flags[flags.any(1)], groups=assays)

for name, two in {"one assay": [1, 2], "two assays": [0, 3]}.items():
    print(f"Two screens of {name}: {jn.size.two_lists(screens.select(two)).value:,.0f} edges")

print("\nAll nine, with each assay blind to some edges:")
print(jn.size.binomial_mixture(screens))
print("\nWhat these assays can find, and what one more screen of each would bring:")
print(jn.size.chao(screens))
print(jn.size.forecast(screens, rounds=1))
