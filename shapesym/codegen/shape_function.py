"""One fused function from the shapes of inputs to the shapes of values."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from shapesym.codegen.binding import Binding, usage
from shapesym.codegen.builder import ProgramBuilder, dims_of
from shapesym.codegen.program import Program, Return
from shapesym.codegen.python import Layout, python_source, run_source
from shapesym.dims import ConditionLike, DimLike, Symbol, symbols_in
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import conditions_in, formula, known_condition
from shapesym.engine import Result
from shapesym.errors import InputError
from shapesym.facts import Statement
from shapesym.text import suggestion
from shapesym.values import ShapeOrData, Tensor, Value

_BY_NAME = Layout(
    "Shapes.",
    ("shapes", "The result for each of NAMES, with None for what cannot be known."),
    ("shapes_at", "The results in the order of NAMES, given the symbols."),
    "dict(zip(NAMES, {}))",
    labels_results=True,
)
_BY_POSITION = _BY_NAME._replace(result="[*{}]", labels_results=False)

Item: TypeAlias = Value | DimLike | ConditionLike | Sequence[DimLike]
Items: TypeAlias = Mapping[str, Item] | Iterable[Item]
Conditions: TypeAlias = Iterable[ConditionLike | Statement] | ConditionLike


class ShapeFunction:
    """Generated code for some shapes. `source` is a module that needs no import.

    Calling it calls the module's `shapes`, and `at` is the module's `shapes_at`.
    """

    def __init__(self, source: str, names: Sequence[Any]) -> None:
        self.source = source
        self.names = tuple(names)
        self._program: Program | None = None

    def __call__(self, inputs: Mapping[str, Any], data: Mapping[str, Any] | None = None) -> Any:
        """The shapes, given those of the inputs and perhaps their data. Raises ValueError."""
        return self._namespace["shapes"](inputs, data)

    @cached_property
    def at(self) -> Callable[..., tuple[Any, ...]]:
        """The function from the symbols, as plain arguments, to the shapes of `names`."""
        function: Callable[..., tuple[Any, ...]] = self._namespace["shapes_at"]
        return function

    def c_header(self, prefix: str = "shapes") -> str:
        """The same function as a C99 header, in which every name starts with `prefix`."""
        from shapesym.codegen.c import c_header

        if self._program is None:
            raise InputError("this function has only its Python source, as after pickling")
        return c_header(self._program, prefix)

    @cached_property
    def _namespace(self) -> dict[str, Any]:
        return run_source(self.source)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShapeFunction, (self.source, self.names)


def analysis_function(result: Result, value_names: Iterable[str] | None = None) -> ShapeFunction:
    """The code for some values of an analysis; by default, for the graph's outputs.

    Raises the first of its errors, since no sizes are valid then.
    """
    if result.errors:
        raise result.errors[0]
    graph, values = result.top.graph, result.top.values
    names = graph.outputs if value_names is None else value_names
    names = [read_name(name) for name in ([names] if isinstance(names, str) else names)]
    for name in names:
        if name not in values:
            raise InputError(f"no value is named {name!r}{suggestion(name, values)}")
    # Callers pass dummies for the inputs of the other branch, such as an empty KV cache.
    used_if = usage(result.top, {}) if result.top.regions else {}
    used_if = {name: used_if[name] for name in used_if.keys() - names}
    binding = Binding(result.inputs, graph.defaults, used_if)
    builder = ProgramBuilder(binding, result.definitions, result.floats)
    builder.check(result.assumptions, "assumed")
    builder.check(result.requirements, "required")
    results = {name: values[name] for name in names}
    for value, name in {value: name for name, value in results.items()}.items():
        builder.require_defined(name, value)
    return _finish(builder, results, _BY_NAME)


def shape_function(
    values: Items,
    inputs: Mapping[str, Value | Sequence[DimLike]] | None = None,
    *,
    require: Conditions = (),
) -> ShapeFunction:
    """The code for values, shapes, dims or conditions: a mapping gives a dict, a list a list.

    `inputs` declares what the caller will give the shapes of. Without it, the caller gives each
    symbol's value by name. The code raises ValueError unless the conditions of `require` hold.
    """
    results, statements = read_items(values), read_statements(require)
    declared: Mapping[str, Any]
    if inputs is None:
        declared = symbols_by_name(results.values(), statements)
    else:
        declared = {read_name(name): read_item(value) for name, value in inputs.items()}
    builder = ProgramBuilder(Binding(declared, {}))
    for statement in statements:
        if builder.binding.express(statement.condition) is None:
            raise InputError(f"`{statement.condition}` has a symbol that no input gives")
    builder.check(statements, "required")
    builder.require_results(results)
    return _finish(builder, results, _BY_NAME if isinstance(values, Mapping) else _BY_POSITION)


def _finish(builder: ProgramBuilder, results: Mapping[Any, Any], layout: Layout) -> ShapeFunction:
    program = builder.program(list(results), [Return([*map(builder.term, results.values())])])
    function = ShapeFunction(python_source(program, layout), program.names)
    function._program = program
    return function


def read_items(items: Items) -> dict[Any, Any]:
    """Values and formulas by name, or by position. A list of dims is a tensor's shape."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise TypeError(f"expected a list or a mapping of values or dims, such as [{items!r}]")
    if not isinstance(items, Mapping):
        return {index: read_item(item) for index, item in enumerate(items)}
    return {read_name(name): read_item(item) for name, item in items.items()}


def read_name(name: object) -> str:
    if not isinstance(name, str):
        raise InputError(f"a name must be a string, not {name!r}")
    return str.__str__(name)  # a subclass could write itself as anything


def read_item(item: Any) -> Any:
    if isinstance(item, ShapeOrData):
        return item
    return Tensor(item) if isinstance(item, (list, tuple)) else formula(item)


def read_statements(conditions: Conditions) -> list[Statement]:
    return [
        item if isinstance(item, Statement) else Statement(known_condition(item))
        for item in conditions_in(conditions)
    ]


def symbols_by_name(items: Iterable[Any], statements: Iterable[Statement]) -> dict[str, Symbol]:
    """Every symbol that results or conditions need, sorted."""
    formulas = [*(size for item in items for size in dims_of(item))]
    formulas += [statement.condition for statement in statements]
    symbols = {symbol for found in formulas for symbol in symbols_in(found)}
    return {symbol.name: symbol for symbol in sorted(symbols, key=sort_key)}
