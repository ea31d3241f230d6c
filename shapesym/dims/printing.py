"""Formulas as Python expressions, written the way a person would.

The normal form multiplies out and takes constants out of quotients. The printer tries ways to
undo that, and takes the one with the fewest operators; of equals, the plainest. Each reads back
as the same formula.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import filterfalse, groupby, islice
from keyword import iskeyword
from math import gcd, prod
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

from shapesym.caching import cached
from shapesym.dims import nodes
from shapesym.dims.factoring import groupings
from shapesym.dims.nodes import Expr, FloorDiv, Formula, Known, Mod, Sum, Symbol
from shapesym.dims.normal_form import flag_of, floor_divide, remainder, signed_dividend
from shapesym.dims.patterns import in_order, is_worth_a_pattern, pattern_of
from shapesym.dims.polynomial import (
    add,
    combine,
    factors_of,
    from_sorted_terms,
    multiply,
    primitive_part,
    subtract,
    terms_of,
)
from shapesym.dims.traversal import has_symbolic_divisor, is_linear, is_total
from shapesym.errors import LimitError
from shapesym.limits import MAX_EXPONENT

_CONDITIONAL, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _POWER, _ATOM = range(9)
_RELATIONS: dict[type, str] = {nodes.NonNegative: ">=", nodes.Zero: "==", nodes.NonZero: "!="}
_FUNCTIONS: dict[type, str] = {nodes.Min: "min", nodes.Max: "max", nodes.Broadcast: "broadcast"}

# Trying every form takes exponential time, so only small formulas get more than the likeliest.
_MAX_FACTORED_TERMS = 64
_SMALL_TERMS = 8
_SMALL_SIZE = 48
_GROUPINGS = 5


class _Text(NamedTuple):
    text: str
    binding: int
    operators: int = 0

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class _Term(NamedTuple):
    """A summand as it is written: a constant times some factors."""

    scale: int
    factors: tuple[_Text, ...] = ()

    @property
    def shows_scale(self) -> bool:
        return abs(self.scale) != 1 or not self.factors


_Terms: TypeAlias = tuple[_Term, ...]


def to_text(formula: Known | Formula, names: Mapping[Any, str] | None = None) -> str:
    """Write a dim or a condition. A node that has an entry in `names` is written as that name."""
    if names:
        return _Printer(names).write(formula).text
    if isinstance(formula, int) or not is_worth_a_pattern(formula):
        return _written(formula).text
    pieces = _written(pattern_of(formula)).text.split("`")  # a number as a name is always quoted
    own = in_order(formula.symbols)
    pieces[1::2] = [quote(own[int(number)].base) for number in pieces[1::2]]
    return "".join(pieces)


def operator_count(formula: Known | Formula) -> int:
    """How many operators the text form has: the measure of "shorter"."""
    if isinstance(formula, (int, Symbol)):
        return 0
    return _written(pattern_of(formula) if is_worth_a_pattern(formula) else formula).operators


def quote(name: str) -> str:
    """A name as it stands in a formula: in backticks unless it is a plain identifier."""
    if name.isascii() and name.isidentifier() and not iskeyword(name):
        return name
    plain = (c if c.isprintable() and c not in "`\\" else f"\\u{{{ord(c):x}}}" for c in name)
    return f"`{''.join(plain)}`"


def _symbol(symbol: Symbol) -> str:
    base = quote(symbol.base)
    if symbol.is_size:
        return base
    return f"signed({base})" if symbol.index is None else f"{base}[{symbol.index}]"


def _written(formula: Known | Formula) -> _Text:
    if isinstance(formula, int):
        return _Text(str(formula), _ATOM)
    text: _Text | None = formula.written
    if text is None:
        text = formula.written = _Printer({}).compose(formula)
    return text


def _joined(separator: str, parts: list[_Text], binding: int) -> _Text:
    texts, operators = [], -1
    for part in parts:
        texts.append(part.within(binding + 1))
        operators += part.operators + 1
    return _Text(separator.join(texts), binding, operators)


def _shortest(forms: Iterable[_Text]) -> _Text:
    return min(forms, key=attrgetter("operators"))


def _product(scale: int, factors: Sequence[_Text]) -> _Text:
    parts = [] if abs(scale) == 1 and factors else [_Text(str(scale), _ATOM)]
    for factor, run in groupby(factors):
        exponent = len(list(run))
        if 1 < exponent <= MAX_EXPONENT:
            parts.append(_Text(f"{factor.within(_ATOM)}**{exponent}", _POWER, factor.operators + 1))
        else:
            parts += [factor] * exponent
    if len(parts) == 1 and not (scale == -1 and factors):
        return parts[0]
    text, binding, operators = _joined("*", parts, _PRODUCT)
    if scale == -1:
        return _Text(f"-{text}", binding, operators + 1)
    return _Text(text, binding, operators)


def _sum(terms: _Terms) -> _Text:
    """What is added, then what is subtracted, then the constant; but no needless sign first."""
    if len(terms) == 1:
        return _product(*terms[0])
    ordered = sorted(terms, key=lambda term: (not term.factors, term.scale < 0))
    if ordered[0].scale < 0:
        first = max(ordered, key=lambda term: (term.scale > 0, term.shows_scale))
        ordered.remove(first)
        ordered.insert(0, first)
    head = _product(*ordered[0])
    text, operators = head.within(_PRODUCT), head.operators
    for scale, factors in ordered[1:]:
        part = _product(abs(scale), factors)
        text += f" {'+' if scale > 0 else '-'} {part.within(_PRODUCT)}"
        operators += part.operators + 1
    return _Text(text, _SUM, operators)


def _operators(terms: _Terms) -> int:
    """The operators of `_sum(terms)`, without writing it."""
    count, needs_sign = len(terms) - 1, True
    for term in terms:
        for factor, run in groupby(term.factors):
            count += factor.operators + min(len(list(run)), 2)
        if term.shows_scale:
            needs_sign = False
        else:
            count -= 1
            needs_sign = needs_sign and term.scale < 0
    return count + 1 if needs_sign else count


def _division(sign: str, dividend: _Text, divisor: _Text) -> _Text:
    text = f"{dividend.within(_PRODUCT)} {sign} {divisor.within(_POWER)}"
    return _Text(text, _PRODUCT, dividend.operators + divisor.operators + 1)


def _guards_first(parts: Iterable[Any]) -> list[Any]:
    """The parts of an `and` or an `or` in an order in which Python meets a guard before its use."""
    return sorted(parts, key=lambda part: 0 if is_total(part) else len(_risks(part)))


@cached
def _risks(formula: Any) -> frozenset[Known]:
    """The symbolic divisors and the broadcasts in a formula that is not total."""
    risky = filterfalse(is_total, formula.args if formula.depth > 1 else ())
    inner = frozenset[Known]().union(*map(_risks, risky))
    if has_symbolic_divisor(formula):
        return inner | {formula.divisor}
    return inner | {formula} if type(formula) is nodes.Broadcast else inner


class _Printer:
    def __init__(self, names: Mapping[Any, str], *, in_quotient: bool = False) -> None:
        self._names, self._in_quotient = names, in_quotient
        self._done: dict[Any, _Text] = {}
        self._summands: dict[Known, _Terms] = {}

    def write(self, formula: Known | Formula) -> _Text:
        if not self._names:
            return _written(formula)
        if formula in self._names:
            return _Text(self._names[formula], _ATOM)
        if formula not in self._done:
            self._done[formula] = self.compose(formula)
        return self._done[formula]

    def compose(self, formula: Known | Formula) -> _Text:
        if isinstance(formula, int):
            return _Text(str(formula), _ATOM)
        if isinstance(formula, Symbol):
            return _Text(_symbol(formula), _ATOM)
        if isinstance(formula, (Sum, nodes.Product)):
            return _sum(self._terms(formula))
        if isinstance(formula, nodes.Comparison):
            return self._comparison(formula)
        if isinstance(formula, FloorDiv):
            return self._quotient(formula.dividend, formula.divisor, formula)
        if isinstance(formula, Mod):
            return _division("%", self.write(formula.dividend), self.write(formula.divisor))
        kind = type(formula)
        if kind is nodes.And or kind is nodes.Or:
            return self._connective(formula)
        parts = [*map(self.write, formula.args)]
        if kind is nodes.Select:
            condition, then, otherwise = parts
            text = f"{then.within(_OR)} if {condition.text} else {otherwise.text}"
            return _Text(text, _CONDITIONAL, sum(part.operators for part in parts) + 1)
        if kind is nodes.Max and len(parts) <= _SMALL_TERMS:
            parts = self._with_absolute_values(formula.args)
        if len(parts) == 1:
            return parts[0]
        texts, _, operators = zip(*parts, strict=True)
        call = f"{_FUNCTIONS[kind]}({', '.join(texts)})"
        return _Text(call, _ATOM, sum(operators) + len(parts) - 1)

    def _with_absolute_values(self, operands: Sequence[Known]) -> list[_Text]:
        """The operands of a maximum, with `x` and `-x` as `abs(x)`."""
        parts, left = [], list(operands)
        while left:
            part = self.write(operand := left.pop(0))
            if any(type(x) is Sum for x in left) and (negated := multiply(operand, -1)) in left:
                left.remove(negated)
                part = _shortest((self.write(negated), part))
                part = _Text(f"abs({part.text})", _ATOM, part.operators + 1)
            parts.append(part)
        return parts

    # Sums

    def _terms(self, dim: Known) -> _Terms:
        """The summands of the shortest form of a dim."""
        if dim not in self._summands:
            terms, constant = terms_of(dim)
            forms = [tuple(self._term(monomial, c) for monomial, c in terms)]
            if constant:
                forms[0] += (_Term(constant),)
            if type(dim) is Sum and len(terms) <= _MAX_FACTORED_TERMS:
                with suppress(LimitError):
                    forms += self._other_forms(dim, forms[0])
            self._summands[dim] = min(forms, key=_operators) if len(forms) > 1 else forms[0]
        return self._summands[dim]

    def _term(self, monomial: Expr, scale: int) -> _Term:
        if monomial in self._names:
            return _Term(scale, (self.write(monomial),))
        factors = []
        for atom in factors_of(monomial):
            text = self.write(atom)
            if type(atom) is FloorDiv and atom.size <= _SMALL_SIZE and text.operators > 2:
                # `c - (a - b + 1) // 2` as `c + (b - a) // 2`
                negated = self._one_quotient(atom, -1, 0)
                if negated and negated.operators < text.operators:
                    text, scale = negated, -scale
            factors.append(text)
        return _Term(scale, tuple(factors))

    def _other_forms(self, dim: Sum, plain: _Terms) -> Iterator[_Terms]:
        is_small = len(dim.terms) <= _SMALL_TERMS
        if len(dim.terms) == 1 or dim.size <= _SMALL_SIZE:
            yield from self._with_other_quotients(dim, plain)
        if _may_factor(dim):
            for factors, rest in islice(groupings(dim), _GROUPINGS if is_small else 1):
                for product in self._products(factors, is_small):
                    yield product, *self._terms(rest)

    def _with_other_quotients(self, dim: Sum, plain: _Terms) -> Iterator[_Terms]:
        """The constant moved into a quotient, or the sign of a term into a divisor."""
        count, starts_with_minus = len(dim.terms), all(term.scale < 0 for term in plain)
        for position, (monomial, scale) in enumerate(dim.terms):
            if not monomial.depth:
                continue
            others = plain[:position] + plain[position + 1 : count]
            if abs(scale) == 1 and (text := self._one_quotient(monomial, scale, dim.constant)):
                yield (*others, _Term(1, (text,)))
            if scale == 1 and count > 1 and (text := self._all_in_quotient(dim, monomial)):
                yield (_Term(1, (text,)),)
            # Of sizes nobody writes `m + n // -2` for `m - (n + 1) // 2`.
            if scale > 0 or not (starts_with_minus or _is_signed(monomial)):
                continue
            if scale == -1 and (text := self._by_negative_divisor(monomial, dim.constant)):
                yield (*others, _Term(1, (text,)))
            if monomial not in self._names:
                atoms = factors_of(monomial)
                for atom in atoms:
                    if atoms.count(atom) == 1 and (text := self._by_negative_divisor(atom, 0)):
                        factors = tuple(text if x is atom else self.write(x) for x in atoms)
                        yield (*others, _Term(-scale, factors), *plain[count:])

    def _products(self, factors: Sequence[Known], is_small: bool) -> Iterator[_Term]:
        """A product as it is, and with its sign or its constant moved into a factor."""
        plain = [self._as_factor(factor) for factor in factors]
        scale = prod(term.scale for term in plain)
        yield _Term(scale, tuple(text for term in plain for text in term.factors))
        if not is_small or len(set(factors)) < len(factors):
            return
        for position, factor in enumerate(factors):
            if type(factor) is not Sum or (len(factor.terms) == 1 and not factor.constant):
                continue
            before = [text for term in plain[:position] for text in term.factors]
            after = [text for term in plain[position + 1 :] for text in term.factors]
            outside = scale // plain[position].scale
            for moved in dict.fromkeys((-1, outside if before or after else -1)):
                if moved != 1:
                    own, texts = self._as_factor(multiply(factor, moved))
                    yield _Term(outside // moved * own, (*before, *texts, *after))

    def _as_factor(self, dim: Known) -> _Term:
        if dim in self._names:
            return _Term(1, (self.write(dim),))
        terms = self._terms(dim)
        return terms[0] if len(terms) == 1 else _Term(1, (_sum(terms),))

    # Quotients

    def _quotient(self, dividend: Known, divisor: Known, meaning: Known) -> _Text:
        """`dividend // divisor`, or in two steps: `(2*m - n + 1) // 6` as `(m - n // 2) // 3`."""
        forms = [_division("//", self.write(dividend), self.write(divisor))]
        if type(divisor) is int and type(dividend) is Sum and dividend.size <= _SMALL_SIZE:
            for step in sorted({gcd(c, divisor) for _, c in dividend.terms} - {1, divisor}):
                inner = floor_divide(dividend, step)
                if floor_divide(inner, divisor // step) == meaning:
                    forms.append(_division("//", self.write(inner), self.write(divisor // step)))
        return _shortest(forms)

    def _one_quotient(self, atom: Expr, sign: int, constant: int) -> _Text | None:
        """`sign*atom + constant` as one quotient: `(n + 240) // 320 - 1` as `(n - 80) // 320`."""
        if type(atom) is not FloorDiv or type(atom.divisor) is not int or atom in self._names:
            return None
        if sign > 0 and not constant:
            return None
        dividend = add(signed_dividend(atom, sign), constant * atom.divisor)
        return self._quotient(dividend, atom.divisor, combine(((atom, sign),), constant))

    def _all_in_quotient(self, dim: Sum, atom: Expr) -> _Text | None:
        """`b*c + a*b*c // 2` as `b*c*(a + 2) // 2`."""
        if type(atom) is not FloorDiv or atom.symbols != dim.symbols or atom in self._names:
            return None
        if self._in_quotient or is_linear(atom.dividend):
            return None
        dividend = add(atom.dividend, multiply(subtract(dim, atom), atom.divisor))
        if floor_divide(dividend, atom.divisor) != dim:
            return None
        # A factor of the longer dividend can lead back to this dim, so this is done only once.
        text = _Printer(self._names, in_quotient=True).compose(dividend)
        return _division("//", text, self.write(atom.divisor))

    def _by_negative_divisor(self, atom: Expr, constant: int) -> _Text | None:
        """`constant - atom` without a leading sign: `-((n + 1) // 2)` as `n // -2`."""
        if not isinstance(atom, nodes.Division) or atom in self._names:
            return None
        if type(divisor := atom.divisor) is not int:
            return None
        if type(atom) is FloorDiv:
            sign, build = "//", floor_divide
            dividends = [add(atom.dividend, 1 - divisor - constant * divisor)]
        else:
            sign, build = "%", remainder
            dividends = [atom.dividend, multiply(atom.dividend, -1)]
        for dividend in dividends:
            if build(dividend, -divisor) == combine(((atom, -1),), constant):
                return _division(sign, self.write(dividend), self.write(-divisor))
        return None

    # Conditions

    def _connective(self, condition: Formula) -> _Text:
        is_and = type(condition) is nodes.And
        if not condition.args:
            return _Text(str(is_and), _ATOM)
        parts = _guards_first(condition.args)
        if not is_and:
            return _joined(" or ", [self.write(part) for part in parts], _OR)
        texts = []
        while parts:
            part = parts.pop(0)
            for other in parts[:_SMALL_TERMS]:
                if chain := self._between(part, other):
                    parts.remove(other)
                    texts.append(chain)
                    break
            else:
                texts.append(self.write(part))
        return texts[0] if len(texts) == 1 else _joined(" and ", texts, _AND)

    def _between(self, a: Formula, b: Formula) -> _Text | None:
        """`n >= 1 and n <= 512` as `1 <= n <= 512`, and `i >= lo and i < hi` as `lo <= i < hi`."""
        if type(a) is not nodes.NonNegative or type(b) is not nodes.NonNegative:
            return None
        bounds = sorted(map(primitive_part, (a.operand, b.operand)), key=lambda bound: bound[0])
        (falls, dim, high), (rises, same, low) = bounds
        if dim is same and (falls, rises) == (-1, 1):
            options = [(dim, add(dim, low), combine(((dim, -1),), high))]
        elif is_total(a) and is_total(b):
            options = [
                (middle, lower, upper)
                for lower, upper in ((a.operand, b.operand), (b.operand, a.operand))
                if (middle := _rises_and_falls(lower, upper)) is not None
            ]
        else:
            return None
        chains = []
        for middle, lower, upper in options:
            left = self._bound(combine(((middle, 1), (lower, -1))), -1)
            right = self._bound(add(middle, upper), 1)
            inner = self.write(middle)
            operators = left[1].operators + inner.operators + right[1].operators + 2
            pieces = (left[1].within(_SUM), left[0], inner.within(_SUM), right[0])
            chains.append(_Text(" ".join((*pieces, right[1].within(_SUM))), _COMPARISON, operators))
        apart = self.write(a).operators + self.write(b).operators + 1
        return next((chain for chain in chains if chain.operators < apart), None)

    def _bound(self, bound: Known, step: int) -> tuple[str, _Text]:
        """`<=` with a bound, or `<` with the next number if that is shorter."""
        weak, strict = self.write(bound), self.write(add(bound, step))
        return ("<", strict) if strict.operators < weak.operators else ("<=", weak)

    def _comparison(self, comparison: nodes.Comparison) -> _Text:
        if (flag := flag_of(comparison)) is not None:
            name = self.write(flag)
            return _Text(f"not {name.text}", _NOT) if comparison.operand is flag else name
        terms, constant = terms_of(comparison.operand)
        added = [(m, c) for m, c in terms if c > 0]
        taken = [(m, -c) for m, c in terms if c < 0]
        sign = _RELATIONS[type(comparison)]
        if not added or 0 < len(taken) < len(added):
            added, taken, constant = taken, added, -constant
            sign = sign.replace(">", "<")
        left, right = from_sorted_terms(added), from_sorted_terms(taken)
        difference = combine(((left, 1), (right, -1)))
        lefts = [left]
        if len(terms) > 2 and comparison.size <= _SMALL_SIZE and _may_factor(difference):
            # Terms of both signs may share a factor, as in `(a - b)*c > d`.
            lefts += [difference, *(difference - c * m for m, c in terms_of(difference)[0])]
        elif len(added) > 1 and not taken and _is_signed(comparison):
            lefts.append(from_sorted_terms(added[:1]))
        relations = [(sign, constant)]
        if sign in (">=", "<="):
            relations.append((sign[0], constant + 1 if sign == ">=" else constant - 1))
        if right == 0 and comparison.depth <= 2 and len(lefts) == 1:
            return _joined(f" {sign} ", [self.write(left), self.write(-constant)], _COMPARISON)
        forms = []
        for left in lefts:
            right = subtract(left, difference)
            forms += [(left, relation, add(right, -offset)) for relation, offset in relations]
            if comparison.depth > 2 and constant:
                forms += [(add(left, offset), relation, right) for relation, offset in relations]
        return _shortest(
            _joined(f" {relation} ", [self.write(a), self.write(b)], _COMPARISON)
            for a, relation, b in forms
        )


def _is_signed(formula: Formula) -> bool:
    return not all(map(attrgetter("is_size"), formula.symbols))


def _may_factor(dim: Known) -> bool:
    """False for the commonest sums, such as `2*n + 1` and `a + b - n // 2`, which is quick."""
    if not isinstance(dim, Sum):
        return False
    if len(dim.terms) == 1:
        return type(dim.terms[0][0]) is FloorDiv and abs(dim.terms[0][1]) > 1 and dim.constant != 0
    return any(abs(c) > 1 or type(monomial) is nodes.Product for monomial, c in dim.terms)


def _rises_and_falls(lower: Expr, upper: Expr) -> Expr | None:
    """The terms that are added in `lower` and subtracted in `upper`."""
    opposite = {(m, -c) for m, c in terms_of(upper)[0]}
    shared = from_sorted_terms([t for t in terms_of(lower)[0] if t[1] > 0 and t in opposite])
    return shared if isinstance(shared, Expr) else None
