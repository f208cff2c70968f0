"""Is the karate club more clustered than chance? That depends on what chance keeps fixed.

python examples/karate_significance.py
"""

import jax
import matplotlib.pyplot as plt

import jaxnet as jn

key, g = jax.random.key(0), jn.karate_club()

# A tail of 1 in 10,000 needs many draws: these see it about 20 times.
edges = jn.models.null_test(key, g, "transitivity", null="edges", draws=200_000)
degrees = jn.models.null_test(key, g, "transitivity", null="degrees", draws=50_000)
print(edges, degrees, sep="\n\n")
print(
    f"\nGraphs with 78 edges are as clustered as the club {edges.p_value:.3%} of the time, but "
    f"graphs with its degrees {degrees.p_value:.1%} of the time. Its hubs explain its triangles."
)

figure, axes = plt.subplots(2, sharex=True, layout="constrained")
edges.plot(axes[0])
degrees.plot(axes[1])
figure.savefig("karate_significance.png", dpi=150)
