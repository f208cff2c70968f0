"""What the theories share about thresholds."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxnet._kernels.device import is_traced
from jaxnet.core.notices import notify

#: A mean number of onward links this near to 1 is 1, but for rounding.
CRITICAL = 1e-14
#: The chance of leading to the giant component is sought up to here, so that 1 is an inner point.
PAST_ONE = 1.25


def critical_rate(branching: Array) -> Array:
    """The rate that brings this mean number of onward links down to 1; infinite if none does."""
    possible = branching >= 1 - 100 * CRITICAL
    return jnp.where(possible, 1 / jnp.where(branching > 1, branching, 1), np.inf)


def say_if_never(threshold: Any, what: str = "There is") -> None:
    """Outside a trace, tell the user of thresholds that no rate passes."""
    if is_traced(threshold):
        return
    never = np.asarray(threshold) >= 1 - CRITICAL
    if never.any():
        share = "" if never.all() else f", in {never.sum():,} of {never.size:,} cases"
        notify([f"{what} no giant component at any rate, even with everything kept{share}."])
