"""The values of one analysis. Equal ones are one object, so that an id stands for a value."""

from __future__ import annotations

from collections.abc import Sequence, Set

from shapesym.dims import Formula, Symbol
from shapesym.engine.graph import check_values
from shapesym.engine.naming import NameUnknowns
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.values import Value
from shapesym.values.passes import MapFormulas, formulas_in


class ValueTable:
    def __init__(self, facts: Facts) -> None:
        self._are_simplified = facts.reasoner.are_simplified
        self._reserve = facts.symbols.reserve
        self._simplify = MapFormulas(facts.simplify)
        self._name_unknowns = NameUnknowns(facts)
        self._interned: dict[Value, Value] = {}
        self._formulas: dict[int, Sequence[Formula]] = {}  # of each interned value
        self._named: set[int] = set()  # the interned values in which every unknown has a symbol

    def _intern(self, value: Value) -> Value:
        found = self._interned.setdefault(value, value)
        if id(found) not in self._formulas:
            self._formulas[id(found)] = formulas_in(found)
        return found

    def intern_all(self, values: dict[str, Value]) -> dict[str, Value]:
        distinct = {id(value): value for value in values.values()}
        if not all(isinstance(value, Value) for value in distinct.values()):
            check_values(values)
        interned = {key: self._intern(value) for key, value in distinct.items()}
        for value in interned.values():
            for item in self._formulas[id(value)]:
                self._reserve(item.symbols)
        return {name: interned[id(value)] for name, value in values.items()}

    def settle(self, value: Value) -> Value:
        """A rule's result as the graph holds it: simplified, without unknown sizes, interned."""
        if id(value) not in self._formulas:
            value = self._intern(value)
        if not self._are_simplified(self._formulas[id(value)]):
            value = self._intern(self._simplify(value))
        if id(value) not in self._named:
            needless = self._name_unknowns.is_needless(value, self._formulas[id(value)])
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
        except ShapeError:  # the facts leave it no value, so the graph has an error already
            pass
        return value

    def mentions(self, value: Value, symbols: Set[Symbol]) -> bool:
        formulas = self._formulas.get(id(value))
        for item in formulas_in(value) if formulas is None else formulas:
            if not symbols.isdisjoint(item.symbols):
                return True
        return False

    def all_current(self, values: dict[str, Value]) -> dict[str, Value]:
        distinct = {id(value): value for value in values.values()}
        changed = {key: new for key, v in distinct.items() if (new := self.current(v)) is not v}
        if not changed:
            return dict(values)
        return {name: changed.get(id(value), value) for name, value in values.items()}
