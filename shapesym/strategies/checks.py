"""Testing your own simplifier or shape rule against evaluation."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice, product
from random import Random
from typing import Any, NamedTuple, TypeVar

import hypothesis
from hypothesis import strategies as st

from shapesym.dims import Condition, Formula, Symbol, Unknown, evaluate, symbols_in
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import formula, signed_names
from shapesym.dims.traversal import holds_at
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.limits import MAX_SHRUNK_FAILURES
from shapesym.strategies.arguments import DEFAULT_SYMBOLS, Symbols, as_symbols, check_bound
from shapesym.strategies.facts import Assumptions, as_conditions, bindings
from shapesym.strategies.formulas import OPERATORS, Grammar, is_readable
from shapesym.strategies.shrinking import operators_of, shrink_formula, shrink_sizes
from shapesym.strategies.targets import Evaluator, Sizes, Target, python_evaluator
from shapesym.values import Tensor, free_symbols

T = TypeVar("T")

_SMALL_POINTS = 64
_DRAWN_POINTS = 64
# In whatever syntax a target prints. `+` and `-` are left out, as they come and go with constants.
_PRINTED_OPERATOR = re.compile(r"\w+\(|\*\*|[/%]")


class SimplifierReport(NamedTuple):
    """How many distinct formulas were compared, how many of those the simplifier changed, and how
    many were skipped, since they are undefined at all sizes or the result was unknown."""

    compared: int
    changed: int
    skipped: int


class _Space:
    """The sizes that meet the user's assumptions: the smallest, and a strategy for others."""

    def __init__(self, symbols: Symbols, assume: Assumptions) -> None:
        self.symbols = as_symbols(symbols)
        self.premises = as_conditions(assume, self.symbols)
        self.names = [symbol.name for symbol in self.symbols]
        self.signed = signed_names(self.symbols)
        for premise in self.premises:
            self.check_symbols(premise.symbols, premise)
        self.points = bindings(symbols=self.symbols, assume=self.premises)
        axes = [(0, 1, 2, 3) if symbol.is_size else (0, 1, -1, -2) for symbol in self.symbols]
        corners = (point[::-1] for point in islice(product(*reversed(axes)), _SMALL_POINTS))
        grid = (dict(zip(self.names, point, strict=True)) for point in corners)
        self.grid: list[Sizes] = [sizes for sizes in grid if holds_at(self.premises, sizes)]
        self.grid.sort(key=lambda sizes: sum(map(abs, sizes.values())))

    def check_symbols(self, used: Iterable[Symbol], item: object) -> None:
        # Another library prints a signed symbol by its plain name.
        strangers = set(used) - set(self.symbols) - set(map(Symbol, self.signed))
        if strangers:
            first = min(strangers, key=sort_key)
            raise InputError(f"`{item}` mentions {first}, which is not among `symbols`")


