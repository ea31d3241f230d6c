"""The interned nodes that dims and conditions are made of.

The normal form, which the constructors in the neighbouring modules keep:

- A constant is a plain `int`. Any other dim is a `Sum` of monomials with integer
  coefficients, or one bare monomial. A monomial is a `Product` of atoms, or one bare atom.
- Terms, factors and the operands of commutative nodes are sorted by `key`. The key is
  structural, so no result depends on what was built earlier.
- Each structure exists once, so equality is identity and hashing is free.

A formula is undefined where it divides by zero or broadcasts sizes that do not fit. A rewrite
keeps the value wherever the formula is defined.

Python's operators and `str` are only declared here; `operators` defines them.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import nullcontext
from threading import RLock
from typing import Any, ClassVar, Final, NoReturn, Self, TypeAlias, final
from weakref import ref

from shapesym.errors import LimitError
from shapesym.limits import MAX_DEPTH, MAX_SIZE

SIGNED: Final = -1  # stands in place of the index of a `Symbol`
FLAG: Final = 1  # stands after the index of a `Symbol`

# The bits of `Formula.traits`. Each is set if some node of the formula is of that kind.
PARTIAL: Final = 1  # a broadcast, or a division by what is no constant
NONLINEAR: Final = 2  # a product, or such a division
CHOICE: Final = 4  # a broadcast or a conditional
CLAMP: Final = 8  # a maximum
EXTREME: Final = 16  # a maximum or a minimum
DIVISION: Final = 32  # a quotient or a remainder

_NO_SYMBOLS: frozenset[Symbol] = frozenset()
_SMALL_KEYS = {number: (0, number) for number in range(-8, 9)}  # shared, to save memory

_Arithmetic: TypeAlias = "Callable[[Expr, Known], Known]"


class _Entry(ref[Any]):
    """A node in its kind's table. A `WeakValueDictionary` would double the cost of a new node."""

    __slots__ = ("args", "table")
    args: tuple[Any, ...]
    table: dict[tuple[Any, ...], _Entry]
    # Members, since the module's own names may be gone when the last nodes are freed at exit.
    lock, no_lock, is_exiting = RLock(), nullcontext(), staticmethod(sys.is_finalizing)

    def remove(self) -> None:
        """Take a dead node's entry out, unless another thread has replaced it."""
        # At exit a daemon thread may have stopped for good while it held the lock.
        with self.no_lock if self.is_exiting() else self.lock:
            if self.table.get(self.args) is self:
                del self.table[self.args]


class Formula:
    """A dim or a condition. Calling a subclass interns it as it stands, without normalising."""

    __slots__ = (
        "__weakref__", "args", "depth", "key", "pattern", "size", "symbols", "traits", "written",
    )  # fmt: skip
    order: ClassVar[int]
    own_traits: ClassVar[int] = 0
    _table: ClassVar[dict[tuple[Any, ...], _Entry]]

    args: tuple[Any, ...]
    key: tuple[Any, ...]
    symbols: frozenset[Symbol]
    depth: int
    size: int  # nodes when written out as a tree; huge constants weigh more
    traits: int
    pattern: Formula | None  # kept by `patterns` once it is asked for
    written: Any  # the same by `printing`

    def __init_subclass__(cls) -> None:
        cls._table = {}

    def __new__(cls, *args: Any) -> Self:
        table = cls._table
        found: Self | None = None if (entry := table.get(args)) is None else entry()
        if found is not None:
            return found
        node = object.__new__(cls)
        node.args, node.pattern, node.written = args, None, None
        node._measure()
        entry = _Entry(node, _Entry.remove)
        entry.args, entry.table = args, table
        while found is None:
            first = table.setdefault(args, entry)  # atomic, so threads agree on one node
            if (found := first()) is None:
                first.remove()  # dead, and its callback is still to come
        return found

    def _measure(self) -> None:
        key: list[Any] = [self.order]
        symbols = _NO_SYMBOLS
        more: list[Symbol] = []
        depth, size, traits = 0, 1, self.own_traits
        for arg in self.args:
            if type(arg) is int:
                key.append(_SMALL_KEYS.get(arg) or (0, arg))
                size += arg.bit_length() & ~63
            else:
                key.append(arg.key)
                if symbols <= arg.symbols:  # a set is larger than its node, so it is shared
                    symbols = arg.symbols
                elif not arg.symbols <= symbols:
                    more += arg.symbols
                size += arg.size
                traits |= arg.traits
                if arg.depth > depth:
                    depth = arg.depth
        if depth >= MAX_DEPTH:
            raise LimitError(f"a formula is nested more than {MAX_DEPTH} deep")
        if size > MAX_SIZE:
            raise LimitError(f"a formula has more than {MAX_SIZE} parts")
        self.key, self.depth, self.size, self.traits = tuple(key), depth + 1, size, traits
        self.symbols = symbols.union(more) if more else symbols

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args


