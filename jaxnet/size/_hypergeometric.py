"""The sizes of a population that an overlap of two random lists does not rule out."""

from collections.abc import Callable

import numpy as np

_LARGEST = 2.0**52


def exact_limits(n1: np.ndarray, n2: np.ndarray, m: np.ndarray, tail: float) -> np.ndarray:
    """The least and the greatest size at which both tails at the overlap m are above `tail`."""
    n1, n2, m = (np.round(x) for x in (n1, n2, m))
    distinct, place = np.unique(
        np.stack([n1, n2, m], -1).reshape(-1, 3), axis=0, return_inverse=True
    )
    limits = np.array([_limits(a, b, both, tail) for a, b, both in distinct.tolist()])
    return limits[place.ravel()].T.reshape(2, *m.shape)


def _limits(n1: float, n2: float, m: float, tail: float) -> tuple[float, float]:
    seen = n1 + n2 - m
    low = _first(seen, lambda size: _at_most(m, size, n1, n2) > tail)
    if not m:
        return low, np.inf
    return low, _first(low, lambda size: 1 - _at_most(m - 1, size, n1, n2) <= tail) - 1


def _first(least: float, holds: Callable[[float], bool]) -> float:
    """The first whole number from `least` on for which a condition holds, as it does ever after."""
    below, above = least - 1, least
    while not holds(above):
        below, above = above, 2 * above + 1
        if above > _LARGEST:
            return np.inf
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (below, middle) if holds(middle) else (middle, above)
    return above


def _at_most(m: float, size: float, n1: float, n2: float) -> float:
    """The chance of an overlap of at most m, from the ratios of the terms near the mode."""
    mean = n1 * n2 / max(size, 1)
    reach = 9 * np.sqrt(mean) + 30
    first = max(n1 + n2 - size, 0, np.floor(mean - reach))
    x = np.arange(first, min(n1, n2, mean + reach))
    ratios = np.log((n1 - x) * (n2 - x) / ((x + 1) * (size - n1 - n2 + x + 1)))
    logs = np.concatenate([[0], np.cumsum(ratios)])
    terms = np.exp(logs - logs.max())
    return terms[: int(max(m - first + 1, 0))].sum() / terms.sum()
