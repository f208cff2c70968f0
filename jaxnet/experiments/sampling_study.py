"""A sampling study: every statistic on every replicate of every design."""

import itertools
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from jaxnet._kernels.runner import run_in_order
from jaxnet._kernels.shapes import WORD
from jaxnet.core.arguments import key_words, type_name, whole_number
from jaxnet.core.batch import MAX_BYTES, Batch, lanes_for
from jaxnet.core.design import Design
from jaxnet.core.graph import Graph
from jaxnet.core.notices import notify
from jaxnet.experiments.progress import progress_bar
from jaxnet.experiments.result import StudyResult
from jaxnet.stats import from_networkx
from jaxnet.stats.lookup import ARRAYS, SCALARS, Statistic, by_name

Statistics = str | Statistic | Iterable[str | Statistic] | Mapping[str, str | Statistic]
Measured = dict[str, np.ndarray]

# Stands for the whole graph among the numbers of the designs.
_WHOLE = -1
# No statistic has an empty name.
_EXHAUSTED = ""
# A user's statistic may unpack its batch into (replicates, edges) arrays of floats.
_CELLS_FOR_USERS = 2**24


def study(
    key: Any,
    graph: Graph,
    designs: Design | Iterable[Design],
    statistics: Statistics,
    replicates: int = 1000,
    *,
    progress: bool | None = None,
) -> StudyResult:
    """See what each design does to each statistic, taking `graph` as the truth.

    Replicates are drawn a block at a time and dropped once measured, so memory does not grow with
    their number. Ctrl-C returns the finished ones. Runs on the host, not under `jit`.

    Parameters
    ----------
    key
        A JAX key or an integer seed. Every design uses this same key: its values are those of
        ``design.sample(key, graph, replicates)``, whatever else is in the study.
    graph
        The network taken as the truth.
    designs
        One design or several.
    statistics
        Names from `jaxnet.stats`, functions from a `Batch` to one number per replicate, or
        networkx functions. A dict gives them names of your choice.
    replicates
        The number of samples for each design.
    progress
        Whether to show a bar; by default, on a terminal and in a notebook.

    Examples
    --------
    >>> import jax, jaxnet as jn
    >>> designs = [jn.designs.Induced(p=p) for p in (0.5, 1.0)]
    >>> result = jn.study(jax.random.key(0), jn.karate_club(), designs, ["n_edges"], 200)
    >>> result.values["n_edges"].shape
    (2, 200)
    """
    key_words(key)
    if not isinstance(graph, Graph):
        raise TypeError(f"graph must be a jaxnet Graph, not {type_name(graph)}.")
    designs, named = _as_designs(designs), _as_statistics(statistics)
    replicates = whole_number(replicates, "replicates", 1)
    if 8 * replicates * len(designs) * len(named) > MAX_BYTES:
        raise ValueError(
            f"replicates={replicates:,} would give over {MAX_BYTES // 2**30} GiB of values."
        )
    positions = tuple(design._position(graph, designs) for design in designs)

    plan = _Plan(key, graph, designs, named, replicates)
    values = {name: np.full((len(designs), replicates), np.nan) for name in named}
    full = dict.fromkeys(named, np.nan)
    finished, exhausted = np.zeros((2, len(designs)), np.int64)
    total = replicates * len(designs)
    try:
        with progress_bar(total, "replicates", progress) as advance, closing(plan.run()) as parts:
            for row, done, part in parts:
                if row == _WHOLE:
                    full = {name: float(part[name][0]) for name in named}
                    continue
                dry = np.sum(part.pop(_EXHAUSTED, 0))
                for name, x in part.items():
                    values[name][row, done.start : done.stop] = x
                finished[row], exhausted[row] = done.stop, exhausted[row] + dry
                advance(len(done))
    except KeyboardInterrupt:
        if not finished.any():
            raise
        notify([f"Interrupted: kept {finished.sum():,} of {total:,} replicates."])
    values = {name: x[:, : finished.max()] for name, x in values.items()}
    return StudyResult(
        designs, values, full, finished, exhausted, bool(finished.sum() < total), positions
    )


