"""Writing a file so that a reader sees the old content or the new, and never a part."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeAlias

from shapesym.errors import InputError

PathLike: TypeAlias = "str | os.PathLike[str]"

_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d+)")
_DIGEST = re.compile(r"[0-9a-f]{40}")
_MAX_LINKS = 40  # Linux follows no more


def write_file(path: PathLike, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, all at once. Raises InputError if that cannot be done."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: PathLike, mode: int | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends without an error.

    It gets the old file's mode, or else `mode`. A symbolic link stays and its target is replaced.
    A stream is written to directly.
    """
    name = os.fspath(path)
    if not name:
        raise InputError("the name of the file to write is empty")
    if os.path.basename(name) in ("", os.curdir, os.pardir):
        raise InputError(f"cannot write {name}: that names a directory, not a file")
    try:
        with _open_stream(name) if is_stream(name) else _draft_of(_target(name), mode) as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot write {name}: {error.strerror or error}") from None


def is_stream(path: PathLike) -> bool:
    """Whether a path is a pipe, a device, or an open file as `/dev/stdout` is."""
    return _descriptor(path) is not None or (os.path.exists(path) and not os.path.isfile(path))


def own_descriptor(path: PathLike) -> int | None:
    """The descriptor of this process that a path names: 1 for `/dev/stdout`."""
    found = _descriptor(path)
    if found and found["process"] in (None, str(os.getpid())):
        return int(found["number"])
    return None


def _descriptor(path: PathLike) -> re.Match[str] | None:
    # Links are followed one by one, since `realpath` would go on to the file behind a descriptor.
    for _ in range(_MAX_LINKS):
        folder, name = os.path.split(path)
        found = _DESCRIPTOR.fullmatch(os.path.join(os.path.realpath(folder), name))
        if found or not os.path.islink(path):
            return found
        path = os.path.join(folder, os.readlink(path))
    return None


def _open_stream(path: str) -> BinaryIO:
    # Opened anew, a redirected output would have a second position, and one would overwrite.
    descriptor = own_descriptor(path) if os.path.exists(path) else None
    return open(path, "ab") if descriptor is None else open(descriptor, "wb", closefd=False)


def _target(path: str) -> str:
    target = os.path.realpath(path)
    if os.path.islink(path) and _DIGEST.search(os.path.basename(target)):
        raise InputError(
            f"cannot write {path}: it is a link into a cache that names files by their content,"
            " where other links may share the file; choose another name"
        )
    return target


@contextmanager
def _draft_of(target: str, mode: int | None) -> Iterator[BinaryIO]:
    with suppress(FileNotFoundError):
        os.close(os.open(target, os.O_WRONLY))  # renaming would ignore that a file is read-only
        mode = stat.S_IMODE(os.stat(target).st_mode)
    draft = os.path.join(os.path.dirname(target), f".shapesym-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if mode is not None:
                os.chmod(draft, mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
