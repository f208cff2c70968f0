"""Where an observed value lies among its null draws."""

from typing import NamedTuple

import numpy as np

ALTERNATIVES = ("greater", "less", "two-sided")

# Values this close, relative to their size, differ by rounding alone.
_ROUNDING = 1e-11
# Two samples of one law are this many standard errors apart once in 150,000 times.
_FAR_APART = 4.5


class Tail(NamedTuple):
    """The summary of one statistic. Draws on which it is undefined are left out, and counted."""

    observed: float
    mean: float
    sd: float
    z_score: float
    p_value: float
    mc_error: float
    #: The draws beyond the observed value, on the side that is tested, and those equal to it.
    beyond: int
    ties: int
    undefined: int
    draws: int


def _tolerance(values: np.ndarray) -> float:
    sizes = np.abs(values[np.isfinite(values)])
    return _ROUNDING * float(np.quantile(sizes, 0.9)) if len(sizes) else 0.0


def tail(observed: float, values: np.ndarray, alternative: str) -> Tail:
    """Ties count as extreme. A two-sided p-value is twice the smaller one-sided, or 1."""
    defined = values[~np.isnan(values)]
    count, tolerance = len(defined), _tolerance(defined)
    tied = np.isclose(defined, observed, _ROUNDING, tolerance)
    above, below = (int((side & ~tied).sum()) for side in (defined > observed, defined < observed))
    beyond = {"greater": above, "less": below}.get(alternative, min(above, below))
    sides, ties = 2 if alternative == "two-sided" else 1, int(tied.sum())

    p_value = mc_error = mean = sd = np.nan
    if count and not np.isnan(observed):
        share = (1 + beyond + ties) / (1 + count)
        p_value = min(sides * share, 1.0)
        # When every draw is extreme, the next one still may not be.
        share = min(share, count / (1 + count)) if ties < count else 1
        mc_error = sides * (share * (1 - share) / count) ** 0.5
    with np.errstate(invalid="ignore"):  # A user's statistic may be infinite.
        if count:
            mean = float(defined.mean())
        if count > 1:
            sd = 0.0 if np.ptp(defined) <= tolerance else float(defined.std(ddof=1))
    z_score = (observed - mean) / sd if sd > 0 else np.nan
    return Tail(
        observed,
        mean,
        sd,
        z_score,
        p_value,
        mc_error,
        beyond,
        ties,
        len(values) - count,
        len(values),
    )


def differ(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether a rank-sum test tells two samples apart. Undefined values rank last."""
    pooled = np.concatenate([first, second])
    pooled[np.isnan(pooled)] = np.inf
    if not len(first) or not len(second):
        return False
    ordered, tolerance = np.sort(pooled), _tolerance(pooled)
    ranks = np.searchsorted(ordered, pooled - tolerance) + np.searchsorted(
        ordered, pooled + tolerance, "right"
    )
    error = ranks.std(ddof=1) * np.sqrt(1 / len(first) + 1 / len(second))
    return bool(abs(ranks[: len(first)].mean() - ranks[len(first) :].mean()) > _FAR_APART * error)
