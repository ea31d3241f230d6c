"""Reading and writing a model's file."""

from __future__ import annotations

import filecmp
import json
import os
import re
import shutil
from pathlib import Path

from google.protobuf.message import DecodeError, EncodeError, Message
from onnx import ModelProto, TensorProto, numpy_helper, parser, printer

from shapesym.errors import InputError
from shapesym.files import PathLike, replacing
from shapesym.limits import MAX_MODEL_BYTES
from shapesym.onnx.tensors import ModelFolder, location_of, stored_tensors

TOO_LARGE = "over 2 GB, which ONNX allows only with the weights as external data"

_HEAD_BYTES = 512
_OTHER_FORMATS = {
    rb"version https://git-lfs": "a Git LFS pointer (`git lfs pull` fetches the model)",
    rb"(\.git)?/annex/objects/": "a git-annex pointer (`git annex get` fetches the model)",
    rb"PK\x03\x04": "a zip archive, such as a PyTorch or Keras checkpoint",
    rb"\x1f\x8b": "a gzip archive",
    rb".{257}ustar": "a tar archive",
    rb"\x89HDF": "an HDF5 file, such as a Keras model",
    rb"GGUF": "a GGUF file",
    rb"\x93NUMPY": "a NumPy array",
    rb".{4}TFL3": "a TensorFlow Lite model",
    rb".{4}ORTM": "a model in onnxruntime's own format",
    rb'.{4}\0\0\0\0\{\s*"': "a safetensors file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\s*(?i:<!doctype|<html)": "a web page",
    rb"\s*<\?xml": "an XML file",
    rb'\s*[{[]\s*["{]': "a JSON file",
    rb"\s*ir_version\s*:": "in protobuf's text format",
}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f]")
_PARSE_ERROR = re.compile(r"line: (\d+) column: (\d+).*\n(.+)", re.DOTALL)

_TEXT_SUFFIXES = (".onnxtxt", ".onnxtext")
# By these, onnx.load would take a binary file for JSON or for protobuf's text format.
_OTHER_SUFFIXES = (".json", ".onnxjson", ".pbtxt", ".prototxt", ".textproto", ".txtpb")


def load(path: PathLike) -> ModelProto:
    """The model in a file, binary or in ONNX's text syntax, without its external weights."""
    try:
        return _parse(_read(path))
    except OSError as error:
        reason = "it is a folder" if os.path.isdir(path) else error.strerror
    except InputError as error:
        reason = str(error)
    raise InputError(f"cannot read {os.fspath(path)}: {reason}")


def _read(path: PathLike) -> bytes:
    with open(path, "rb") as file:
        head = file.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        for pattern, kind in _OTHER_FORMATS.items():
            if re.match(pattern, head, re.DOTALL):
                raise InputError(f"it is {kind}, not an ONNX model")
        if os.fstat(file.fileno()).st_size > MAX_MODEL_BYTES:
            raise InputError(f"it is {TOO_LARGE}")
        return file.read()


def _parse(content: bytes) -> ModelProto:
    encoding = json.detect_encoding(content)  # by the byte order mark, or else the zero bytes
    head = content[:_HEAD_BYTES].decode(encoding, errors="replace")
    if content.startswith(b"\x08") or _CONTROL_CHARACTER.search(head):  # 08: the IR version's tag
        return _parse_binary(content)
    try:
        return _parse_text(content.decode(encoding))
    except UnicodeError:
        raise InputError(f"it is neither a binary model nor {encoding.upper()} text") from None


def _parse_binary(content: bytes) -> ModelProto:
    try:
        model = ModelProto.FromString(content)
    except DecodeError as error:
        if "Depth" in str(error):
            raise InputError("its graphs are nested deeper than protobuf can read") from None
        raise InputError("it is truncated or corrupt, or not an ONNX model") from None
    if not model.HasField("graph"):
        raise InputError("it holds no graph, so it is truncated or not an ONNX model")
    if model.ir_version >= 3 and not model.opset_import:
        raise InputError("it imports no opset, so it may be truncated")
    return model


def _parse_text(text: str) -> ModelProto:
    if not text.strip():
        raise InputError("it is empty")
    try:
        return parser.parse_model(re.sub(r"\r\n?", "\n", text))
    except (parser.ParseError, DecodeError, ValueError, IndexError) as error:
        message = error.args[0]
        message = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
    if found := _PARSE_ERROR.search(message):
        message = f"line {found[1]}, column {found[2]}: {found[3]}"
    raise InputError(f"it is not a model in ONNX's text syntax ({' '.join(message.split())})")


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
    if content is None or len(content) > MAX_MODEL_BYTES:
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