class _Plan:
    """Built-in statistics are measured by the workers, and the user's own on the calling thread."""

    def __init__(
        self,
        key: Any,
        graph: Graph,
        designs: tuple[Design, ...],
        named: dict[str, Statistic],
        replicates: int,
    ) -> None:
        self.key, self.graph, self.designs, self.replicates = key, graph, designs, replicates
        self.built_in = {name: f for name, f in named.items() if f in SCALARS.values()}
        self.own = {name: f for name, f in named.items() if name not in self.built_in}
        lane_bytes = max(design._bytes_per_lane(graph) for design in designs)
        self.lanes = self.at_once = lanes_for(graph, max(replicates, 2), lane_bytes)
        if any(isinstance(f, from_networkx) for f in self.own.values()):
            self.lanes, self.at_once = (
                min(self.lanes, WORD),
                1,
            )  # Slow work is shared evenly and can stop anywhere.
        elif self.own:
            self.at_once = max(_CELLS_FOR_USERS // (graph.n_nodes + graph.n_edges + 1), 1)

    def run(self) -> Generator[tuple[int, range, Measured]]:
        """(design, replicate numbers, values), for the whole graph and then the designs in turn."""
        turns = (
            (row, start)
            for start in range(0, self.replicates, self.lanes)
            for row in range(len(self.designs))
        )
        with closing(run_in_order(self._draw, itertools.chain([(_WHOLE, 0)], turns))) as drawn:
            for row, start, batch, measured in drawn:
                count = 1 if row == _WHOLE else min(self.lanes, self.replicates - start)
                for first in range(0, count, self.at_once):
                    last = min(first + self.at_once, count)
                    part = {name: x[first:last] for name, x in measured.items()}
                    if batch is not None:
                        part |= {
                            name: _measure(name, f, batch[first:last])
                            for name, f in self.own.items()
                        }
                    yield row, range(start + first, start + last), part

    def _draw(self, task: tuple[int, int]) -> tuple[int, int, Batch | None, Measured]:
        row, start = task
        # The whole graph fills a block like any design, so that it compiles nothing of its own.
        if row == _WHOLE:
            batch = Batch._whole(self.graph, self.lanes)
        else:
            batch = self.designs[row].sample(self.key, self.graph, self.lanes, start)
        # Workers start on different statistics, and so compile different kernels at once.
        names = list(self.built_in)[:: 1 if row % 2 else -1]
        pending = {name: self.built_in[name](batch) for name in names}
        if any("exhausted" in record for record in batch._blocks[0].records):
            pending[_EXHAUSTED] = batch.exhausted
        return (
            row,
            start,
            batch if self.own else None,
            {name: np.asarray(x) for name, x in pending.items()},
        )


def _as_designs(designs: Design | Iterable[Design]) -> tuple[Design, ...]:
    listed = tuple(designs) if isinstance(designs, Iterable) else (designs,)
    if not listed or not all(isinstance(design, Design) for design in listed):
        raise TypeError(
            "designs must be one or more designs, such as jaxnet.designs.Induced(p=0.3)."
        )
    return listed


def _as_statistics(statistics: Statistics) -> dict[str, Statistic]:
    if isinstance(statistics, str) or not isinstance(statistics, Iterable):
        statistics = [statistics]
    given = (
        statistics.items() if isinstance(statistics, Mapping) else ((None, x) for x in statistics)
    )
    named: dict[str, Statistic] = {}
    for name, statistic in given:
        function = by_name(statistic) if isinstance(statistic, str) else statistic
        if not callable(function):
            raise TypeError(f"A statistic is a name or a function, not {statistic!r}.")
        if function in ARRAYS.values():
            raise ValueError(
                f"{function.__name__} gives an array per replicate, and a study needs one number. "
                f"Summarise it in a function, or choose from: {', '.join(SCALARS)}."
            )
        inner = getattr(function, "func", function)  # A functools.partial has no name of its own.
        stem = str(name or getattr(inner, "__name__", type(inner).__name__))
        if (getattr(inner, "__module__", None) or "").partition(".")[0] == "networkx":
            function = from_networkx(function)
        name, repeat = stem, 1
        while named.setdefault(name, function) is not function:
            repeat += 1
            name = f"{stem}_{repeat}"
    if not named:
        raise ValueError("statistics is empty: name at least one.")
    return named


def _measure(name: str, statistic: Statistic, batch: Batch) -> np.ndarray:
    values = np.asarray(statistic(batch), dtype=float)
    if values.shape != (len(batch),):
        raise ValueError(
            f"The statistic {name!r} must give one number per replicate, shape ({len(batch)},), "
            f"but gave shape {values.shape}."
        )
    return values
