"""Running a model in onnxruntime so that every top-level value can be seen."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnxruntime
from onnx import GraphProto, ModelProto, TensorProto, helper

from shapesym.errors import InputError
from shapesym.onnx.checking.inputs import FLOATS
from shapesym.onnx.tensors import ModelFolder, has_data, location_of, stored_tensors
from shapesym.onnx.types import DTYPE_NAMES, tensor_type_in
from shapesym.report.memory import byte_count
from shapesym.values import Tensor, Value

_SAFE_IR_VERSION = 10  # onnx is often ahead of onnxruntime, which refuses by the number alone
_NOT_IN_NUMPY = re.compile(r"bfloat16|float[468]|int[24]\b")
_SHAPE_SUFFIX = "/shapesym_shape"
_NOISE = re.compile(
    r"^\[ONNXRuntimeError\] : \d+ : \w+ : |\S+\.(cc|h):\d+ .*?\)( const)? (?=[A-Z\[])"
)

_MAX_INLINED_BYTES = 1024
_BLOCK = 1 << 18  # elements of a weight; a larger one repeats them


class Refusal(Exception):
    """onnxruntime will not load a model, or will not run it on some inputs."""


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # onnxruntime's errors share no narrower class
        raise Refusal(" ".join(_NOISE.sub("", str(error)).split())) from None


class Runtime:
    """`made_up` counts the weights that were missing."""

    def __init__(
        self, model: ModelProto, values: Mapping[str, Value], folder: ModelFolder | None
    ) -> None:
        exposed = ModelProto()
        exposed.CopyFrom(model)
        exposed.ir_version = min(model.ir_version or _SAFE_IR_VERSION, _SAFE_IR_VERSION)
        _expose(exposed.graph, values)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        self._scratch = TemporaryDirectory(prefix="shapesym-", ignore_cleanup_errors=True)
        weights, self.made_up = gather_weights(exposed, folder, Path(self._scratch.name))
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(weights)
        )
        with _refusals():
            self._session = onnxruntime.InferenceSession(
                exposed.SerializeToString(), options, ["CPUExecutionProvider"]
            )
        self._types = {output.name: output.type for output in self._session.get_outputs()}

    def close(self) -> None:
        self._scratch.cleanup()

    def run(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """Each node's outputs, as arrays, lists of arrays, or None for an empty optional."""
        names = [name for name, kind in self._types.items() if not _NOT_IN_NUMPY.search(kind)]
        with _refusals():
            found = dict(zip(names, self._session.run(names, feeds), strict=True))
        for name, kind in self._types.items():
            shape = found.pop(name + _SHAPE_SUFFIX, None)
            if shape is not None and name not in found:
                code = TensorProto.DataType.Value(kind.removeprefix("tensor(")[:-1].upper())
                found[name] = Unseen(tuple(shape.tolist()), helper.tensor_dtype_to_np_dtype(code))
        return found


@dataclass(frozen=True)
class Unseen:
    """A tensor whose content onnxruntime cannot hand to NumPy."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


def _expose(graph: GraphProto, values: Mapping[str, Value]) -> None:
    """Make every value an output, and drop the declared sizes, which may be stale."""
    for info in graph.input:
        for dim in tensor_type_in(info.type).shape.dim:
            dim.Clear()
    names = [name for node in graph.node for name in node.output if name]
    del graph.value_info[:]
    if names:
        del graph.output[:]
    for name in names:
        graph.output.add(name=name)
        dtype = getattr(values[name], "dtype", None)
        if isinstance(values[name], Tensor) and _NOT_IN_NUMPY.search(dtype or ""):
            graph.node.add(op_type="Shape", input=[name], output=[name + _SHAPE_SUFFIX])
            graph.output.add(name=name + _SHAPE_SUFFIX)


def gather_weights(
    model: ModelProto, folder: ModelFolder | None, scratch: Path
) -> tuple[Path, int]:
    """One folder with all the external data, and how many tensors in it are made up."""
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
            _make_up(tensors, path)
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


def _make_up(tensors: list[TensorProto], path: Path) -> None:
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
