"""Bytes in and out of files, compressed or not according to their name."""

import bz2
import gzip
import lzma
import os
import shutil
import uuid
import zlib
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

PathLike = str | os.PathLike[str]

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def kind_of(path: Path) -> str:
    """The file's ending in lower case, without that of its compression."""
    name = Path(path.name.lower())
    return (name.with_suffix("") if name.suffix in _OPENERS else name).suffix


def is_spreadsheet(path: Path) -> bool:
    """Whether a spreadsheet would open this file, and run any cell that looks like a formula."""
    return kind_of(path) in (".csv", ".tsv")


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked."""
    if kind_of(path) in (".xls", ".xlsx", ".ods", ".zip"):
        raise ValueError("Workbooks and archives are not read: save or unpack the table as CSV.")
    if path.suffix.lower() not in _OPENERS:
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            raise ValueError("The file is compressed with gzip: end its name in .gz.")
        return content
    parts = []
    with _OPENERS[path.suffix.lower()](path) as file:
        try:
            while part := file.read1(2**20):
                parts.append(part)
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            line = sum(part.count(b"\n") for part in parts) + 1
            raise ValueError(
                f"The compressed file is cut off or damaged at line {line}: {error}"
            ) from None
    return b"".join(parts)


def decode(content: bytes, encoding: str | None) -> str:
    """Text with plain line ends and no byte-order mark."""
    advice = "Pass encoding=, such as 'cp1252' or 'utf-16', or save the file as UTF-8."
    try:
        text = content.decode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"encoding={encoding!r} is not a known text encoding.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"Line {line} is not {error.encoding} text. {advice}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(f"Line {line} holds a zero byte, so this is not plain text. {advice}")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\n\ufeff", "\n")  # Each of several joined files has its own mark.


@contextmanager
def naming(path: Path) -> Generator[None]:
    """Put the file's name in front of an error about its content."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


@contextmanager
def replacing(path: Path) -> Generator[IO[bytes]]:
    """A file to write that takes the place of `path` only once it is complete."""
    opener, path = _OPENERS.get(path.suffix.lower(), open), path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The folder {path.parent} does not exist.")
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with opener(partial, "wb") as file:
            yield file
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