def check_simplifier(
    simplifier: Callable[[Any], Any],
    formulas: st.SearchStrategy[Any] | None = None,
    *,
    target: Target | None = None,
    symbols: Symbols = DEFAULT_SYMBOLS,
    assume: Assumptions = (),
    max_examples: int = 500,
    seed: int = 0,
) -> SimplifierReport:
    """Check that `simplifier` keeps the value of `formulas` at all sizes that meet `assume`.

    By default the formulas are distinct strings like those of `dim_texts`. With a `target` they use
    only its operators, and the simplifier gets them built. It returns a string, a dim, a condition,
    a SymPy expression, or whatever the target can evaluate.

    Raises AssertionError with a line for each distinct bug: a minimal formula, and either sizes at
    which the result is wrong or the exception that was raised.
    """
    _check_arguments(
        st.none() if formulas is None else formulas, max_examples, simplifier=simplifier
    )
    if not isinstance(target, Target | None):
        raise TypeError(f"target must be a Target, not {target!r}")
    space = _Space(symbols, assume)
    if formulas is None:
        grammar = Grammar(space.symbols, operators=target.operators if target else OPERATORS)
        examples: list[Any] = _sample(grammar, max_examples, seed)
        within = None
    else:
        given = _draw(formulas, max_examples, seed)
        examples = list({str(example): example for example in given}.values())
        # Hypothesis stops early once it has drawn all that there is, as from a list of formulas.
        within = set(map(str, examples)) if len(given) < max_examples else None
    # The fewer the formulas, the more sizes each of them gets.
    drawn = _draw(space.points, max(_DRAWN_POINTS, max_examples // len(examples)), seed)
    trial = _Trial(simplifier, target, space, [*space.grid, *drawn])

    outcomes = [trial.run(example) for example in examples]
    if failures := [outcome for outcome in outcomes if isinstance(outcome, _Failure)]:
        bugs = trial.distinct_bugs(failures, within)
        lines = [bug.message for bug in bugs]
        if formulas is not None and within is None:  # shrinking may have left the user's strategy
            lines = [f"{bug.message} (drawn as `{bug.drawn}`)" for bug in bugs]
        if len(bugs) > 1:
            lines.insert(0, f"{len(failures)} of {len(examples)} formulas failed. Shrunk:")
        cause = next((bug.error for bug in bugs if bug.error is not None), None)
        raise AssertionError("\n".join(lines)) from cause
    skipped = outcomes.count("skipped")
    if skipped == len(examples):
        raise AssertionError("nothing was checked: no formula had a defined result to compare")
    return SimplifierReport(len(examples) - skipped, outcomes.count("changed"), skipped)


class _Failure(NamedTuple):
    source: Any
    message: str
    symptom: object  # the type of the error, or the operators in the wrong result
    error: Exception | None = None
    drawn: Any = None  # the formula before shrinking


class _Trial:
    """A simplifier, and the sizes at which its results are compared."""

    def __init__(
        self,
        simplifier: Callable[[Any], Any],
        target: Target | None,
        space: _Space,
        points: Sequence[Sizes],
    ) -> None:
        self._simplifier, self._target = simplifier, target
        self._space, self._points = space, points
        self._shrunk: dict[str, _Failure | str] = {}  # many failures shrink through one formula

    def run(self, source: Any) -> _Failure | str:
        """A failure, or one of "kept", "changed" and "skipped"."""
        self._space.check_symbols(free_symbols(source), source)
        if _is_unknown(source):
            return "skipped"
        expected = partial(_defined, _evaluator(source, self._space.signed))
        if all(expected(sizes) is None for sizes in self._points):
            return "skipped"
        if self._target:
            self._target.check_operators(str(source))
        try:
            given = self._target.build(str(source)) if self._target else source
            before = str(given)  # the simplifier may work in place
            result = self._simplifier(given)
        except Exception as error:
            message = f"`{source}` raised {type(error).__name__}: {error}"
            return _Failure(source, message, type(error), error)
        if _is_unknown(result):
            return "skipped"
        actual = partial(_defined, self._read(result, source))

        def is_wrong(sizes: Sizes) -> bool:
            value = expected(sizes)
            return (
                value is not None
                and actual(sizes) != value
                and holds_at(self._space.premises, sizes)
            )

        if (wrong := next(filter(is_wrong, self._points), None)) is None:
            return "kept" if str(result) == before else "changed"
        sizes = shrink_sizes(wrong, is_wrong)
        value = actual(sizes)
        outcome = "is undefined" if value is None else f"is {value}, not {expected(sizes)}"
        where = _at(sizes, f"{source} {result}")
        message = f"`{source}` became `{result}`, which{where} {outcome}"
        return _Failure(source, message, frozenset(_PRINTED_OPERATOR.findall(str(result))))

    def _read(self, result: Any, source: Any) -> Evaluator:
        if self._target and self._target.evaluate and not isinstance(result, str):
            return partial(self._target.evaluate, result)
        try:
            parsed = formula(result, self._space.signed)
        except TypeError as error:
            cure = "return a string, or pass a Target that has `evaluate`"
            raise TypeError(f"cannot read the result for `{source}`: {error}; {cure}") from None
        except InputError as error:
            if hasattr(result, "xreplace"):  # SymPy can say more than a dim can, such as `n/2`
                return partial(_sympy_value, result)
            if isinstance(error.__context__, ArithmeticError):  # such as `n // 0`
                return lambda sizes: None
            raise InputError(f"in the result for `{source}`: {error}") from None
        self._space.check_symbols(symbols_in(parsed), result)
        return _evaluator(result if isinstance(result, str) else parsed, self._space.signed)

    def distinct_bugs(
        self, failures: Sequence[_Failure], within: set[str] | None
    ) -> list[_Failure]:
        """Of the shrunk failures, the shortest for each set of operators and symptom."""

        def length(failure: _Failure) -> int:
            return len(str(failure.source))

        bugs: dict[object, _Failure] = {}
        shortest = sorted(failures, key=length)[:MAX_SHRUNK_FAILURES]
        shrunk = [self._shrink(one, within)._replace(drawn=one.source) for one in shortest]
        for bug in sorted(shrunk, key=length):
            bugs.setdefault((bug.symptom, operators_of(_text(bug.source))), bug)
        return list(bugs.values())

    def _shrink(self, failure: _Failure, within: set[str] | None) -> _Failure:
        source, smallest = failure.source, failure
        if not isinstance(source, str | Formula):
            return failure

        def fails(text: str) -> bool:
            nonlocal smallest
            if within is not None and text not in within:
                return False
            if text not in self._shrunk:
                self._shrunk[text] = self.run(text if isinstance(source, str) else formula(text))
            outcome = self._shrunk[text]
            if not isinstance(outcome, _Failure) or type(outcome.error) is not type(failure.error):
                return False
            is_alike = operators_of(text) == operators_of(str(smallest.source))
            if is_alike and outcome.symptom != smallest.symptom:
                return False  # other constants show another bug
            smallest = outcome
            return True

        shrink_formula(str(source), self._space.symbols, fails)
        return smallest


def _text(source: Any) -> str:
    return source if isinstance(source, str) else str(formula(source))


def _is_unknown(item: object) -> bool:
    if isinstance(item, str) and is_readable(item):
        item = formula(item)
    return isinstance(item, Unknown)


def _sympy_value(expression: Any, sizes: Sizes) -> Any:
    from sympy import Integer

    leaves = (leaf for leaf in expression.free_symbols if str(leaf) in sizes)
    value = expression.xreplace({leaf: Integer(sizes[str(leaf)]) for leaf in leaves})
    if value.is_Boolean:
        return bool(value)
    return value if value.is_finite else None


def _sample(grammar: Grammar, count: int, seed: int) -> list[str]:
    """`count` distinct dims, or fewer if the grammar has too few."""
    rng = Random(seed)
    found: dict[str, None] = {}
    for _ in range(10 * count):
        # A short formula is quick, and has less around a wrong part that could hide it.
        if is_readable(text := grammar.sample(rng, False, rng.choice((1, 1, 2, 2, 3)))):
            found[text] = None
        if len(found) == count:
            break
    return list(found)


def check_rule(
    rule: Callable[..., Tensor],
    reference: Callable[..., Sequence[int]],
    operands: st.SearchStrategy[Sequence[Any]],
    *,
    symbols: Symbols = DEFAULT_SYMBOLS,
    assume: Assumptions = (),
    max_examples: int = 200,
    seed: int = 0,
) -> None:
    """Check the shape that `rule(facts, *operands)` infers against `reference(*operands)`.

    The reference gets each tensor's shape as a tuple of ints, and other operands as they are. It
    returns the real shape, or raises ValueError if the operation cannot run. Wherever it runs, the
    rule's requirements must hold and each known dim must be right. Raises AssertionError with
    minimal operands and sizes otherwise.
    """
    _check_arguments(operands, max_examples, rule=rule, reference=reference)
    space = _Space(symbols, assume)
    compared = 0

    def check(drawn: Sequence[Any], point: Sizes) -> None:
        nonlocal compared
        for tensor in (operand for operand in drawn if isinstance(operand, Tensor)):
            space.check_symbols(free_symbols(tensor), tensor)
            if tensor.shape is None or any(isinstance(size, Unknown) for size in tensor.shape):
                raise InputError(f"{tensor} has no real shape: use tensors(unknowns=False)")
        facts = Facts(space.premises)
        try:
            inferred: Tensor | ShapeError = rule(facts, *drawn)
        except ShapeError as error:
            inferred = error
        required = [statement.condition for statement in facts.requirements]
        assumed = [statement.condition for statement in facts.assumptions]
        for sizes in (*space.grid, point):
            if not holds_at(assumed, sizes):
                continue
            concrete = [_concrete(operand, sizes) for operand in drawn]
            try:
                real = list(reference(*concrete))
            except ValueError:
                continue
            compared += 1
            if fault := _fault(inferred, required, real, sizes):
                given = ", ".join(map(str, drawn))
                where = _at(sizes, given)
                raise AssertionError(
                    f"for {given} the rule {fault}, but{where} the shape is {real}"
                )

    _run(check, (operands, space.points), max_examples, seed)
    if not compared:
        raise AssertionError("nothing was checked: the reference ran on no example")


def _concrete(operand: Any, sizes: Sizes) -> Any:
    if not isinstance(operand, Tensor):
        return operand
    return tuple(evaluate(size, sizes) for size in operand.shape or ())


def _fault(
    inferred: Tensor | ShapeError, required: Sequence[Condition], real: list[int], sizes: Sizes
) -> str | None:
    """What a rule did wrong, given that the operation runs. Its fresh symbols may be anything."""

    def is_bound(item: object) -> bool:
        return not isinstance(item, Unknown) and all(s.name in sizes for s in symbols_in(item))

    if isinstance(inferred, ShapeError):
        return f'raises "{inferred}"'
    if not isinstance(inferred, Tensor):
        raise TypeError(f"the rule must return a Tensor, not {inferred!r}")
    for condition in filter(is_bound, required):
        if not holds_at((condition,), sizes):
            return f"requires {condition}"
    if inferred.shape is None:
        return None
    is_right = len(inferred.shape) == len(real) and all(
        not is_bound(size) or value_as_written(size, sizes) == length
        for size, length in zip(inferred.shape, real, strict=True)
    )
    return None if is_right else f"gives {inferred}"


def _check_arguments(examples: object, max_examples: int, **functions: object) -> None:
    for name, function in functions.items():
        if not callable(function):
            raise TypeError(f"{name} must be a function, not {function!r}")
    if not isinstance(examples, st.SearchStrategy):
        raise TypeError(f"expected a Hypothesis strategy, not {examples!r}")
    check_bound("max_examples", max_examples, 1)


def _at(sizes: Sizes, text: str) -> str:
    """` at n = 1`, for the symbols that a string mentions."""
    mentioned = [
        f"{name} = {size}"
        for name, size in sizes.items()
        if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
    ]
    return f" at {', '.join(mentioned)}" if mentioned else ""


def _run(
    test: Callable[..., None], arguments: Sequence[st.SearchStrategy[Any]], count: int, seed: int
) -> None:
    """Run a Hypothesis test that is seeded, silent and stores nothing."""

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        deadline=None,
        database=None,
        phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
        print_blob=False,
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.tuples(*arguments))
    def search(drawn: tuple[Any, ...]) -> None:
        test(*drawn)

    search()


def _draw(strategy: st.SearchStrategy[T], count: int, seed: int) -> list[T]:
    examples: list[T] = []
    _run(examples.append, (strategy,), count, seed)
    return examples


def value_as_written(source: Any, sizes: Sizes) -> Any:
    """The value of a formula that `dim` or `condition` can read, or None if it is undefined."""
    return _defined(_evaluator(source), sizes)


def _evaluator(source: Any, signed: frozenset[str] = frozenset()) -> Evaluator:
    as_written = python_evaluator(source) if isinstance(source, str) else None
    return as_written or partial(evaluate, formula(source, signed))


def _defined(evaluator: Evaluator, sizes: Sizes) -> Any:
    try:
        return evaluator(sizes)
    except ArithmeticError:
        return None
