"""A checked shape function in no language: instructions over the steps of `lowering`.

An `optional` symbol may be unknown when the function runs, and then so is every term that has it.
An instruction whose test is unknown does nothing.

Results add four kinds of step: `tuple` is a shape of its operands, `either` is `select` on shapes,
`list` is a list of shapes, and `repeat` is a list of one shape as many times as its second operand
says. They stay known if a dim in them is not. The term None is unknown.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple, TypeAlias

from shapesym.codegen.lowering import Term
from shapesym.dims import Symbol

_MAX_NAME = 40


class Default(NamedTuple):
    """The shape, and perhaps the data, of an input that the caller leaves out."""

    name: str
    shape: tuple[int, ...]
    data: tuple[float, ...] | None


class ReadAxes(NamedTuple):
    """Check the rank of an input, or of an `item` of the list last read, and take its sizes."""

    name: str
    rank: int | None
    targets: Sequence[Symbol]
    item: int | None = None

    @property
    def label(self) -> str:
        return self.name if self.item is None else f"{self.name}[{self.item}]"


class ReadList(NamedTuple):
    """Check that an input is a list of so many tensors."""

    name: str
    length: int


class ReadArray(NamedTuple):
    """Take the length of a list, then the size that its tensors share on each of `axes`."""

    name: str
    rank: int | None
    axes: Sequence[int]
    targets: Sequence[Symbol]


class ReadData(NamedTuple):
    """Take the elements of an input, if the caller gives them."""

    name: str
    targets: Sequence[Symbol]
    is_float: bool = False


class ReadNumber(NamedTuple):
    """Take an input that is a symbol's value."""

    name: str
    targets: Sequence[Symbol]


class Assign(NamedTuple):
    target: Symbol
    term: Term


class Require(NamedTuple):
    """Fail unless a test holds, with a complaint and the values of the `shown` symbols."""

    test: Term
    complaint: str
    shown: Sequence[Symbol]


class If(NamedTuple):
    test: Term
    body: Sequence[Instruction]
    is_negated: bool = False


class GiveUp(NamedTuple):
    """Call every result unknown: always, or if one of some symbols is."""

    if_unknown: Sequence[Symbol] = ()


class Return(NamedTuple):
    """The results, and the number of their case if the function tells broadcast cases apart."""

    terms: Sequence[Term]
    case: int | None = None


Read: TypeAlias = ReadAxes | ReadList | ReadArray | ReadData | ReadNumber
Instruction: TypeAlias = Assign | Require | If | GiveUp | Return


@dataclass(frozen=True)
class Program:
    """Two functions. The outer one `reads` the inputs, and its `solving` finds the `parameters`
    of the inner one, whose `body` checks them and returns a result for each of `names`.
    """

    inputs: Sequence[str]
    required: Sequence[str]
    defaults: Sequence[Default]
    reads: Sequence[Read]
    solving: Sequence[Instruction]
    parameters: Sequence[Symbol]  # the optional ones last
    optional: frozenset[Symbol]
    body: Sequence[Instruction]
    names: Sequence[Any]


def terms_in(instructions: Iterable[Instruction]) -> Iterator[Term]:
    """Each use of a term, at any depth of `If`."""
    for instruction in instructions:
        match instruction:
            case Assign(_, term) | Require(term):
                yield term
            case If(test, body):
                yield test
                yield from terms_in(body)
            case Return(terms):
                yield from terms


class Identifiers:
    """A distinct ASCII identifier for each symbol or string, as near to its name as can be."""

    def __init__(
        self, first: Iterable[Symbol | str], is_reserved: Callable[[str], bool] = lambda name: False
    ) -> None:
        self.taken: set[str] = set()
        self._is_reserved = is_reserved
        self._names: dict[Hashable, str] = {}
        self._suffixes: dict[str, Iterator[int]] = {}
        # Those that can keep their names go first.
        for key in sorted(first, key=lambda key: self._stem(key) != _name_of(key)):
            self[key]

    def __getitem__(self, key: Symbol | str) -> str:
        if key not in self._names:
            stem = name = self._stem(key)
            while name in self.taken:
                name = f"{stem}_{next(self._suffixes.setdefault(stem, count(2)))}"
            self.taken.add(name)
            self._names[key] = name
        return self._names[key]

    def _stem(self, key: Symbol | str) -> str:
        stem = re.sub(r"[^0-9A-Za-z_]+", "_", _name_of(key)[-_MAX_NAME:]).strip("_") or "size"
        if stem[0].isdigit():
            return f"size_{stem}"
        return f"{stem}_" if self._is_reserved(stem) else stem


def _name_of(key: Symbol | str) -> str:
    return key if isinstance(key, str) else key.name