class Expr(Formula):
    """A dim that is not constant. `==` compares structure; only `Facts` compares sizes."""

    __slots__ = ()

    __add__: ClassVar[_Arithmetic]
    __radd__: ClassVar[_Arithmetic]
    __sub__: ClassVar[_Arithmetic]
    __rsub__: ClassVar[_Arithmetic]
    __mul__: ClassVar[_Arithmetic]
    __rmul__: ClassVar[_Arithmetic]
    __floordiv__: ClassVar[_Arithmetic]
    __rfloordiv__: ClassVar[_Arithmetic]
    __mod__: ClassVar[_Arithmetic]
    __rmod__: ClassVar[_Arithmetic]
    __pow__: ClassVar[Callable[[Expr, int], Known]]
    __lshift__: ClassVar[Callable[[Expr, int], Known]]
    __rshift__: ClassVar[Callable[[Expr, int], Known]]
    __and__: ClassVar[Callable[[Expr, int], Known]]
    __rand__: ClassVar[Callable[[Expr, int], Known]]
    __neg__: ClassVar[Callable[[Expr], Known]]

    def __pos__(self) -> Self:
        return self

    def __lt__(self, other: object) -> NoReturn:
        raise TypeError(f"dims have no order: use lt, le, gt, ge, minimum or maximum on {self}")

    __le__ = __gt__ = __ge__ = __lt__

    def __bool__(self) -> NoReturn:
        raise TypeError(f"{self} has no truth value: ask Facts about a condition on it")

    def __repr__(self) -> str:
        return f"dim({str(self)!r})"


@final
class Symbol(Expr):
    """An integer that only a run can tell.

    `Symbol("n")` is a size, which is at least 0. `Symbol("ends", 0)` is the tensor element
    `ends[0]`, and `Symbol("offset", SIGNED)` is `signed(offset)`; both have either sign.
    `Symbol("cached", 0, FLAG)` is the element `cached[0]` of a bool tensor, which is 0 or 1.
    """

    __slots__ = ("base", "index", "is_flag", "is_size", "name")
    order = 1
    name: str  # the key of its value, as in `{"n": 3, "ends[0]": -1, "offset": -2}`
    base: str
    index: int | None  # of a tensor element
    is_size: bool
    is_flag: bool

    def _measure(self) -> None:
        self.base, *kind = self.args
        self.is_size, self.is_flag = not kind, len(kind) > 1
        self.index = kind[0] if kind and kind[0] != SIGNED else None
        self.name = self.base if self.index is None else f"{self.base}[{self.index}]"
        self.key = (self.order, *self.args)
        self.symbols, self.depth, self.size, self.traits = frozenset((self,)), 0, 1, 0

    @property
    def is_declared_signed(self) -> bool:
        """Whether this is a plain name of either sign, and neither a size nor an element."""
        return not self.is_size and self.index is None


@final
class Sum(Expr):
    """`args` is `monomial, coefficient, ..., constant`, with the highest degree first."""

    __slots__ = ("constant",)
    order = 8
    constant: int

    def _measure(self) -> None:
        Formula._measure(self)
        self.constant = self.args[-1]

    @property
    def terms(self) -> tuple[tuple[Expr, int], ...]:
        """Each monomial with its coefficient. Built on each use, which saves a sum much memory."""
        args = self.args
        if len(args) == 3:
            return ((args[0], args[1]),)
        if len(args) == 5:
            return (args[0], args[1]), (args[2], args[3])
        parts = iter(args)
        return tuple(zip(parts, parts))  # noqa: B905


@final
class Product(Expr):
    """`args` is two or more atoms; a power repeats its atom."""

    __slots__ = ()
    order = -1
    own_traits = NONLINEAR

    def _measure(self) -> None:
        super()._measure()
        # Sorting by degree first makes `key` a monomial order, which exact division needs.
        self.key = (-len(self.args), *self.key[1:])


