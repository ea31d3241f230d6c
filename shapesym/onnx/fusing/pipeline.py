"""The stages of fusing a model: fix sizes, inline, fold, annotate, rewrite."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple, Unpack

from onnx import ModelProto, TensorProto
from onnx.helper import make_tensor

from shapesym.analysis import Analysis
from shapesym.dims import UNKNOWN, Dim, Symbol, Truth, eq
from shapesym.dims.parsing import conditions_in
from shapesym.engine import Registry, Result
from shapesym.engine.fixed_sizes import (
    by_own_names,
    left_at,
    may_hold,
    read_fixed_sizes,
    refuse_unmet,
    symbols_in_order,
)
from shapesym.engine.input_values import numbers_of
from shapesym.errors import InputError
from shapesym.facts import Facts, Statement
from shapesym.files import PathLike
from shapesym.limits import MAX_DATA, MAX_LABEL_TRIAL, MAX_TRIED_LABELS
from shapesym.onnx import metadata
from shapesym.onnx.api import Options, analyze, run
from shapesym.onnx.files import load
from shapesym.onnx.fusing.folding import ConstantFolder
from shapesym.onnx.fusing.inlining import inline_calls, inline_decided_branches
from shapesym.onnx.fusing.rewriting import fuse_sizes
from shapesym.onnx.fusing.ties import Tie, find_ties, restore_labels, unforced, with_sizes
from shapesym.onnx.graphs import copy_of, keep_named, node_count
from shapesym.onnx.inputs import inherited_assumptions
from shapesym.onnx.reader import has_overridable_initializers
from shapesym.onnx.tensors import ModelFolder
from shapesym.onnx.types import DTYPE_CODES
from shapesym.onnx.writer import annotate, without_repeats
from shapesym.ops.operands import constant_shape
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
    An input that has an entry in `values` becomes a constant.
    """
    return fusion(model, at or {}, options).model


def fusion(source: ModelProto | PathLike, at: Mapping[str, int], options: Options) -> Fusion:
    options = {**options, "assume": conditions_in(options.get("assume", ())), "strict": False}
    if isinstance(source, ModelProto):
        model = source
    else:
        model = load(source)
        options["source"] = options.get("source") or source
    if values := options.get("values"):
        model = _with_constants(model, _runnable(run(model, **options), model, options), values)
        shapes = (options.get("inputs") or {}).items()
        options |= {"values": None, "inputs": {n: shape for n, shape in shapes if n not in values}}
    first = _runnable(analyze(model, **options).result, model, options)
    fixed = valid_fixed_sizes(first, at)
    options["assume"] = [*options["assume"], *(eq(symbol, size) for symbol, size in fixed.items())]
    is_stale = bool(model.functions or fixed or first.trusted)
    if first.trusted:
        options["registry"] = _distrusting(first, options.get("registry"))
    bare = _without_weights(model)
    if bare.functions:
        inline_calls(bare)
    weights = _weights(model)
    fuser = _Fuser(bare, weights, first, options)
    fused, resting = fuser.best(None if is_stale else first)
    for name, tensor in _weights(fused.model).items():
        if name in weights:
            tensor.CopyFrom(weights[name])
    assumptions = without_repeats([*fused.assumptions, *resting])
    metadata.write_lists(
        fused.model, {metadata.ASSUMES: assumptions, metadata.RESTS_ON: assumptions}
    )
    restore_labels(fused.model.graph, model.graph, fused.untied)
    dynamic = dynamic_sizes(fused.result, {tie.symbol for tie in fused.untied})
    emptied = (name for name, size in implied_sizes(first, fused.result).items() if size == 0)
    asked = {symbol.name for symbol in fixed}
    warnings = [*first.warnings, *fused.warnings]
    if any(fixed.values()):
        warnings += [f"the other sizes leave only 0 for {n}" for n in emptied if n not in asked]
    return Fusion(fused.model, fuser.nodes, fused.nodes, assumptions, dynamic, warnings)


class _Attempt(NamedTuple):
    """A model that was fused without some ties."""

    model: ModelProto
    nodes: int
    result: Result
    facts: Facts
    assumptions: list[Statement]
    untied: list[Tie]
    warnings: list[str]


