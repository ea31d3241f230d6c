"""Analysing one function of a module."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from shapesym.analysis import Analysis
from shapesym.dims import UNKNOWN, ConditionLike
from shapesym.dims.traversal import Substitution
from shapesym.engine import Node, Registry, infer
from shapesym.engine.inputs import Shapes, SizeNames
from shapesym.engine.kv_caches import CacheOperators
from shapesym.engine.result import GraphResult
from shapesym.engine.rules import Rule
from shapesym.errors import InputError
from shapesym.facts import Facts
from shapesym.files import PathLike
from shapesym.ops.operands import require_shape
from shapesym.text import suggestion
from shapesym.values import Tensor, Value
from shapesym.values.passes import MapFormulas
from shapesym.xdsl.reader import Reader, is_tracked, name_dims
from shapesym.xdsl.rules import RULES
from shapesym.xdsl.text import Source, read

_CACHE_OPERATORS = CacheOperators(
    concats={"tensor.concat": "dim"},
    keep_axes=("tensor.cast",),
    move_axes=("tensor.extract_slice", "tensor.collapse_shape", "tensor.expand_shape"),
)


def analyze(
    module: ModuleOp | PathLike,
    *,
    function: str | None = None,
    assume: Iterable[ConditionLike] = (),
    inputs: Shapes | None = None,
    registry: Registry | None = None,
    strict: bool = False,
    may_be_empty: SizeNames | None = None,
) -> Analysis:
    """Infer every value of a function, by default `main` or else the only public one.

    `inputs` names the dims of arguments, such as `{"x": "batch,seq"}`, or the value of an integer
    argument. The rules of `registry` come before the built-in ones.
    No assumption rules out 0 for the sizes that `may_be_empty`, by default the KV caches' lengths.
    """
    source = Source(module, {}) if isinstance(module, ModuleOp) else read(module)
    chosen = entry_function(source.module, function)
    return Inferred(chosen, source.names, assume, inputs, registry, strict, may_be_empty).analysis


def functions_of(module: ModuleOp) -> list[FuncOp]:
    """The functions that have a body."""
    return [op for op in module.walk() if isinstance(op, FuncOp) and op.body.blocks]


def entry_function(module: ModuleOp, name: str | None) -> FuncOp:
    functions = functions_of(module)
    if not functions:
        raise InputError("the module has no func.func with a body")
    names = [function.sym_name.data for function in functions]
    wanted = "main" if name is None else name.removeprefix("@")
    found = [function for function in functions if function.sym_name.data == wanted]
    if name is None and not found:
        public = [f for f in functions if not f.sym_visibility or f.sym_visibility.data == "public"]
        found = public or functions
    if len(found) == 1:
        return found[0]
    listed = f"; it has {', '.join(names)}"
    if name is None or found:
        raise InputError(f"the module has several functions, so choose one with --function{listed}")
    raise InputError(f"the module has no function {name!r}{suggestion(wanted, names) or listed}")


class Inferred:
    """A function's analysis, and the value of each of its SSA values that a run can reach."""

    def __init__(
        self,
        function: FuncOp,
        names: Mapping[SSAValue, str],
        assume: Iterable[ConditionLike] = (),
        inputs: Shapes | None = None,
        registry: Registry | None = None,
        strict: bool = False,
        may_be_empty: SizeNames | None = None,
    ) -> None:
        reader = Reader(names)
        graph = reader.function(function)
        name_dims(graph, function, inputs or {})
        rules = _TypedRules(*([] if registry is None else [registry]), RULES)
        self.function = function
        self.analysis = Analysis(
            infer(graph, rules, assume, strict, may_be_empty, _CACHE_OPERATORS)
        )
        # The IR would not show a fresh symbol that only names a formula.
        self.inlined = Substitution(self.analysis.result.definitions)
        self._names = reader.names
        self._values = dict(_own_values(self.analysis.result.top))

    def value(self, value: SSAValue) -> Value:
        return MapFormulas(self.inlined)(self._values.get(self._names.get(value, ""), UNKNOWN))

    def operations(self) -> Iterator[Operation]:
        """The function's operations, without those of the functions inside it."""
        for op in self.function.body.walk():
            owner = op.parent_op()
            while owner is not None and not isinstance(owner, FuncOp):
                owner = owner.parent_op()
            if owner is self.function:
                yield op


def _own_values(found: GraphResult) -> Iterator[tuple[str, Value]]:
    yield from found.values.items()
    for node, regions in found.regions.items():
        for region in regions.values() if node.op != "func.call" else ():
            yield from _own_values(region)


class _TypedRules(Registry):
    def find(self, op: str, version: int = 0) -> Rule | None:
        rule = super().find(op, version)
        return rule and _TypedRule(rule)


class _TypedRule(Rule):
    """A rule whose results must also have the types that their operation declares."""

    def __init__(self, rule: Rule) -> None:
        super().__init__(rule.function, deterministic=rule.deterministic)

    def __call__(
        self, facts: Facts, node: Node, operands: Sequence[Any], regions: Mapping[str, Any]
    ) -> list[Value]:
        results = super().__call__(facts, node, operands, regions)
        pairs = zip(results, node.attributes["result_types"], strict=True)
        return [_as_declared(facts, *pair) for pair in pairs]


def _as_declared(facts: Facts, found: Value, declared: Value) -> Value:
    if not isinstance(found, Tensor) or not isinstance(declared, Tensor):
        return declared
    shape = found.shape
    if declared.shape is not None:
        shape = require_shape(facts, found, declared.shape, "the result")
    if found.dtype == declared.dtype and is_tracked(found.dtype) and shape == found.shape:
        return found
    return Tensor(shape, declared.dtype)
