"""Opening users' files, gzipped or not, and replacing them in one step."""

from __future__ import annotations

import gzip
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import IO, TypeAlias

Path: TypeAlias = str | os.PathLike[str]

UTF8 = "utf-8-sig"  # with or without a byte-order mark


def is_gzipped(path: Path) -> bool:
    return os.fspath(path).lower().endswith(".gz")


def suffix(path: Path) -> str:
    """The ending that tells the format, under any ".gz"."""
    return PurePath(os.fspath(path).lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    """The path "-" is standard input."""
    if path == "-":
        return sys.stdin.buffer.read()
    try:
        with (gzip.open if is_gzipped(path) else open)(path, "rb") as file:
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"It cannot be unzipped: {error}.") from error


def read_utf8(path: Path, encoding: str = UTF8) -> bytes:
    """The file's text in UTF-8, with any byte-order mark that it has."""
    content = read_bytes(path)
    try:
        if encoding != UTF8:
            return content.decode(encoding).encode()
        if not content.isascii():
            content.decode()  # only to check it
        return content
    except UnicodeDecodeError as error:
        raise ValueError(
            f"Byte {error.start} is not {error.encoding} text. Save the file as plain text in UTF-8, or give its "
            "encoding, such as cp1252 or utf-16."
        ) from error


def read_text(path: Path, encoding: str = UTF8) -> str:
    return read_utf8(path, encoding).decode(UTF8)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from error


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole, so that a failure leaves what was there."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must not be renamed over
        with open(path, "wb") as file:
            yield file
        return
    target = os.path.realpath(path)
    partial = os.path.join(os.path.dirname(target), f".crbm-{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            if os.path.exists(target):
                os.chmod(partial, os.stat(target).st_mode & 0o777)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        if os.path.exists(partial):
            os.remove(partial)