class _Fuser:
    """Fuses copies of a model, to find out which of its labels are worth resting on.

    A formula never is. A name that several axes share is, if the model has more nodes without it.
    For `x[n]` and `memory[n]`, one Shape serves for both only by assuming `memory_dim0 == n`.
    """

    def __init__(
        self, model: ModelProto, weights: Mapping[str, TensorProto], first: Result, options: Options
    ) -> None:
        self._model, self._weights, self._first, self._options = model, weights, first, options
        self.nodes = node_count(model.graph)
        names, formulas = find_ties(first.inputs, options.get("inputs") or ())
        # A size that the user fixes is fixed on all its axes, where runtimes then check it.
        given = Facts(options["assume"])
        formulas = [tie._replace(size=given.simplify(tie.size)) for tie in formulas]
        self._fixed: dict[Tie, Dim] = {t: t.size for t in formulas if isinstance(t.size, int)}
        self._formulas = [tie for tie in formulas if tie not in self._fixed]
        self._labels: dict[Dim, list[Tie]] = {}
        for tie in names:
            if not isinstance(given.simplify(tie.size), int):
                self._labels.setdefault(tie.size, []).append(tie)

    def best(self, result: Result | None) -> tuple[_Attempt, list[Statement]]:
        """The fused model and the ties that it rests on. `result` is its analysis, if at hand."""
        best = self._attempt([], None if self._formulas or self._fixed else result)
        tried: list[list[Tie]] = []
        untried: list[Statement] = []
        for ties in self._labels.values():
            if len(ties) * self.nodes <= MAX_LABEL_TRIAL:
                tried.append(ties)
            else:
                untried += [tie.statement for tie in ties]
        if not tried:
            return best, untried
        loose = self._attempt([tie for ties in tried for tie in ties])
        if loose.nodes <= best.nodes:
            return loose, untried
        untied: list[Tie] = []
        if len(tried) > 1:
            for ties in tried[:MAX_TRIED_LABELS]:
                if (trial := self._attempt(untied + ties)).nodes <= best.nodes:
                    best, untied = trial, untied + ties
        kept = [tie for ties in tried for tie in ties if tie not in untied]
        listed = [*best.assumptions, *untried]
        return best, untried + unforced(kept, loose.facts, loose.assumptions, listed)

    def _attempt(self, names: list[Tie], result: Result | None = None) -> _Attempt:
        model, untied = copy_of(self._model), [*self._formulas, *names]
        options = self._options_without(untied)
        result = result or _runnable(run(model, **options), model, options)
        assumptions = list(result.assumptions)
        source = options.get("source")
        folder = ConstantFolder(model, self._weights, ModelFolder(source) if source else None)
        while True:
            # What a branch requires then holds outside it too, and a folded mask has a known count.
            if not inline_decided_branches(model, result.top):
                facts = Analysis(result).facts
                if (pins := _static_sizes(result, facts)) is None or not folder.fold(result.top):
                    break
                options["assume"] = [*options["assume"], *pins]  # a folded node may have fixed one
            result = _runnable(run(model, **options), model, options)
            assumptions += result.assumptions
        result = replace(result, assumptions=tuple(without_repeats(assumptions)))
        result = with_fixed_sizes(result, facts)
        if options.get("freeze_initializers") and model.ir_version >= 4:
            keep_named(model.graph.input, result.inputs)
        assumptions = [*inherited_assumptions(model, result.inputs), *result.assumptions]
        annotate(model, Analysis(result))
        model = fuse_sizes(model, result.top, facts)
        nodes = node_count(model.graph)
        return _Attempt(model, nodes, result, facts, assumptions, untied, folder.warnings)

    def _options_without(self, ties: list[Tie]) -> Options:
        """Every shape is given, so that no later analysis weighs a label again."""
        options, first = self._options.copy(), self._first
        shapes = with_sizes(first.inputs, self._fixed | {tie: tie.symbol for tie in ties})
        options["inputs"] = {**(options.get("inputs") or {}), **shapes}
        options["rename"] = None  # the shapes have the new names
        empty = [tie.symbol for tie in ties if tie.size in first.may_be_empty]
        options["may_be_empty"] = [*first.may_be_empty, *empty]
        return options


def _static_sizes(result: Result, facts: Facts) -> list[Truth] | None:
    """That each size of the inputs equals its number; None unless they all have one."""
    inputs = result.inputs.values()
    if not all(isinstance(value, Tensor) and value.shape is not None for value in inputs):
        return None
    sizes = {symbol: facts.simplify(symbol) for symbol in symbols_in_order(map(clear_data, inputs))}
    is_static = all(isinstance(size, int) for size in sizes.values())
    return [eq(*pair) for pair in sizes.items()] if is_static else None


def _weights(model: ModelProto) -> dict[str, TensorProto]:
    """The initializers whose content no analysis reads."""
    return {t.name: t for t in model.graph.initializer if prod(t.dims) > MAX_DATA}


def _without_weights(model: ModelProto) -> ModelProto:
    """A copy that is cheap to copy again."""
    copy = copy_of(model)
    for tensor in _weights(copy).values():
        tensor.ClearField("raw_data")
    return copy_of(copy)  # protobuf frees a cleared field only with its whole message


