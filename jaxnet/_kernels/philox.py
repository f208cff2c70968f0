"""Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011), addressed by counter.

JAX has the same generator but writes its words to memory, at six times the cost. Written out, it
fuses with the code that consumes the words.
"""

import jax
import numpy as np
from jax import Array
from jaxtyping import UInt32

_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = np.uint32(0x9E3779B9), np.uint32(0xBB67AE85)


@jax.jit
def philox(key: UInt32[Array, " 2"], a: Array, b: Array, c: Array, d: Array) -> tuple[Array, ...]:
    """Four random words for each counter (a, b, c, d), given as uint32 arrays that broadcast."""
    k0, k1 = key[0], key[1]
    for _ in range(10):
        p = a.astype(np.uint64) * _MULTIPLIERS[0]
        q = c.astype(np.uint64) * _MULTIPLIERS[1]
        a, c = (q >> 32).astype(np.uint32) ^ b ^ k0, (p >> 32).astype(np.uint32) ^ d ^ k1
        b, d = q.astype(np.uint32), p.astype(np.uint32)
        k0, k1 = k0 + _KEY_STEPS[0], k1 + _KEY_STEPS[1]
    return a, b, c, d
