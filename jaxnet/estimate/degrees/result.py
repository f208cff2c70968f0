"""An estimated degree distribution, with its bands, its table and its plot."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import jax
import numpy as np

from jaxnet._drawing import panels
from jaxnet._kernels.device import is_traced
from jaxnet.core.arguments import key_words, whole_number
from jaxnet.core.estimate import Advice, Status, explain, readable, statuses_unannounced
from jaxnet.core.graph import Graph
from jaxnet.core.graph_data import GraphData
from jaxnet.designs import Incident, RandomWalk
from jaxnet.estimate._intervals import Level
from jaxnet.estimate.degrees.fitting import Settings

if TYPE_CHECKING:
    import pandas as pd

NAME = "degree distribution"
ADVICE: Advice = (
    (
        Status.NOT_IDENTIFIED,
        "The sample has no edge, the population has no finite estimate, or the degrees are too "
        "large to invert. Sample more, give the population, or use method='spline'.",
    ),
    (Status.NOT_CONVERGED, "Give max_degree= or a penalty=, or try another method."),
)
_SAMPLES_PER_GRAPH = 32
_MOST_EDGES = 2 * 10**7


@dataclass(frozen=True, eq=False)
class Origin:
    """What it takes to estimate again, from another sample of the same kind."""

    design: Any
    settings: Settings
    knows_degrees: bool
    knows_population: bool
    estimate: "Callable[[Any, Origin], DegreeDistribution]"


def _at_least(counts: Any) -> Any:
    return counts[..., ::-1].cumsum(-1)[..., ::-1]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class DegreeDistribution:
    """The nodes of each degree in the whole network. A batch adds a leading axis. A JAX pytree.

    Attributes
    ----------
    counts
        The estimated nodes of each degree, from 0; NaN if the status is bad.
    seen
        The nodes, or a walk's visits, of each degree in the sample.
    status
        A `Status` code; `message` says what to try.
    penalty, df
        The penalty used, and the degrees of freedom that it leaves.
    penalties, scores
        The penalties tried and their scores (SURE for "penalized"), of which the lowest wins.
    low, high, at_least_low, at_least_high
        After `with_bands`, the limits for `counts` and for `at_least`, degree by degree.
    """

    counts: Any
    seen: Any
    status: Any
    penalty: Any
    df: Any
    penalties: Any
    scores: Any
    low: Any = None
    high: Any = None
    at_least_low: Any = None
    at_least_high: Any = None
    method: str = field(default="spline", metadata={"static": True})
    _origin: Origin | None = field(default=None, metadata={"static": True})

    @property
    def shares(self) -> Any:
        """The share of the nodes that have each degree."""
        return self.counts / self.counts.sum(-1, keepdims=True)

    @property
    def at_least(self) -> Any:
        """The nodes of each degree or more."""
        return _at_least(self.counts)

    @property
    def mean(self) -> Any:
        """The mean degree."""
        return _at_least(self.shares)[..., 1:].sum(-1)

    @property
    def message(self) -> str:
        """What a bad status means and what to try; empty if there is none."""
        return explain(self.status, ADVICE)

    def with_bands(self, key: Any, replicates: int = 256, level: float = 0.95) -> Self:
        """Add bands, by sampling random graphs that have the fitted degrees and estimating again.

        The bands hold for each degree on its own. They show the noise of sampling, but not a
        feature that smoothing has erased, such as a jump at the lowest degree. Runs on the host.
        """
        origin, words = self._origin, np.asarray(key_words(key))
        replicates, tail = whole_number(replicates, "replicates", 20), Level.of(level).tail
        if origin is None or self.method == "inverse":
            raise ValueError("Bands need one Sample, and the method 'spline' or 'penalized'.")
        if self.status != Status.OK:
            raise ValueError(f"There are no bands without a fit. {self.message}")
        counts, random = np.asarray(self.counts), np.random.default_rng(words)
        design, errors = _for_any_graph(origin), []
        for start in range(0, replicates, _SAMPLES_PER_GRAPH):
            graph = _graph_with(random, counts)
            batch = design.sample(key, graph, min(_SAMPLES_PER_GRAPH, replicates - start), start)
            with statuses_unannounced():
                refit = origin.estimate(
                    batch, replace(origin, settings=_loosened(origin.settings, graph))
                )
            true = np.bincount(graph._data.degrees())
            errors.append(
                _roots(np.asarray(refit.counts), len(counts)) - _roots(true[None], len(counts))
            )
        # On the scale of roots, errors are about alike for any size of count.
        margin = np.nanquantile(abs(np.concatenate(errors, axis=1)), 1 - 2 * tail, axis=1)
        centre = _roots(counts[None], len(counts))[:, 0]
        low, high = (
            np.maximum(centre - margin, 0) ** 2,
            np.minimum((centre + margin) ** 2, counts.sum()),
        )
        return replace(self, low=low[0], high=high[0], at_least_low=low[1], at_least_high=high[1])

    def to_frame(self) -> "pd.DataFrame":
        """One row per degree, and for a batch per replicate and degree."""
        import pandas as pd

        names = [
            "seen",
            "counts",
            "low",
            "high",
            "shares",
            "at_least",
            "at_least_low",
            "at_least_high",
        ]
        places = dict(
            zip(["degree", "replicate"], np.indices(self.counts.shape)[::-1], strict=False)
        )
        columns = dict(reversed(places.items())) | {name: getattr(self, name) for name in names}
        return pd.DataFrame({name: np.ravel(x) for name, x in columns.items() if x is not None})

    def plot(self, ax: Any = None, *, cumulative: bool = True, truth: Graph | None = None) -> Any:
        """Draw the estimate beside the sample's own distribution, and return the Axes.

        Parameters
        ----------
        ax
            A matplotlib Axes. By default a new figure is made.
        cumulative
            Whether to show the share of nodes with each degree or more, on log axes, or the share
            with each degree.
        truth
            The whole graph, if it is known.
        """
        if self.counts.ndim > 1:
            raise ValueError("A plot shows one sample: estimate from batch[i].")
        ax = panels(1)[0] if ax is None else ax
        first, total = int(cumulative), float(self.counts.sum())

        def draw(counts: Any, label: str, **style: Any) -> Any:
            counts = np.trim_zeros(np.asarray(counts, float), "b")
            shares = (_at_least(counts) if cumulative else counts) / max(counts.sum(), 1)
            return ax.plot(np.arange(len(shares))[first:], shares[first:], label=label, **style)[0]

        draw(self.seen, "sample", color="0.6", linewidth=1)
        if truth is not None:
            draw(
                np.bincount(truth._data.degrees()),
                "whole graph",
                color="0.1",
                linestyle="--",
                linewidth=1,
            )
        line = draw(self.counts, f"estimate ({self.method})", linewidth=2)
        if self.low is not None:
            band = (self.at_least_low, self.at_least_high) if cumulative else (self.low, self.high)
            limits = (x[first:] / total for x in band)
            ax.fill_between(
                np.arange(first, len(self.low)),
                *limits,
                color=line.get_color(),
                alpha=0.2,
                linewidth=0,
            )
        if cumulative and np.isfinite(total):
            ax.set(xscale="log", yscale="log", ylim=(0.3 / total, 1.3))
        ax.set(xlabel="degree", ylabel=f"share of nodes{' with at least this degree' * cumulative}")
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(frameon=False, fontsize="small")
        return ax

    def __repr__(self) -> str:
        if is_traced(self) or np.ndim(self.counts) != 1:
            return f"DegreeDistribution({self.method}, counts of shape {np.shape(self.counts)})"
        heading = f"Degree distribution ({self.method}), mean {readable(float(self.mean))}"
        table = self.to_frame().to_string(index=False, float_format=readable, max_rows=16)
        return f"{heading}\n{table}\n{self.message}".rstrip()


def _roots(counts: np.ndarray, length: int) -> np.ndarray:
    """The roots of rows of counts and of their upper sums, for so many degrees."""
    both = np.stack([counts, _at_least(counts)])[..., :length]
    return np.sqrt(np.pad(np.maximum(both, 0), ((0, 0), (0, 0), (0, length - both.shape[2]))))


def _for_any_graph(origin: Origin) -> Any:
    """The design without the user's labels, and revealing what the field data did."""
    design = copy.copy(origin.design)
    if isinstance(design, RandomWalk):
        design.start = None
    elif isinstance(design, Incident):
        design.degrees = origin.knows_degrees
    return design


def _loosened(settings: Settings, graph: Graph) -> Settings:
    """Merging repeated edges may take a node below the least degree."""
    return replace(settings, min_degree=min(settings.min_degree, int(graph._data.degrees().min())))


def _graph_with(random: np.random.Generator, counts: np.ndarray) -> Graph:
    """Degrees drawn from the counts and joined at random, less any loops and repeated edges."""
    n_nodes, degree = max(round(counts.sum()), 1), np.arange(len(counts))
    if counts @ degree > 2 * _MOST_EDGES:
        raise ValueError(f"Bands draw whole graphs, and so go up to {_MOST_EDGES:,} edges.")
    degrees = np.repeat(degree, random.multinomial(n_nodes, counts / counts.sum()))
    ends = random.permutation(np.repeat(np.arange(n_nodes), degrees))
    u, v = np.sort(ends[: len(ends) // 2 * 2].reshape(-1, 2), axis=1).T
    edges = np.column_stack(np.divmod(np.unique((u * n_nodes + v)[u != v]), n_nodes))
    return Graph(GraphData(np.arange(n_nodes), edges.astype(np.int32)))
