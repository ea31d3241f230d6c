"""The ONNX host's entry points."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypedDict, Unpack

from onnx import ModelProto

from shapesym.analysis import Analysis
from shapesym.dims import ConditionLike, DimLike
from shapesym.engine import Registry, infer
from shapesym.files import PathLike
from shapesym.onnx.loading import load
from shapesym.onnx.reader import read_model
from shapesym.onnx.rules import RULES
from shapesym.onnx.writer import annotate
from shapesym.values import Tensor


class Options(TypedDict, total=False):
    """The keywords of `analyze`, for the functions that pass them on."""

    assume: Iterable[ConditionLike]
    inputs: Mapping[str, str | Iterable[DimLike]] | None
    freeze_initializers: bool
    registry: Registry | None
    strict: bool
    source: PathLike | None


def analyze(
    model: ModelProto | PathLike,
    *,
    assume: Iterable[ConditionLike] = (),
    inputs: Mapping[str, str | Iterable[DimLike]] | None = None,
    freeze_initializers: bool = False,
    registry: Registry | None = None,
    strict: bool = False,
    source: PathLike | None = None,
) -> Analysis:
    """Infer every value of a model. The rules of `registry` come before the built-in ones."""
    if not isinstance(model, ModelProto):
        model = load(model)
    graph = read_model(model, freeze_initializers)
    for name, shape in (inputs or {}).items():
        dtype = getattr(graph.inputs[name], "dtype", None)
        graph.inputs[name] = Tensor(shape.split(",") if isinstance(shape, str) else shape, dtype)
    rules = RULES if registry is None else Registry(registry, RULES)
    return Analysis(infer(graph, rules, assume, strict))


def infer_shapes(model: ModelProto | PathLike, **options: Unpack[Options]) -> ModelProto:
    """A copy of the model in which every value has its shape, with formulas as `dim_param`."""
    annotated = ModelProto()
    annotated.CopyFrom(model if isinstance(model, ModelProto) else load(model))
    annotate(annotated, analyze(annotated, **options))
    return annotated