class Division(Expr):
    """A quotient or a remainder, as in Python. A constant divisor is at least 2."""

    __slots__ = ("dividend", "divisor")
    own_traits = DIVISION
    dividend: Known
    divisor: Known

    def _measure(self) -> None:
        Formula._measure(self)
        self.dividend, self.divisor = self.args
        if type(self.divisor) is not int:
            self.traits |= PARTIAL | NONLINEAR


@final
class FloorDiv(Division):
    """`dividend // divisor`."""

    __slots__ = ()
    order = 2


@final
class Mod(Division):
    """`dividend % divisor`."""

    __slots__ = ()
    order = 3


@final
class Min(Expr):
    """The least of `args`."""

    __slots__ = ()
    order = 4
    own_traits = EXTREME


@final
class Max(Expr):
    """The greatest of `args`."""

    __slots__ = ()
    order = 5
    own_traits = CLAMP | EXTREME


@final
class Broadcast(Expr):
    """Whichever of `args` is not 1, or 1 if all are."""

    __slots__ = ()
    order = 6
    own_traits = PARTIAL | CHOICE


@final
class Select(Expr):
    """`then if condition else otherwise`. The side not taken may be undefined."""

    __slots__ = ("condition", "otherwise", "then")
    order = 7
    own_traits = CHOICE
    condition: Condition
    then: Known
    otherwise: Known

    def _measure(self) -> None:
        Formula._measure(self)
        self.condition, self.then, self.otherwise = self.args


class Condition(Formula):
    """A statement about sizes. Combine with `&`, `|` and `~`; only `Facts` decides it."""

    __slots__ = ()

    __and__: ClassVar[Callable[[Condition, Condition], Condition]]
    __or__: ClassVar[Callable[[Condition, Condition], Condition]]
    __invert__: ClassVar[Callable[[Condition], Condition]]

    def __bool__(self) -> NoReturn:
        raise TypeError(f"`{self}` has no truth value of its own: ask Facts.decide")

    def __repr__(self) -> str:
        return f"condition({str(self)!r})"


class Comparison(Condition):
    """A dim compared with 0."""

    __slots__ = ("operand",)
    operand: Expr

    def _measure(self) -> None:
        Formula._measure(self)
        (self.operand,) = self.args


@final
class NonNegative(Comparison):
    """`operand >= 0`, with coprime coefficients."""

    __slots__ = ()
    order = 9


@final
class Zero(Comparison):
    """`operand == 0`, with coprime coefficients of which the first is positive."""

    __slots__ = ()
    order = 10


@final
class NonZero(Comparison):
    """`operand != 0`, normalised like `Zero`."""

    __slots__ = ()
    order = 11


@final
class And(Condition):
    """All of `args` hold. With none, this is `TRUE`."""

    __slots__ = ()
    order = 12


@final
class Or(Condition):
    """One of `args` holds. With none, this is `FALSE`."""

    __slots__ = ()
    order = 13


@final
class Unknown:
    """The type of `UNKNOWN`, which absorbs arithmetic and is never proved equal to anything."""

    __slots__ = ()

    def _absorb(self, other: object = None) -> Unknown:
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __pow__ = _absorb
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __neg__ = __invert__ = _absorb

    def __and__(self, other: Truth) -> Truth:
        return FALSE if other is FALSE else self

    def __or__(self, other: Truth) -> Truth:
        return TRUE if other is TRUE else self

    __rand__, __ror__ = __and__, __or__

    def __bool__(self) -> NoReturn:
        raise TypeError("an unknown has no truth value")

    def __reduce__(self) -> str:
        return "UNKNOWN"

    def __repr__(self) -> str:
        return "UNKNOWN"

    def __str__(self) -> str:
        return "?"


UNKNOWN: Final = Unknown()
TRUE: Final[Condition] = And()
FALSE: Final[Condition] = Or()

Known: TypeAlias = int | Expr
Dim: TypeAlias = int | Expr | Unknown
Truth: TypeAlias = Condition | Unknown


def sort_key(formula: int | Formula) -> tuple[Any, ...]:
    """The order of operands: symbolic ones by structure, then constants."""
    return (99, formula) if isinstance(formula, int) else formula.key


def symbols_in(item: object) -> frozenset[Symbol]:
    """The symbols of a dim or a condition; none for a constant or `UNKNOWN`."""
    return item.symbols if isinstance(item, Formula) else _NO_SYMBOLS
