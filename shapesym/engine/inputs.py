"""A graph's inputs: their symbols, and the shapes that a user gives them in any host."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, TypeAlias

from shapesym.dims import (
    TRUE,
    UNKNOWN,
    Condition,
    ConditionLike,
    Dim,
    DimLike,
    Expr,
    Known,
    Symbol,
    dim,
    ge,
    ne,
    select,
    symbols,
)
from shapesym.dims.floats import operation
from shapesym.dims.nodes import sort_key
from shapesym.dims.normal_form import flag
from shapesym.dims.parsing import known_condition
from shapesym.dims.traversal import Substitution
from shapesym.engine.graph import Graph, check_values
from shapesym.engine.unknowns import INDEX_DTYPES, float_inputs, has_few_elements
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.text import split_outside_brackets, suggestion
from shapesym.values import (
    Element,
    RankedTensorArray,
    Shape,
    Tensor,
    TensorList,
    Value,
    free_symbols,
    substitute,
)
from shapesym.values.passes import Rewriter, formulas_in

Given: TypeAlias = "str | Iterable[DimLike | None]"
Shapes: TypeAlias = Mapping[str, Given]
SizeNames: TypeAlias = Symbol | Iterable[Symbol | str]


def _real(dtype: str, name: str, index: int) -> Element:
    """An element of a float input, which a caller gives as a double."""
    return operation("cast", dtype, operation("input", "float64", Symbol(name, index)))


# For each dtype whose elements steer shapes, how to name one.
_ELEMENTS: dict[str | None, Callable[[str, int], Element]] = {
    "bool": flag,
    **dict.fromkeys(INDEX_DTYPES, Symbol),
    **{dtype: partial(_real, dtype) for dtype in ("float32", "float64")},
}


def axis_name(input_name: str, axis: int) -> str:
    """The name of a size that its input leaves unnamed."""
    return f"{_stem(input_name)}_dim{axis}"


def generated_symbols(inputs: Mapping[str, Value]) -> set[Symbol]:
    """The sizes that have `axis_name`'s name for their own axis, as in an annotated file."""
    return {
        size
        for name, value in inputs.items()
        if isinstance(value, Tensor)
        for axis, size in enumerate(value.shape or ())
        if isinstance(size, Symbol)
        and "_dim" in size.name
        and size.name.rstrip("_") == axis_name(name, axis)
    }


def axis_aliases(inputs: Mapping[str, Value]) -> dict[str, Symbol]:
    """The sizes that are whole axes, by `axis_name`, where no size has that name already."""
    taken = {symbol.name for symbol in _input_symbols(inputs)}
    found: dict[str, Symbol] = {}
    for name, value in inputs.items():
        if isinstance(value, Tensor):
            for axis, size in enumerate(value.shape or ()):
                if isinstance(size, Symbol) and (alias := axis_name(name, axis)) not in taken:
                    found.setdefault(alias, size)
    return found


def _stem(input_name: str) -> str:
    return re.sub(r"[^0-9A-Za-z_]+", "_", input_name).strip("_") or "input"


class _NameInput(Rewriter):
    """Gives each unknown of one input a symbol that is named after the input."""

    def __init__(self, name: str, taken: set[str], generated: set[Symbol]) -> None:
        self._name, self._taken, self._generated = name, taken, generated

    def _size(self, size: Dim, name: str) -> Dim:
        if size is not UNKNOWN:
            return size
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self._generated.add(Symbol(name))
        return Symbol(name)

    def _sized(self, name: str, tensor: Tensor) -> Tensor:
        if tensor.shape is None or UNKNOWN not in tensor.shape:
            return tensor
        shape = [self._size(size, axis_name(name, axis)) for axis, size in enumerate(tensor.shape)]
        return replace(tensor, shape=tuple(shape))

    def visit_tensor(self, value: Tensor) -> Value:
        name = self._name
        named = _ELEMENTS.get(value.dtype)
        if named is None or not has_few_elements(value):
            return self._sized(name, value)
        # A size may be named `x[0]` already; the walk then gives the element a fresh symbol.
        data = [
            named(name, i) if item is UNKNOWN and f"{name}[{i}]" not in self._taken else item
            for i, item in enumerate(value.elements or ())
        ]
        return replace(value, data=tuple(data))

    def visit_list(self, value: TensorList) -> Value:
        items = [self._sized(f"{self._name}_{i}", item) for i, item in enumerate(value.items)]
        return replace(value, items=tuple(items))

    def visit_array(self, value: RankedTensorArray) -> Value:
        return replace(value, size=self._size(value.size, f"{_stem(self._name)}_length"))


