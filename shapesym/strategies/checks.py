"""Testing your own simplifier or shape rule against evaluation."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice, pairwise, product
from typing import Any, TypeVar

import hypothesis
from hypothesis import strategies as st

from shapesym.caching import cached
from shapesym.dims import Condition, Symbol, Unknown, evaluate, symbols_in
from shapesym.dims.broadcasting import broadcast_dims
from shapesym.dims.nodes import sort_key
from shapesym.dims.parsing import formula
from shapesym.errors import InputError, ShapeError
from shapesym.facts import Facts
from shapesym.strategies.arguments import DEFAULT_SYMBOLS, Symbols, as_symbols, check_bound
from shapesym.strategies.facts import Assumptions, all_hold, as_conditions, bindings
from shapesym.strategies.formulas import dim_texts
from shapesym.values import Tensor, free_symbols

T = TypeVar("T")
Sizes = Mapping[str, int]
# Compares one example at some sizes, and says whether there was anything to compare.
Comparison = Callable[[Sizes], bool]

_SMALL_POINTS = 64

_OPERATIONS: dict[object, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.And: all,
    ast.Or: any,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    "abs": abs,
    "min": min,
    "max": max,
    "broadcast": lambda *sizes: broadcast_dims(sizes),
}


def check_simplifier(
    simplifier: Callable[[Any], Any],
    formulas: st.SearchStrategy[Any] | None = None,
    *,
    symbols: Symbols = DEFAULT_SYMBOLS,
    assume: Assumptions = (),
    max_examples: int = 500,
    seed: int = 0,
) -> None:
    """Check that `simplifier` keeps the value of `formulas` at all sizes that meet `assume`.

    The formulas are `dim_texts(symbols=symbols)` by default. The simplifier returns a text, a dim
    or a condition. Raises AssertionError with a minimal formula and sizes at which it is wrong.
    """
    named = as_symbols(symbols)

    def prepare(source: Any) -> Comparison:
        result = simplifier(source)
        _check_symbols(free_symbols(source), named, source)
        if result == source:
            return lambda sizes: True
        if isinstance(parsed := formula(result), Unknown):
            return lambda sizes: False
        _check_symbols(symbols_in(parsed), named, result)
        return partial(_compare_formulas, source, result)

    examples = dim_texts(symbols=named) if formulas is None else formulas
    _search(examples, prepare, named, as_conditions(assume), max_examples, seed)


def _compare_formulas(source: Any, result: Any, sizes: Sizes) -> bool:
    expected = value_as_written(source, sizes)
    if expected is not None and (actual := value_as_written(result, sizes)) != expected:
        outcome = "has no value" if actual is None else f"is {actual}, not {expected}"
        where = _at(sizes, f"{source} {result}")
        raise AssertionError(f"`{source}` became `{result}`, which{where} {outcome}")
    return expected is not None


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
    named, premises = as_symbols(symbols), as_conditions(assume)

    def prepare(drawn: Sequence[Any]) -> Comparison:
        for tensor in (operand for operand in drawn if isinstance(operand, Tensor)):
            _check_symbols(free_symbols(tensor), named, tensor)
            if tensor.shape is None or any(isinstance(size, Unknown) for size in tensor.shape):
                raise InputError(f"{tensor} has no real shape: use tensors(unknowns=False)")
        facts = Facts(premises)
        try:
            inferred: Tensor | ShapeError = rule(facts, *drawn)
        except ShapeError as error:
            inferred = error
        required = [statement.condition for statement in facts.requirements]
        assumed = [statement.condition for statement in facts.assumptions]

        def compare(sizes: Sizes) -> bool:
            if not all_hold(assumed, sizes):
                return False
            concrete = [_concrete(operand, sizes) for operand in drawn]
            try:
                real = list(reference(*concrete))
            except ValueError:
                return False
            if fault := _fault(inferred, required, real, sizes):
                given = ", ".join(map(str, drawn))
                where = _at(sizes, given)
                raise AssertionError(
                    f"for {given} the rule {fault}, but{where} the shape is {real}"
                )
            return True

        return compare

    _search(operands, prepare, named, premises, max_examples, seed)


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
        if not all_hold((condition,), sizes):
            return f"requires {condition}"
    if inferred.shape is None:
        return None
    is_right = len(inferred.shape) == len(real) and all(
        not is_bound(size) or value_as_written(size, sizes) == length
        for size, length in zip(inferred.shape, real, strict=True)
    )
    return None if is_right else f"gives {inferred}"


def _check_symbols(used: Iterable[Symbol], named: Sequence[Symbol], item: object) -> None:
    if strangers := sorted(set(used) - set(named), key=sort_key):
        raise InputError(f"`{item}` mentions {strangers[0]}, which is not among `symbols`")


def _at(sizes: Sizes, text: str) -> str:
    """` at n = 1`, for the symbols that a text mentions."""
    mentioned = [
        f"{name} = {size}"
        for name, size in sizes.items()
        if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
    ]
    return f" at {', '.join(mentioned)}" if mentioned else ""


def _search(
    examples: st.SearchStrategy[T],
    prepare: Callable[[T], Comparison],
    symbols: Sequence[Symbol],
    premises: Sequence[Condition],
    max_examples: int,
    seed: int,
) -> None:
    """Compare each example at the smallest sizes, and at some that are drawn."""
    check_bound("max_examples", max_examples, 1)
    if not isinstance(examples, st.SearchStrategy):
        raise TypeError(f"expected a Hypothesis strategy, not {examples!r}")
    for premise in premises:
        _check_symbols(premise.symbols, symbols, premise)
    names = [symbol.name for symbol in symbols]
    axes = [(0, 1, 2, 3) if symbol.is_size else (0, 1, -1, -2) for symbol in symbols]
    corners = (point[::-1] for point in islice(product(*reversed(axes)), _SMALL_POINTS))
    grid = [dict(zip(names, point, strict=True)) for point in sorted(corners, key=sum)]
    grid = [sizes for sizes in grid if all_hold(premises, sizes)]
    compared = 0

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=max_examples,
        deadline=None,
        database=None,
        phases=(hypothesis.Phase.generate, hypothesis.Phase.shrink),
        print_blob=False,
        report_multiple_bugs=False,
        verbosity=hypothesis.Verbosity.quiet,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(examples, bindings(symbols=symbols, assume=premises))
    def search(example: T, drawn: Sizes) -> None:
        nonlocal compared
        compared += sum(map(prepare(example), (*grid, drawn)))

    search()
    if not compared:
        raise AssertionError("nothing was checked: no example had a value to compare with")


def value_as_written(source: Any, sizes: Mapping[str, int]) -> int | None:
    """The value of a formula that `dim` or `condition` can read, or None if it has none."""
    try:
        if isinstance(source, str) and "`" not in source:
            return int(_value(_tree(source), sizes))
        return evaluate(source, sizes)
    except ArithmeticError:
        return None


@cached
def _tree(text: str) -> ast.expr:
    return ast.parse(text.strip(), mode="eval").body


def _value(node: ast.expr, sizes: Mapping[str, int]) -> Any:
    match node:
        case ast.Name():
            return sizes[node.id]
        case ast.Constant():
            return node.value
        case ast.BinOp():
            return _OPERATIONS[type(node.op)](_value(node.left, sizes), _value(node.right, sizes))
        case ast.UnaryOp():
            return _OPERATIONS[type(node.op)](_value(node.operand, sizes))
        case ast.BoolOp():
            return _OPERATIONS[type(node.op)](_value(part, sizes) for part in node.values)
        case ast.Compare():
            sides = pairwise(_value(side, sizes) for side in (node.left, *node.comparators))
            steps = zip(node.ops, sides, strict=True)
            return all(_OPERATIONS[type(relation)](*pair) for relation, pair in steps)
        case ast.IfExp():
            return _value(node.body if _value(node.test, sizes) else node.orelse, sizes)
        case ast.Call(func=ast.Name(id=name)):
            return _OPERATIONS[name](*[_value(arg, sizes) for arg in node.args])
    return sizes[ast.unparse(node)]  # an element such as `ends[0]`
