"""Gathering a model's external data for onnxruntime, with random data for what is missing."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from math import prod
from pathlib import Path

import numpy as np
from onnx import ModelProto, TensorProto, helper

from shapesym.errors import InputError
from shapesym.onnx.checking.inputs import FLOATS
from shapesym.onnx.tensors import ModelFolder, has_data, location_of, stored_tensors
from shapesym.onnx.types import DTYPE_NAMES
from shapesym.report.memory import byte_count
from shapesym.values import Tensor

_MAX_INLINED_BYTES = 1024
_BLOCK = 1 << 18  # elements of a weight; a larger one repeats them


def gather_weights(
    model: ModelProto, folder: ModelFolder | None, scratch: Path
) -> tuple[Path, int]:
    """One folder with all the external data, and how many tensors in it are random."""
    by_location: dict[str, list[TensorProto]] = {}
    for tensor in stored_tensors(model):
        if tensor.data_location == TensorProto.EXTERNAL and not _inline(tensor, folder):
            by_location.setdefault(location_of(tensor), []).append(tensor)
    files = {name: folder.file(name) for name in by_location} if folder else {}
    files = {name: path for name, path in files.items() if has_data(path)}
    if folder and all(files.get(name) == folder.path / name for name in by_location):
        return folder.path, 0
    for number, (location, tensors) in enumerate(by_location.items()):
        path = scratch / f"{number}.data"
        if location in files:
            shutil.copyfile(files[location], path)
            for tensor in tensors:
                _relocate(tensor, location=path.name)
        else:
            _write_random(tensors, path)
    return scratch, sum(len(found) for name, found in by_location.items() if name not in files)


def _inline(tensor: TensorProto, folder: ModelFolder | None) -> bool:
    """Move a small tensor into the model, since onnxruntime reads no shape from external data."""
    size = _stored_bytes(tensor)
    try:
        content = folder.read(tensor, size) if folder and size <= _MAX_INLINED_BYTES else None
    except InputError as error:
        raise InputError(f"cannot run the model without {tensor.name!r}: {error}") from None
    if content is not None:
        tensor.raw_data, tensor.data_location = content, TensorProto.DEFAULT
        del tensor.external_data[:]
    return content is not None


def _write_random(tensors: list[TensorProto], path: Path) -> None:
    with path.open("wb") as file:
        for tensor in tensors:
            file.write(bytes(-file.tell() % 64))
            start = file.tell()
            file.writelines(_blocks(tensor))
            _relocate(tensor, location=path.name, offset=start, length=file.tell() - start)


def _relocate(tensor: TensorProto, **changes: object) -> None:
    entries = {entry.key: entry.value for entry in tensor.external_data} | changes
    del tensor.external_data[:]
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))


def _blocks(tensor: TensorProto) -> Iterator[bytes]:
    """Data for a tensor, in blocks. Floats are small and positive, since some are variances."""
    dtype, count = DTYPE_NAMES.get(tensor.data_type, ""), prod(tensor.dims)
    block = bytes(_BLOCK)
    if dtype in FLOATS:
        largest = 1 / max([8, *tensor.dims, prod(tensor.dims[1:])])
        drawn = np.random.default_rng(count).uniform(0, largest, min(count, _BLOCK))
        block = drawn.astype(helper.tensor_dtype_to_np_dtype(tensor.data_type)).tobytes()
    for left in range(_stored_bytes(tensor), 0, -len(block) or -1):
        yield block[:left]


def _stored_bytes(tensor: TensorProto) -> int:
    size = byte_count(Tensor([max(prod(tensor.dims), 0)], DTYPE_NAMES.get(tensor.data_type)))
    return size if isinstance(size, int) else 0
