"""Reading and writing a model's file."""

from __future__ import annotations

import filecmp
import json
import os
import re
import shutil
import stat
from contextlib import ExitStack
from pathlib import Path

from google.protobuf import json_format, text_format
from google.protobuf.message import DecodeError, EncodeError, Message
from onnx import ModelProto, TensorProto, numpy_helper, parser, printer
from onnx.serialization import registry

from shapesym.errors import InputError
from shapesym.files import PathLike, is_stream, replacing
from shapesym.limits import MAX_MODEL_BYTES
from shapesym.onnx.tensors import ModelFolder, data_locations

TOO_LARGE = "over 2 GB, which ONNX allows only with the weights as external data"

# The formats, as onnx's registry names them.
_BINARY, _ONNX_TEXT = "protobuf", "onnxtxt"
_SYNTAXES = {
    _ONNX_TEXT: "ONNX's text syntax",
    "textproto": "protobuf's text format",
    "json": "JSON",
}
_SYNTAX_ERRORS = (
    parser.ParseError,
    text_format.Error,
    json_format.Error,
    DecodeError,
    ValueError,
    IndexError,
    RuntimeError,
)

# How files that are mistaken for models begin. These only word the error once parsing has failed.
_HEAD_BYTES = 512
_SIGNATURES = {
    rb"version https://git-lfs": "a Git LFS pointer (`git lfs pull` fetches the model)",
    rb"(\.git)?/annex/objects/": "a git-annex pointer (`git annex get` fetches the model)",
    rb"PK\x03\x04": "a zip archive, such as a PyTorch or Keras checkpoint",
    rb"\x1f\x8b": "a gzip archive",
    rb".{257}ustar": "a tar archive",
    rb"\x89HDF": "an HDF5 file, such as a Keras model",
    rb"GGUF": "a GGUF file",
    rb"\x93NUMPY": "a NumPy array",
    rb"[^\x08]...TFL3": "a TensorFlow Lite model",
    rb"[^\x08]...ORTM": "a model in onnxruntime's own format",
    rb'.{4}\0\0\0\0\{\s*"': "a safetensors file",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\s*(?i:<!doctype|<html)": "a web page",
    rb"\s*<\?xml": "an XML file",
}
_MISNAMED = {
    rb'\s*[{[]\s*["{]': "JSON, which is read only from a file named *.json",
    rb"\s*ir_version\s*:": "in protobuf's text format, which is read only from *.textproto",
}
_BINARY_START = re.compile(rb"\x08|.*[\x01-\x08\x0e-\x1f]|.*\0{4}", re.DOTALL)  # 08: ir_version
_PARSE_ERROR = re.compile(r"line: (\d+) column: (\d+).*\n(.+)", re.DOTALL)
_ENCLOSING = re.compile(r"Failed to parse \w+ field: (?=Failed)")  # once for each level of JSON
_MAX_MESSAGE = 200  # characters; a parser may quote a line that holds all the weights


def _format_of(path: PathLike) -> str:
    return registry.get_format_from_file_extension(Path(path).suffix.lower()) or _BINARY


def load(path: PathLike) -> ModelProto:
    """The model in a file, without its external weights.

    The suffix names the format, as for `onnx.load`. A binary model and ONNX's text syntax are read
    under any name, such as that of a pipe.
    """
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_MODEL_BYTES:
                raise InputError(_other_kind(file.read(_HEAD_BYTES)) or f"it is {TOO_LARGE}")
            return _parse(file.read(), _format_of(path))
    except OSError as error:
        reason = "it is a folder" if os.path.isdir(path) else error.strerror
    except InputError as error:
        reason = str(error)
    raise InputError(f"cannot read {os.fspath(path)}: {reason}")


def _parse(content: bytes, named: str) -> ModelProto:
    reasons = {}
    for form in dict.fromkeys((named, _BINARY, _ONNX_TEXT)):
        try:
            return _whole(_parse_binary(content) if form == _BINARY else _parse_text(content, form))
        except InputError as error:
            reasons[form] = str(error)
    head = content[:_HEAD_BYTES]
    if kind := _other_kind(head):
        raise InputError(kind)
    if named != _BINARY:
        raise InputError(reasons[named])
    for pattern, kind in _MISNAMED.items():
        if re.match(pattern, head):
            raise InputError(f"it is {kind}")
    raise InputError(reasons[_BINARY if _BINARY_START.match(head) else _ONNX_TEXT])


def _other_kind(head: bytes) -> str | None:
    for pattern, kind in _SIGNATURES.items():
        if re.match(pattern, head, re.DOTALL):
            return f"it is {kind}, not an ONNX model"
    return None


def _parse_binary(content: bytes) -> ModelProto:
    try:
        return ModelProto.FromString(content)
    except DecodeError as error:
        if "Depth" in str(error):
            raise InputError("its graphs are nested deeper than protobuf can read") from None
        raise InputError("it is truncated or corrupt, or not an ONNX model") from None


