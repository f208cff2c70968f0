"""`sbm.fit`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
from jax.core import eval_context

from jaxnet._kernels import block_em, propensities, shapes
from jaxnet._kernels.device import is_traced, require_x64
from jaxnet.core.arguments import key_words, whole_number
from jaxnet.core.batch import MAX_BYTES
from jaxnet.core.estimate import Status, announce
from jaxnet.core.graph import Graph
from jaxnet.core.progress import progress_bar
from jaxnet.core.sample import Sample
from jaxnet.models._coverage import Coverage
from jaxnet.models.sbm.network import Network, known_blocks
from jaxnet.models.sbm.result import ADVICE, BlockModel, Score
from jaxnet.models.sbm.search import Partition, Search, penalty

MAX_BLOCKS = 256
_FIRST_SLOTS = 16
# About what one run of EM holds for each node and block.
_BYTES_PER_CELL = 40


class _Choice(NamedTuple):
    """One model's best partition, and its scores at every size."""

    search: Search
    partition: Partition
    scores: dict[int, Score]


def fit(
    key: Any,
    graph: Graph | Sample,
    blocks: int | Iterable[int] | None = None,
    *,
    degree_correction: bool | Literal["auto"] = False,
    missing: Any = None,
    kept: Any = None,
    fixed: Any = None,
    progress: bool | None = None,
) -> BlockModel:
    """Find groups of nodes that link alike, and how many there are.

    Variational EM (Daudin, Picard and Robin 2008) refines spectral and random starts, and merges
    and splits of the best partitions. The integrated classification likelihood (ICL) chooses the
    number of blocks. Edge weights are not used. It runs on the host, and cannot be traced; `bound`
    can.

    Parameters
    ----------
    graph
        A `Graph`, or a `Sample`, whose design says which pairs were tested and what share of the
        edges was kept.
    blocks
        The number of blocks, or the numbers to choose from. By default as many as the ICL wants.
    degree_correction
        Whether each node has its own propensity to link. Without it, hubs get blocks of their own.
        "auto" fits both models and takes the one of higher ICL.
    missing
        Pairs of labels that were not tested. They are left out, even if they are edges.
    kept
        The chance that an edge was seen, which the rates are corrected for. A matrix gives one for
        each two blocks, which `fixed` must then name.
    fixed
        The known blocks of some nodes: a dict or Series by label, or the name of a node attribute
        that is blank for the others. Blocks are numbers from 0, or names, numbered in sorted order.
    progress
        Whether to show a bar. By default one shows on a terminal or in a notebook.

    Examples
    --------
    >>> import jaxnet as jn
    >>> fit = jn.models.sbm.fit(0, jn.karate_club())
    >>> fit.n_blocks, fit.labels[fit.membership == 1].tolist(), round(fit.icl, 2)
    (2, [0, 1, 2, 32, 33], -204.84)
    """
    require_x64()
    if is_traced(key):
        raise ValueError("sbm.fit chooses a model on the host, and cannot be traced.")
    if degree_correction not in (False, True, "auto"):
        raise ValueError(f"degree_correction is False, True or 'auto', not {degree_correction!r}.")
    models = [False, True] if degree_correction == "auto" else [bool(degree_correction)]
    with eval_context():
        words, coverage = np.asarray(key_words(key)), Coverage.of(graph, missing)
        if not coverage.n_nodes:
            raise ValueError("The graph has no nodes, and so no blocks.")
        known, names = known_blocks(coverage.graph, fixed)
        kept = _kept(kept, coverage, len(names))
        wanted = _sizes(
            len(kept) if blocks is None and np.ndim(kept) else blocks, coverage, len(names), kept
        )
        network = Network(coverage, known, kept)
        with progress_bar(0, "partitions", progress) as tick:
            searches = (Search(network, x, np.random.default_rng(words), tick) for x in models)
            choices = [_choose(search, wanted) for search in searches]
        best = max(choices, key=lambda choice: choice.scores[choice.partition.size].icl)
        return _result(coverage, best, choices, names)


def _kept(given: Any, coverage: Coverage, n_named: int) -> Any:
    if given is not None and coverage.kept is not None:
        raise ValueError("The sample's design gives the share kept, so leave kept= out.")
    kept = np.asarray(next(x for x in (given, coverage.kept, 1) if x is not None), float)
    if not ((kept > 0) & (kept <= 1)).all():
        raise ValueError(f"kept must be a probability above 0, not {kept.tolist()}.")
    if kept.ndim and (kept.shape != (n_named, n_named) or not np.allclose(kept, kept.T)):
        raise ValueError(
            "kept is one probability, or a symmetric matrix with a row for each block that fixed= "
            f"names. It has shape {kept.shape}, and fixed= names {n_named} blocks."
        )
    return kept