def name_inputs(graph: Graph) -> tuple[dict[str, Value], list[Symbol], set[Symbol]]:
    """The inputs with a symbol for each unknown, their symbols in order, and the generated ones."""
    check_values(graph.inputs)
    taken = {symbol.name for symbol in _input_symbols(graph.inputs)}
    generated = set(graph.unnamed)
    inputs = {name: _NameInput(name, taken, generated)(x) for name, x in graph.inputs.items()}
    return inputs, _input_symbols(inputs), generated


def _input_symbols(inputs: Mapping[str, Value]) -> list[Symbol]:
    found = [item for value in dict.fromkeys(inputs.values()) for item in formulas_in(value)]
    return list(dict.fromkeys(s for item in found for s in sorted(item.symbols, key=sort_key)))


def declare_inputs(facts: Facts, graph: Graph) -> tuple[dict[str, Value], list[Symbol]]:
    """Tell the facts of the inputs' symbols. Returns the inputs with those, and the symbols."""
    inputs, in_order, unnamed = name_inputs(graph)
    facts.declare_inputs(in_order, unnamed)
    for fact in non_negative_sizes(inputs):
        facts.learn(fact)
    return inputs, in_order


def non_negative_sizes(inputs: Mapping[str, Value]) -> Iterator[Condition]:
    """What it says that the inputs exist: one of shape `[n - 3]` gives `n >= 3`."""
    for value in inputs.values():
        if isinstance(value, Tensor) and not value.optional:
            for size in value.shape or ():
                if isinstance(fact := ge(size, 0), Condition) and fact is not TRUE:
                    yield fact


def assume_of_inputs(
    facts: Facts, assumptions: Sequence[ConditionLike], inputs: dict[str, Value]
) -> None:
    """Take the user's assumptions, which may name the inputs' symbols and no others."""
    own = _input_symbols(inputs) if assumptions else []
    known = [symbol.name for symbol in own]
    aliases = axis_aliases(inputs) if assumptions else {}
    for assumption in assumptions:
        named = known_condition(assumption)
        if used := {s: aliases[s.name] for s in named.symbols if s.name in aliases}:
            assumption = Substitution(dict[Expr, Known](used.items()))(named)
        parsed = known_condition(assumption)
        for name in sorted(symbol.name for symbol in parsed.symbols):
            if name not in known:
                raise no_such_size(f"`{assumption}`", name, known)
        if reals := parsed.symbols & float_inputs(inputs.values()):
            raise InputError(
                f"`{assumption}` is about integers, but {min(map(str, reals))} is a float"
            )
        typed = with_element_types(parsed, own)
        facts.assume(assumption if typed is parsed else typed)


def with_element_types(stated: Condition, own: Iterable[Symbol]) -> Condition:
    """A condition in which each element is a bool or an integer as the input's is.

    So `cached[0] == 1` means `cached[0]`, and for integers `k[0]` means `k[0] != 0`.
    """
    elements = {symbol.name: symbol for symbol in own if symbol.index is not None}
    retyped: dict[Expr, Any] = {
        symbol: select(ne(meant, 0), 1, 0) if symbol.is_flag else meant
        for symbol in stated.symbols
        if (meant := elements.get(symbol.name, symbol)) is not symbol
    }
    if not retyped:
        return stated
    typed: Condition = Facts().simplify(Substitution(retyped)(stated))
    return typed


def sizes_named(names: SizeNames, inputs: dict[str, Value]) -> frozenset[Symbol]:
    """The symbols of the inputs that `may_be_empty` names."""
    known = {symbol.name: symbol for symbol in _input_symbols(inputs)}
    if isinstance(names, (str, Symbol)):
        names = [names] if isinstance(names, Symbol) or names in known else symbols(names)
    listed = [name.name if isinstance(name, Symbol) else name for name in names]
    for name in listed:
        if name not in known:
            raise no_such_size("may_be_empty", name, list(known))
    return frozenset(known[name] for name in listed)