def _parse_text(content: bytes, form: str) -> ModelProto:
    encoding = json.detect_encoding(content)
    try:
        text = re.sub(r"\r\n?", "\n", content.decode(encoding))
    except UnicodeError:
        raise InputError(f"it is neither a binary model nor {encoding.upper()} text") from None
    if not text.strip():
        raise InputError("it is empty")
    try:
        if form == _ONNX_TEXT:  # the registry's reader warns that the format is experimental
            return parser.parse_model(text)
        return registry.get(form).deserialize_proto(text, ModelProto())
    except _SYNTAX_ERRORS as error:
        message = error.args[0]
        message = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
    if found := _PARSE_ERROR.search(message):
        message = f"line {found[1]}, column {found[2]}: {found[3]}"
    message = " ".join(_ENCLOSING.sub("", message.partition("\n")[0]).split())[:_MAX_MESSAGE]
    raise InputError(f"it is not a model in {_SYNTAXES.get(form, form)} ({message})")


def _whole(model: ModelProto) -> ModelProto:
    """Protobuf has no end marker, so a file that is cut between two fields still parses."""
    if not model.HasField("graph"):
        raise InputError("it holds no graph, so it is truncated or not an ONNX model")
    if model.ir_version >= 3 and not model.opset_import:
        raise InputError("it imports no opset, so it may be truncated")
    return model


def save(model: ModelProto, path: PathLike, source: PathLike | None = None) -> None:
    """Write a model all at once, in the format that the suffix names, as for `onnx.save`.

    `source` is the file that the model was loaded from. Its external weights are copied, without
    being loaded, if `path` is in another folder.
    """
    try:
        content = _serialized(model, _format_of(path))
        copies = {} if source is None or is_stream(path) else _weights_to_copy(model, source, path)
    except (InputError, OSError) as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error}") from None
    with ExitStack() as undo:
        with replacing(path) as file:
            file.write(content)
            # Links would be cheaper, but onnx refuses to load weights through either kind.
            for target, original in copies.items():
                target.parent.mkdir(parents=True, exist_ok=True)
                undo.callback(target.unlink, missing_ok=True)
                mode = stat.S_IMODE(original.stat().st_mode)
                with original.open("rb") as weights, replacing(target, mode) as copy:
                    shutil.copyfileobj(weights, copy)
        undo.pop_all()


def _weights_to_copy(model: ModelProto, source: PathLike, path: PathLike) -> dict[Path, Path]:
    """Each data file that the new model lacks, and the file to fill it from."""
    old, written = ModelFolder(source), Path(os.path.realpath(path))
    originals = {location: old.file(location) for location in data_locations(model)}
    if written in originals.values():
        raise InputError("that is where the model keeps its weights")
    if os.path.abspath(path) == os.path.abspath(source):
        return {}
    copies = {}
    # A loader looks beside the name that it is given, which may be a link or the link's target.
    for folder in dict.fromkeys((ModelFolder(path).path, written.parent)):
        for location, original in originals.items():
            target = folder / location
            if target == written:
                raise InputError("that is where the model keeps its weights")
            if not original.is_file():
                continue
            if Path(os.path.realpath(target)) != target:
                raise InputError(
                    f"onnx would not load the weights through the link {target};"
                    " write to another folder, which gets a copy of them"
                )
            if not target.exists():
                copies[target] = original
            elif target != original and not filecmp.cmp(original, target, shallow=False):
                raise InputError(f"the weights belong in {target}, which holds something else")
    return copies


def _serialized(model: ModelProto, form: str) -> bytes:
    binary = _as_binary(model)
    if form == _BINARY:
        return binary
    try:
        if form != _ONNX_TEXT:
            return bytes(registry.get(form).serialize_proto(model))
        meaning = _meaning(model)  # first, since the printer trusts a tensor's size
        text = printer.to_text(model)
        if _meaning(parser.parse_model(text)) == meaning:
            return f"{text}\n".encode()
    except InputError:
        raise
    except (*_SYNTAX_ERRORS, TypeError):
        pass
    syntax = _SYNTAXES.get(form, form)
    raise InputError(f"{syntax} would lose part of this model; write a .onnx file")


def _as_binary(model: ModelProto) -> bytes:
    try:
        content = model.SerializeToString()
    except EncodeError:
        content = None
    if content is None or len(content) > MAX_MODEL_BYTES:
        raise InputError(f"the model is {TOO_LARGE}")
    return content


def _meaning(item: object) -> object:
    """What a message says, regardless of how it stores numbers and of fields left empty."""
    if not isinstance(item, Message):
        return repr(item)  # under which NaN equals itself
    if isinstance(item, TensorProto) and item.data_location != TensorProto.EXTERNAL:
        try:
            array = numpy_helper.to_array(item)
        except Exception as error:  # onnx does not check a tensor before it decodes it
            raise InputError(
                f"the tensor {item.name!r} is corrupt or has no data: {error}"
            ) from None
        content = array.tolist() if item.data_type == TensorProto.STRING else array.tobytes()
        return item.name, item.doc_string, item.data_type, array.shape, content
    return {
        field.name: [*map(_meaning, value)] if hasattr(value, "extend") else _meaning(value)
        for field, value in item.ListFields()
        if value != ""
    }