def _sizes(blocks: Any, coverage: Coverage, n_named: int, kept: Any) -> list[int] | None:
    """The sizes to choose from, in order."""
    if blocks is None:
        _check_memory(coverage.n_nodes, max(n_named, 1))
        return None
    listed = blocks if isinstance(blocks, set) or np.ndim(blocks) else [blocks]
    sizes = sorted({whole_number(x, "blocks", 1) for x in listed})
    if not sizes:
        raise ValueError("blocks is empty. Give the numbers to choose from, such as range(1, 13).")
    if sizes[-1] > coverage.n_nodes:
        raise ValueError(f"blocks={sizes[-1]:,} is more than the {coverage.n_nodes:,} nodes.")
    if sizes[-1] < n_named:
        raise ValueError(f"fixed= names {n_named} blocks, which is more than blocks={sizes[-1]}.")
    if np.ndim(kept) and sizes != [len(kept)]:
        raise ValueError(f"A matrix kept= for {len(kept)} blocks goes with blocks={len(kept)}.")
    _check_memory(coverage.n_nodes, sizes[-1])
    return [size for size in sizes if size >= n_named]


def _slots(size: int) -> int:
    return max(_FIRST_SLOTS, 1 << (size - 1).bit_length())


def _fits_in_memory(n_nodes: int, size: int) -> bool:
    return size <= MAX_BLOCKS and _BYTES_PER_CELL * n_nodes * _slots(size) <= MAX_BYTES


def _check_memory(n_nodes: int, size: int) -> None:
    if not _fits_in_memory(n_nodes, size):
        raise ValueError(
            f"{size:,} blocks of {n_nodes:,} nodes are past the limit: at most {MAX_BLOCKS} "
            "blocks, "
            f"and {MAX_BYTES // _BYTES_PER_CELL:,} nodes times blocks."
        )


def _choose(search: Search, wanted: list[int] | None) -> _Choice:
    network = search.network
    if wanted is not None:
        search.explore(wanted, _slots(wanted[-1]))
    else:
        least = max(network.n_fixed_blocks, 1)
        slots = _slots(least)
        while True:
            wanted = list(range(least, min(slots, network.n_nodes) + 1))
            search.explore(wanted, slots)
            leader = search.best(wanted).size
            if leader < slots - 1 or slots >= network.n_nodes:
                break
            if not _fits_in_memory(network.n_nodes, 2 * slots):
                announce(
                    "block model",
                    Status.NOT_CONVERGED,
                    (
                        (
                            Status.NOT_CONVERGED,
                            f"The ICL still rises at {slots} blocks, the most that are tried.",
                        ),
                    ),
                )
                break
            slots *= 2
    scores = {size: _score(search, search.found[size][0]) for size in wanted}
    return _Choice(search, search.found[max(scores, key=lambda x: scores[x].icl)][0], scores)


def _links(search: Search, partition: Partition) -> tuple[Any, Any, Any]:
    """The degree-corrected bound, propensities and rates, as those of a simple graph."""
    network = search.network
    labels = shapes.padded(partition.labels, len(search.problem.degree))
    found = propensities.fit(search.problem, network.padded_ends, labels, search.slots)
    return jax.device_get(found)


def _score(search: Search, partition: Partition) -> Score:
    icl = partition.icl
    if search.corrected:  # The shape of the propensities is one more parameter.
        network = search.network
        icl = (
            _links(search, partition)[0]
            - penalty(network, partition.size)
            - np.log(network.n_nodes) / 2
        )
    return Score(
        search.corrected, partition.size, float(partition.bound), float(icl), partition.empty
    )


def _result(
    coverage: Coverage, best: _Choice, choices: list[_Choice], names: list[Any]
) -> BlockModel:
    search, size = best.search, best.partition.size
    final, tau = search.finish(best.partition)
    edges, pairs = jax.device_get(block_em.counts_between(search.problem, tau))
    tau = tau[: coverage.n_nodes, :size].astype(float)
    tau /= tau.sum(1, keepdims=True)
    best.scores[size] = _score(search, final)
    # The largest blocks come first, but those that the user named keep their numbers.
    order = np.argsort(np.where(np.arange(size) < len(names), -np.inf, -tau.sum(0)), kind="stable")
    cells, propensity, intensity = np.ix_(order, order), None, None
    if search.corrected:
        _, propensity, intensity = _links(search, final)
        propensity, intensity = propensity[: coverage.n_nodes], intensity[cells]
    status = Status.OK if final.converged else Status.NOT_CONVERGED
    announce("block model", status, ADVICE)
    return BlockModel(
        replace(coverage, kept=search.network.kept),
        tau[:, order],
        edges[cells],
        pairs[cells],
        propensity,
        intensity,
        tuple(score for choice in choices for score in choice.scores.values()),
        (*names, *range(len(names), size)),
        status,
    )
