"""How jaxnet tells the user what it did to their data."""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

_PACKAGE = str(Path(__file__).parent.parent)


class Notice(UserWarning):
    """Says what was dropped, merged or assumed.

    Silence it with ``warnings.simplefilter("ignore", jaxnet.Notice)``.
    """


def notify(notices: Sequence[str]) -> None:
    """Issue the notices as one warning, attributed to the user's own line."""
    if not notices:
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(" ".join(notices), Notice, stacklevel=level)


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 edge" and "1,200 edges"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
