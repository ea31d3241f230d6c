"""Building a program: the checks that it needs, and its results."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from shapesym.codegen.binding import Binding
from shapesym.codegen.lowering import Lowering, Term
from shapesym.codegen.program import Assign, Instruction, Program, Require
from shapesym.dims import TRUE, UNKNOWN, Condition, Expr, Known, Symbol, Unknown, select, symbols_in
from shapesym.dims.floats import Float, map_formulas
from shapesym.dims.nodes import sort_key
from shapesym.dims.normal_form import conjuncts, is_non_negative
from shapesym.dims.traversal import Substitution, domain
from shapesym.errors import LimitError
from shapesym.facts import Statement
from shapesym.facts.prover import entails
from shapesym.values import Null, RankedTensorArray, ShapeOrData, Tensor, TensorList, Value, Visitor
from shapesym.values.cases import of_cases


class ProgramBuilder:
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
        self._floats = dict(floats or {})  # those that are not yet computed
        self._optional = frozenset((*binding.optional, *self._floats))
        self.checks = Checks(self._optional)
        self._terms = _Terms(self.checks.lower, self._express)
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
            self.checks.instructions.append(Assign(symbol, self.checks.lower.truncated(number)))
            self.binding.known.add(symbol)

    def check(self, statements: Iterable[Statement], verb: str) -> None:
        """Check each condition that the parameters settle. `verb` says why it must hold."""
        for statement in statements:
            why = f"{verb} by {statement.origin}" if statement.origin else verb
            for part in conjuncts(statement.condition):
                if (condition := self._express(part)) is not None:
                    self.checks.condition(condition, why)

    def require_defined(self, label: object, item: Any) -> None:
        """Refuse the sizes at which a result is undefined."""
        for formula in map(self._express, dims_of(item)):
            if formula is not None:
                self.checks.check_defined(formula, _to_compute(label))

    def require_results(self, results: Mapping[Any, Any]) -> None:
        """For results that no analysis vouches for: refuse negative dims too."""
        for label, item in results.items():
            self.require_defined(label, item)
            for size in map(self._express, dims_of(item) if isinstance(item, ShapeOrData) else ()):
                if size is not None:
                    self.checks.unless_proved(is_non_negative(size), _to_compute(label))

    def term(self, item: Any) -> Term:
        """A tensor as its shape, a list or an array as a list of shapes, a formula as its value."""
        return self._terms.of(item)

    def term_where_defined(self, formula: Any) -> Term:
        """A formula that is not checked: where it is undefined, its value is unknown."""
        if (found := self._express(formula)) is None:
            return None
        lower = self.checks.lower
        term = lower(found)
        try:
            for condition in domain(found):
                term = lower.step("select", lower(condition), term, None)
        except LimitError:
            return None
        return term

    def program(self, names: Sequence[Any], ending: Sequence[Instruction]) -> Program:
        """The checks so far, and then instructions that return a result for each name."""
        binding = self.binding
        return Program(
            binding.inputs,
            binding.required,
            binding.defaults,
            binding.reads,
            list(binding.solving()),
            sorted(binding.parameters, key=lambda symbol: symbol in binding.optional),
            self._optional,
            [*self.checks.instructions, *ending],
            names,
        )


class _Terms(Visitor[Term]):
    def __init__(self, lower: Lowering, express: Callable[[Any], Any]) -> None:
        self._lower, self._express = lower, express
        self.of = cache(self._term)

    def _term(self, item: Any) -> Term:
        if isinstance(item, Value):
            return self.visit(item)
        formula = self._express(item)
        return None if formula is None else self._lower(formula)

    def visit_unknown(self, value: Unknown) -> Term:
        return None

    def visit_null(self, value: Null) -> Term:
        return None

    def visit_tensor(self, value: Tensor) -> Term:
        if value.shape is None and value.cases:
            (test, then), rest = value.cases[0], of_cases(value.cases[1:])
            if (found := self.of(test)) is None:
                return None
            return self._lower.step("either", found, self.of(then), self.of(rest))
        if value.shape is None:
            return None
        return self._lower.step("tuple", *map(self.of, value.shape))

    def visit_list(self, value: TensorList) -> Term:
        return self._lower.step("list", *map(self.of, value.items))

    def visit_array(self, value: RankedTensorArray) -> Term:
        if (size := self.of(value.size)) is None:
            return None
        return self._lower.step("repeat", self.of(Tensor(value.shape_hint)), size)


def dims_of(item: Any) -> Sequence[Any]:
    """The formulas that make up a result."""
    return _Dims().visit(item) if isinstance(item, ShapeOrData) else [item]


class _Dims(Visitor[Sequence[Any]]):
    def visit_null(self, value: Null) -> Sequence[Any]:
        return ()

    def visit_tensor(self, value: Tensor) -> Sequence[Any]:
        if not value.cases:
            return value.shape or ()
        (test, then), rest = value.cases[0], of_cases(value.cases[1:])
        return [
            *(select(test, size, 0) for size in (1, *self.visit(then))),
            *(select(test, 0, size) for size in self.visit(rest)),
        ]

    def visit_list(self, value: TensorList) -> Sequence[Any]:
        return [size for item in value.items for size in self.visit(item)]

    def visit_array(self, value: RankedTensorArray) -> Sequence[Any]:
        return [value.size, *(value.shape_hint or ())]


def _to_compute(label: object) -> str:
    result = f"result {label}" if isinstance(label, int) else repr(label)
    return f"required to compute {result}"


class Checks:
    """Collects checks. What one has established, those after it may rely on."""

    def __init__(self, optional: Collection[Symbol]) -> None:
        self.lower = Lowering(self._follows)
        self.instructions: list[Instruction] = []
        self._optional = frozenset(optional)
        self._passed: dict[Condition, None] = {}

    def size(self, symbol: Symbol) -> None:
        test = self.lower.step(">=", symbol, 0)
        self.instructions.append(
            Require(test, f"{symbol} >= 0 is required of every size", [symbol])
        )

    def condition(self, condition: Condition, why: str) -> None:
        self.check_defined(condition, why)
        self._check(condition, why)

    def check_defined(self, formula: Known | Condition, why: str) -> None:
        """Refuse the sizes at which a formula is undefined."""
        with suppress(LimitError):
            for condition in domain(formula):
                self.unless_proved(condition, why)

    def unless_proved(self, condition: Condition, why: str) -> None:
        if not self._follows(condition):
            self._check(condition, why)

    def _check(self, condition: Condition, why: str) -> None:
        if condition is not TRUE and condition not in self._passed:
            shown = sorted(condition.symbols, key=sort_key)
            self.instructions.append(Require(self.lower(condition), f"{condition} is {why}", shown))
            self._passed[condition] = None

    def _follows(self, claim: Condition) -> bool:
        # A check on a symbol that may be unknown is skipped whenever it is.
        unsure = self._optional - claim.symbols
        return entails(tuple(c for c in self._passed if unsure.isdisjoint(c.symbols)), claim)
