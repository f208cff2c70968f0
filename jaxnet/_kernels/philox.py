"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011), addressed by counter.

JAX has the same generator but writes its words to memory, at six times the cost. Written out, it
fuses with the code that consumes the words.
"""

import jax
import numpy as np
from jax import Array
from jaxtyping import UInt32

_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_LOW = np.uint64(0xFFFFFFFF)
_KEY_STEPS = np.uint32(0x9E3779B9), np.uint32(0xBB67AE85)


@jax.jit
def philox(key: UInt32[Array, " 2"], a: Array, b: Array, c: Array, d: Array) -> tuple[Array, ...]:
    """Four random words for each counter (a, b, c, d), given as uint32 arrays that broadcast."""
    k0, k1 = key[0], key[1]
    # Words stay in 64 bits, with junk in the upper half: narrowing them each round costs as much
    # as the round itself.
    a, b, c, d = (x.astype(np.uint64) for x in (a, b, c, d))
    for _ in range(10):
        p, q = (a & _LOW) * _MULTIPLIERS[0], (c & _LOW) * _MULTIPLIERS[1]
        a, b, c, d = q >> 32 ^ b ^ k0.astype(np.uint64), q, p >> 32 ^ d ^ k1.astype(np.uint64), p
        k0, k1 = k0 + _KEY_STEPS[0], k1 + _KEY_STEPS[1]
    return tuple(x.astype(np.uint32) for x in (a, b, c, d))
