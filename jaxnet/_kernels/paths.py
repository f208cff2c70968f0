"""Distances and Brandes's dependencies from many sources at once, on a `Union`.

Each kernel takes the turns from `first` to before `stop` as its sources, and returns per-node sums
that add up over such ranges.
"""

import functools
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxnet._kernels import bits
from jaxnet._kernels.shapes import WORD
from jaxnet._kernels.tiles import add_at, fold_tiles, stored, take, tile_rows, to_front
from jaxnet._kernels.union import Union, any_neighbour, over_slots

Sums = dict[str, Array]

# Routes whose lengths differ by less than this share are equally short.
_TIE = 1e-10


def words_for(n_sources: int) -> int:
    """The words of sources in one search."""
    return 1 if n_sources <= WORD else 2 if n_sources <= 2 * WORD else 16


def _seeds(union: Union, first: Any, stop: Any, words: int) -> Array:
    offset = jnp.where(union.turn < stop, union.turn - first, -1)[:, None]
    bit = np.uint32(1) << (offset % WORD).astype(np.uint32)
    return jnp.where(offset // WORD == np.arange(words)[None], bit, np.uint32(0))


def _search(
    union: Union, seeds: Array, note: Callable[..., Array], notes: Array
) -> tuple[Array, ...]:
    """Breadth first from the seeds, calling `note(notes, level, seen before it)` for each level."""

    def level(state: tuple[Array, ...]) -> tuple[Array, ...]:
        number, frontier, seen, notes = state
        new = any_neighbour(union, frontier) & ~seen
        return number + 1, new, seen | new, note(notes, number, seen, new)

    def is_going(state: tuple[Array, ...]) -> Array:
        return functools.reduce(jnp.bitwise_or, jnp.split(state[1].ravel(), 32)).max() > 0

    start = jnp.int32(1), seeds, seeds, notes
    return lax.while_loop(is_going, lambda state: level(level(state)), start)[2:]


def _popcount(words: Array) -> Array:
    return lax.population_count(words).sum(1, dtype=np.uint32).astype(np.int64)


@partial(jax.jit, static_argnames="words")
def hop_totals(union: Union, lengths: None, first: Any, stop: Any, words: int) -> Sums:
    """Per node, the sources that reach it and the sum of their hops, with a source in each bit."""

    def search(i: Array, sums: Sums) -> Sums:
        seeds = _seeds(union, first + i * words * WORD, stop, words)
        hops = jnp.zeros(seeds.shape, np.uint32)

        def note(hops: Array, level: Array, _: Array, new: Array) -> Array:
            return hops + level.astype(np.uint32) * lax.population_count(new)

        seen, hops = _search(union, seeds, note, hops)
        return {
            "reached": sums["reached"] + _popcount(seen & ~seeds),
            "distance": sums["distance"] + hops.sum(1, dtype=np.int64),
        }

    zeros = jnp.zeros(len(union.turn))
    searches = -((jnp.asarray(first) - stop) // (words * WORD))
    return lax.fori_loop(0, searches, search, {"reached": zeros, "distance": zeros})


def _each_word(
    union: Union,
    lengths: Array | None,
    first: Any,
    stop: Any,
    words: int,
    measure: Callable[[Array, Array], Sums],
) -> Sums:
    """The sum of `measure(distances, is_source)`, both (nodes, 32), over the words of sources."""
    n_nodes = len(union.turn)

    def search(i: Array, sums: Sums) -> Sums:
        base = first + i * words * WORD
        seeds = _seeds(union, base, stop, words)
        if lengths is None:
            # In Gray code one binary digit changes per level, for all that is not yet reached.
            def note(digits: Array, level: Array, seen: Array, _: Array) -> Array:
                digit = lax.population_count((level & -level) - 1)
                return lax.dynamic_update_index_in_dim(
                    digits, stored(digits[digit] ^ ~seen), digit, 0
                )

            digits = jnp.zeros((n_nodes.bit_length(), *seeds.shape), np.uint32)
            seen, digits = _search(union, seeds, note, digits)

        def one_word(word: Array, sums: Sums) -> Sums:
            is_source = bits.spread(stored(seeds[:, word]), WORD)
            if lengths is None:
                distance = _decode(*stored((digits[:, :, word], seen[:, word])))  # pyright: ignore
            else:
                distance = _relax(union, lengths, is_source)
            return jax.tree.map(jnp.add, sums, measure(stored(distance), is_source))

        return lax.fori_loop(0, jnp.minimum(-((base - stop) // WORD), words), one_word, sums)

    example = jnp.zeros((n_nodes, WORD), np.int32 if lengths is None else float)
    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(measure, example, example > 0))
    return lax.fori_loop(0, -((jnp.asarray(first) - stop) // (words * WORD)), search, zeros)


def _decode(digits: Array, seen: Array) -> Array:
    """Hops from their Gray code; -1 where there is no route."""
    binary, hops = np.uint32(0), jnp.int32(0)
    for digit in digits[::-1]:
        binary = binary ^ digit
        hops = 2 * hops + bits.spread(binary, WORD, np.int32)
    return jnp.where(bits.spread(seen, WORD), hops, -1)


def _to_fixed_point(step: Callable[[Array], Array], start: Array) -> Array:
    def again(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        new = step(state[0])
        return new, (new != state[0]).any(), state[2] + 1

    state = start, jnp.bool_(True), jnp.int32(0)
    return lax.while_loop(lambda s: s[1] & (s[2] <= len(start)), again, state)[0]


def _relax(union: Union, lengths: Array, is_source: Array) -> Array:
    """Distances by min-plus sweeps; -1 where there is no route."""
    n_nodes = len(is_source)

    def sweep(distance: Array) -> Array:
        rows = over_slots(
            union, lambda k: take(distance, union.source[k]) + lengths[k][:, None], jnp.minimum
        )
        return jnp.minimum(distance, rows[:n_nodes]).at[union.owner[n_nodes:]].min(rows[n_nodes:])

    distance = _to_fixed_point(sweep, jnp.where(is_source, 0, np.inf))
    return jnp.where(jnp.isinf(distance), -1, distance)


@partial(jax.jit, static_argnames="words")
def distance_totals(union: Union, lengths: Array | None, first: Any, stop: Any, words: int) -> Sums:
    """Per node, sums over the sources that reach it; per source, over the nodes it reaches."""

    def measure(distance: Array, is_source: Array) -> Sums:
        reached, distance = (distance > 0).astype(float), jnp.maximum(distance, 0).astype(float)

        def at_source(values: Array) -> Array:
            by_replicate = add_at(jnp.zeros_like(values), union.replicate, values)
            return jnp.where(is_source, take(by_replicate, union.replicate), 0).sum(1)

        return {
            "reached": reached.sum(1),
            "distance": distance.sum(1),
            "squares": (distance**2).sum(1),
            "is_source": is_source.sum(1, dtype=float),
            "own_reached": at_source(reached),
            "own_distance": at_source(distance),
        }

    return _each_word(union, lengths, first, stop, words, measure)


@partial(jax.jit, static_argnames="words")
def dependencies(union: Union, lengths: Array | None, first: Any, stop: Any, words: int) -> Sums:
    """Per node, the sum over sources of the share of their shortest paths that pass through it."""

    def measure(distance: Array, is_source: Array) -> Sums:
        if lengths is None:
            paths, shares = _count_by_level(union, distance)
        else:
            paths, shares = _count_by_length(union, lengths, distance)
        # A node that no path passes through gives paths * (1 / paths), which may round.
        through = paths * shares - 1
        through = jnp.where((distance > 0) & ~(through < 4e-16), through, 0)
        return {"through": through.sum(1), "squares": (through**2).sum(1)}

    return _each_word(union, lengths, first, stop, words, measure)


def _count_by_level(union: Union, hops: Array) -> tuple[Array, Array]:
    """The number of shortest paths to each node, and (1 + its dependency) per path.

    A level works only on the rows whose node is at that level for some source, which are few when
    the sources are near each other. Odd and even levels are kept apart, so that a node never reads
    a neighbour of its own level.
    """
    n_nodes, last_row = len(hops), len(union.owner) - 1
    farthest, nearest = hops.max(1), jnp.where(hops < 0, n_nodes, hops).min(1)
    lowest, highest = take(nearest, union.owner), take(farthest, union.owner)
    by_row, tile = (
        union.source.T,
        min(tile_rows(last_row + 1, 8 * WORD), 256 if hops.size < 2**22 else 2**20),
    )

    def sweep(level: Array, values: Array, own: Array | None) -> Array:
        rows, count = to_front((lowest <= level) & (level <= highest))
        rows = jnp.where(jnp.arange(len(rows)) < count, rows, last_row)
        this, other = (level & 1) * n_nodes, (~level & 1) * n_nodes

        def step(values: Array, rows: Array) -> Array:
            owner, sources = stored((take(union.owner, rows), take(by_row, rows).T + other))
            total = over_slots(union, lambda k: take(values, sources[k]), jnp.add)
            if own is not None:
                total += take(own, jnp.minimum(rows, n_nodes - 1))
            return add_at(values, owner + this, jnp.where(take(hops, owner) == level, total, 0))

        return fold_tiles(step, values, [rows], count, tile)

    def merged(values: Array) -> Array:
        return values[:n_nodes] + values[n_nodes:]

    depth, zeros = farthest.max(), jnp.zeros((2 * n_nodes, WORD))
    start = zeros.at[:n_nodes].set(hops == 0)
    paths = merged(lax.fori_loop(np.int32(1), depth + 1, lambda i, x: sweep(i, x, None), start))
    own = jnp.where(hops > 0, 1 / paths, 0)
    return paths, merged(
        lax.fori_loop(np.int32(0), depth, lambda i, x: sweep(depth - i, x, own), zeros)
    )


def _count_by_length(union: Union, lengths: Array, distance: Array) -> tuple[Array, Array]:
    """As `_count_by_level`, by sweeps along the edges that lie on shortest paths."""
    n_nodes, here = len(distance), take(distance, union.owner)

    def tight(k: int, inward: bool) -> Array:
        there = take(distance, union.source[k])
        near, far = (there, here) if inward else (here, there)
        return (near >= 0) & (near < far) & (near + lengths[k][:, None] <= far * (1 + _TIE))

    def accumulate(own: Array, inward: bool) -> Array:
        used = stored([tight(k, inward) for k in range(len(lengths))])

        def sweep(values: Array) -> Array:
            rows = over_slots(
                union, lambda k: jnp.where(used[k], take(values, union.source[k]), 0), jnp.add
            )
            return add_at(own + rows[:n_nodes], union.owner[n_nodes:], rows[n_nodes:])

        return _to_fixed_point(sweep, own)

    paths = accumulate((distance == 0).astype(float), inward=True)
    return paths, accumulate(jnp.where(paths > 0, 1 / paths, 0), inward=False)
