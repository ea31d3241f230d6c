"""Writing a model's file."""

from __future__ import annotations

from onnx import ModelProto

from shapesym.files import PathLike, write_file


def save(model: ModelProto, path: PathLike, source: PathLike | None = None) -> None:
    """Write a model all at once. `source` is the file that it was loaded from."""
    write_file(path, model.SerializeToString())
