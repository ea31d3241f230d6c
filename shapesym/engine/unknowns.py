"""Fresh symbols for the unknowns in values, and the table that interns the values of a walk."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Sequence, Set
from dataclasses import replace
from itertools import chain

from shapesym.dims import UNKNOWN, Dim, Expr, Formula, Known, Symbol, ge, symbols_in
from shapesym.dims.floats import Float
from shapesym.dims.nodes import CHOICE, Broadcast, Select
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import subformulas
from shapesym.engine.graph import check_values
from shapesym.engine.result import Result
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.facts.symbols import is_content
from shapesym.limits import MAX_FORMULA, MAX_NAMED_ELEMENTS, MAX_UNNAMED_OPERATORS
from shapesym.values import Element, RankedTensorArray, Tensor, Value, clear_data, free_symbols
from shapesym.values.cases import of_cases, without_cases
from shapesym.values.passes import MapFormulas, Rewriter, forget, formulas_in
from shapesym.values.variants import constant_count

# A choice among more fresh symbols than this says no more than a new one does.
_MAX_FRESH: dict[type, int] = {Select: 2, Broadcast: 6}
INDEX_DTYPES = ("int32", "int64")
_MAY_BE_SIZES = (*INDEX_DTYPES, None)


def has_few_elements(tensor: Tensor) -> bool:
    """Whether a tensor is small enough for its elements to get symbols."""
    return 0 < (constant_count(tensor.shape) or 0) <= MAX_NAMED_ELEMENTS


def may_hold_sizes(tensor: Tensor) -> bool:
    return tensor.dtype in INDEX_DTYPES and has_few_elements(tensor)


def _may_name_content(tensor: Tensor) -> bool:
    """Whether `NameUnknowns` may give a symbol to an integer tensor's elements, or to them all."""
    if tensor.data:
        return UNKNOWN in tensor.data
    return (tensor.rank == 1 and not tensor.extremes) or has_few_elements(tensor)


def as_size(facts: Facts, size: Known) -> Known:
    """A formula that is the size of something.

    One of tensor data gets a name if only a run can tell that data, or if it is too long to read.
    """
    data = [symbol for symbol in symbols_in(size) if not symbol.is_size and not symbol.is_flag]
    if isinstance(size, int) or not data:
        return size
    if not all(map(facts.is_input, data)) or operator_count(size) > MAX_UNNAMED_OPERATORS:
        return facts.name_size(size)
    if not facts.proves(ge(size, 0)):
        facts.learn(ge(size, 0))
    return size


