"""What was reported of each pair, in one integer, and tiles of such codes.

A tile has a row for each of some chosen nodes and a column for every node.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxnet._kernels import shapes
from jaxnet._kernels.links import log_chance
from jaxnet._kernels.tiles import take

_BITS = 14
MAX_TRIALS = 2**_BITS - 1
#: The code of a pair that was not tested, and what a gold standard adds to a code.
UNTESTED, GOLD_EDGE, GOLD_GAP = 0, 1 << 2 * _BITS, 2 << 2 * _BITS
#: The code of a pair that cannot be an edge, or that a tile must leave out.
EXCLUDED = GOLD_GAP
_NEVER = -1e30


def code_of(hits: Any, misses: Any) -> Any:
    """The code of a pair that was seen `hits` times, and tested in vain `misses` times."""
    return hits | misses << _BITS


def hits_of(code: Any) -> Any:
    """How often the pair was seen."""
    return code & MAX_TRIALS


def misses_of(code: Any) -> Any:
    """How often the pair was tested and not seen."""
    return code >> _BITS & MAX_TRIALS


def is_tested(code: Any) -> Any:
    """Whether the pair was tested at all."""
    return code & GOLD_EDGE - 1 > 0


def _joint(link: str, eta: Array, code: Array, rates: Array) -> tuple[Array, Array]:
    """The log chance of the reports together with an edge, and together with a gap.

    `rates` holds the false positive and false negative rates, and the chances that an edge and a
    gap are in the gold standard. With those two, a list of known edges alone biases nothing.
    """
    yes = jnp.log(jnp.maximum(rates, 1e-30)).astype(eta.dtype)
    no = jnp.log1p(-jnp.minimum(rates, 1 - 1e-15)).astype(eta.dtype)
    hits, misses = hits_of(code).astype(eta.dtype), misses_of(code).astype(eta.dtype)
    edge, gap = hits * no[1] + misses * yes[1], hits * yes[0] + misses * no[0]
    if len(rates) > 2:
        tested = is_tested(code).astype(eta.dtype)
        edge += tested * jnp.where(code & GOLD_EDGE > 0, yes[2], no[2])
        gap += tested * jnp.where(code & GOLD_GAP > 0, yes[3], no[3])
    return (
        jnp.where(code & GOLD_GAP > 0, _NEVER, log_chance(link, eta) + edge),
        jnp.where(code & GOLD_EDGE > 0, _NEVER, log_chance(link, -eta) + gap),
    )


def log_likelihood(link: str, eta: Array, code: Array, rates: Array | None) -> Array:
    """The log chance of each pair's reports. Without `rates`, a report is the truth."""
    if rates is None:
        each = log_chance(link, jnp.where(hits_of(code) > 0, eta, -eta))
    else:
        each = jnp.logaddexp(*_joint(link, eta, code, rates))
    return jnp.where(is_tested(code), each, 0)


def edge_chance(link: str, eta: Array, code: Array, rates: Array | None) -> Array:
    """The chance of a true edge, given each pair's reports."""
    if rates is None:
        untold = jnp.where(code == UNTESTED, jnp.exp(log_chance(link, eta)), 0)
        return jnp.where(hits_of(code) > 0, 1, untold)
    edge, gap = _joint(link, eta, code, rates)
    return 1 / (1 + jnp.exp(gap - edge))


class Reports(NamedTuple):
    """The codes of all pairs: by the kinds of their nodes, but for each node's listed partners."""

    #: The last kind is that of the padding.
    kinds: Any
    usual: Any
    first: Any
    count: Any
    partner: Any
    code: Any


def listing(kinds: np.ndarray, usual: np.ndarray, pairs: np.ndarray, codes: np.ndarray) -> Reports:
    """On the host, from the padded `kinds` and the pairs that have codes of their own."""
    owner = pairs.ravel()
    order, count = np.argsort(owner, kind="stable"), np.bincount(owner, minlength=len(kinds))
    slots = shapes.edge_slots(len(owner))
    partner, code = (
        shapes.padded(x[order].astype(np.int32), slots)
        for x in (pairs[:, ::-1].ravel(), np.repeat(codes, 2))
    )
    first = (np.cumsum(count) - count).astype(np.int32)
    return Reports(kinds, usual.astype(np.int32), first, count.astype(np.int32), partner, code)


def room_for(reports: Reports, rows: int) -> int:
    """A padded length that holds the listed partners of any `rows` nodes."""
    return shapes.edge_slots(int(np.sort(reports.count)[-rows:].sum()))


def tile(reports: Reports, chosen: Array, room: int, *, listed: bool = True) -> Array:
    """The codes of the chosen nodes with every node; without `listed`, only the usual ones."""
    size = len(reports.kinds)
    codes = take(take(reports.usual, take(reports.kinds, chosen)).T, reports.kinds).T
    codes = jnp.where(chosen[:, None] == jnp.arange(size)[None], EXCLUDED, codes)
    count = take(reports.count, chosen)
    end, slot = jnp.cumsum(count), jnp.arange(room, dtype=np.int32)
    row = jnp.searchsorted(end, slot, side="right", method="scan_unrolled")
    place = (take(reports.first, chosen) - end + count).at[row].get(mode="clip") + slot
    partner, code = (x.at[place].get(mode="clip") for x in (reports.partner, reports.code))
    return codes.at[row, partner].set(code if listed else EXCLUDED, mode="drop")
