"""Writing a file so that a reader sees the old content or the new, and never a part."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, TypeAlias

from shapesym.errors import InputError

PathLike: TypeAlias = "str | os.PathLike[str]"


def write_file(path: PathLike, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, all at once. Raises InputError if that cannot be done."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, with its mode, once the block ends without an error.

    A symbolic link stays and its target is replaced. A pipe or a device is written to directly.
    """
    if not os.fspath(path):
        raise InputError("the name of the file to write is empty")
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as stream:
                yield stream
        else:
            with _draft_of(os.path.realpath(path)) as file:
                yield file
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from None


@contextmanager
def _draft_of(target: str) -> Iterator[BinaryIO]:
    mode = None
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
