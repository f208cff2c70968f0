"""What every design is: a pytree of settings that draws once from each member of a batch."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import jax
import numpy as np

from jaxnet._kernels.draws import Source
from jaxnet.core.arguments import key_words, whole_number
from jaxnet.core.batch import Batch, Lane
from jaxnet.core.blockwise import map_blocks
from jaxnet.core.graph import Graph
from jaxnet.core.layouts import Block
from jaxnet.core.sample import Sample

#: Draws a block's replicates, and returns them with what the observer would note.
Draw = Callable[[Source, Block], tuple[Block, dict[str, Any]]]

# Each stage of a chain has this many random streams to itself.
_STREAMS_PER_STAGE = 256
_MAX_REPLICATE = 2**36


class Design:
    """How a network is observed. The attributes named in `_leaves` may be traced."""

    _leaves: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_pytree_node(cls, cls._flatten, cls._unflatten)

    def _flatten(self) -> tuple[list[Any], tuple[Any, ...]]:
        fixed = tuple(item for item in vars(self).items() if item[0] not in self._leaves)
        return [getattr(self, name) for name in self._leaves], fixed

    @classmethod
    def _unflatten(cls, fixed: tuple[Any, ...], leaves: Sequence[Any]) -> Self:
        design = object.__new__(cls)
        vars(design).update(zip(cls._leaves, leaves, strict=True))
        vars(design).update(fixed)
        return design

    def sample(self, key: Any, graph: Graph | Batch, replicates: int = 1, start: int = 0) -> Batch:
        """Draw replicates of a graph, or one from each member of a batch.

        Works under `jit`, and under `vmap` over keys and rates.

        Parameters
        ----------
        key
            A JAX key or an integer seed. Replicate r depends on the key and on r alone.
        graph
            The network taken as the truth.
        replicates, start
            Replicates `start` to ``start + replicates - 1`` are drawn. A batch has its own.
        """
        words = key_words(key)
        replicates, start = whole_number(replicates, "replicates", 1), whole_number(start, "start")
        if start + replicates > _MAX_REPLICATE:
            raise ValueError(f"start + replicates must be at most {_MAX_REPLICATE:,}.")
        if isinstance(graph, Graph):
            batch = Batch._copies(graph, replicates, start)
        else:
            batch = Batch._of(graph)
            if replicates not in (1, len(batch)) or start:
                raise ValueError(
                    "One sample is drawn from each member of a batch: leave out replicates and "
                    "start."
                )
        for stage in self._stages:
            batch = stage._apply(words, batch)
        return batch

    def _apply(self, words: Any, batch: Batch) -> Batch:
        draw = self._drawer(batch)

        def work(block: Block, number: Any) -> Block:
            stream = np.uint32(_STREAMS_PER_STAGE * len(block.records))
            drawn, record = draw(Source(words, batch._first + number * block.lanes, stream), block)
            return drawn.noting({"before": block.nodes, **record})

        blocks = map_blocks(work, batch._blocks, (words, self, batch._first, batch._parent._attrs))
        design = self if batch.design is None else batch.design.then(self)
        return replace(batch, _blocks=tuple(blocks), design=design)

    def then(self, other: "Design") -> "Design":
        """This design, followed by `other` on what it saw."""
        return Chain(self, other)

    @property
    def _stages(self) -> "tuple[Design, ...]":
        return (self,)

    def _drawer(self, batch: Batch) -> Draw:
        """Check the settings against the batch, and return the function that draws."""
        raise NotImplementedError

    def _known(self, lane: Lane, stage: int) -> dict[str, Any]:
        """The fields of the `Sample` that this design fills in."""
        return {"design": self}

    def _observe(self, graph: Graph, lane: Lane) -> Sample:
        known = [stage._known(lane, i) for i, stage in enumerate(self._stages)]
        fields = {name: value for part in known for name, value in part.items()}
        if len(known) > 1:
            fields["design"] = Chain(*(part["design"] for part in known))
        return Sample(graph, population=int(lane.nodes("before").sum()), **fields)

    def _position(self, graph: Graph) -> tuple[str, str, float]:
        """Where a study plots this design: its curve, what the axis shows, and the value on it."""
        raise NotImplementedError


class Chain(Design):
    """Designs applied one after another, each to what the last one saw."""

    _leaves = ("stages",)

    def __init__(self, *designs: Design) -> None:
        if not designs or not all(isinstance(design, Design) for design in designs):
            raise TypeError("A chain is made of one or more designs.")
        self.stages = tuple(stage for design in designs for stage in design._stages)

    @property
    def _stages(self) -> tuple[Design, ...]:
        return self.stages

    def _position(self, graph: Graph) -> tuple[str, str, float]:
        curve, axis, value = self.stages[-1]._position(graph)
        return " then ".join([*map(repr, self.stages[:-1]), curve]), axis, value

    def __repr__(self) -> str:
        return " then ".join(map(repr, self.stages))
