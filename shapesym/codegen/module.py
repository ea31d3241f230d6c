"""A generated module: its checks, its results and its text."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from shapesym.codegen.binding import Binding
from shapesym.codegen.lowering import Lowering, Term
from shapesym.codegen.python import Body, Identifiers, literal
from shapesym.codegen.runtime import helper_sources
from shapesym.dims import TRUE, UNKNOWN, Condition, Expr, Known, Symbol, select, symbols_in
from shapesym.dims.floats import Float, map_formulas
from shapesym.dims.nodes import sort_key
from shapesym.dims.normal_form import conjuncts, is_non_negative
from shapesym.dims.traversal import Substitution, domain
from shapesym.errors import LimitError
from shapesym.facts import Statement
from shapesym.facts.prover import entails
from shapesym.values import Null, RankedTensorArray, ShapeOrData, Tensor, TensorList
from shapesym.values.cases import of_cases


class Module:
    """Collects the function that takes symbols.

    `definitions` gives further symbols a formula, and `floats` a float that they are cut from.
    """

    def __init__(
        self,
        binding: Binding,
        definitions: Mapping[Expr, Known] | None = None,
        floats: Mapping[Symbol, Float] | None = None,
    ) -> None:
        self.binding = binding
        self._definitions = definitions or {}
        self._identifiers = Identifiers(binding.parameters)
        self._floats = dict(floats or {})  # those that are not yet computed
        optional = {*binding.optional, *self._floats}
        self.body = Body(self._identifiers, optional)
        self.checks = Checks(self.body, optional)
        self._terms: dict[Any, Term] = {}
        for symbol in binding.parameters:
            if symbol.is_size:
                self.checks.size(symbol)

    def _express(self, formula: Any) -> Any:
        if not symbols_in(formula).isdisjoint(self._definitions):
            try:
                formula = Substitution(self._definitions)(formula)
            except (ArithmeticError, LimitError):
                return None
        for symbol in sorted(symbols_in(formula) & self._floats.keys(), key=sort_key):
            self._compute(symbol)
        return self.binding.express(formula)

    def _compute(self, symbol: Symbol) -> None:
        """Assign a symbol that a float defines, if the parameters settle that float."""

        def expressed(formula: Any) -> Any:
            found = self._express(formula)
            return UNKNOWN if found is None else found

        number = map_formulas(self._floats.pop(symbol, UNKNOWN), expressed)
        if number is not UNKNOWN:
            self.body.assign(symbol, self.checks.lower.truncated(number))
            self.binding.known.add(symbol)

    def check(self, statements: Iterable[Statement], verb: str) -> None:
        """Check each condition that the parameters settle. `verb` says why it must hold."""
        for statement in statements:
            why = f"{verb} by {statement.origin}" if statement.origin else verb
            for part in conjuncts(statement.condition):
                if (condition := self._express(part)) is not None:
                    self.checks.condition(condition, why)

    def require_value(self, label: object, item: Any) -> None:
        """Refuse the sizes at which a result has no value."""
        for formula in map(self._express, dims_of(item)):
            if formula is not None:
                self.checks.has_value(formula, _to_compute(label))

    def require_results(self, results: Mapping[Any, Any]) -> None:
        """For results that no analysis vouches for: refuse negative dims too."""
        for label, item in results.items():
            self.require_value(label, item)
            for size in map(self._express, dims_of(item) if isinstance(item, ShapeOrData) else ()):
                if size is not None:
                    self.checks.unless_proved(is_non_negative(size), _to_compute(label))

    def term(self, item: Any) -> Term:
        """A tensor as its shape, a list or an array as a list of shapes, a formula as its value."""
        if item not in self._terms:
            self._terms[item] = self._term(item)
        return self._terms[item]

    def _term(self, item: Any) -> Term:
        step = self.checks.lower.step
        if isinstance(item, Tensor) and item.cases and item.shape is None:
            test, then = item.cases[0]
            if (found := self.term(test)) is None:
                return None
            return step("select", found, self.term(then), self.term(of_cases(item.cases[1:])))
        if isinstance(item, Tensor):
            return None if item.shape is None else step("tuple", *map(self.term, item.shape))
        if isinstance(item, TensorList):
            return step("list", *map(self.term, item.items))
        if isinstance(item, RankedTensorArray):
            size = self.term(item.size)
            return (
                size if size is None else step("repeat", self.term(Tensor(item.shape_hint)), size)
            )
        formula = None if isinstance(item, Null) else self._express(item)
        return None if formula is None else self.checks.lower(formula)

    def source(
        self,
        title: str,
        names: Sequence[object],
        entries: Sequence[tuple[str, str]],
        finish: Callable[[str], str],
    ) -> str:
        """The module's text. `entries` names and describes the function that takes inputs, then
        the one that takes symbols; `finish` makes the result of the first from a call of the other.
        """
        (outer, outer_doc), (inner, inner_doc) = entries
        binding, identifiers = self.binding, self._identifiers
        symbols = sorted(binding.parameters, key=lambda symbol: symbol in binding.optional)
        parameters = [identifiers[s] + "=None" * (s in binding.optional) for s in symbols]
        reading = Body(identifiers, binding.optional)
        binding.write(reading, identifiers)
        call = f"{inner}({', '.join(identifiers[symbol] for symbol in symbols)})"
        reading.line(f"return {finish(call)}")
        parts = [
            [f'"""{title} Generated by shapesym."""'],
            _function(outer, "inputs, data=None", outer_doc, reading),
            _function(inner, ", ".join(parameters), inner_doc, self.body),
            *([source] for source in helper_sources(binding.helpers | self.body.helpers)),
            [*_table("INPUTS", binding.required), *_table("NAMES", names)],
        ]
        return "\n\n\n".join("\n".join(lines) for lines in parts) + "\n"


def dims_of(item: Any) -> Sequence[Any]:
    """The formulas that make up a result."""
    if isinstance(item, Tensor) and item.cases:
        (test, then), rest = item.cases[0], of_cases(item.cases[1:])
        return [
            *(select(test, size, 0) for size in (1, *dims_of(then))),
            *(select(test, 0, size) for size in dims_of(rest)),
        ]
    if isinstance(item, Tensor):
        return item.shape or ()
    if isinstance(item, TensorList):
        return [size for tensor in item.items for size in tensor.shape or ()]
    if isinstance(item, RankedTensorArray):
        return [item.size, *(item.shape_hint or ())]
    return () if isinstance(item, Null) else [item]


def _to_compute(label: object) -> str:
    return f"required to compute {'result ' * isinstance(label, int)}{label!r}"


def _function(name: str, parameters: str, doc: str, body: Body) -> list[str]:
    return [f"def {name}({parameters}):", f'    """{doc}"""', *body.render()]


def _table(name: str, items: Sequence[object]) -> Iterator[str]:
    yield f"{name} = ("
    yield from (f"    {literal(item)}," for item in items)
    yield ")"


def run_source(source: str) -> dict[str, Any]:
    """The namespace of a generated module."""
    namespace: dict[str, Any] = {"__name__": "shapes"}
    exec(compile(source, "<shapesym>", "exec"), namespace)
    return namespace


class Checks:
    """Writes checks into a body. What one has established, those after it may rely on."""

    def __init__(self, body: Body, optional: Collection[Symbol]) -> None:
        self.lower = Lowering(self._follows)
        self._body = body
        self._optional = frozenset(optional)
        self._passed: dict[Condition, None] = {}

    def size(self, symbol: Symbol) -> None:
        test = self.lower.step(">=", symbol, 0)
        self._body.require(test, f"{symbol} >= 0 is required of every size", [symbol])

    def condition(self, condition: Condition, why: str) -> None:
        self.has_value(condition, why)
        self._check(condition, why)

    def has_value(self, formula: Known | Condition, why: str) -> None:
        """Refuse the sizes at which a formula divides by zero or cannot broadcast."""
        with suppress(LimitError):
            for condition in domain(formula):
                self.unless_proved(condition, why)

    def unless_proved(self, condition: Condition, why: str) -> None:
        if not self._follows(condition):
            self._check(condition, why)

    def _check(self, condition: Condition, why: str) -> None:
        if condition is not TRUE and condition not in self._passed:
            shown = sorted(condition.symbols, key=sort_key)
            self._body.require(self.lower(condition), f"{condition} is {why}", shown)
            self._passed[condition] = None

    def _follows(self, claim: Condition) -> bool:
        # A check on a symbol that may be None is skipped whenever it is.
        unsure = self._optional - claim.symbols
        return entails(tuple(c for c in self._passed if unsure.isdisjoint(c.symbols)), claim)
