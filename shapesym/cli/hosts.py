"""Which host reads a file. Each is imported only once it is chosen."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable
from typing import Any, NamedTuple

from shapesym.analysis import Analysis
from shapesym.cli.options import model_options
from shapesym.errors import InputError


class Model(NamedTuple):
    """An analysed file."""

    analysis: Analysis
    save_annotated: Callable[[str], None]


def analyze_model(arguments: Namespace) -> Model:
    """Read and analyse the model that `add_model_arguments` names, whatever its format."""
    read = _READERS.get(_suffix(arguments.model), _read_onnx)
    return read(arguments.model, model_options(arguments))


def require_onnx(path: str) -> None:
    """Refuse a file of another host, for the commands that take only ONNX."""
    if _suffix(path) == ".pt2":
        _refuse_pt2(path, {})
    if _suffix(path) in _READERS:
        raise InputError(f"this command takes only ONNX models, not {path}")


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _read_onnx(path: str, options: dict[str, Any]) -> Model:
    from shapesym import onnx

    model = onnx.load(path)
    analysis = onnx.analyze(model, source=path, **options)

    def save_annotated(target: str) -> None:
        onnx.annotate(model, analysis)
        onnx.save(model, target, source=path)

    return Model(analysis, save_annotated)


def _refuse_pt2(path: str, options: dict[str, Any]) -> Model:
    raise InputError(
        f"{path} is not read, since loading a .pt2 file unpickles it, which can run any code;"
        " if you trust it, call shapesym.torch.analyze(torch.export.load(path)) in Python"
    )


_READERS: dict[str, Callable[[str, dict[str, Any]], Model]] = {".pt2": _refuse_pt2}
