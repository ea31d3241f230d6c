"""The ONNX host's entry points."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NoReturn, TypedDict, Unpack

from onnx import ModelProto

from shapesym.analysis import Analysis
from shapesym.dims import ConditionLike
from shapesym.dims.parsing import conditions_in
from shapesym.engine import Registry, Result, infer
from shapesym.engine.input_values import Values, with_values
from shapesym.engine.inputs import Shapes, SizeNames
from shapesym.engine.rules import Rule
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.files import PathLike
from shapesym.onnx.departures import Runtime, rules_for
from shapesym.onnx.files import load
from shapesym.onnx.functions import function_rules
from shapesym.onnx.graphs import copy_of
from shapesym.onnx.inputs import inherited_conditions
from shapesym.onnx.labels import Claim, borne_out
from shapesym.onnx.lints import (
    baked_size_warnings,
    freezing_helps,
    label_clash_warnings,
    stale_shape_warnings,
)
from shapesym.onnx.reader import MALFORMED, ModelReader
from shapesym.onnx.rules import CACHE_OPERATORS
from shapesym.onnx.schemas import opset_versions, opset_warnings
from shapesym.onnx.tensors import ModelFolder
from shapesym.onnx.writer import annotate


class Options(TypedDict, total=False):
    """The keywords of `analyze`, for the functions that pass them on."""

    assume: Iterable[ConditionLike]
    inputs: Shapes | None
    freeze_initializers: bool
    registry: Registry | None
    strict: bool
    source: PathLike | None
    may_be_empty: SizeNames | None
    ignore_labels: bool
    runtime: Runtime
    values: Values | None
    rename: Mapping[str, str] | None


def analyze(
    model: ModelProto | PathLike,
    *,
    assume: Iterable[ConditionLike] = (),
    inputs: Shapes | None = None,
    freeze_initializers: bool = False,
    registry: Registry | None = None,
    strict: bool = False,
    source: PathLike | None = None,
    may_be_empty: SizeNames | None = None,
    ignore_labels: bool = False,
    runtime: Runtime = "onnxruntime",
    values: Values | None = None,
    rename: Mapping[str, str] | None = None,
) -> Analysis:
    """Infer every value of a model. The rules of `registry` come before the built-in ones.

    `inputs` gives inputs other shapes, such as `{"image": "batch,3,h,w"}`; a key may be a
    pattern with `*`. `rename` then gives sizes other names, such as `{"unk__7": "h"}`. With
    `freeze_initializers`, an input that has an initializer is taken to keep it. `source` is the
    file that a ModelProto was loaded from, beside which its external data lies.
    No assumption rules out 0 for the sizes that `may_be_empty`, by default the KV caches' lengths.
    With `ignore_labels`, each dynamic axis of the inputs is a size of its own, whatever its name.
    Where onnxruntime departs from the specification, `runtime` says which to follow.
    `values` fixes the content of small inputs, as in `{"use_cache_branch": True, "sr": 16000}`.
    """
    if not isinstance(model, ModelProto):
        source, model = model, load(model)
    result = run(
        model,
        assume=assume,
        inputs=inputs,
        freeze_initializers=freeze_initializers,
        registry=registry,
        strict=strict,
        source=source,
        may_be_empty=may_be_empty,
        ignore_labels=ignore_labels,
        runtime=runtime,
        values=values,
        rename=rename,
    )
    versions = opset_versions(model.opset_import)
    result.warnings += [*opset_warnings(versions), *stale_shape_warnings(result)]
    result.warnings += [*label_clash_warnings(result), *baked_size_warnings(model, result)]
    if not freeze_initializers and freezing_helps(result):
        result.warnings.append(
            "some shapes depend on inputs that have an initializer, which a caller may override;"
            " if none does, use --freeze-initializers (freeze_initializers=True)"
        )
    return Analysis(result)


def infer_shapes(model: ModelProto | PathLike, **options: Unpack[Options]) -> ModelProto:
    """A copy of the model in which every value has its shape, with formulas as `dim_param`."""
    if isinstance(model, ModelProto):
        result = run(model, **options)
        annotated = copy_of(model)  # only now, in the memory that the walk has freed
    else:
        annotated, options["source"] = load(model), model
        result = run(annotated, **options)
    annotate(annotated, Analysis(result))
    return annotated


def run(model: ModelProto, **options: Unpack[Options]) -> Result:
    """`analyze` without the lints. A formula among the inputs' labels is first done without."""
    for name in options.keys() - Options.__optional_keys__:
        raise TypeError(f"got an unexpected keyword argument {name!r}")
    options["assume"] = conditions_in(options.get("assume", ()))
    result, claims = _infer(model, options, believed=set())
    if claims and not result.errors and (supported := list(borne_out(claims, result))):
        options["may_be_empty"] = result.may_be_empty - {claim.symbol for claim in supported}
        with suppress(InputError):  # an assumption names the axis, so it keeps its own symbol
            result, _ = _infer(model, options, {claim.label for claim in supported})
        claims = [claim for claim in claims if claim not in supported]
    result.warnings += [claim.warning() for claim in claims]
    return result


def _infer(model: ModelProto, options: Options, believed: set[str]) -> tuple[Result, list[Claim]]:
    source, strict = options.get("source"), options.get("strict", False)
    folder = None if source is None else ModelFolder(source)
    freeze = options.get("freeze_initializers", False)
    shapes, ignore_labels = options.get("inputs") or {}, options.get("ignore_labels", False)
    values, rename = options.get("values") or {}, options.get("rename") or {}
    reader = ModelReader(model, shapes, freeze, folder, believed, ignore_labels, values, rename)
    reader.graph, _ = with_values(reader.graph, values)  # a file declares no content to assume of
    if strict and reader.errors:
        raise reader.errors[0]
    rules = _Rules(model, options.get("registry"), options.get("runtime", "onnxruntime"))
    assume = [*inherited_conditions(model, reader.graph), *options.get("assume", ())]
    may_be_empty = options.get("may_be_empty")
    reader.graph.cache_operators = CACHE_OPERATORS
    result = infer(reader.graph, rules, assume, strict, may_be_empty)
    result.errors[:0] = reader.errors
    result.warnings += reader.tensors.warnings()
    return result, reader.claims


class _Rules(Registry):
    """The user's rules, the model's functions, the built-in rules, and one for malformed nodes."""

    def __init__(self, model: ModelProto, registry: Registry | None, runtime: Runtime) -> None:
        built_in = rules_for(runtime, model)
        super().__init__(*([] if registry is None else [registry]), function_rules(model), built_in)

    def find(self, op: str, version: int = 0) -> Rule | None:
        return Rule(_refuse) if version == MALFORMED else super().find(op, version)


def _refuse(facts: Facts, *operands: Any, fault: str) -> NoReturn:
    raise InputError(fault)


# The built-in rules. `Analysis.registry` has those for the functions of its model too.
RULES: Registry = _Rules(ModelProto(), None, "onnxruntime")
