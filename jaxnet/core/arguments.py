"""Checks of arguments, with errors that name the argument and the way out."""

import difflib
import operator
from collections.abc import Iterable, Mapping
from typing import Any, cast

import jax
import numpy as np
from jax import Array


def whole_number(value: Any, argument: str, least: int = 0) -> int:
    """An integer of at least `least`; 1e4 counts as one."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    try:
        number = operator.index(cast(int, value))
    except TypeError:
        number = None
    if number is None or number < least or isinstance(value, bool):
        raise ValueError(f"{argument} must be a whole number of at least {least}, not {value!r}.")
    return number


def unknown_name(what: str, name: Any, valid: Iterable[Any]) -> ValueError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = [str(x) for x in valid]
    nearest = difflib.get_close_matches(str(name).lower(), [x.lower() for x in names], n=1)
    hint = ""
    if nearest:
        hint = f" Did you mean {next(x for x in names if x.lower() == nearest[0])!r}?"
    if not names:
        hint = " There are none."
    elif len(names) <= 30:
        hint += f" Choose from: {', '.join(names)}."
    return ValueError(f"Unknown {what} {name!r}.{hint}")


def numeric_attribute(attrs: Mapping[str, Any], name: str, argument: str) -> Any:
    """The attribute that `argument` names, which must hold numbers."""
    if name not in attrs:
        raise unknown_name(f"attribute for {argument}:", name, attrs)
    if attrs[name].dtype.kind not in "biuf":
        raise ValueError(f"{argument}={name!r} names an attribute that does not hold numbers.")
    return attrs[name]


def key_words(key: Any) -> Array | np.ndarray:
    """The 64 bits that drive the kernels, from a JAX key of any kind or an integer seed."""
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        # The words of jax.random.key(seed).
        return np.array(divmod(int(key) % 2**64, 2**32), np.uint32)
    try:
        words = jax.random.key_data(key)
    except TypeError:
        words = None
    if words is None or words.ndim != 1:
        raise TypeError(
            "The first argument must be one random key, such as jax.random.key(0), or an integer "
            f"seed, not {type(key).__name__}{getattr(key, 'shape', '')}. For many keys, use "
            "jax.vmap."
        )
    return words if words.shape == (2,) else jax.random.bits(key, (2,), np.uint32)
