"""Constant bounds on monomials, propagated through rows and products."""

from __future__ import annotations

from shapesym.facts.prover.algebra import Poly, above, below, variables_of
from shapesym.facts.prover.budget import MAX_BITS, Budget

_ROUNDS = 3


class Ranges:
    """Bounds that follow from some rows."""

    def __init__(self, rows: list[Poly], budget: Budget) -> None:
        self.low: dict[int, int] = {1: 1}
        self.high: dict[int, int] = {1: 1}
        products = {m: None for row in rows for m in row if len(variables_of(m)) > 1}
        for _ in range(_ROUNDS):
            budget.spend(1 + (len(rows) + len(products)) // 2)
            before = self.low.copy(), self.high.copy()
            for row in rows:
                self._propagate(row)
            for product in products:
                self._multiply(product)
                self._divide(product)
            if before == (self.low, self.high):
                break

    def rows(self, monomial: int) -> list[Poly]:
        """The bounds of a monomial, as rows."""
        self._multiply(monomial)
        low, high = self.low.get(monomial), self.high.get(monomial)
        rows = [] if low is None else [above({monomial: 1}, low)]
        return rows if high is None else [*rows, below({monomial: 1}, high)]

    def has_sign(self, variable: int) -> bool:
        return bool(self._sign(variable)[0])

    def signs(self, monomial: int) -> list[Poly]:
        """The bounds of a monomial, and its sign, whose multiples have fewer terms."""
        rows = self.rows(monomial)
        if self.low.get(monomial, 0) > 0:
            rows.append({monomial: 1})
        if self.high.get(monomial, 0) < 0:
            rows.append({monomial: -1})
        return rows

    def _raise(self, monomial: int, low: int) -> None:
        if low > self.low.get(monomial, low - 1) and low.bit_length() <= MAX_BITS:
            self.low[monomial] = low

    def _lower(self, monomial: int, high: int) -> None:
        if high < self.high.get(monomial, high + 1) and high.bit_length() <= MAX_BITS:
            self.high[monomial] = high

    def _propagate(self, row: Poly) -> None:
        most, unbounded = 0, 0
        for monomial, c in row.items():
            bound = (self.high if c > 0 else self.low).get(monomial)
            if bound is not None:
                most += c * bound
            elif unbounded:
                return
            else:
                unbounded = monomial
        for monomial in (unbounded,) if unbounded else row:
            if monomial != 1:
                c = row[monomial]
                others = most - (
                    0 if unbounded else c * (self.high if c > 0 else self.low)[monomial]
                )
                if c > 0:
                    self._raise(monomial, -(others // c))
                else:
                    self._lower(monomial, others // -c)

    def _sign(self, variable: int) -> tuple[int, int, int | None]:
        """The sign of a variable, or 0 if it may have either, and bounds on its magnitude."""
        low, high = self.low.get(variable), self.high.get(variable)
        if low is not None and low >= 0:
            return 1, low, high
        if high is not None and high <= 0:
            return -1, -high, None if low is None else -low
        return 0, 0, None if low is None or high is None else max(-low, high)

    def _multiply(self, monomial: int) -> None:
        """Bound a product by its factors."""
        variables = variables_of(monomial)
        if len(variables) < 2:
            return
        sign, least = 1, 1
        most: int | None = 1
        for variable in variables:
            own, low, high = self._sign(variable)
            sign *= own if variables.count(variable) % 2 else 1
            least *= low
            most = None if most is None or high is None else most * high
        if sign > 0:
            self._raise(monomial, least)
        elif most is not None:
            self._raise(monomial, -most)
        if sign < 0:
            self._lower(monomial, -least)
        elif most is not None:
            self._lower(monomial, most)

    def _divide(self, product: int) -> None:
        """Bound each factor by the product, where the other factors are not negative."""
        low, high = self.low.get(product), self.high.get(product)
        for variable in variables_of(product):
            least = 1
            for other in variables_of(product // variable):
                if self.low.get(other, -1) < 0:
                    break
                least *= self.low[other]
            else:
                if low is not None and (low > 0 or least):
                    self._raise(variable, 1 if low > 0 else -(-low // least))
                if high is not None and (high < 0 or least):
                    self._lower(variable, -1 if high < 0 else high // least)
