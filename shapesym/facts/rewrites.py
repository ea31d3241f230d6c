"""The simplifier's rewrites, as a list: each has its identity and its side condition.

A function yields the formulas that its identity gives for one node. In an identity each letter
is an integer of either sign, and `c`, `g` and `r` are constants. A test has z3 check every
identity, and checks that the function does turn its left side into its right.

The rewrites that need no facts and always apply are in `dims/normal_form.py`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import Enum, auto
from itertools import combinations
from math import gcd
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeGuard, TypeVar

from shapesym.dims import FALSE, TRUE, Condition, Expr, Formula, Known, symbols_in
from shapesym.dims.broadcasting import broadcast_dims
from shapesym.dims.factoring import split_factors
from shapesym.dims.nodes import (
    CHOICE,
    EXTREME,
    And,
    Broadcast,
    Comparison,
    Division,
    FloorDiv,
    Max,
    Min,
    Mod,
    NonNegative,
    Or,
    Product,
    Select,
    Sum,
    Zero,
)
from shapesym.dims.normal_form import (
    choose,
    conjoin,
    disjoin,
    greatest,
    is_non_negative,
    is_zero,
    least,
    negate,
    signed_dividend,
)
from shapesym.dims.polynomial import (
    common_factor,
    divide,
    divide_exactly,
    divide_monomial,
    factors_of,
    from_sorted_terms,
    primitive_part,
    terms_of,
)
from shapesym.dims.printing import operator_count
from shapesym.dims.traversal import Substitution, is_total, replace, subformulas
from shapesym.facts.periodic import is_periodic, likely_range, one_division, one_remainder
from shapesym.facts.store import Store

F = TypeVar("F", Known, Condition)
Apply = TypeVar("Apply", bound=Callable[[Any, "Oracle"], Iterable[Any]])

MAX_COMPARED = 8  # operands and terms are tried in pairs or one by one


class Oracle(Protocol):
    """What a rewrite may ask."""

    known: Store
    is_thorough: bool

    def __call__(self, formula: Any) -> Any:
        """A formula simplified."""

    def proves(self, condition: Condition) -> bool: ...

    def proves_any(self, options: list[Condition], about: Formula) -> bool:
        """Whether the `or` of some conditions on the parts of a formula is proved."""

    def decide(self, condition: Condition) -> bool | None: ...

    def given(self, test: Condition, formula: F) -> F:
        """A formula simplified for the case that a test holds."""


class Use(Enum):
    """When the result of a rewrite is taken."""

    ALWAYS = auto()  # it removes an atom or a part of one
    IF_SHORTER = auto()
    IF_PROVED = auto()  # a guess, taken if it is shorter and the prover confirms it
    IN_SEARCH = auto()  # too dear for an analysis, or only a step towards something shorter


class Rewrite(NamedTuple):
    kinds: tuple[type[Formula], ...]
    use: Use
    identity: str
    given: str
    apply: Callable[[Any, Oracle], Iterable[Any]]


REWRITES: list[Rewrite] = []  # in the order in which they are tried


def rewrite(
    *kinds: type[Formula], use: Use, identity: str, given: str = "True"
) -> Callable[[Apply], Apply]:
    def register(apply: Apply) -> Apply:
        REWRITES.append(Rewrite(kinds, use, identity, given, apply))
        return apply

    return register


# Quotients and remainders


@rewrite(
    Sum, Product, FloorDiv, Mod, Min, Max,
    use=Use.IF_SHORTER,
    identity="(x + x % 2) // 2 == (x + 1) // 2",
)  # fmt: skip
def tabulate_period(dim: Expr, ask: Oracle) -> Iterator[Known]:
    if dim.depth > 2 and len(dim.symbols) == 1:
        yield one_division(dim)


@rewrite(
    Sum, Product,
    use=Use.ALWAYS,
    identity="g*(x // (g*c)) == (x - r) // c",
    given="x % (g*c) == r",
)  # fmt: skip
def cancel_exact_quotient(dim: Expr, ask: Oracle) -> Iterator[Known]:
    for term, cofactor, atom in atoms_in_terms(dim):
        if type(atom) is FloorDiv and cofactor not in (1, -1):
            common = common_factor(cofactor, atom.divisor)
            if common != 1 and (residue := _residue(atom, ask)) is not None:
                exact = (atom.dividend - residue) // (atom.divisor // common)
                yield dim - term + cofactor // common * exact


@rewrite(Sum, Product, use=Use.IF_SHORTER, identity="x % d + x // d * d == x")
def expand_remainders(dim: Expr, ask: Oracle) -> Iterator[Known]:
    yield _without_remainders(dim)


@rewrite(Sum, use=Use.IF_SHORTER, identity="x - x // d * d == x % d")
def fold_remainder(dim: Sum, ask: Oracle) -> Iterator[Known]:
    if 1 < len(dim.terms) <= MAX_COMPARED:
        for term, cofactor, atom in atoms_in_terms(dim):
            if type(atom) is FloorDiv and cofactor % atom.divisor == 0:
                x, d = atom.dividend, atom.divisor
                yield dim - term + cofactor // d * (x - x % d)


@rewrite(
    FloorDiv,
    use=Use.ALWAYS,
    identity="(x + r) // (g*c) == x // (g*c)",
    given="x % g == 0 and 0 <= r < g and c > 0",
)
def drop_slack(dim: FloorDiv, ask: Oracle) -> Iterator[Known]:
    if isinstance(dim.divisor, int):
        modulus, residue = ask.known.congruence(dim.dividend)
        if slack := min(residue % gcd(modulus, dim.divisor), terms_of(dim.dividend)[1]):
            yield (dim.dividend - slack) // dim.divisor


@rewrite(Mod, use=Use.ALWAYS, identity="(x + r) % c == r % c", given="x % c == 0")
def known_residue(dim: Mod, ask: Oracle) -> Iterator[Known]:
    if (residue := _residue(dim, ask)) is not None:
        yield residue


@rewrite(FloorDiv, Mod, use=Use.ALWAYS, identity="x % d == x", given="0 <= x < d")
def small_dividend(dim: Division, ask: Oracle) -> Iterator[Known]:
    x, d = dim.dividend, dim.divisor
    if not isinstance(d, int) and _at_most(0, x, ask) and _at_most(x + 1, d, ask):
        yield x if type(dim) is Mod else 0


@rewrite(Mod, use=Use.ALWAYS, identity="x % c == x - r*c", given="r*c <= x < r*c + c")
def within_one_period(dim: Mod, ask: Oracle) -> Iterator[Known]:
    if isinstance(c := dim.divisor, int) and (block := _block(dim.dividend, c, ask)) is not None:
        yield dim.dividend - block * c


@rewrite(FloorDiv, use=Use.IF_SHORTER, identity="(x - x % d) // d == x // d")
def expand_remainders_in_quotient(dim: FloorDiv, ask: Oracle) -> Iterator[Known]:
    yield _without_remainders(dim.dividend) // _without_remainders(dim.divisor)


@rewrite(FloorDiv, use=Use.IF_SHORTER, identity="d*y // (d // c) == c*y", given="d % c == 0")
def scale_exact_divisor(dim: FloorDiv, ask: Oracle) -> Iterator[Known]:
    scale: Known = 1
    for _, _, atom in atoms_in_terms(dim.divisor):
        if _is_constant_quotient(atom) and _residue(atom, ask) is not None:
            scale *= atom.divisor
    if scale != 1:
        yield ask(dim.dividend * scale) // ask(dim.divisor * scale)


@rewrite(
    FloorDiv,
    use=Use.IF_SHORTER,
    identity="(d + 1)*(x + 2) // ((d + 1)*(e + 3)) == (x + 2) // (e + 3)",
)
def cancel_polynomials(dim: FloorDiv, ask: Oracle) -> Iterator[Known]:
    x, d = dim.dividend, dim.divisor
    if ask.is_thorough and type(x) is Sum and type(d) is Sum and d.depth > 1:
        from shapesym.dims.sympy_bridge import cancel  # slow to import, and seldom needed

        top, bottom = cancel(x, d)
        yield top // bottom


@rewrite(
    FloorDiv, Mod, use=Use.IN_SEARCH, identity="(x*(d + 1) + y) // (d + 1) == x + y // (d + 1)"
)
def long_division(dim: Division, ask: Oracle) -> Iterator[Known]:
    if isinstance(d := dim.divisor, Expr):
        whole, rest = divide(dim.dividend, d)
        yield rest % d if type(dim) is Mod else whole + rest // d


@rewrite(
    FloorDiv, use=Use.IN_SEARCH, identity="(x // d + y) // e == (x + d*y) // (d*e)", given="e > 0"
)
def merge_quotients(dim: FloorDiv, ask: Oracle) -> Iterator[Known]:
    for inner, coefficient in terms_of(dim.dividend)[0]:
        if type(inner) is FloorDiv and coefficient == 1 and _at_most(0, dim.divisor, ask):
            d = inner.divisor
            yield (inner.dividend + d * (dim.dividend - inner)) // (d * dim.divisor)


@rewrite(
    FloorDiv, Mod,
    use=Use.IN_SEARCH,
    identity="(g*x + y) // (g*c) == x // c",
    given="0 <= y < g and c > 0",
)  # fmt: skip
def split_low_digit(dim: Division, ask: Oracle) -> Iterator[Known]:
    if isinstance(divisor := dim.divisor, int):
        for g, high, low in _digits(dim.dividend, divisor, ask):
            yield high % (divisor // g) * g + low if type(dim) is Mod else high // (divisor // g)


@rewrite(
    FloorDiv, Mod,
    use=Use.IN_SEARCH,
    identity="(d*x + y) // (d*e) == x // e",
    given="0 <= y < d and e > 0",
)  # fmt: skip
def split_symbolic_digit(dim: Division, ask: Oracle) -> Iterator[Known]:
    if isinstance(dim.divisor, int):
        return
    common, *sums = split_factors(dim.divisor)
    atoms = [atom for monomial, _ in terms_of(common)[0] for atom in factors_of(monomial)]
    for d in dict.fromkeys([*atoms, *(dim.divisor // atom for atom in atoms), *sums]):
        if isinstance(d, Expr) and d is not dim.divisor:
            (high, low), e = divide(dim.dividend, d), dim.divisor // d
            if _at_most(0, low, ask) and _at_most(low + 1, d, ask) and _at_most(0, e, ask):
                yield high % e * d + low if type(dim) is Mod else high // e


@rewrite(
    Sum, FloorDiv, Mod,
    use=Use.IN_SEARCH,
    identity="x // d % e * d + x % d == x % (d*e)",
    given="e > 0",
)  # fmt: skip
def merge_digits(dim: Expr, ask: Oracle) -> Iterator[Known]:
    """Write every digit with quotients alone, so that they cancel, and fold what is left."""

    def quotients_only(part: Known) -> Known:
        for _, _, atom in atoms_in_terms(part):
            if isinstance(atom, Division):
                x, d = quotients_only(atom.dividend), atom.divisor
                quotient = x // d
                for _, _, outer in atoms_in_terms(quotient):
                    if type(outer) is FloorDiv:
                        merged = next(merge_quotients(outer, ask), outer)
                        quotient = replace(quotient, outer, merged)
                part = replace(part, atom, x - d * quotient if type(atom) is Mod else quotient)
        return part

    if dim.depth > 1 and (plain := quotients_only(dim)) != dim:
        yield plain
    else:
        plain = dim
    folded = plain
    while options := list(_folded_digits(folded)):
        best = min(options, key=operator_count)
        if folded is not plain and operator_count(best) >= operator_count(folded):
            break
        yield (folded := best)


def _folded_digits(dim: Known) -> Iterator[Known]:
    """A sum with `e * (x // (d*e))` written as `x // d - x // d % e`."""
    quotients = {atom: None for _, _, atom in atoms_in_terms(dim) if type(atom) is FloorDiv}
    for atom in list(quotients)[:MAX_COMPARED]:
        cofactor, rest = divide(dim, atom)
        steps = [divide_exactly(atom.divisor, other.divisor) for other in quotients]
        for e in dict.fromkeys([atom.divisor, common_factor(cofactor, atom.divisor), *steps]):
            if e is None or e == 1 or (times := divide_exactly(cofactor, e)) is None:
                continue
            if e == atom.divisor:
                yield rest + times * (atom.dividend - atom.dividend % e)
            elif is_non_negative(e) is TRUE:
                digits = atom.dividend // (atom.divisor // e)
                yield rest + times * (digits - digits % e)


# Minimum, maximum and broadcast


@rewrite(Sum, use=Use.IF_PROVED, identity="min(x, y) + max(y - x, 0) == y")
def outcome_of_several_cases(dim: Sum, ask: Oracle) -> Iterator[Known]:
    terms = [(atom, scale) for atom, scale in dim.terms if type(atom) in (Min, Max)]
    if len(terms) == 2 and all(len(atom.args) == 2 for atom, _ in terms):
        first, second = ([scale * (x - atom) for x in atom.args] for atom, scale in terms)
        outcomes = Counter(dim + a + b for a in first for b in second)
        yield from (outcome for outcome, cases in outcomes.items() if cases > 1)


@rewrite(Sum, use=Use.IF_SHORTER, identity="x - max(x - y, 0) == min(x, y)")
def sink_sum(dim: Sum, ask: Oracle) -> Iterator[Known]:
    if 1 < len(dim.terms) <= MAX_COMPARED:
        for atom, scale in dim.terms:
            if type(atom) in (Min, Max):
                pick = _picker(atom, flipped=scale < 0)
                yield pick([dim + scale * (operand - atom) for operand in atom.args])


@rewrite(Sum, use=Use.ALWAYS, identity="x - x // 2 == (x + 1) // 2")
def absorb_into_quotient(dim: Sum, ask: Oracle) -> Iterator[Known]:
    if 1 < len(dim.terms) <= MAX_COMPARED:
        for atom, sign in dim.terms:
            if _is_constant_quotient(atom) and abs(sign) == 1:
                c = atom.divisor
                merged = (signed_dividend(atom, sign) + c * (dim - sign * atom)) // c
                has_fewer_terms = len(terms_of(merged)[0]) < len(dim.terms)
                if has_fewer_terms and operator_count(merged) <= operator_count(dim):
                    yield merged


@rewrite(Min, Max, use=Use.ALWAYS, identity="min(x, y) == x", given="x <= y")
def drop_loser(dim: Expr, ask: Oracle) -> Iterator[Known]:
    for loser, others in _each_with_the_others(dim):
        best = _picker(dim)(others)
        if _at_most(best, loser, ask) if type(dim) is Min else _at_most(loser, best, ask):
            yield best


@rewrite(
    Min, Max,
    use=Use.IF_PROVED,
    identity="max((max(x, 0) - 1) // 2, 0) == max((x - 1) // 2, 0)",
)  # fmt: skip
def drop_inner_clamp(dim: Expr, ask: Oracle) -> Iterator[Known]:
    """Slicing a slice gives these."""
    if dim.depth > 3 and type(dim.args[-1]) is int:
        for inner in subformulas(dim):
            if inner is not dim and type(inner) is type(dim) and type(inner.args[-1]) is int:
                with suppress(ArithmeticError):
                    yield replace(dim, inner, inner.args[0])


@rewrite(Broadcast, use=Use.ALWAYS, identity="broadcast(x, y) == x", given="x != 1 or y == 1")
def drop_broadcast_operand(dim: Broadcast, ask: Oracle) -> Iterator[Known]:
    for loser, others in _each_with_the_others(dim):
        differs = [negate(is_zero(other - 1)) for other in others]
        if ask.proves_any([*differs, is_zero(loser - 1)], dim):
            yield broadcast_dims(others)


@rewrite(Min, Max, Select, use=Use.IN_SEARCH, identity="min(x + z, y + z) == min(x, y) + z")
def hoist_terms(dim: Expr, ask: Oracle) -> Iterator[Known]:
    for options, pick, put_back in _choices_within(dim):
        yield put_back(_hoisted(options, pick))
        yield put_back(-_hoisted([-option for option in options], _mirrored(dim, pick)))
        for option in options:
            if constant := terms_of(option)[1]:
                yield put_back(pick([other - constant for other in options]) + constant)


@rewrite(
    Min, Max, Select, use=Use.IN_SEARCH, identity="min(d*x, d*y) == d*min(x, y)", given="d >= 0"
)
def hoist_factor(dim: Expr, ask: Oracle) -> Iterator[Known]:
    for options, pick, put_back in _choices_within(dim):
        common = common_factor(*options)
        primitive = [option // common_factor(option) for option in options]
        for factor in dict.fromkeys([common, -common, *primitive]):
            quotients = [divide_exactly(option, factor) for option in options]
            parts = [quotient for quotient in quotients if quotient is not None]
            if factor == 1 or len(parts) < len(options):
                continue
            if type(dim) is Select or _at_most(0, factor, ask):
                yield put_back(factor * pick(parts))
            elif _at_most(factor, 0, ask):
                yield put_back(factor * _mirrored(dim, pick)(parts))


@rewrite(
    Min, Max, Select,
    use=Use.IN_SEARCH,
    identity="min(x // d, y // d) == min(x, y) // d",
    given="d > 0",
)  # fmt: skip
def hoist_division(dim: Expr, ask: Oracle) -> Iterator[Known]:
    for options, pick, put_back in _choices_within(dim):
        quotients = [atom for x in options for _, _, atom in atoms_in_terms(x)]
        for d in dict.fromkeys(atom.divisor for atom in quotients if isinstance(atom, Division)):
            if type(dim) is Select or _at_most(0, d, ask):
                dividends = [_dividend(option, d) for option in options]
                yield put_back(_hoisted(dividends, pick) // d)
                yield put_back(-_hoisted([-x for x in dividends], _mirrored(dim, pick)) // d)
            if type(dim) is Select and all(type(x) is Mod and x.divisor == d for x in options):
                yield pick([x.dividend for x in options]) % d


@rewrite(
    Min, Max, Select,
    use=Use.IN_SEARCH,
    identity="max(min(x, y), min(x, z)) == min(x, max(y, z))",
)  # fmt: skip
def factor_lattice(dim: Expr, ask: Oracle) -> Iterator[Known]:
    for options, pick, put_back in _choices_within(dim):
        for kind, inner in ((Min, least), (Max, greatest)):
            operands = [x.args if type(x) is kind else (x,) for x in options]
            if (factored := _factored(operands, pick, inner)) is not None:
                yield put_back(factored)


@rewrite(Min, Max, use=Use.IN_SEARCH, identity="min(max(x, y), z) == max(min(x, z), min(y, z))")
def distribute_lattice(dim: Expr, ask: Oracle) -> Iterator[Known]:
    outer, inner = _picker(dim), _picker(dim, flipped=True)
    for operand, others in _each_with_the_others(dim):
        if type(operand) in (Min, Max):
            yield inner([outer([part, *others]) for part in operand.args])


@rewrite(
    Sum, Product, FloorDiv,
    use=Use.IN_SEARCH,
    identity="max(c*x, y) // c == max(x, y // c)",
    given="c > 0",
)  # fmt: skip
def sink_into_extreme(dim: Expr, ask: Oracle) -> Iterator[Known]:
    """A function that only rises, or only falls, may be applied to each operand."""
    body, divisor = (dim.dividend, dim.divisor) if type(dim) is FloorDiv else (dim, 1)
    for _, _, atom in atoms_in_terms(body):
        if type(atom) not in (Min, Max) or not _at_most(0, divisor, ask):
            continue
        slope, rest = divide(body, atom)
        rises = _at_most(0, slope, ask)
        if rises or _at_most(slope, 0, ask):
            pick = _picker(atom, flipped=not rises)
            yield pick([(slope * operand + rest) // divisor for operand in atom.args])
            if divisor == 1 and (constant := terms_of(rest)[1]):
                yield pick([slope * operand + constant for operand in atom.args]) + rest - constant


# Conditionals


@rewrite(Select, use=Use.IF_PROVED, identity="(x + 1 if x % 2 == 1 else x) == x + x % 2")
def without_test(dim: Select, ask: Oracle) -> Iterator[Known]:
    test, then, otherwise = dim.condition, dim.then, dim.otherwise
    yield otherwise
    yield then
    if type(test) is Zero:
        _, bit, constant = primitive_part(test.operand)
        if type(bit) is Mod and bit.divisor == 2:
            yield otherwise + (then - otherwise) * (bit if constant else 1 - bit)
    yield least((then, otherwise))
    yield greatest((then, otherwise))


@rewrite(Select, use=Use.ALWAYS, identity="(min(x, 4) if x < 2 else y) == (x if x < 2 else y)")
def use_test_in_branches(dim: Select, ask: Oracle) -> Iterator[Known]:
    test = dim.condition
    with suppress(ArithmeticError):
        yield choose(test, ask.given(test, dim.then), ask.given(~test, dim.otherwise))


@rewrite(
    Select, use=Use.IF_SHORTER, identity="(x if x % 4 == 0 else x - x % 4 + 4) == (x + 3) // 4 * 4"
)
def tabulate_conditional(dim: Select, ask: Oracle) -> Iterator[Known]:
    yield from tabulate_period(dim, ask)


@rewrite(Select, use=Use.IN_SEARCH, identity="(x + y if x == r else z) == (y + r if x == r else z)")
def use_equality_in_branch(dim: Select, ask: Oracle) -> Iterator[Known]:
    for substitute in _substitutions(dim.condition):
        yield choose(dim.condition, substitute(dim.then), dim.otherwise)


@rewrite(
    Sum, Product, FloorDiv, Mod, Min, Max, Select,
    use=Use.IN_SEARCH,
    identity="(x if z < 0 else y) + (y if z < 0 else x) == x + y",
)  # fmt: skip
def split_on_test(dim: Expr, ask: Oracle) -> Iterator[Known]:
    inner = [part for part in subformulas(dim) if type(part) is Select and part is not dim]
    for test in list(dict.fromkeys(part.condition for part in inner))[:2]:
        if is_total(test):
            then = replace(replace(dim, test, TRUE), ~test, FALSE)
            otherwise = replace(replace(dim, test, FALSE), ~test, TRUE)
            branches = [ask.given(test, then), ask.given(~test, otherwise)]
            yield choose(test, *branches)
            yield _hoisted(branches, lambda rests, test=test: choose(test, *rests))  # type: ignore[misc]


# Conditions. Those on `!=` are the negations of those on `==`.


@rewrite(
    NonNegative, Zero, And, Or,
    use=Use.IF_PROVED,
    identity="(x + x % 2 >= 2) == (x >= 1)",
    given="x >= 0",
)  # fmt: skip
def as_range(condition: Condition, ask: Oracle) -> Iterator[Condition]:
    if len(condition.symbols) == 1 and operator_count(condition) > 2 and is_total(condition):
        (symbol,) = condition.symbols
        low, high = ask.known.bounds(symbol)
        if low is None or is_periodic(condition):
            return
        if (guess := likely_range(condition, low, high)) is not None:
            yield guess


@rewrite(
    NonNegative, Zero, And, Or,
    use=Use.IN_SEARCH,
    identity="(x % 2 == 0 and x % 3 == 0) == (x % 6 == 0)",
)  # fmt: skip
def merge_residues(condition: Condition, ask: Oracle) -> Iterator[Condition]:
    if is_periodic(condition) and (merged := one_remainder([condition])) is not None:
        yield merged


@rewrite(And, Or, use=Use.IN_SEARCH, identity="(x == 2 and x + y > 5) == (x == 2 and y > 3)")
def use_equality_in_others(condition: Condition, ask: Oracle) -> Iterator[Condition]:
    is_and = type(condition) is And
    connect = conjoin if is_and else disjoin
    for part, others in _each_with_the_others(condition):
        for substitute in _substitutions(part if is_and else ~part):
            yield connect([part, *map(substitute, others)])


@rewrite(And, Or, use=Use.ALWAYS, identity="(x < y and x < z) == (x < y)", given="y <= z")
def drop_implied_part(condition: Condition, ask: Oracle) -> Iterator[Condition]:
    if not is_total(condition):
        return
    is_and = type(condition) is And
    connect = conjoin if is_and else disjoin
    for part, others in _each_with_the_others(condition):
        options = [*map(negate, others), part] if is_and else [negate(part), *others]
        if ask.proves_any(options, condition):
            yield connect(others)
        if part.traits & (EXTREME | CHOICE):  # being total, it has no broadcast
            # One part matters only where the others leave the whole open.
            rest = connect(others)
            yield connect([rest, ask.given(rest if is_and else ~rest, part)])


@rewrite(NonNegative, Zero, use=Use.IF_SHORTER, identity="(d*x >= d*y) == (x >= y)", given="d > 0")
def cancel_positive_factor(comparison: Comparison, ask: Oracle) -> Iterator[Condition]:
    for monomial, _ in terms_of(common_factor(comparison.operand))[0]:
        for atom in factors_of(monomial):
            if _at_most(1, atom, ask):
                yield _relation(comparison)(comparison.operand // atom)


@rewrite(
    NonNegative, Zero,
    use=Use.IF_SHORTER,
    identity="(x // c == y // c) == (x == y)",
    given="x % c == 0 and y % c == 0 and c > 0",
)  # fmt: skip
def multiply_out_exact_quotient(comparison: Comparison, ask: Oracle) -> Iterator[Condition]:
    dim = comparison.operand
    if len(terms_of(dim)[0]) <= MAX_COMPARED:
        for atom, sign in terms_of(dim)[0]:
            if not _is_constant_quotient(atom) or abs(sign) != 1:
                continue
            if (residue := _residue(atom, ask)) is not None:
                rest = (dim - sign * atom) * atom.divisor
                yield _relation(comparison)(rest + sign * (atom.dividend - residue))


@rewrite(Zero, use=Use.IF_SHORTER, identity="(broadcast(x, y) == x) == (y == 1 or y == x)")
def broadcast_to_operand(comparison: Zero, ask: Oracle) -> Iterator[Condition]:
    for atom, scale in terms_of(comparison.operand)[0]:
        if type(atom) is Broadcast and len(atom.args) == 2:
            for x, y in (atom.args, atom.args[::-1]):
                if comparison.operand == scale * (atom - x):
                    yield is_zero(y - 1) | is_zero(y - x)


@rewrite(NonNegative, Zero, use=Use.IF_SHORTER, identity="(min(x, y) == x) == (x <= y)")
def compare_each_case(comparison: Comparison, ask: Oracle) -> Iterator[Condition]:
    dim, relation = comparison.operand, _relation(comparison)
    if len(terms_of(dim)[0]) > MAX_COMPARED:
        return
    for atom, scale in terms_of(dim)[0]:
        if cases := _cases(atom):
            rest = dim - scale * atom
            outcomes = [(when, relation(rest + scale * value)) for when, value in cases]
            # Each case repeats the other symbols, so one has to go for the whole to be shorter.
            # `broadcast(a, b) == 1` has `a == 1` and `b == 1`, which have nothing to merge.
            is_apart = isinstance(rest, int) and _broadcasts_strangers(atom)
            may_merge = dim.symbols == atom.symbols and not is_apart
            if not (ask.is_thorough or may_merge) and not any(
                ask.decide(outcome) is not None for _, outcome in outcomes
            ):
                return
            yield disjoin(when & outcome for when, outcome in outcomes)
            if type(atom) in (Min, Max) and abs(scale) == 1:
                options = [rest + scale * operand for operand in atom.args]
                is_least = (type(atom) is Min) == (scale == 1)
                if relation is is_non_negative:
                    yield (conjoin if is_least else disjoin)(map(is_non_negative, options))
                else:
                    beyond = [is_non_negative(x if is_least else -x) for x in options]
                    yield conjoin([*beyond, disjoin(map(is_zero, options))])
            return


@rewrite(
    NonNegative,
    use=Use.IF_SHORTER,
    identity="(d*e*x >= 1) == (x >= 1)",
    given="d >= 1 and e >= 1 and x >= 0",
)
def each_factor_non_empty(comparison: NonNegative, ask: Oracle) -> Iterator[Condition]:
    terms, constant = terms_of(comparison.operand)
    if len(terms) == 1 and constant == -1 and terms[0][1] == 1:
        atoms = factors_of(terms[0][0])
        if len(atoms) > 1 and all(_at_most(0, atom, ask) for atom in atoms):
            yield conjoin(is_non_negative(atom - 1) for atom in atoms)


@rewrite(
    NonNegative, Zero, use=Use.IN_SEARCH, identity="(g*x + y < g*z) == (x < z)", given="0 <= y < g"
)
def compare_digits(comparison: Comparison, ask: Oracle) -> Iterator[Condition]:
    for _, high, low in _digits(comparison.operand, 0, ask):
        yield is_zero(high) & is_zero(low) if type(comparison) is Zero else is_non_negative(high)


@rewrite(NonNegative, use=Use.IN_SEARCH, identity="(x // d >= y) == (x >= d*y)", given="d > 0")
def multiply_out_quotient(comparison: NonNegative, ask: Oracle) -> Iterator[Condition]:
    dim = comparison.operand
    for atom, sign in terms_of(dim)[0]:
        if type(atom) is FloorDiv and abs(sign) == 1 and _at_most(0, atom.divisor, ask):
            yield is_non_negative(signed_dividend(atom, sign) + (dim - sign * atom) * atom.divisor)


@rewrite(And, Or, use=Use.IN_SEARCH, identity="(x <= y and x <= z) == (x <= min(y, z))")
def merge_bounds(condition: Condition, ask: Oracle) -> Iterator[Condition]:
    connect, pick = (conjoin, least) if type(condition) is And else (disjoin, greatest)
    opposite = greatest if pick is least else least
    for (a, b), others in _pairs_with_the_others(condition):
        if type(a) is NonNegative and type(b) is NonNegative:
            slacks = [a.operand, b.operand]
            for merged in (_hoisted(slacks, pick), -_hoisted([-x for x in slacks], opposite)):
                yield connect([is_non_negative(merged), *others])


@rewrite(
    And, Or,
    use=Use.IN_SEARCH,
    identity="(x < 0 and y == 1 or x < 0 and z == 2) == (x < 0 and (y == 1 or z == 2))",
)  # fmt: skip
def factor_connective(condition: Condition, ask: Oracle) -> Iterator[Condition]:
    outer, inner = (conjoin, disjoin) if type(condition) is And else (disjoin, conjoin)
    for pair, others in _pairs_with_the_others(condition):
        operands = [(x,) if isinstance(x, Comparison) else x.args for x in pair]
        if (factored := _factored(operands, outer, inner)) is not None:
            yield outer([factored, *others])


# What the rewrites share


def atoms_in_terms(dim: Known) -> Iterator[tuple[Known, Known, Any]]:
    """Each atom of each term that is not a symbol, as `term, cofactor, atom`."""
    for monomial, coefficient in terms_of(dim)[0]:
        for atom in factors_of(monomial):
            if atom.depth:
                cofactor = divide_monomial(monomial, (atom,))
                assert cofactor is not None
                yield from_sorted_terms([(monomial, coefficient)]), cofactor * coefficient, atom


def _at_most(a: Known, b: Known, ask: Oracle) -> bool:
    return ask.proves(is_non_negative(b - a))


def _is_constant_quotient(atom: Expr) -> TypeGuard[FloorDiv]:
    return type(atom) is FloorDiv and type(atom.divisor) is int


def _residue(division: Division, ask: Oracle) -> int | None:
    """The remainder of a division, if it is known to be a constant."""
    if not isinstance(division.divisor, int):
        return 0 if ask.proves(is_zero(division.dividend % division.divisor)) else None
    modulus, residue = ask.known.congruence(division.dividend)
    return None if modulus % division.divisor else residue % division.divisor


def _block(dim: Known, size: int, ask: Oracle) -> int | None:
    """`dim // size`, if the bounds of the dim settle it."""
    low, high = ask.known.bounds(dim)
    if low is None or high is None or low // size != high // size:
        return None
    return low // size


def _digits(dim: Known, multiple: int, ask: Oracle) -> Iterator[tuple[int, Known, Known]]:
    """Each `g, high, low` with `dim == g*high + low` and `0 <= low < g`; `g` divides `multiple`."""
    terms = terms_of(dim)[0]
    for g in sorted({multiple, *(gcd(c, multiple) for _, c in terms)} - {0, 1}, reverse=True):
        # `9*i + 17*j` is `8*(i + 2*j) + (i + j)`, so near multiples of `g` may count too.
        exact = [(m, c // g) for m, c in terms if c % g == 0]
        nearest = [(m, q) for m, c in terms if (q := (2 * c + g - 1) // (2 * g))]
        for high in dict.fromkeys(map(from_sorted_terms, (exact, nearest))):
            if (carry := _block(dim - g * high, g, ask)) is not None:
                yield g, high + carry, dim - g * (high + carry)


def _without_remainders(dim: Known) -> Known:
    remainders = [atom for _, _, atom in atoms_in_terms(dim) if type(atom) is Mod]
    if not remainders:
        return dim
    expanded = {m: m.dividend - m.dividend // m.divisor * m.divisor for m in remainders}
    result: Known = Substitution(dict[Expr, Known](expanded.items()))(dim)
    return result


def _substitutions(condition: Condition) -> Iterator[Substitution]:
    """Each way to solve a condition for one of its terms, if it is an equality."""
    if type(condition) is Zero:
        for term, sign in terms_of(condition.operand)[0]:
            if abs(sign) == 1:
                yield Substitution({term: term - sign * condition.operand})


def _dividend(dim: Known, divisor: Known) -> Known:
    """An `x` with `dim == x // divisor`."""
    for atom, sign in terms_of(dim)[0]:
        can_merge = sign == 1 or (sign == -1 and is_non_negative(divisor) is TRUE)
        if type(atom) is FloorDiv and atom.divisor == divisor and can_merge:
            return signed_dividend(atom, sign) + (dim - sign * atom) * divisor
    return dim * divisor


Pick: TypeAlias = Callable[[Sequence[Known]], Known]


def _picker(extreme: Expr, flipped: bool = False) -> Pick:
    return least if (type(extreme) is Min) != flipped else greatest


def _mirrored(choice: Expr, pick: Pick) -> Pick:
    """How to make the same choice among the negated options."""
    return pick if type(choice) is Select else _picker(choice, flipped=True)


def _relation(comparison: Comparison) -> Callable[[Known], Condition]:
    return is_zero if type(comparison) is Zero else is_non_negative


def _each_with_the_others(node: Formula) -> Iterator[tuple[Any, list[Any]]]:
    """The longest operand comes first, so that of two that are equal it is the one to go."""
    if len(node.args) <= MAX_COMPARED:
        operands = sorted(node.args, key=operator_count, reverse=True)
        for operand in operands:
            yield operand, [other for other in operands if other != operand]


def _pairs_with_the_others(node: Formula) -> Iterator[tuple[Sequence[Any], list[Any]]]:
    if len(node.args) <= MAX_COMPARED:
        for pair in combinations(node.args, 2):
            yield pair, [other for other in node.args if other not in pair]


def _choices_within(dim: Expr) -> Iterator[tuple[Sequence[Any], Pick, Callable[[Known], Known]]]:
    """Options of a choice, how to choose among such, and how to put the result in their place."""
    if type(dim) is Select:
        yield (dim.then, dim.otherwise), lambda sides: choose(dim.condition, *sides), lambda x: x
        return
    pick = _picker(dim)
    if len(dim.args) > 2:
        yield dim.args, pick, lambda x: x
    for pair, others in _pairs_with_the_others(dim):
        yield pair, pick, lambda x, others=others: pick([x, *others])  # type: ignore[misc]


def _hoisted(options: Sequence[Known], pick: Pick) -> Known:
    """A choice among sums, with the terms that they share outside."""
    first, *others = [terms_of(option) for option in options]
    terms = [term for term in first[0] if all(term in other[0] for other in others)]
    has_one_constant = all(other[1] == first[1] for other in others)
    shared = from_sorted_terms(terms, first[1] if has_one_constant else 0)
    return pick([option - shared for option in options]) + shared


def _factored(
    parts: Sequence[Sequence[Any]], outer: Callable[[Any], Any], inner: Callable[[Any], Any]
) -> Any:
    """`outer(map(inner, parts))` with the operands that all parts share taken out, if any."""
    shared = [x for x in parts[0] if all(x in part for part in parts)]
    rests = [[x for x in part if x not in shared] for part in parts]
    return inner([*shared, outer([*map(inner, rests)])]) if shared and all(rests) else None


def _broadcasts_strangers(atom: Expr) -> bool:
    """Whether an atom is the broadcast of two dims that share no symbol."""
    if type(atom) is not Broadcast or len(atom.args) != 2:
        return False
    a, b = map(symbols_in, atom.args)
    return a.isdisjoint(b)


def _cases(atom: Expr) -> list[tuple[Condition, Known]]:
    """The operands that a choice may take, each with the condition under which it does."""
    if type(atom) is Select:
        return [(atom.condition, atom.then), (negate(atom.condition), atom.otherwise)]
    if type(atom) not in (Min, Max, Broadcast) or len(atom.args) > 2:
        return []
    a, b = atom.args
    if type(atom) is Broadcast:
        return [(is_zero(b - 1) | is_zero(a - b), a), (is_zero(a - 1) | is_zero(a - b), b)]
    low, high = (a, b) if type(atom) is Min else (b, a)
    return [(is_non_negative(b - a), low), (is_non_negative(a - b), high)]
