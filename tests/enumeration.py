"""Every outcome of a design on a tiny graph, with its probability."""

import math

import numpy as np
from support import KEY, as_numbers

import jaxnet as jn
from jaxnet._kernels import bits

G8 = jn.Graph.from_edges([divmod(x, 10) for x in (1, 2, 3, 12, 13, 23, 34, 35, 45, 56, 67)])
UNEQUAL = np.array([0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.5, 0.4])


def outcomes(design, g=G8):
    """A batch, one replicate of it for each possible selection, and their probabilities."""
    batch = design.sample(KEY, g, 2**16)
    if isinstance(design, jn.designs.Incident):
        masks = np.asarray(batch.edge_mask)
    else:
        name = "seeds" if isinstance(design, jn.designs.Snowball) else "tested"
        masks = np.asarray(batch._gather(lambda b: bits.to_flags(b.records[0][name]), g.n_nodes))
    first = np.unique(as_numbers(masks), return_index=True)[1]
    masks = masks[first]
    if design.p is None:
        chances = np.full(len(masks), 1 / math.comb(masks.shape[1], masks[0].sum()))
    else:
        chances = np.where(masks, design.p, 1 - np.asarray(design.p)).prod(1)
    assert abs(chances.sum() - 1) < 1e-12
    return batch, first, chances


def exported(sample):
    """The sample again, from nothing but plain lists of what its observer wrote down."""
    design, graph, kinds = sample.design, sample.graph, jn.designs
    pairs, known = (
        [pair[::-1] for pair in graph.to_edges()[::-1]],
        {"population": sample.population},
    )
    if np.ndim(getattr(design, "p", None)):
        units = graph.to_edges() if isinstance(design, kinds.Incident) else graph.labels.tolist()
        design = type(design)(dict(zip(units, design.p, strict=True)))
    if sample.degrees is not None and not isinstance(design, kinds.Star):
        known["degrees"] = dict(zip(graph.labels.tolist(), sample.degrees, strict=True))
    if isinstance(design, kinds.Traceroute):
        ends = {"sources": sample.sources.tolist(), "targets": sample.targets.tolist()}
        return design.observed([*sample.paths.values()], uniform_targets=True, **ends, **known)
    if isinstance(design, kinds.RandomWalk):
        return design.observed(sample.visits.tolist(), **known)
    if isinstance(design, kinds.Snowball):
        return design.observed(pairs, seeds=sample.seeds.tolist(), **known)
    if isinstance(design, kinds.Incident):
        return design.observed(pairs, edge_population=sample.edge_population, **known)
    return design.observed(pairs, tested=sample.tested.tolist(), **known)


def assert_blind(estimator, batch, replicates=(0, 1, 2, 37)):
    """The batch's estimates are those of people who have only one replicate's data."""
    together = estimator(batch)
    for i in replicates:
        for sample in (batch[i], exported(batch[i])):
            alone = estimator(sample)
            for name in ("value", "se", "low", "high", "status"):
                np.testing.assert_allclose(getattr(alone, name), getattr(together, name)[i], 1e-8)
