"""The stages of fusing a model: pin, inline, annotate, rewrite."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Unpack

from onnx import ModelProto

from shapesym.analysis import Analysis
from shapesym.dims import UNKNOWN, Expr, Symbol, eq
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import conditions_in
from shapesym.engine import Registry, Result
from shapesym.engine.fixed_sizes import left_at, may_hold, read_pins, refuse_unmet, symbols_in_order
from shapesym.facts import Facts, Statement
from shapesym.files import PathLike
from shapesym.onnx.api import Options, analyze
from shapesym.onnx.files import load
from shapesym.onnx.fusing.inlining import inline_calls, inline_decided_branches
from shapesym.onnx.fusing.rewriting import fuse_sizes
from shapesym.onnx.graphs import keep_named, node_count
from shapesym.onnx.writer import annotate
from shapesym.values import Tensor, Value, clear_data, substitute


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
    is_stale = bool(model.functions or at or analysis.result.trusted)
    if model.functions:
        inline_calls(model)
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


def _distrusting(analysis: Analysis, registry: Registry | None) -> Registry:
    """Rules under which a declared shape, which may be stale, decides nothing."""

    def unknown(facts: Facts, *operands: object, **attributes: object) -> Value:
        return UNKNOWN

    rules = Registry() if registry is None else Registry(registry)
    rules.rule(*analysis.result.missing_rules)(unknown)
    return rules


def input_sizes(result: Result) -> list[Symbol]:
    return symbols_in_order(map(clear_data, result.inputs.values()))


def valid_pins(result: Result, at: Mapping[str, int]) -> dict[Symbol, int]:
    """Sizes by symbol. Raises ShapeError, with the nearest that do, if they do not run."""
    pins = read_pins(at, input_sizes(result))
    given = tuple(statement for statement in result.assumptions if not statement.origins)
    chosen = [statement.condition for statement in result.assumptions if statement.origins]
    # The requirements rest on what the analysis chose to assume; outside it, they say nothing.
    required = result.requirements if may_hold(chosen, pins) else ()
    refuse_unmet(replace(result, assumptions=given, requirements=required), pins)
    return pins


def implied_sizes(general: Result, special: Result) -> dict[str, int]:
    """The sizes of one analysis that another one fixes, by its inputs or its assumptions."""
    facts = Facts([s.condition for s in special.assumptions if not s.origins])
    found = {}
    for name, value in general.inputs.items():
        shapes = (getattr(each, "shape", None) or () for each in (value, special.inputs.get(name)))
        for symbol, size in zip(*shapes, strict=False):
            if isinstance(symbol, Symbol) and isinstance(number := facts.simplify(size), int):
                found[symbol.name] = number
    return found


def pinned(result: Result, facts: Facts) -> Result:
    """The result with a number for each input size that can have only one value."""
    # A sequence's length has no place in its type, so that stays an assumption.
    tensors = (clear_data(v) for v in result.inputs.values() if isinstance(v, Tensor))
    sizes = {symbol: facts.simplify(symbol) for symbol in symbols_in_order(tensors)}
    pins = {symbol: size for symbol, size in sizes.items() if isinstance(size, int)}
    if not pins:
        return result

    def restated(statements: Iterable[Statement]) -> tuple[Statement, ...]:
        return tuple(
            Statement(left, statement.origins)
            for statement in statements
            for left in left_at([statement.condition], pins)
        )

    return replace(
        result,
        inputs={name: substitute(value, pins) for name, value in result.inputs.items()},
        requirements=restated(result.requirements),
        assumptions=restated(result.assumptions),
    )


def dynamic_sizes(result: Result) -> list[str]:
    """What keeps shapes from being constant, a line each."""
    found: dict[object, str] = {}
    for name, value in result.inputs.items():
        for symbol in symbols_in_order([clear_data(value)]):
            found.setdefault(symbol, f"{symbol.name}, a size of the input {name}")
    for name, value in result.top.values.items():
        if isinstance(value, Tensor) and value.shape is None:
            found.setdefault(value.shape_name, f"the rank of {name}")
        for size in value.shape or () if isinstance(value, Tensor) else ():
            for symbol in sorted(size.symbols, key=sort_key) if isinstance(size, Expr) else ():
                if source := result.fresh_symbols.get(symbol):
                    origin = source.origin or name
                    found.setdefault(symbol, f"{symbol.name}, which only a run of {origin} tells")
    return list(found.values())
