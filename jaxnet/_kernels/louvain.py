"""The Louvain method (Blondel et al. 2008) on every replicate of a `Union`."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxnet._kernels.tiles import add_at, read, take, write
from jaxnet._kernels.union import Union

# A move must gain more than this share of the node's strength, so that rounding cannot cycle.
_LEAST_GAIN = 1e-9


@jax.jit
def communities(union: Union, weights: Array | None, resolution: Array | float) -> dict[str, Array]:
    """Each node's community, as the turn of a node in it. Nodes are visited by their turns."""
    n_nodes = len(union.turn)
    head = union.source.ravel()
    tail = jnp.broadcast_to(union.owner[None], union.source.shape).ravel()
    weight = jnp.where(head < n_nodes - 1, 1.0 if weights is None else weights.ravel(), 0)
    strength = add_at(jnp.zeros(n_nodes), tail, weight)
    total = take(add_at(jnp.zeros(n_nodes), union.replicate, strength), union.replicate)
    price = resolution / jnp.where(total > 0, total, 1)
    nodes = jnp.arange(n_nodes, dtype=np.int32)

    def level(state: tuple[Array, ...]) -> tuple[Array, ...]:
        _, member, tail, head, weight, strength = state
        tail, head, weight = _merge_parallel(tail, head, weight, n_nodes)
        starts = jnp.cumsum(
            add_at(jnp.zeros(n_nodes + 1, np.int32), tail + 1, weight > 0), dtype=np.int32
        )
        joined = _move_nodes(starts, head, weight, strength, price)
        strength = add_at(jnp.zeros(n_nodes), joined, strength)
        return (
            (joined != nodes).any(),
            take(joined, member),
            take(joined, tail),
            take(joined, head),
            weight,
            strength,
        )

    member = lax.while_loop(
        lambda s: s[0], level, (jnp.bool_(True), nodes, tail, head, weight, strength)
    )[1]
    return {"community": take(union.turn, member).astype(float)}


def _merge_parallel(tail: Array, head: Array, weight: Array, n_nodes: int) -> tuple[Array, ...]:
    """Half-edges sorted by tail, with parallel ones summed and loops dropped."""
    last, places = n_nodes - 1, jnp.arange(len(tail))
    pair = jnp.where(
        (tail != head) & (weight > 0), tail.astype(np.int64) * n_nodes + head, n_nodes**2 - 1
    )
    if n_nodes**2 * len(tail) < 2**63:  # One array sorts several times faster than two.
        pair, order = jnp.divmod(jnp.sort(pair * len(tail) + places), len(tail))
    else:
        pair, order = lax.sort((pair, places), num_keys=1)
    run = jnp.cumsum(jnp.diff(pair, prepend=-1) != 0, dtype=np.int32) - 1
    summed = add_at(jnp.zeros_like(weight), run, take(weight, order))
    tail, head = jnp.divmod(jnp.full_like(pair, n_nodes**2 - 1).at[run].set(pair), n_nodes)
    return tail.astype(np.int32), head.astype(np.int32), jnp.where(tail < last, summed, 0)


def _move_nodes(starts: Array, head: Array, weight: Array, strength: Array, price: Array) -> Array:
    """Move each node in turn to the community that gains most, until a whole round moves none.

    One flat state machine, so that XLA compiles it to native code. A step either reads one edge of
    the node or, after the last, settles the node. A community's gain only grows as its edges are
    read, so the best so far is the best of all at the end.
    """
    n_nodes = len(strength)
    # Four runs of cells: each node's community, and each community's strength, its weight to the
    # node being visited, and the number of the visit that this weight belongs to.
    mass, link, stamp = n_nodes, 2 * n_nodes, 3 * n_nodes
    linked = jnp.diff(starts) > 0
    nodes = jnp.arange(n_nodes, dtype=np.int32)
    upcoming = lax.cummin(jnp.where(linked, nodes, n_nodes), reverse=True)
    first = jnp.minimum(upcoming[0], n_nodes - 1)
    following = jnp.where(jnp.roll(upcoming, -1) < n_nodes, jnp.roll(upcoming, -1), first)
    n_linked = linked.sum()

    def whole(x: Array) -> Array:
        return x.astype(np.int32)

    def look(cells: Array, node: Array, edge: Array, visit: Array) -> list[Array]:
        """What the next step needs from the cells."""
        own, other = read(cells, node), read(cells, read(head, edge))
        so_far = jnp.where(
            read(cells, stamp + whole(other)) == visit, read(cells, link + whole(other)), 0
        )
        return [
            own,
            read(cells, mass + whole(own)),
            other,
            read(cells, mass + whole(other)),
            so_far,
        ]

    def step(state: tuple[Array, Array]) -> tuple[Array, Array]:
        (
            cells,
            (
                quiet,
                visit,
                node,
                edge,
                best,
                best_mass,
                best_gain,
                own_link,
                own,
                own_mass,
                other,
                other_mass,
                so_far,
            ),
        ) = state
        node, edge = whole(node), whole(edge)
        reading = edge < read(starts, node + 1)
        k, cost = read(strength, node), read(strength, node) * read(price, node)
        so_far += read(weight, edge)
        gain = so_far - cost * other_mass
        better = reading & (other != own) & (gain > best_gain)
        moves = ~reading & (best_gain > own_link - cost * (own_mass - k) + _LEAST_GAIN * k)

        cells = write(
            cells,
            whole(jnp.where(reading, link + other, mass + own)),
            jnp.where(reading, so_far, own_mass - moves * k),
        )
        cells = write(
            cells,
            whole(jnp.where(moves, mass + best, stamp + other)),
            jnp.where(moves, best_mass + k, visit),
        )
        cells = write(cells, node, jnp.where(moves, best, own))

        node = jnp.where(reading, node, read(following, node))
        edge, visit = jnp.where(reading, edge + 1, read(starts, node)), visit + ~reading
        return cells, jnp.stack(
            [
                jnp.where(moves, 0, quiet + ~reading),
                visit,
                node,
                edge,
                jnp.where(better, other, best),
                jnp.where(better, other_mass, best_mass),
                jnp.where(better, gain, jnp.where(reading, best_gain, -np.inf)),
                jnp.where(reading, jnp.where(other == own, so_far, own_link), 0),
                *look(cells, node, edge, visit),
            ]
        )

    cells = jnp.concatenate([nodes, strength, jnp.zeros(2 * n_nodes)])
    registers = [
        0,
        1,
        first,
        starts[first],
        0,
        0,
        -np.inf,
        0,
        *look(cells, first, starts[first], jnp.float64(1)),
    ]
    start = cells, jnp.stack([jnp.asarray(x, float) for x in registers])
    return whole(lax.while_loop(lambda state: state[1][0] < n_linked, step, start)[0][:n_nodes])
