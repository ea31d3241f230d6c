"""The values of one analysis. Equal ones are one object, so that an id stands for a value."""

from __future__ import annotations

from shapesym.engine.naming import NameUnknowns
from shapesym.errors import ShapeError
from shapesym.facts import Facts
from shapesym.values import Value
from shapesym.values.passes import MapFormulas


class ValueTable:
    def __init__(self, facts: Facts) -> None:
        self._facts = facts
        self._simplify = MapFormulas(facts.simplify)
        self._name_unknowns = NameUnknowns(facts)
        self._interned: dict[Value, Value] = {}
        self._simplified: dict[int, Value] = {}
        self._simplified_in: object = None

    def intern_all(self, values: dict[str, Value]) -> dict[str, Value]:
        distinct = {id(value): value for value in values.values()}
        interned = {key: self._interned.setdefault(v, v) for key, v in distinct.items()}
        return {name: interned[id(value)] for name, value in values.items()}

    def settle(self, value: Value) -> Value:
        """A rule's result as the graph holds it: simplified, without unknown sizes, interned."""
        if self._simplified_in is self._facts.state and self._simplified.get(id(value)) is value:
            return value
        value = self._name_unknowns(self._simplify(value))
        return self._interned.setdefault(value, value)

    def current(self, value: Value) -> Value:
        """An interned value, simplified by all that is known by now."""
        if self._simplified_in is not self._facts.state:
            self._simplified, self._simplified_in = {}, self._facts.state
        found = self._simplified.get(id(value))
        if found is None:
            try:
                found = self._simplify(value)
            except ShapeError:  # the facts leave it no value, so the graph has an error already
                found = value
            if found is not value:
                found = self._interned.setdefault(found, found)
            self._simplified[id(value)] = self._simplified[id(found)] = found
        return found

    def all_current(self, values: dict[str, Value]) -> dict[str, Value]:
        distinct = {id(value): value for value in values.values()}
        current = {key: self.current(value) for key, value in distinct.items()}
        return {name: current[id(value)] for name, value in values.items()}
