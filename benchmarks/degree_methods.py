"""The median Kolmogorov-Smirnov distance of each estimate of the degree distribution.

A "best" column takes, for each sample, the setting that is nearest to the truth, which no user
could. The last column is the share of degrees at which the 95% bands of `counts` and of
`at_least` hold the truth.
"""

import argparse

import field_networks
import numpy as np
import pandas as pd

import jaxnet as jn
from jaxnet.estimate import degree_distribution, degrees_from_counts


def distances(counts, true):
    """For each row of counts. Negative ones are cut off, which flatters the direct inverse."""
    counts = np.maximum(np.atleast_2d(counts), 0)
    length = max(counts.shape[1], len(true))
    ours = np.pad(counts, ((0, 0), (0, length - counts.shape[1]))).cumsum(1)
    theirs = np.pad(true, (0, length - len(true))).cumsum()
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(abs(ours / ours[:, -1:] - theirs / theirs[-1]).max(1), nan=1)


def at_best_penalty(batch, fit, true):
    """Every third penalty of the middle sample's grid is tried on each sample, beside its own."""
    penalties = np.median(fit.penalties, axis=0)[::3]
    fits = [fit, *(degree_distribution(batch, fit.method, penalty=x) for x in penalties)]
    return np.min([distances(x.counts, true) for x in fits], axis=0)


def inverse_at_best_cut(seen, design, population, true):
    """The direct inverse is tamed by leaving out the largest degrees seen."""
    cuts = (
        degrees_from_counts(seen[:, :cut], design, population, "inverse") for cut in range(2, 20)
    )
    return np.min([distances(x.counts, true) for x in cuts], axis=0)


def bands_hold(sample, key, true):
    """For `counts` and `at_least`, up to the degree that a hundredth of the nodes reach."""
    fit, at_least = degree_distribution(sample).with_bands(key, 64), true[::-1].cumsum()[::-1]
    last = (at_least >= true.sum() / 100).sum()

    def holds(low, truth, high):
        low, high = (np.pad(x, (0, last))[:last] for x in (low, high))
        return (low <= truth[:last]) & (truth[:last] <= high)

    upper = holds(fit.at_least_low, at_least, fit.at_least_high)[1:]
    return holds(fit.low, true, fit.high).mean(), upper.mean()


def row(g, p, replicates, banded):
    design, true = jn.designs.Induced(p), np.asarray(jn.stats.degree_counts(g))
    batch = design.sample(2027, g, replicates)
    spline, penalized = (degree_distribution(batch, x) for x in ("spline", "penalized"))
    seen = np.asarray(spline.seen)
    columns = {
        "sample": distances(seen, true),
        "spline": distances(spline.counts, true),
        "spline, best": at_best_penalty(batch, spline, true),
        "penalized": distances(penalized.counts, true),
        "penalized, best": at_best_penalty(batch, penalized, true),
        "inverse, best": inverse_at_best_cut(seen, design, g.n_nodes, true),
    }
    medians = {name: np.median(x) for name, x in columns.items()}
    held = np.mean(
        [bands_hold(x, i, true) for i, x in enumerate(design.sample(2028, g, banded))], 0
    )
    return {name: f"{x:.3f}" for name, x in medians.items()} | {
        "spline / sample": f"{medians['spline'] / medians['sample']:.2f}",
        "bands": f"{held[0]:.2f}, {held[1]:.2f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    field_networks.add_options(parser)
    parser.add_argument("--replicates", type=int, default=11)
    parser.add_argument("--banded", type=int, default=20, help="samples on which to try the bands")
    options, rows = parser.parse_args(), []
    for name in options.networks or field_networks.FILES:
        g = field_networks.read(options.data, name)
        rows += [
            {"network": name, "p": p} | row(g, p, options.replicates, options.banded)
            for p in (0.1, 0.3)
        ]
    field_networks.print_table(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
