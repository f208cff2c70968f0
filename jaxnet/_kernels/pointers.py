"""Two steps that turn sequential random processes into array programs.

Each has a scalar loop for the CPU and a data-parallel form, which give the same answer. Arrays are
(rows, lanes), and a pointer is a row of its own lane.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_batching import sequential_vmap
from jaxtyping import Int, Int32

from jaxnet._kernels import device
from jaxnet._kernels.tiles import read, stored, take, write

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LEAST_BUCKETS = 2**13
_ROWS_IN_A_SEARCH = 2**12


def in_lane(values: Array, rows: Array) -> Array:
    """`values[rows[i, lane], lane]`."""
    lanes = values.shape[1]
    return take(values.ravel(), rows * lanes + lax.broadcasted_iota(np.int32, rows.shape, 1))


def put(cells: Array, index: Array, values: Array) -> Array:
    """Set the cells at indices known to be in range."""
    return cells.at[index].set(values, mode="promise_in_bounds", wrap_negative_indices=False)


def row_numbers(shape: tuple[int, ...]) -> Int32[Array, "rows lanes"]:
    """Each cell's own row."""
    return lax.broadcasted_iota(np.int32, shape, 0)


def follow(pointer: Int32[Array, "rows lanes"], values: Array) -> Array:
    """The value where each chain of pointers ends. Rows point to earlier rows, or to themselves."""
    if device.on_cpu():
        lane = lax.broadcasted_iota(np.int32, pointer.shape, 1)
        flat = pointer * pointer.shape[1] + lane
        return _follow_in_order(flat.ravel(), values.ravel()).reshape(values.shape)
    return in_lane(values, chain_ends(pointer))


def chain_ends(pointer: Int32[Array, "rows lanes"]) -> Int32[Array, "rows lanes"]:
    """The row where each chain ends by pointing to itself, found by doubling."""

    def double(state: tuple[Array, Array]) -> tuple[Array, Array]:
        further = in_lane(state[0], state[0])
        return further, (further != state[0]).any()

    return lax.while_loop(lambda s: s[1], double, (pointer, jnp.bool_(True)))[0]


@sequential_vmap
def _follow_in_order(pointer: Array, values: Array) -> Array:
    def step(cell: Array, values: Array) -> Array:
        return write(values, cell, read(values, read(pointer, cell)))

    return lax.fori_loop(np.int32(0), np.int32(len(values)), step, values)


def previous(keys: Int[Array, "rows lanes"]) -> Int32[Array, "rows lanes"]:
    """The last earlier row with the same key, or -1."""
    if device.on_cpu():
        return _previous_by_hashing(keys)
    rows = row_numbers(keys.shape)
    ordered, origin = lax.sort((keys, rows), dimension=0, is_stable=True)
    repeated = (ordered == jnp.roll(ordered, 1, 0)) & (rows > 0)
    before = jnp.where(repeated, jnp.roll(origin, 1, 0), -1)
    return jnp.put_along_axis(rows, origin, before, 0, inplace=False)


@sequential_vmap
def _previous_by_hashing(keys: Array) -> Array:
    """Link each row to the last one in its bucket, then walk the links to an equal key.

    The lanes take turns at one table, so a link into an earlier lane ends a walk.
    """
    rows, lanes = keys.shape
    flat = stored(keys.T).ravel()
    bits = max(rows, _LEAST_BUCKETS - 1).bit_length()
    # Small keys keep a bucket each, and larger ones are spread by Fibonacci hashing.
    wide = flat.astype(np.uint64)
    bucket = (wide + ((wide >> bits) * _GOLDEN >> 64 - bits)).astype(np.int32) & (1 << bits) - 1
    links = _link(bucket, 1 << bits)

    tile = np.gcd(len(flat), _ROWS_IN_A_SEARCH).item()

    def search(number: Array, links: Array, found: Array) -> Array:
        own, link = (lax.dynamic_slice_in_dim(x, number * tile, tile) for x in (flat, links))
        cell = number * tile + jnp.arange(tile, dtype=np.int32)
        first = cell - lax.rem(cell, np.int32(rows))

        def walk(state: tuple[Array, Array]) -> tuple[Array, Array]:
            at = jnp.maximum(state[0], 0)
            onward = (state[0] >= first) & (take(flat, at) != own)
            further = stored(jnp.where(onward, take(links, at), state[0]))
            return further, (further != state[0]).any()

        link = lax.while_loop(lambda state: state[1], walk, (link, jnp.bool_(True)))[0]
        return lax.dynamic_update_slice_in_dim(
            found, jnp.maximum(link - first, -1), number * tile, 0
        )

    tiles = np.int32(len(flat) // tile)
    found = lax.fori_loop(
        np.int32(0), tiles, lambda i, x: search(i, links, x), jnp.zeros_like(links)
    )
    return found.reshape(lanes, rows).T


def _link(bucket: Array, buckets: int) -> Array:
    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        cell, last, links, table = state
        links = write(links, cell, last)
        table = write(table, read(bucket, cell), cell)
        return cell + 1, read(table, read(bucket, cell + 1)), links, table

    start = jnp.int32(0), jnp.int32(-1), jnp.zeros_like(bucket), jnp.full(buckets, -1, np.int32)
    return lax.while_loop(lambda state: state[0] < len(bucket), step, start)[2]


def running_sum(values: Array) -> Array:
    """The cumulative sum down the rows, which on the CPU a loop finds faster than XLA's tree."""
    if not device.on_cpu():
        return jnp.cumsum(values, axis=0)
    return _add_in_order(values)


@sequential_vmap
def _add_in_order(values: Array) -> Array:
    lanes = values.shape[1]

    def step(cell: Array, sums: Array) -> Array:
        return write(sums, cell, read(sums, cell - lanes) + read(sums, cell))

    return lax.fori_loop(lanes, values.size, step, values.ravel()).reshape(values.shape)
