"""Random subsets of items, drawn 32 replicates to a word.

Every random word is addressed by (item, replicate // 32, round, stream), so a replicate depends on
the key and its own number alone, whatever block it is drawn in.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from jaxtyping import UInt32

from jaxnet._kernels.bits import FULL, Bits, count, pack
from jaxnet._kernels.edge_sums import Ends, tally, words_at
from jaxnet._kernels.philox import philox
from jaxnet._kernels.shapes import WORD
from jaxnet._kernels.tiles import stored, take

_DIGITS = 8

#: Four random words.
Words = tuple[Array, Array, Array, Array]


class Source(NamedTuple):
    """Where a block's randomness comes from."""

    key: UInt32[Array | np.ndarray, " 2"]
    #: The replicate in lane 0; a multiple of 32 unless the block has one lane.
    first: ArrayLike
    #: The design's place in a chain, and what within it the draws are for.
    stage: ArrayLike = 0
    purpose: ArrayLike = 0

    def fork(self, branch: int) -> "Source":
        """One of four sources that are independent of each other and of this one."""
        return self._replace(purpose=4 * self.purpose + branch + 1)  # pyright: ignore


def _philox(source: Source, item: Array, group: ArrayLike, round_: ArrayLike) -> tuple[Array, ...]:
    stream = jnp.asarray(source.stage) << 16 | source.purpose
    counter = (jnp.asarray(x).astype(np.uint32) for x in (item, group, round_, stream))
    return philox(source.key, *counter)