def no_such_size(subject: str, name: str, known: list[str]) -> InputError:
    hint = suggestion(str(name), known) or f"; the sizes are {', '.join(known) or 'fixed'}"
    return InputError(f"{subject} names {name!r}, which no input has{hint}")


def expand_patterns(shapes: Shapes, names: Collection[str]) -> dict[str, Given]:
    """Shapes by input, where a key that names none may be a pattern with `*` and `?`.

    A whole name comes before a pattern, and a later pattern before an earlier one.
    """
    patterns = [key for key in shapes if key not in names and re.search("[*?]", str(key))]
    found: dict[str, Given] = {}
    for pattern in patterns:
        matches = [name for name in names if fnmatchcase(name, pattern.replace("[", "[[]"))]
        if not matches:
            raise InputError(f"no input matches {pattern!r}{suggestion(pattern, names)}")
        given = shapes[pattern]
        found |= dict.fromkeys(matches, given if isinstance(given, str) else list(given))
    return found | {key: shape for key, shape in shapes.items() if key not in patterns}


def renamed_sizes(
    inputs: Mapping[str, Value], rename: Mapping[str, str]
) -> tuple[dict[str, Value], dict[Symbol, Symbol]]:
    """The inputs with other names for some sizes, and the new symbol for each old one.

    A size is found by its name, or by its input and axis, as `x_dim2`.
    """
    named, in_order, generated = name_inputs(Graph(dict(inputs)))
    known = axis_aliases(named) | {symbol.name: symbol for symbol in in_order if symbol.is_size}
    new: dict[Symbol, Symbol] = {}
    for old, name in rename.items():
        if old not in known:
            raise no_such_size("the renaming", old, [s.name for s in in_order if s.is_size])
        if not isinstance(name, str) or not name.isidentifier():
            raise InputError(f"cannot rename {old!r} to {name!r}, which is not an identifier")
        if new.setdefault(known[old], Symbol(name)).name != name:
            raise InputError(f"the size {known[old].name!r} is renamed twice")
    # What had no name and gets none stays unknown, so that it is named as a generated size again.
    dims: dict[Symbol, Dim] = {**dict.fromkeys(generated, UNKNOWN), **new}
    changed = {
        name for name, value in named.items() if not new.keys().isdisjoint(free_symbols(value))
    }
    return {n: substitute(named[n], dims) if n in changed else x for n, x in inputs.items()}, new


def given_shape(
    name: str,
    declared: Shape | None,
    given: Given,
    *,
    labels: Mapping[str, Dim] | None = None,
    may_override: bool = False,
    cure: str = "",
) -> Shape:
    """An input's shape as a user gives it: dims, or a string such as `batch,3,max(h, 8)`.

    With `may_override` it replaces the declared shape, and None or -1 leaves a size unknown.
    Otherwise those keep the declared size, and a fixed one cannot change; `cure` ends that error.
    `labels` has the names that the host's file uses for dims, which need no backticks.
    """
    try:
        sizes = _split(given) if isinstance(given, str) else given
        shape = tuple(_size(size, labels or {}) for size in sizes)
    except (InputError, ShapeError) as error:
        raise InputError(f"in the shape of {name!r}: {error}") from None
    if declared is not None and len(declared) != len(shape):
        raise InputError(
            f"the input {name!r} has rank {len(declared)}, but its new shape has rank {len(shape)}"
        )
    if declared is None or may_override:
        return shape
    for axis, (old, new) in enumerate(zip(declared, shape, strict=True)):
        if isinstance(old, int) and new not in (old, UNKNOWN):
            raise InputError(
                f"axis {axis} of {name!r} has the fixed size {old}, so it cannot be {new}{cure}"
            )
    return tuple(old if new is UNKNOWN else new for old, new in zip(declared, shape, strict=True))


def _size(given: DimLike | None, names: Mapping[str, Dim]) -> Dim:
    if isinstance(given, str) and given in names and not given.isdecimal():
        return names[given]
    size = UNKNOWN if given is None else dim(given)
    if isinstance(size, int) and size < -1:
        raise InputError(f"a size cannot be {size}")
    return UNKNOWN if size == -1 else size


def _split(text: str) -> list[str]:
    text = text.strip()
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1].strip()
    return split_outside_brackets(text) if text else []
