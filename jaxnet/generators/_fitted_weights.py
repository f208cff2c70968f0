"""Weights w for which edges of chance min(1, w[i] w[j]) have given expected degrees.

The expected degrees less their targets are the gradient of a convex function of log w, and one
sort gives it for all nodes. Nodes of one group and degree share a weight.
"""

import numpy as np

from jaxnet.core.notices import notify
from jaxnet.generators._pairs import Pairs

_TOLERANCE = 1e-4
# Degrees at the edge of what is possible are only approached, and may end this far off.
_ANNOUNCED, _REFUSED = 1e-3, 5e-2
_LOG_LIMIT = 20.0
# Rescaling each weight by its miss settles most networks, before an optimiser is needed.
_PLAIN_STEPS = 16


def fitted_weights(
    pairs: Pairs, degrees: np.ndarray, guess: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """The weights, from a first guess. Each group is paired with itself or with one other."""
    partner_of = np.empty(len(pairs.sizes), np.int64)
    partner_of[pairs.a], partner_of[pairs.b] = pairs.b, pairs.a
    live = np.flatnonzero(degrees)
    partners = np.bincount(pairs.group[live], minlength=len(partner_of))[partner_of]
    most = (partners - (partner_of == np.arange(len(partner_of))))[pairs.group[live]]
    for i in np.flatnonzero(degrees[live] > most)[:1]:
        raise ValueError(
            f"The node {labels.tolist()[live[i]]!r} cannot have an expected degree of "
            f"{degrees[live[i]]:g}: it has {most[i]:,} possible partners of positive degree."
        )
    # The guess is off only by its self-loops, if no chance passes 1.
    if not len(live) or (
        guess.max() <= 1 and (guess[live] ** 2 <= _TOLERANCE * degrees[live]).all()
    ):
        return guess

    rank = np.unique(degrees[live], return_inverse=True)[1]
    _, one, member, count = np.unique(
        pairs.group[live].astype(np.int64) * len(live) + rank, True, True, True
    )
    group, target = pairs.group[live[one]], degrees[live[one]]
    logs, miss = _minimise(group, partner_of[group], count, target, np.log(guess[live[one]]))
    if miss.max() > _ANNOUNCED:
        label = labels.tolist()[live[one[miss.argmax()]]]
        worst = f"the node {label!r} stays {miss.max():.1%} off"
        if miss.max() > _REFUSED:
            raise ValueError(
                f"No graph with independent edges has these expected degrees, or only barely: "
                f"{worst}. Fixed degrees may suit better; chung_lu's fit=False takes the degrees "
                "as they are."
            )
        notify([f"These expected degrees are barely possible: {worst}."])
    weights = np.zeros(len(degrees))
    weights[live] = np.exp(logs)[member]
    return weights


def _minimise(
    group: np.ndarray, partner: np.ndarray, count: np.ndarray, target: np.ndarray, logs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best log weights, and each kind of node's relative miss."""
    for _ in range(_PLAIN_STEPS):
        ratio = _sums(group, partner, count, logs)[0] / target
        if np.abs(ratio - 1).max() <= _TOLERANCE:
            return logs, np.abs(ratio - 1)
        logs = logs - np.log(ratio) / 2

    from scipy.optimize import minimize

    scale = np.sqrt(count * target)
    best = logs, np.full(len(logs), np.inf)

    def objective(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal best
        now = np.clip(first + scaled / scale, first - _LOG_LIMIT, first + _LOG_LIMIT)
        expected, potential = _sums(group, partner, count, now)
        miss = np.abs(expected / target - 1)
        if miss.max() < best[1].max():
            best = now, miss
        return float(count @ (potential / 2 - target * now)), count * (expected - target) / scale

    def stop_when_close(intermediate_result: object) -> None:
        if best[1].max() <= _TOLERANCE:
            raise StopIteration

    first, options = logs, {"maxiter": 500, "ftol": 0, "gtol": 0}
    minimize(
        objective, 0 * logs, method="L-BFGS-B", jac=True, callback=stop_when_close, options=options
    )
    return best


def _sums(
    group: np.ndarray, partner: np.ndarray, count: np.ndarray, logs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Over a node's partners, with t the sum of two logs: min(1, exp t), and its integral."""
    span = 2 * np.abs(logs).max() + 1
    order = np.argsort(group * span + logs, kind="stable")
    keys, weights = (group * span + logs)[order], np.exp(logs)
    low, split, high = (
        np.searchsorted(keys, partner * span + x) for x in (-span / 2, -logs, span / 2)
    )

    def between(values: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
        running = np.concatenate([[0], np.cumsum((count * values)[order])])
        return running[stop] - running[first]

    unsure, sure = weights * between(weights, low, split), between(np.ones(len(logs)), split, high)
    loop = np.where(group == partner, np.minimum(weights**2, 1), 0)
    above_one = (
        sure * logs + between(logs, split, high) - (group == partner) * np.maximum(2 * logs, 0)
    )
    expected = unsure + sure - loop
    return expected, expected + above_one
