"""Analysing one function of a module."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from shapesym import UNKNOWN, Analysis, ConditionLike, Graph, InputError, Node, Registry, Value
from shapesym.hosts import (
    CacheOperators,
    PathLike,
    Shapes,
    SizeNames,
    Values,
    infer,
    inline_definitions,
    suggestion,
)
from shapesym.xdsl.reader import Reader, argument, name_dims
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
    values: Values | None = None,
) -> Analysis:
    """Infer every value of a function, by default `main` or else the only public one.

    `inputs` names the dims of arguments, such as `{"x": "batch,seq"}`, or the value of an integer
    argument. The rules of `registry` come before the built-in ones.
    No assumption rules out 0 for the sizes that `may_be_empty`, by default the KV caches' lengths.
    `values` fixes the content of small arguments, as in `{"use_cache": True}`.
    """
    source = Source(module, {}) if isinstance(module, ModuleOp) else read(module)
    chosen = entry_function(source.module, function)
    options = assume, inputs, registry, strict, may_be_empty, values
    return Inferred(chosen, source.names, *options).analysis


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
        values: Values | None = None,
        rename: Mapping[str, str] | None = None,
    ) -> None:
        reader = Reader(names)
        graph = reader.function(function)
        graph.cache_operators = _CACHE_OPERATORS
        name_dims(graph, function, inputs or {})
        rules = RULES if registry is None else Registry(registry, RULES)
        self.function = function
        given = {argument(key, list(graph.inputs)): item for key, item in (values or {}).items()}
        self.analysis = infer(
            graph,
            rules,
            assume=assume,
            strict=strict,
            may_be_empty=may_be_empty,
            values=given,
            rename=rename,
        )
        self._names = reader.names
        self._values = {**self.analysis, **dict(self._in_regions(graph))}

    def value(self, value: SSAValue) -> Value:
        # The IR would not show a fresh symbol that only names a formula.
        found = self._values.get(self._names.get(value, ""), UNKNOWN)
        return inline_definitions(self.analysis, found)

    def _in_regions(self, graph: Graph, *path: Node | str) -> Iterator[tuple[str, Value]]:
        """The values in a graph's regions, without those of the functions that it calls."""
        for node in graph.nodes:
            if node.op != "func.call":
                for name, region in node.regions.items():
                    yield from self.analysis.inside(*path, node, name).items()
                    yield from self._in_regions(region, *path, node, name)

    def operations(self) -> Iterator[Operation]:
        """The function's operations, without those of the functions inside it."""
        for op in self.function.body.walk():
            owner = op.parent_op()
            while owner is not None and not isinstance(owner, FuncOp):
                owner = owner.parent_op()
            if owner is self.function:
                yield op
