"""The stages of fusing a model: pin, inline, annotate, rewrite."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Unpack

from onnx import ModelProto
from onnx.checker import ValidationError
from onnx.inliner import inline_local_functions

from shapesym.analysis import Analysis
from shapesym.dims import UNKNOWN, eq
from shapesym.dims.parsing import conditions_in
from shapesym.engine import Registry
from shapesym.facts import Facts, Statement
from shapesym.files import PathLike
from shapesym.onnx.fusing.branches import inline_decided_branches
from shapesym.onnx.fusing.graphs import keep_named, node_count
from shapesym.onnx.fusing.pinning import dynamic_sizes, implied_sizes, pinned, valid_pins
from shapesym.onnx.fusing.rewriting import fuse_sizes
from shapesym.onnx.inference import Options, analyze
from shapesym.onnx.loading import load
from shapesym.onnx.writer import annotate
from shapesym.values import Value


class Fusion(NamedTuple):
    """A fused model, and what its user should know."""

    model: ModelProto
    nodes_before: int
    nodes_after: int
    assumptions: Sequence[Statement]
    dynamic: Sequence[str]
    warnings: Sequence[str]


def fuse(
    model: ModelProto | PathLike, *, at: Mapping[str, int] | None = None, **options: Unpack[Options]
) -> ModelProto:
    """A copy of the model with its shape computations fused, and the sizes in `at` fixed.

    Its results are the same wherever the model runs and the assumptions hold, which its metadata
    lists under `shapesym.assumes`. Raises ShapeError if the model can never run at those sizes.
    """
    return fusion(model, at or {}, options).model


def fusion(source: ModelProto | PathLike, at: Mapping[str, int], options: Options) -> Fusion:
    options = {**options, "assume": conditions_in(options.get("assume", ())), "strict": False}
    if isinstance(source, ModelProto):
        model = ModelProto()
        model.CopyFrom(source)
    else:
        model = load(source)
        options["source"] = options.get("source") or source
    analysis = _analysis(model, options)
    warnings = analysis.warnings
    is_stale = _inline_functions(model) or bool(at or analysis.result.trusted)
    nodes_before = node_count(model.graph)
    pins = valid_pins(analysis.result, at)
    options["assume"] = [*options["assume"], *(eq(symbol, size) for symbol, size in pins.items())]
    if analysis.result.trusted:
        options["registry"] = _distrusting(analysis, options.get("registry"))
    analysis = _analysis(model, options) if is_stale else analysis
    assumptions = {statement.condition: statement for statement in analysis.assumptions}
    while inline_decided_branches(model, analysis.result.top):
        # What a branch requires now holds outside it too, which may decide more.
        analysis = _analysis(model, options)
        assumptions = {s.condition: s for s in analysis.assumptions} | assumptions
    result = replace(analysis.result, assumptions=tuple(assumptions.values()))
    facts = Analysis(result).facts
    result = pinned(result, facts)
    if options.get("freeze_initializers") and model.ir_version >= 4:
        keep_named(model.graph.input, result.inputs)
    annotate(model, Analysis(result))
    fuse_sizes(model, result.top, facts)
    nodes_after = node_count(model.graph)
    dynamic = dynamic_sizes(result)
    return Fusion(model, nodes_before, nodes_after, result.assumptions, dynamic, warnings)


def _analysis(model: ModelProto, options: Options) -> Analysis:
    """Raises ShapeError if the model can never run."""
    analysis = analyze(model, **options)
    if not analysis.errors:
        return analysis
    # If fixed sizes are to blame, an analysis without them can name the nearest that run.
    unassuming: Options = {**options, "assume": ()}
    as_declared: Options = {**unassuming, "inputs": None}
    for looser in (unassuming, as_declared):
        if not (general := analyze(model, **looser).result).errors:
            valid_pins(general, implied_sizes(general, analysis.result))
            break
    raise analysis.errors[0]


def _inline_functions(model: ModelProto) -> bool:
    """Each call has sizes of its own, so its body must be its own too."""
    if not model.functions:
        return False
    try:
        model.CopyFrom(inline_local_functions(model))
    except (RuntimeError, ValueError, ValidationError):
        return False  # the calls stay, and so does what they compute
    return True


def _distrusting(analysis: Analysis, registry: Registry | None) -> Registry:
    """Rules under which a declared shape, which may be stale, decides nothing."""

    def unknown(facts: Facts, *operands: object, **attributes: object) -> Value:
        return UNKNOWN

    rules = Registry() if registry is None else Registry(registry)
    rules.rule(*analysis.result.missing_rules)(unknown)
    return rules