class NameUnknowns(Rewriter):
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._plain: dict[Formula, bool] = {}

    def is_needless(self, value: Value, formulas: Sequence[Formula]) -> bool:
        """A quick test that most values pass: a tensor with nothing to name."""
        return (
            type(value) is Tensor
            and value.shape is not None
            and not value.cases
            and UNKNOWN not in value.shape
            and (value.dtype not in _MAY_BE_SIZES or not _may_name_content(value))
            and all(map(self._is_plain, formulas))
        )

    def _is_plain(self, item: Formula) -> bool:
        if item not in self._plain:
            of_sizes = all(symbol.is_size for symbol in item.symbols)
            self._plain[item] = of_sizes and not self._says_too_little(item)
        return self._plain[item]

    def _size(self, size: Dim) -> Dim:
        if isinstance(size, int):
            return size
        if not isinstance(size, Expr) or self._says_too_little(size):
            return self._facts.fresh()
        return as_size(self._facts, size)

    def _says_too_little(self, item: Formula) -> bool:
        if item.size > MAX_FORMULA:
            return True
        fresh = self._facts.fresh_symbols
        if len(fresh) < 2 or not item.traits & CHOICE:
            return False
        return any(
            sum(symbol in fresh for symbol in part.symbols) > _MAX_FRESH[type(part)]
            for part in subformulas(item)
            if type(part) in _MAX_FRESH
        )

    def _element(self, item: Element, named: bool) -> Element:
        if isinstance(item, Formula) and self._says_too_little(item):
            item = UNKNOWN
        return self._facts.fresh_element() if named and item is UNKNOWN else item

    def _vector_name(self, name: Symbol | None) -> Symbol:
        return self._facts.fresh_vector() if name is None else name

    def _case(self, tensor: Tensor) -> Tensor:
        """Nothing is learnt of a case's formulas, since they may be no sizes where it is not."""
        short = MapFormulas(lambda item: UNKNOWN if self._says_too_little(item) else item)(tensor)
        if short.shape is None or UNKNOWN not in short.shape:
            return short
        shape = [self._facts.fresh() if size is UNKNOWN else size for size in short.shape]
        return replace(short, shape=tuple(shape))

    def visit_tensor(self, value: Tensor) -> Value:
        if value.cases and any(self._says_too_little(test) for test, _ in value.cases):
            value = without_cases(value)
        if value.cases:
            cases = tuple([(test, self._case(tensor)) for test, tensor in value.cases])
            return value if cases == value.cases else of_cases(cases)
        may_be_shape = value.dtype in _MAY_BE_SIZES
        ends = (*(value.extremes or ()), *(value.columns or ()), value.true_count)
        if any(isinstance(end, Expr) and end.size > MAX_FORMULA for end in ends):
            value = replace(value, extremes=None, columns=None, true_count=None)
        if value.shape is None:
            content = self._vector_name(value.data_name) if may_be_shape else None
            return replace(value, shape_name=self._vector_name(value.shape_name), data_name=content)
        shape = tuple([self._size(size) for size in value.shape])
        is_opaque = len(shape) == 1 and shape != (0,) and not (value.data or value.extremes)
        if may_be_shape and is_opaque and value.data_name is None and not may_hold_sizes(value):
            return replace(value, shape=shape, data_name=self._vector_name(None))
        if shape != value.shape:
            return replace(value, shape=shape)
        named = may_hold_sizes(value)
        items = value.elements if named else value.data
        data = items and tuple([self._element(item, named) for item in items])
        return value if data == value.data else replace(value, data=data)

    def visit_array(self, value: RankedTensorArray) -> Value:
        return replace(value, size=self._size(value.size))


def _by_id(values: Collection[Value]) -> dict[int, Value]:
    """Values by their ids, each once. Most values of a graph are the same object as another."""
    return dict(zip(map(id, values), values, strict=True))


def _replaced(values: dict[str, Value], changes: dict[int, Value]) -> dict[str, Value]:
    """A copy in which the values that have certain ids are others."""
    if not changes:
        return dict(values)
    old = values.values()
    return dict(zip(values, map(changes.get, map(id, old), old), strict=True))


