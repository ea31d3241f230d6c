"""Reading a model's file, and saying what it is if it is no model."""

from __future__ import annotations

import json
import os
import re

from google.protobuf.message import DecodeError
from onnx import ModelProto, parser

from shapesym.errors import InputError
from shapesym.files import PathLike

MAX_BYTES = 2**31 - 1  # of one protobuf message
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
        if os.fstat(file.fileno()).st_size > MAX_BYTES:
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
