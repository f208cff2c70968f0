"""Random subsets of items, drawn 32 replicates to a word.

Every random word is addressed by (item, replicate // 32, round, stream), so a replicate depends on
the key and its own number alone, whatever block it is drawn in.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from jaxtyping import UInt32

from jaxnet._kernels.bits import FULL, Bits, count, pack
from jaxnet._kernels.philox import philox
from jaxnet._kernels.shapes import WORD
from jaxnet._kernels.tiles import stored

_DIGITS = 8


class Source(NamedTuple):
    """Where a block's randomness comes from."""

    key: UInt32[Array, " 2"]
    #: The replicate in lane 0; a multiple of 32 unless the block has one lane.
    first: ArrayLike
    #: Keeps apart the draws that one key makes for different purposes.
    stream: ArrayLike = 0


def _random_words(source: Source, shape: tuple[int, ...], round_: ArrayLike) -> tuple[Array, ...]:
    # One flat axis vectorises at any number of words.
    cell = lax.iota(np.uint32, shape[0] * shape[1])
    item, word = lax.div(cell, np.uint32(shape[1])), lax.rem(cell, np.uint32(shape[1]))
    first, round_, stream = (
        jnp.asarray(x).astype(np.uint32)
        for x in (jnp.asarray(source.first) // WORD, round_, source.stream)
    )
    return philox(source.key, item, word + first, round_, stream)


def _own_lanes(words: Array, source: Source, like: Bits) -> Array:
    """Flat words in the shape of `like`; a lone replicate moves to lane 0."""
    if like.lanes == 1:
        words = (words >> (jnp.asarray(source.first) % WORD).astype(np.uint32)) & np.uint32(1)
    return words.reshape(like.words.shape)


@jax.jit
def keep_at_rate(source: Source, present: Bits, p: ArrayLike) -> Bits:
    """Keep each present item with probability `p`, one rate or one per item, exact to 2**-40.

    Each lane's uniform number is compared with p one binary digit at a time, a word serving 32
    lanes. After 8 digits one lane in 256 is still tied, and gets a whole word. (A fifth tie in one
    word, a 2e-7 chance, shares the fourth's; each replicate keeps its exact law.)
    """
    shape = present.words.shape
    scaled = jnp.round(jnp.clip(jnp.asarray(p, float), 0, 1) * 2.0 ** (_DIGITS + WORD)).astype(
        np.uint64
    )
    head, tail = (scaled >> WORD).astype(np.uint32), scaled.astype(np.uint32)
    if head.ndim:
        head, tail = jnp.repeat(head, shape[1]), jnp.repeat(tail, shape[1])
    words = [word for round_ in range(3) for word in _random_words(source, shape, round_)]

    kept, tied = -(head >> _DIGITS), FULL
    for place, word in enumerate(words[:_DIGITS]):
        digit = -((head >> (_DIGITS - 1 - place)) & np.uint32(1))
        kept, tied = kept | (tied & digit & ~word), tied & ~(digit ^ word)
    for word in words[_DIGITS:]:
        settled = tied if word is words[-1] else tied & -jnp.asarray(tied)
        kept, tied = kept | jnp.where(word < tail, settled, np.uint32(0)), tied ^ settled
    return Bits(present.words & _own_lanes(kept, source, present), present.lanes)


@jax.jit
def keep_exactly(source: Source, present: Bits, size: ArrayLike) -> Bits:
    """Keep `size` of each lane's present items, uniformly; all of them if there are fewer.

    Each round halves the candidates at random. If the first half fits in what is still wanted, it
    is kept and the second half stays in play; otherwise only the first half stays in play.
    """
    lanes = present.lanes

    def halve(state: tuple[Array, ...]) -> tuple[Array, ...]:
        round_, wanted, kept, candidates = state
        coins = _random_words(source, candidates.shape, round_)[0]
        half = candidates & _own_lanes(stored(coins), source, present)
        found = count(Bits(half, lanes))
        fits = found <= wanted
        taken = pack(fits)[None]
        wanted = wanted - jnp.where(fits, found, 0)
        return round_ + 1, wanted, kept | (half & taken), half ^ (candidates & taken)

    wanted = jnp.minimum(jnp.asarray(size, np.int64), count(present))
    start = jnp.uint32(0), wanted, jnp.zeros_like(present.words), present.words
    return Bits(lax.while_loop(lambda state: (state[1] > 0).any(), halve, start)[2], lanes)
