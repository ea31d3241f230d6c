"""Which host reads a file. Each is imported only once it is chosen."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from shapesym.analysis import Analysis
from shapesym.cli.options import add_model_arguments, model_options
from shapesym.errors import InputError
from shapesym.files import PathLike, is_stream, write_file


class Model(NamedTuple):
    """An analysed file."""

    analysis: Analysis
    save_annotated: Callable[[str], None]


def add_arguments_of_any_host(parser: ArgumentParser, metavar: str = "MODEL") -> None:
    """MODEL and its options, for a command that takes every format."""
    add_model_arguments(parser, metavar)
    parser.add_argument("--function", metavar="NAME", help="the function of an .mlir file")


def analyze_model(arguments: Namespace) -> Model:
    """Read and analyse the model that the arguments name, whatever its format."""
    read = _reader_of(arguments.model)
    return read(arguments.model, model_options(arguments) | {"function": arguments.function})


def require_onnx(path: str) -> None:
    """Refuse a file of another host, for the commands that take only ONNX."""
    if _suffix(path) == ".pt2":
        _refuse_pt2(path, {})
    if _reader_of(path) is not _read_onnx:
        raise InputError(f"this command takes only ONNX models, not {path}")


def refuse_to_overwrite_inputs(arguments: Namespace) -> None:
    """Keep `-o` from the rules and from the model's weights. A model may replace itself."""
    output, model = arguments.output, arguments.model
    if not os.path.isfile(output):
        return
    if is_among(output, arguments.rules):
        raise InputError(f"cannot write {output}: that would overwrite the rules")
    # `save` guards only the weights that the new model still uses. This reads the model once more,
    # which a pipe does not allow and the usual name of an output does not call for.
    if os.path.isfile(model) and _reader_of(model) is _read_onnx and _suffix(output) != ".onnx":
        from shapesym.onnx import load
        from shapesym.onnx.tensors import ModelFolder, data_locations

        if is_among(output, map(ModelFolder(model).file, data_locations(load(model)))):
            raise InputError(f"cannot write {output}: that is where the model keeps its weights")


def refuse_to_overwrite(output: str, model: str, what: str) -> None:
    """Text replaces only other text, so that a slip cannot cost a model or its weights."""
    if not os.path.isfile(output) or is_stream(output):
        return
    if is_among(output, [model]):
        raise InputError(f"{what} would overwrite {output}, which it is made from")
    with open(output, encoding="utf-8") as file:
        try:
            is_text = "\0" not in file.read(4096)
        except UnicodeError:
            is_text = False
    if not is_text:
        raise InputError(f"{what} would overwrite {output}, which is not text")


def is_among(path: str, others: Iterable[PathLike]) -> bool:
    """Whether an existing file is one of some others, under any name."""
    return any(os.path.exists(other) and os.path.samefile(path, other) for other in others)


def is_mlir(path: str) -> bool:
    return _suffix(path) == ".mlir"


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _reader_of(path: str) -> Callable[[str, dict[str, Any]], Model]:
    # A pipe cannot be read twice. Paddle sorts its keys, so this one is at the start.
    if _suffix(path) == ".json" and os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            if re.search(rb'"base_code"\s*:', file.read(4096)):
                return _read_paddle
    return _READERS.get(_suffix(path), _read_onnx)


def _read_onnx(path: str, options: dict[str, Any]) -> Model:
    from shapesym import onnx

    if options.pop("function") is not None:
        raise InputError(f"--function is for .mlir files, not for {path}")
    model = onnx.load(path)
    analysis = onnx.analyze(model, source=path, **options)

    def save_annotated(target: str) -> None:
        onnx.annotate(model, analysis)
        onnx.save(model, target, source=path)

    return Model(analysis, save_annotated)


def _refuse_onnx_options(path: str, options: dict[str, Any]) -> None:
    if options.pop("freeze_initializers"):
        raise InputError(f"--freeze-initializers is for ONNX models, not for {path}")
    if options.pop("ignore_labels"):
        raise InputError(f"--ignore-labels is for ONNX models, not for {path}")
    if options.pop("runtime") != "onnxruntime":
        raise InputError(f"--runtime is for ONNX models, not for {path}")


def _read_paddle(path: str, options: dict[str, Any]) -> Model:
    from shapesym.paddle import api, reader

    _refuse_onnx_options(path, options)
    if options.pop("function") is not None:
        raise InputError(f"--function is for .mlir files, not for {path}")

    def save_annotated(target: str) -> None:
        raise InputError(f"cannot write {target}: a Paddle program has no place for formulas")

    return Model(api.analyze_graph(reader.read(path), **options), save_annotated)


def _read_mlir(path: str, options: dict[str, Any]) -> Model:
    from shapesym.xdsl import api, text, writer

    _refuse_onnx_options(path, options)
    module, names = text.read(path)
    function = api.entry_function(module, options.pop("function"))
    inferred = api.Inferred(function, names, **options)

    def save_annotated(target: str) -> None:
        writer.annotate(inferred)
        write_file(target, text.to_text(module))

    return Model(inferred.analysis, save_annotated)


def _refuse_pt2(path: str, options: dict[str, Any]) -> Model:
    raise InputError(
        f"{path} is not read, since loading a .pt2 file unpickles it, which can run any code;"
        " if you trust it, call shapesym.torch.analyze(torch.export.load(path)) in Python"
    )


_READERS: dict[str, Callable[[str, dict[str, Any]], Model]] = {
    ".mlir": _read_mlir,
    ".pt2": _refuse_pt2,
}
