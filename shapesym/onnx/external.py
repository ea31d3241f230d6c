"""The files beside a model that hold its tensors' data."""

from __future__ import annotations

import os
from pathlib import Path, PureWindowsPath

from onnx import TensorProto

from shapesym.errors import InputError
from shapesym.files import PathLike


def location_of(tensor: TensorProto) -> str:
    """The file that holds an external tensor, relative to the model's folder."""
    return _entries(tensor).get("location", "")


def _entries(tensor: TensorProto) -> dict[str, str]:
    return {entry.key: os.fsdecode(entry.value) for entry in tensor.external_data}


class ModelFolder:
    """The folder of a model's file. Nothing outside it is ever opened."""

    def __init__(self, model_path: PathLike) -> None:
        self.path = Path(os.path.realpath(Path(model_path).parent))
        # A download cache links both the model and its weights to files in one other folder.
        self._roots = (self.path, Path(os.path.realpath(model_path)).parent)
        self._files: dict[str, Path] = {}

    def file(self, location: str) -> Path:
        """The real path of a location, whether or not there is a file."""
        if location not in self._files:
            self._files[location] = self._resolve(location)
        return self._files[location]

    def _resolve(self, location: str) -> Path:
        if not location or "\0" in location:
            raise InputError(f"the external data location {location!r} names no file")
        written = PureWindowsPath(location)  # knows the separators and roots of every system
        if not written.anchor and ".." not in written.parts:
            path = Path(os.path.realpath(self.path / location))
            if any(map(path.is_relative_to, self._roots)):
                return path
        raise InputError(f"the external data at {location!r} lies outside the model's folder")

    def read(self, tensor: TensorProto, size: int) -> bytes | None:
        """The `size` bytes of an external tensor, or None if its file is missing."""
        entries = _entries(tensor)
        location = entries.get("location", "")
        path = self.file(location)
        if not has_data(path):
            return None
        offset, length = entries.get("offset", "0"), entries.get("length", str(size))
        if not offset.isdecimal() or length != str(size):
            raise InputError(
                f"it needs {size} bytes, but has offset {offset!r} and length {length!r}"
                f" in {location!r}"
            )
        try:
            with path.open("rb") as file:
                file.seek(int(offset))
                content = file.read(size)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {location!r}: {error}") from None
        if len(content) < size:
            raise InputError(f"its data lies past the end of {location!r}")
        return content


def has_data(path: Path) -> bool:
    """Whether a data file is there, and is not the pointer that Git LFS leaves in its place."""
    pointer = b"version https://git-lfs"
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(len(pointer)) != pointer
