"""Writing a model's file, with its external weights within reach."""

from __future__ import annotations

import filecmp
import os
import shutil
from pathlib import Path

from google.protobuf.message import DecodeError, EncodeError, Message
from onnx import ModelProto, TensorProto, numpy_helper, parser, printer

from shapesym.errors import InputError
from shapesym.files import PathLike, replacing
from shapesym.onnx.external import ModelFolder, location_of
from shapesym.onnx.loading import MAX_BYTES, TOO_LARGE
from shapesym.onnx.stored import stored_tensors

_TEXT_SUFFIXES = (".onnxtxt", ".onnxtext")
# By these, onnx.load would take a binary file for JSON or for protobuf's text format.
_OTHER_SUFFIXES = (".json", ".onnxjson", ".pbtxt", ".prototxt", ".textproto", ".txtpb")


def save(model: ModelProto, path: PathLike, source: PathLike | None = None) -> None:
    """Write a model all at once: as text if the name ends in `.onnxtxt`, or else in binary.

    `source` is the file that the model was loaded from. Its external weights are copied, without
    being loaded, if `path` is in another folder.
    """
    suffix = Path(path).suffix
    try:
        if suffix in _OTHER_SUFFIXES:
            raise InputError(f"a model is written as .onnx or .onnxtxt, not as {suffix}")
        content = _as_text(model) if suffix in _TEXT_SUFFIXES else _as_binary(model)
        copies = {} if source is None else _weights_to_copy(model, source, path)
    except (InputError, OSError) as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error}") from None
    with replacing(path) as file:
        file.write(content)
        # Links would be cheaper, but onnx refuses to load weights through either kind.
        for target, original in copies.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            with original.open("rb") as weights, replacing(target) as copy:
                shutil.copyfileobj(weights, copy)


def _weights_to_copy(model: ModelProto, source: PathLike, path: PathLike) -> dict[Path, Path]:
    """Each data file that the new model lacks, and the file to fill it from."""
    written = Path(os.path.realpath(path))
    old, new = ModelFolder(source), ModelFolder(written)
    is_stream = os.path.exists(path) and not os.path.isfile(path)
    stays = is_stream or ModelFolder(path).path == old.path
    external = (t for t in stored_tensors(model) if t.data_location == TensorProto.EXTERNAL)
    copies = {}
    for location in dict.fromkeys(map(location_of, external)):
        original = old.file(location)
        target = original if stays else new.file(location)
        if written in (original, target):
            raise InputError("that is where the model keeps its weights")
        if target == original or not original.is_file():
            continue
        if not target.exists():
            copies[target] = original
        elif not filecmp.cmp(original, target, shallow=False):
            raise InputError(f"the model's weights belong in {target}, which holds something else")
    return copies


def _as_binary(model: ModelProto) -> bytes:
    try:
        content = model.SerializeToString()
    except EncodeError:
        content = None
    if content is None or len(content) > MAX_BYTES:
        raise InputError(f"the model is {TOO_LARGE}")
    return content


def _as_text(model: ModelProto) -> bytes:
    _as_binary(model)  # the printer takes the binary form
    try:
        text = printer.to_text(model)
        if _meaning(parser.parse_model(text)) == _meaning(model):
            return f"{text}\n".encode()
    except (parser.ParseError, DecodeError, ValueError):
        pass
    raise InputError("ONNX's text syntax would lose part of this model; write a .onnx file")


def _meaning(item: object) -> object:
    """What a message says, regardless of how it stores numbers and of fields left empty."""
    if not isinstance(item, Message):
        return item
    if isinstance(item, TensorProto) and item.data_location != TensorProto.EXTERNAL:
        array = numpy_helper.to_array(item)
        content = array.tolist() if item.data_type == TensorProto.STRING else array.tobytes()
        return item.name, item.doc_string, item.data_type, array.shape, content
    return {
        field.name: [*map(_meaning, value)] if hasattr(value, "extend") else _meaning(value)
        for field, value in item.ListFields()
        if value != ""
    }
