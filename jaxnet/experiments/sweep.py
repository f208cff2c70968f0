"""The loop that every experiment shares: each design, a block of replicates at a time."""

import itertools
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from jaxnet._kernels.runner import run_in_order
from jaxnet._kernels.shapes import WORD
from jaxnet.core.arguments import key_words, type_name, whole_number
from jaxnet.core.batch import Batch, lanes_for
from jaxnet.core.design import Design
from jaxnet.core.graph import Graph
from jaxnet.core.notices import notify
from jaxnet.experiments.progress import progress_bar
from jaxnet.stats.lookup import Statistic

#: Stands for the whole graph among the numbers of the designs.
WHOLE = -1


def require_graph(graph: Any) -> None:
    """Refuse anything but a `Graph` as the truth of an experiment."""
    if not isinstance(graph, Graph):
        raise TypeError(f"graph must be a jaxnet Graph, not {type_name(graph)}.")


class Part(NamedTuple):
    """Consecutive replicates of one design."""

    row: int
    numbers: slice
    batch: Batch
    #: The statistics that the workers measured.
    values: dict[str, np.ndarray]
    exhausted: np.ndarray


class Sweep:
    """Checks the arguments of an experiment, draws its replicates and counts those finished."""

    def __init__(
        self, key: Any, graph: Graph, designs: Design | Iterable[Design], replicates: int
    ) -> None:
        key_words(key)
        require_graph(graph)
        self.designs = tuple(designs) if isinstance(designs, Iterable) else (designs,)
        if not self.designs or not all(isinstance(design, Design) for design in self.designs):
            raise TypeError(
                "designs must be one or more designs, such as jaxnet.designs.Induced(p=0.3)."
            )
        self.key, self.graph = key, graph
        self.replicates = whole_number(replicates, "replicates", 1)
        self.positions = tuple(design._position(graph, self.designs) for design in self.designs)
        self.finished = np.zeros(len(self.designs), np.int64)

    def run(
        self,
        take: Callable[[Part], None],
        quick: Mapping[str, Statistic],
        at_once: int | None,
        progress: bool | None,
    ) -> None:
        """Pass each part to `take` on this thread, the whole graph first. Ctrl-C ends it early.

        Workers draw the replicates and measure the `quick` statistics. A part has at most
        `at_once` replicates, so that slow work is shared evenly and can stop anywhere.
        """
        total = self.replicates * len(self.designs)
        try:
            with (
                progress_bar(total, "replicates", progress) as advance,
                closing(self._parts(quick, at_once)) as parts,
            ):
                for part in parts:
                    take(part)
                    if part.row != WHOLE:
                        self.finished[part.row] = part.numbers.stop
                        advance(len(part.batch))
        except KeyboardInterrupt:
            if not self.finished.any():
                raise
            notify([f"Interrupted: kept {self.finished.sum():,} of {total:,} replicates."])

    def _parts(self, quick: Mapping[str, Statistic], at_once: int | None) -> Generator[Part]:
        graph, designs = self.graph, self.designs
        lanes = lanes_for(
            graph, max(self.replicates, 2), max(d._bytes_per_lane(graph) for d in designs)
        )
        if at_once is not None and at_once <= WORD:
            lanes = min(lanes, WORD)

        def draw(task: tuple[int, int]) -> Part:
            row, start = task
            # The whole graph fills a block like any design, so that it compiles nothing of its own.
            batch = (
                Batch._whole(graph, lanes)
                if row == WHOLE
                else designs[row].sample(self.key, graph, lanes, start)
            )
            # Workers start on different statistics, and so compile different kernels at once.
            pending = {name: quick[name](batch) for name in list(quick)[:: 1 if row % 2 else -1]}
            marked = any("exhausted" in record for record in batch._blocks[0].records)
            exhausted = np.asarray(batch.exhausted) if marked else np.zeros(lanes, bool)
            return Part(
                row,
                slice(start, None),
                batch,
                {name: np.asarray(x) for name, x in pending.items()},
                exhausted,
            )

        turns = (
            (row, start)
            for start in range(0, self.replicates, lanes)
            for row in range(len(designs))
        )
        with closing(run_in_order(draw, itertools.chain([(WHOLE, 0)], turns))) as blocks:
            for row, numbers, batch, values, exhausted in blocks:
                count = 1 if row == WHOLE else min(lanes, self.replicates - numbers.start)
                for first in range(0, count, at_once or lanes):
                    some = slice(first, min(first + (at_once or lanes), count))
                    yield Part(
                        row,
                        slice(numbers.start + some.start, numbers.start + some.stop),
                        Batch._of(graph) if row == WHOLE else batch[some],
                        {name: x[some] for name, x in values.items()},
                        exhausted[some],
                    )