def _with_constants(model: ModelProto, result: Result, names: Collection[str]) -> ModelProto:
    """A copy with a constant in place of each input to which the analysis gave a value."""
    copy = copy_of(model)
    metadata.write_lists(copy, {metadata.RESTS_ON: inherited_assumptions(model, result.inputs)})
    graph = copy.graph
    keep_named(graph.initializer, {t.name for t in graph.initializer if t.name not in names})
    for name in names:
        given = result.inputs[name]
        if not isinstance(given, Tensor) or given.dtype not in DTYPE_CODES:
            raise InputError(f"the input {name!r} has no dtype, so it cannot become a constant")
        shape, numbers = constant_shape(given.shape), numbers_of(given) or []
        graph.initializer.append(make_tensor(name, DTYPE_CODES[given.dtype], shape, numbers))
    if has_overridable_initializers(model):  # before that, every initializer is listed as an input
        keep_named(graph.input, {info.name for info in graph.input if info.name not in names})
    return copy


def _runnable(result: Result, model: ModelProto, options: Options) -> Result:
    """A model's analysis. Raises ShapeError if the model can never run."""
    if not result.errors:
        return result
    # If fixed sizes are to blame, an analysis without them can name the nearest that run.
    unassuming: Options = {**options, "assume": ()}
    as_declared: Options = {**unassuming, "inputs": None, "may_be_empty": None}
    for looser in (unassuming, as_declared):
        if not (general := run(model, **looser)).errors:
            valid_fixed_sizes(general, implied_sizes(general, result))
            break
    raise result.errors[0]


def _distrusting(result: Result, registry: Registry | None) -> Registry:
    """Rules under which a declared shape, which may be stale, decides nothing."""

    def unknown(facts: Facts, *operands: object, **attributes: object) -> Value:
        return UNKNOWN

    rules = Registry() if registry is None else Registry(registry)
    rules.rule(*result.missing_rules)(unknown)
    return rules


def valid_fixed_sizes(result: Result, at: Mapping[str, int]) -> dict[Symbol, int]:
    """Sizes by symbol. Raises ShapeError, with the nearest that do, if they do not run."""
    fixed = read_fixed_sizes(by_own_names(at, result), symbols_in_order(result.inputs.values()))
    given = tuple(statement for statement in result.assumptions if not statement.origins)
    chosen = [statement.condition for statement in result.assumptions if statement.origins]
    # The requirements rest on what the analysis chose to assume; outside it, they say nothing.
    required = result.requirements if may_hold(chosen, fixed) else ()
    refuse_unmet(replace(result, assumptions=given, requirements=required), fixed)
    return fixed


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


def with_fixed_sizes(result: Result, facts: Facts) -> Result:
    """The result with a number for each input size that can have only one value."""
    # A sequence's length has no place in its type, so that stays an assumption.
    tensors = (clear_data(v) for v in result.inputs.values() if isinstance(v, Tensor))
    sizes = {symbol: facts.simplify(symbol) for symbol in symbols_in_order(tensors)}
    fixed = {symbol: size for symbol, size in sizes.items() if isinstance(size, int)}
    if not fixed:
        return result

    def restated(statements: Iterable[Statement]) -> tuple[Statement, ...]:
        return tuple(
            Statement(left, statement.origins)
            for statement in statements
            for left in left_at([statement.condition], fixed)
        )

    return replace(
        result,
        inputs={name: substitute(value, fixed) for name, value in result.inputs.items()},
        requirements=restated(result.requirements),
        assumptions=restated(result.assumptions),
    )


def dynamic_sizes(result: Result, hidden: Collection[Symbol]) -> list[str]:
    """What keeps shapes from being constant, a line each, but for the `hidden` sizes."""
    found: dict[object, str] = {}
    for name, value in result.inputs.items():
        for symbol in symbols_in_order([clear_data(value)]):
            found.setdefault(symbol, f"{symbol.name}, a size of the input {name}")
    for name, value in result.top.values.items():
        if isinstance(value, Tensor) and value.shape is None and not value.cases:
            found.setdefault(value.shape_name, f"the rank of {name}")
        if not isinstance(value, Tensor) or (value.shape is None and not value.cases):
            continue
        for symbol in symbols_in_order([clear_data(value)]):
            if source := result.fresh_symbols.get(symbol):
                origin = source.origin or name
                found.setdefault(symbol, f"{symbol.name}, which only a run of {origin} tells")
            elif symbol.index is not None:
                found.setdefault(symbol, f"{symbol.name}, an element of the input {symbol.base}")
    return [line for cause, line in found.items() if cause not in hidden]
