"""Reading a model's file."""

from __future__ import annotations

from pathlib import Path

from google.protobuf.message import DecodeError
from onnx import ModelProto, parser

from shapesym.errors import InputError
from shapesym.files import PathLike


def load(path: PathLike) -> ModelProto:
    """The model in a file, binary or in ONNX's text syntax, without its external weights."""
    try:
        content = Path(path).read_bytes()
        if content.startswith(b"\x08"):
            return ModelProto.FromString(content)
        return parser.parse_model(content.decode())
    except (OSError, DecodeError, UnicodeError, parser.ParseError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