def _random_words(source: Source, shape: tuple[int, ...], round_: ArrayLike) -> tuple[Array, ...]:
    # One flat axis vectorises at any number of words.
    cell = lax.iota(np.uint32, shape[0] * shape[1])
    item, word = lax.div(cell, np.uint32(shape[1])), lax.rem(cell, np.uint32(shape[1]))
    return _philox(
        source, item, word + (jnp.asarray(source.first) // WORD).astype(np.uint32), round_
    )


def words_for(source: Source, item: Any, lane: Any, round_: Any = 0) -> Words:
    """Four random words for each item, lane and round below 2**24; the three broadcast."""
    replicate = source.first + jnp.asarray(lane, np.int64)
    a, b, c, d = _philox(source, item, replicate, replicate >> 32 | round_ << 8)
    return a, b, c, d


def grid(source: Source, rows: int, lanes: int, round_: Any = 0) -> Words:
    """Four random words for each row and lane."""
    return words_for(
        source, jnp.arange(rows, dtype=np.uint32)[:, None], jnp.arange(lanes)[None], round_
    )


def fraction(high: Array, low: Array) -> Array:
    """Two random words as a number in [0, 1) of 53 bits."""
    return (high.astype(np.uint64) << 21 | low.astype(np.uint64) >> 11).astype(float) * 2.0**-53


def below(high: Array, low: Array, bound: Any) -> Array:
    """Two random words as a whole number below `bound`, and of its type; uniform to 64 bits."""
    bound = jnp.asarray(bound)
    high, low, half = high.astype(np.uint64), low.astype(np.uint64), np.uint64(0xFFFFFFFF)
    bottom = bound.astype(np.uint32).astype(np.uint64)
    product = high * bottom + (low * bottom >> 32)
    if bound.dtype.itemsize <= 4:
        return (product >> 32).astype(bound.dtype)
    top = bound.astype(np.uint64) >> 32
    return (high * top + (product >> 32) + (low * top + (product & half) >> 32)).astype(bound.dtype)


def uniforms(source: Source, rows: Array, lanes: int) -> tuple[Array, Array]:
    """Two numbers in [0, 1) of 53 bits for each row number and lane."""
    drawn = words_for(source, rows[:, None], jnp.arange(lanes)[None], rows[:, None] >> 32)
    return fraction(*drawn[:2]), fraction(*drawn[2:])


def _own_lanes(words: Array, source: Source, like: Bits) -> Array:
    """Flat words in the shape of `like`; a lone replicate moves to lane 0."""
    if like.lanes == 1:
        words = (words >> (jnp.asarray(source.first) % WORD).astype(np.uint32)) & np.uint32(1)
    return words.reshape(like.words.shape)


def _thresholds(p: ArrayLike) -> tuple[Array, Array]:
    """A probability's whole part with its first 8 binary digits, and the next 32 digits."""
    scaled = jnp.round(jnp.clip(jnp.asarray(p, float), 0, 1) * 2.0 ** (_DIGITS + WORD))
    return (scaled.astype(np.uint64) >> WORD).astype(np.uint32), scaled.astype(np.uint64).astype(
        np.uint32
    )


def _keep_below(
    source: Source, present: Bits, head: Callable[[int], Array], tail: Callable[[Array], Array]
) -> Bits:
    """Keep the items whose uniform number is below a threshold, exact to 2**-40.

    Each lane's number is compared one binary digit at a time, a word serving 32 lanes: `head(k)`
    has the lanes' bit k of the head. After 8 digits one lane in 256 is still tied, and gets a whole
    word to compare with `tail(its bit)`. (A fifth tie in one word, a 2e-7 chance, shares the
    fourth's comparison.)
    """
    shape = present.words.shape
    words = [word for round_ in range(3) for word in _random_words(source, shape, round_)]
    kept, tied = head(_DIGITS), FULL
    for place, word in enumerate(words[:_DIGITS]):
        digit = head(_DIGITS - 1 - place)
        kept, tied = kept | (tied & digit & ~word), tied & ~(digit ^ word)
    for word in words[_DIGITS:]:
        lowest = tied & -jnp.asarray(tied)
        settled = tied if word is words[-1] else lowest
        kept, tied = kept | jnp.where(word < tail(lowest), settled, np.uint32(0)), tied ^ settled
    return Bits(present.words & _own_lanes(kept, source, present), present.lanes)


@jax.jit
def keep_at_rate(source: Source, present: Bits, p: ArrayLike) -> Bits:
    """Keep each present item with probability `p`, one rate or one per item."""
    head, tail = _thresholds(p)
    if head.ndim:
        head, tail = (jnp.repeat(x, present.words.shape[1]) for x in (head, tail))
    return _keep_below(source, present, lambda k: -(head >> k & np.uint32(1)), lambda _: tail)


def keep_at_lane_rates(source: Source, present: Bits, cell: Array, p: Array) -> Bits:
    """Keep each present item at its cell's rate in each lane.

    `p` is (cells, lanes) in whole words: a lone replicate comes with the rest of its word.
    """
    head, tail = _thresholds(p)
    planes = stored([pack(head >> k & 1 == 1) for k in range(_DIGITS + 1)])
    digits = stored([take(plane, cell).ravel() for plane in planes])
    first = (cell[:, None] * p.shape[1] + WORD * np.arange(p.shape[1] // WORD)[None]).ravel()

    def tail_of(bit: Array) -> Array:
        return take(tail.ravel(), first + lax.population_count(bit - 1).astype(np.int32) % WORD)

    return _keep_below(source, present, digits.__getitem__, tail_of)


def _halve_until_exact(
    source: Source,
    candidates: Bits,
    size: ArrayLike,
    count_in: Callable[[Array], Array],
    for_items: Callable[[Array], Array],
) -> Array:
    """Keep `size` candidates of each group and lane, uniformly; all of them if there are fewer.

    Each round halves the candidates at random. If the first half fits in what is still wanted, it
    is kept and the second half stays in play; otherwise only the first half stays in play.
    `count_in` counts words by group, and `for_items` turns a flag per group into words.
    """

    def halve(state: tuple[Array, ...]) -> tuple[Array, ...]:
        round_, wanted, kept, in_play = state
        coins = _random_words(source, in_play.shape, round_)[0]
        half = in_play & _own_lanes(stored(coins), source, candidates)
        found = count_in(half)
        taken = for_items(found <= wanted)
        wanted = wanted - jnp.where(found <= wanted, found, 0)
        return round_ + 1, wanted, kept | (half & taken), half ^ (in_play & taken)

    available = count_in(candidates.words)
    everyone = for_items(available <= size)
    wanted = jnp.where(available <= size, 0, jnp.maximum(size, 0)).astype(available.dtype)
    start = jnp.uint32(0), wanted, candidates.words & everyone, candidates.words & ~everyone
    return lax.while_loop(lambda state: (state[1] > 0).any(), halve, start)[2]


@jax.jit
def keep_exactly(source: Source, present: Bits, size: ArrayLike) -> Bits:
    """Keep `size` of each lane's present items, uniformly; all of them if there are fewer."""
    lanes = present.lanes
    words = _halve_until_exact(
        source, present, size, lambda x: count(Bits(x, lanes)), lambda flags: pack(flags)[None]
    )
    return Bits(words, lanes)


@jax.jit
def keep_few(source: Source, present: Bits, size: ArrayLike) -> Bits:
    """As `keep_exactly`, for a handful: by guessing items, and halving only if that fails."""
    lane = np.arange(present.lanes, dtype=np.int32)
    column, bit = lane // WORD, np.uint32(1) << (lane % WORD).astype(np.uint32)

    def guess(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        round_, wanted, free = state
        item = below(*words_for(source.fork(3), round_, lane)[:2], np.int32(len(free)))
        item, found = stored((item, (wanted > 0) & (free[item, column] & bit != 0)))
        free = free.at[item, column].subtract(jnp.where(found, bit, np.uint32(0)))
        return round_ + 1, wanted - found, free

    start = jnp.int32(0), jnp.full(present.lanes, size, np.int64), present.words
    _, wanted, free = lax.while_loop(
        lambda s: (s[1] > 0).any() & (s[0] < 4 * jnp.asarray(size) + 32), guess, start
    )
    left = Bits(free, present.lanes)
    rest = lax.cond(
        (wanted > 0).any(), lambda: keep_exactly(source, left, wanted), lambda: left - left
    )
    return (present - left) | rest


def keep_per_node(source: Source, ends: Ends, edges: Bits, size: ArrayLike) -> tuple[Array, Array]:
    """Each node keeps `size` of its edges: the words of those that end u keeps, and end v."""
    lanes = edges.lanes

    # The two halves of an edge are neighbouring rows, whatever the padding.
    def halves(at_u: Array, at_v: Array) -> Array:
        return jnp.stack([at_u, at_v], axis=1).reshape(-1, at_u.shape[1])

    def for_items(flags: Array) -> Array:
        nodes = Bits(stored(pack(flags)), lanes)
        return halves(words_at(nodes, ends.u), words_at(nodes, ends.v))

    both = Bits(halves(edges.words, edges.words), lanes)
    kept = _halve_until_exact(
        source, both, size, lambda x: tally(ends, lanes, *stored((x[0::2], x[1::2]))), for_items
    )
    return kept[0::2], kept[1::2]
