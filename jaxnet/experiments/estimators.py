"""Estimators among the statistics of a study."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from jaxnet.core.arguments import unknown_name
from jaxnet.stats.lookup import Statistic
from jaxnet.stats.measures import Statistics

_NAMES = [
    f"estimate.{name}"
    for name in ("nodes", "edges", "triangles", "transitivity", "mean_degree", "hidden_population")
]


class _ByName:
    def __init__(self, name: str) -> None:
        from jaxnet import estimate  # A study without estimators starts sooner.

        if name not in _NAMES:
            raise unknown_name("estimator", name, _NAMES)
        self.__name__, self.estimator = name, getattr(estimate, name.partition(".")[2])

    def __call__(self, batch: Any) -> Any:
        return self.estimator(batch)


def with_estimators(statistics: Statistics) -> Statistics:
    """The statistics, with a name such as "estimate.edges" turned into its function."""

    def look_up(given: Any) -> Any:
        return _ByName(given) if isinstance(given, str) and given.startswith("estimate.") else given

    if isinstance(statistics, Mapping):
        return {str(name): look_up(given) for name, given in statistics.items()}
    if isinstance(statistics, str) or not isinstance(statistics, Iterable):
        return look_up(statistics)
    return [look_up(given) for given in statistics]


def is_built_in(function: Statistic) -> bool:
    """Whether this is one of the library's estimators, perhaps with arguments set."""
    inner = function.func if isinstance(function, partial) else function
    module = getattr(inner, "__module__", None) or ""
    return isinstance(inner, _ByName) or module.startswith("jaxnet.estimate.")
