"""Replicates in the bits of a word.

`Bits` says which items (nodes, edges, triangles) each replicate has. Replicate r, or lane r, is
bit r % 32 of word r // 32 in the item's row, so that one AND serves 32 replicates.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike
from jaxtyping import Bool, Int32, Int64, UInt32

from jaxnet._kernels.shapes import WORD, padded
from jaxnet._kernels.tiles import fold_tiles, stored, tile_rows

FULL = np.uint32(0xFFFFFFFF)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Bits:
    """Presence of each item in each lane. Padding rows and unused lanes are zero."""

    words: UInt32[Array, "items words"]
    lanes: int = field(metadata={"static": True})

    def __and__(self, other: "Bits") -> "Bits":
        return Bits(self.words & other.words, self.lanes)

    def __or__(self, other: "Bits") -> "Bits":
        return Bits(self.words | other.words, self.lanes)

    def __sub__(self, other: "Bits") -> "Bits":
        return Bits(self.words & ~other.words, self.lanes)


def spread(words: Array, lanes: int, dtype: DTypeLike = bool) -> Array:
    """Each word as a 0 or 1 per bit, on a new last axis."""
    shifts = np.arange(min(lanes, WORD), dtype=np.uint32).reshape((1,) * words.ndim + (-1,))
    return ((words[..., None] >> shifts) & np.uint32(1)).astype(dtype)


def unpack(words: Array, lanes: int, dtype: DTypeLike = bool) -> Array:
    """Words on the last axis as one 0 or 1 per lane."""
    return spread(words, lanes, dtype).reshape(*words.shape[:-1], lanes)


def by_word(values: Array) -> Array:
    """Lanes on the last axis, grouped as `spread` groups them."""
    lanes = values.shape[-1]
    return values.reshape(*values.shape[:-1], -(-lanes // WORD), min(lanes, WORD))


def pack(flags: Bool[Array, "... lanes"]) -> UInt32[Array, "... words"]:
    """One flag per lane on the last axis, as words."""
    grouped = by_word(flags)
    weights = np.uint32(1) << np.arange(grouped.shape[-1], dtype=np.uint32)
    weights = weights.reshape((1,) * flags.ndim + (-1,))
    return jnp.where(grouped, weights, np.uint32(0)).sum(-1, dtype=np.uint32)


@jax.jit
def to_flags(bits: Bits) -> Bool[Array, "items lanes"]:
    """One boolean per item and lane."""
    return unpack(bits.words, bits.lanes)


@jax.jit
def nonzero(values: Array) -> Bits:
    """Where an (items, lanes) array is not zero."""
    return Bits(pack(values != 0), values.shape[1])


def count_rows(
    words_of: Callable[..., Array], arrays: Sequence[Array], count: ArrayLike, lanes: int
) -> Int64[Array, " lanes"]:
    """Per lane, the bits set in the first `count` rows of `words_of(*arrays)`."""
    per_row = -(-lanes // WORD)
    rows = tile_rows(len(arrays[0]), 8 * per_row)

    def add_fields(words: Array, parts: int, shifts: range, mask: int) -> Array:
        """Add `parts` slices of the last axis field by field, one new row for each shift."""
        by = np.array(shifts, np.uint32).reshape(-1, *(1,) * words.ndim)
        size = words.shape[-1] // parts
        slices = (words[None, ..., k * size : (k + 1) * size] for k in range(parts))
        return functools.reduce(jnp.add, ((x >> by) & np.uint32(mask) for x in slices))

    def step(totals: Array, *tiles: Array) -> Array:
        # Each byte of a word counts one bit position over 16 rows, and is then widened.
        octets = stored(add_fields(stored(words_of(*tiles).ravel()), 16, range(8), 0x01010101))
        return totals + add_fields(octets, 4, range(0, WORD, 8), 0xFF)

    zeros = jnp.zeros((4, 8, rows // 64 * per_row), np.uint32)
    totals = fold_tiles(step, zeros, arrays, count, rows).reshape(WORD, -1, per_row)
    return totals.sum(1, dtype=np.int64).T.ravel()[:lanes]


@jax.jit
def count(bits: Bits) -> Int64[Array, " lanes"]:
    """The number of items in each lane."""
    if bits.lanes == 1:
        return bits.words.sum(0, dtype=np.uint32).astype(np.int64)
    return count_rows(lambda words: words, [bits.words], len(bits.words), bits.lanes)


def listed(bits: Bits, most: int) -> Int32[Array, "most lanes"]:
    """The first items of each lane, padded with -1."""
    flags = unpack(bits.words, bits.lanes)
    items = jnp.arange(len(flags), dtype=np.int32)[:, None]
    if most == 1:
        first = jnp.where(flags, items, len(flags)).min(0, keepdims=True)
        return jnp.where(first < len(flags), first, -1)
    place = jnp.where(flags, jnp.cumsum(flags, axis=0, dtype=np.int32) - 1, most)
    empty = jnp.full((most, bits.lanes), -1, np.int32)
    return empty.at[place, np.arange(bits.lanes)[None]].set(items, mode="drop")


def from_listed(items: Int32[Array, "most lanes"], slots: int) -> Bits:
    """The inverse of `listed`; a lane lists no item twice."""
    lane = np.arange(items.shape[1], dtype=np.uint32)[None]
    words = jnp.zeros((slots, -(-lane.size // WORD)), np.uint32)
    bit = jnp.where(items >= 0, np.uint32(1) << lane % WORD, np.uint32(0))
    return Bits(words.at[jnp.maximum(items, 0), lane // WORD].add(bit), lane.size)


def first_rows(count: int, slots: int, lanes: int) -> Bits:
    """The first `count` items, in every lane."""
    words = np.zeros((slots, -(-lanes // WORD)), np.uint32)
    words[:count] = FULL if lanes > 1 else 1
    return Bits(jax.device_put(words), lanes)


def lanes_flags(bits: Bits, first: int, stop: int) -> np.ndarray:
    """Some lanes as booleans on the host, (lanes, items)."""
    octets = np.ascontiguousarray(bits.words, "<u4").view(np.uint8)[:, first // 8 : -(-stop // 8)]
    planes = np.ascontiguousarray(octets.T)[:, None] & (1 << np.arange(8, dtype=np.uint8))[:, None]
    return planes.reshape(-1, len(octets))[first % 8 :][: stop - first] != 0


def lane_flags(bits: Bits, lane: int) -> np.ndarray:
    """One lane as booleans on the host."""
    return lanes_flags(bits, lane, lane + 1)[0]


def from_host_flags(flags: np.ndarray) -> Bits:
    """Booleans on the host, (items, lanes), as bits on the device."""
    octets = np.packbits(flags, axis=1, bitorder="little")
    octets = np.ascontiguousarray(padded(octets, 4 * -(-flags.shape[1] // WORD), axis=1))
    return Bits(jax.device_put(octets.view("<u4")), flags.shape[1])