class ValueTable:
    def __init__(self, facts: Facts) -> None:
        self._are_simplified = facts.are_simplified
        self._reserve = facts.reserve
        self._simplify = MapFormulas(facts.simplify)
        self._name_unknowns = NameUnknowns(facts)
        self._interned: dict[Value, Value] = {}
        self._formulas: dict[int, Sequence[Formula]] = {}  # of each interned value
        self.has_guarded = False  # whether any value has had cases
        self._named: set[int] = set()  # the interned values in which every unknown has a symbol

    def _intern(self, value: Value) -> Value:
        found = self._interned.setdefault(value, value)
        if found is value and id(found) not in self._formulas:
            self._formulas[id(found)] = formulas_in(found)
            if type(found) is Tensor and found.cases:
                self.has_guarded = True
        return found

    def intern_all(self, values: dict[str, Value]) -> dict[str, Value]:
        given = _by_id(values.values())
        if not all(isinstance(value, Value) for value in given.values()):
            check_values(values)
        interned = {key: self._intern(value) for key, value in given.items()}
        for value in interned.values():
            for item in self._formulas[id(value)]:
                self._reserve(item.symbols)
        return _replaced(values, interned)

    def settle(self, value: Value) -> Value:
        """A rule's result as the graph holds it: simplified, without unknown sizes, interned."""
        if (formulas := self._formulas.get(id(value))) is None:
            value = self._intern(value)
            formulas = self._formulas[id(value)]
        if formulas and not self._are_simplified(formulas):
            value = self._intern(self._simplify(value))
            formulas = self._formulas[id(value)]
        if id(value) not in self._named:
            needless = self._name_unknowns.is_needless(value, formulas)
            if not needless and (named := self._name_unknowns(value)) is not value:
                return self._intern(named)
            self._named.add(id(value))
        return value

    def current(self, value: Value) -> Value:
        """An interned value, simplified by all that is known by now."""
        formulas = self._formulas.get(id(value))
        try:
            if formulas and not self._are_simplified(formulas):
                return self._intern(self._simplify(value))
        except ShapeError:  # the facts make it undefined, so the graph has an error already
            pass
        return value

    def mentions(self, value: Value, symbols: Set[Symbol]) -> bool:
        formulas = self._formulas.get(id(value))
        for item in formulas_in(value) if formulas is None else formulas:
            if not symbols.isdisjoint(item.symbols):
                return True
        return False

    def all_current(self, values: dict[str, Value]) -> dict[str, Value]:
        old = _by_id(values.values()).items()
        return _replaced(values, {key: new for key, v in old if (new := self.current(v)) is not v})


def prune(result: Result, table: ValueTable) -> None:
    """Forget each fresh element or vector that is in no shape, requirement or bound of a size.

    The elements of float inputs stay only in `result.inputs`, and only if they define a symbol.
    """
    reals = float_inputs(result.inputs.values())
    if not (contents := {*filter(is_content, result.fresh_symbols), *reals}):
        return
    graphs = list(result.top.with_regions())
    values = _by_id([*chain.from_iterable(found.values.values() for found in graphs)])
    touched = {key: v for key, v in values.items() if table.mentions(v, contents)}
    notes = [statement.condition for statement in result.requirements]
    sources = result.fresh_symbols.values()
    bounds = [part for source in sources for part in (source.definition, source.low, source.high)]
    idle = set(contents).difference(
        *map(symbols_in, (*notes, *bounds)), *map(_in_shapes, touched.values())
    )
    for symbol, source in reversed(result.fresh_symbols.items()):
        if source.from_float and symbol not in idle:
            idle -= source.from_float.symbols
    if unused := idle & reals:
        result.inputs = {name: forget(x, unused.__contains__) for name, x in result.inputs.items()}
    idle |= reals
    pruned = {key: forget(value, idle.__contains__) for key, value in touched.items()}
    if touched:
        for found in graphs:
            found.values = _replaced(found.values, pruned)
    result.fresh_symbols = {
        s: origin for s, origin in result.fresh_symbols.items() if s not in idle
    }


def pruned_alone(value: Value, fresh: Container[Symbol]) -> Value:
    """One value without the fresh elements and vectors that are not in its own shapes."""
    idle = {s for s in free_symbols(value) if s in fresh and is_content(s)} - _in_shapes(value)
    return without_float_inputs(forget(value, idle.__contains__) if idle else value)


def without_float_inputs(value: Value) -> Value:
    """A value without the data that a float input gives, which is mostly no size."""
    reals = float_inputs([value])
    return forget(value, reals.__contains__) if reals else value


def float_inputs(values: Iterable[Value]) -> set[Symbol]:
    """The symbols in some values that name an element of a float input."""
    data = (item for value in values for item in getattr(value, "data", None) or ())
    return {symbol for item in data if type(item) is Float for symbol in item.inputs}


def _in_shapes(value: Value) -> frozenset[Symbol]:
    return free_symbols(clear_data(value))
