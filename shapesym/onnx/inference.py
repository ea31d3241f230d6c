"""The ONNX host's entry points."""

from __future__ import annotations

import os
from collections.abc import Iterable

import onnx
from onnx import ModelProto

from shapesym.analysis import Analysis
from shapesym.dims import ConditionLike
from shapesym.engine import Registry, infer
from shapesym.onnx.reader import read_model
from shapesym.onnx.rules import RULES
from shapesym.onnx.writer import annotate


def analyze(
    model: ModelProto | str | os.PathLike[str],
    *,
    assume: Iterable[ConditionLike] = (),
    registry: Registry | None = None,
    strict: bool = False,
) -> Analysis:
    """Infer every value of a model. The rules of `registry` come before the built-in ones."""
    if not isinstance(model, ModelProto):
        model = onnx.load(model, load_external_data=False)
    rules = RULES if registry is None else Registry(registry, RULES)
    return Analysis(infer(read_model(model), rules, assume, strict))


def infer_shapes(model: ModelProto, *, assume: Iterable[ConditionLike] = ()) -> ModelProto:
    """A copy of the model in which every value has its shape, with formulas as `dim_param`."""
    annotated = ModelProto()
    annotated.CopyFrom(model)
    annotate(annotated, analyze(model, assume=assume).result)
    return annotated
