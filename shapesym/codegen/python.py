"""Writing the body of a Python function. No text from a model gets in except as a literal."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from keyword import iskeyword
from typing import NamedTuple

from shapesym.codegen.lowering import FLOAT_STEPS, Step, Term, steps_in, symbols_of
from shapesym.dims import Symbol
from shapesym.dims.nodes import sort_key
from shapesym.text import printable

_CONDITIONAL, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _ATOM = range(8)
_BINDINGS = {"or": _OR, "and": _AND, ">=": _COMPARISON, "==": _COMPARISON, "!=": _COMPARISON}
_BINDINGS |= {"+": _SUM, "-": _SUM, "*": _PRODUCT, "//": _PRODUCT, "%": _PRODUCT}
_FLOAT_HELPERS = {op: f"_{op}" for op in ("fmin", "fmax", "sqrt", "round", "float32", "int")}
_FLOAT_HELPERS["f/"] = "_divide"
_CONTAINERS = ("tuple", "list", "repeat")  # which hold None for what is not known
_RESERVED = frozenset(
    """NAMES INPUTS ValueError case case_at data dict float inputs len max min shapes shapes_at
    zip""".split()  # noqa: SIM905
)
_MAX_NAME = 40
_MAX_INLINE = 60  # characters


def literal(text: object) -> str:
    """A text or a number as ASCII source."""
    source = ascii(text)
    return f'"{source[1:-1]}"' if source[0] == "'" and '"' not in source else source


def as_tuple(items: Iterable[str]) -> str:
    parts = list(items)
    return f"({', '.join(parts)}{',' * (len(parts) == 1)})"


class Identifiers:
    """A distinct ASCII identifier for each symbol, as near to its name as can be."""

    def __init__(self, symbols: Iterable[Symbol]) -> None:
        self.taken = set(_RESERVED)
        self._names: dict[Symbol, str] = {}
        # Those that can keep their names go first.
        for symbol in sorted(symbols, key=lambda symbol: _stem(symbol.name) != symbol.name):
            self[symbol]

    def __getitem__(self, symbol: Symbol) -> str:
        if symbol not in self._names:
            stem = name = _stem(symbol.name)
            suffixes = count(2)
            while name in self.taken:
                name = f"{stem}_{next(suffixes)}"
            self.taken.add(name)
            self._names[symbol] = name
        return self._names[symbol]


def _stem(name: str) -> str:
    if len(name) > _MAX_NAME:
        name = name[-_MAX_NAME:]
    stem = re.sub(r"[^0-9A-Za-z_]+", "_", name).strip("_") or "size"
    stem = f"size_{stem}" if stem[0].isdigit() else stem
    return stem + "_" * (iskeyword(stem) or stem in _RESERVED)


class _Text(NamedTuple):
    text: str
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class _Line(NamedTuple):
    depth: int
    opening: str
    terms: Sequence[Term]
    kind: str  # how the terms follow the opening: as a "value", a "test", a "denial" or "rows"
    labels: Sequence[str] = ()


class Body:
    """Statements about terms. A step that is used twice gets a local, just before its first use.

    A symbol that is `optional` may be None, and then so is whatever is computed from it.
    """

    def __init__(self, identifiers: Identifiers, optional: Collection[Symbol]) -> None:
        self._identifiers = identifiers
        self._optional = frozenset(optional)
        self._lines: list[_Line] = []
        self._depth = 1
        self._uses: Counter[Term] = Counter()
        self._counted: set[Step] = set()
        self.helpers: set[str] = set()  # the functions of `runtime` that the lines call
        self._numbers = {"t": count(1), "shape": count(1)}

    def line(self, code: str) -> None:
        self._add(code, (), "value")

    def assign(self, symbol: Symbol, term: Term) -> None:
        self._add(f"{self._identifiers[symbol]} = ", [term], "value")

    def give(self, terms: Sequence[Term], labels: Sequence[str] = (), first: str = "") -> None:
        """Return a tuple of terms, a line each, with the labels as comments."""
        self._add(f"return {first}(", terms, "rows", labels)

    @contextmanager
    def when(self, test: Term, kind: str = "test") -> Iterator[None]:
        self._add("if ", [test], kind)
        self._depth += 1
        yield
        self._depth -= 1

    def require(self, test: Term, complaint: str, shown: Iterable[Symbol]) -> None:
        """Raise ValueError unless a test holds, with the values of some symbols."""
        sizes = [f"{_braced(symbol.name)} = {{{self._identifiers[symbol]}}}" for symbol in shown]
        message = _braced(complaint) + (f", but {', '.join(sizes)}" if sizes else "")
        with self.when(test, "denial"):
            self.line(f"raise ValueError(f{literal(message)})")

    def _add(self, code: str, terms: Sequence[Term], kind: str, labels: Sequence[str] = ()) -> None:
        self._lines.append(_Line(self._depth, code, terms, kind, labels))
        self._uses.update(terms)
        for term in dict.fromkeys(terms):
            for step in steps_in(term, self._counted):
                self._counted.add(step)
                self._uses.update(step.args)
                if step.op in _FLOAT_HELPERS:
                    self.helpers.add(_FLOAT_HELPERS[step.op])

    def render(self) -> Iterator[str]:
        scopes: list[dict[Step, _Text]] = [{}]
        for depth, opening, terms, kind, labels in self._lines:
            if depth > len(scopes):  # a `raise` needs no locals of its own
                scopes.append(dict(scopes[-1]) if terms else scopes[-1])
            del scopes[depth:]
            texts, indent = scopes[-1], "    " * depth
            for term in dict.fromkeys(terms):
                yield from (indent + code for code in self._locals(term, texts))
            if kind == "rows":
                yield indent + opening
                for index, term in enumerate(terms):
                    comment = f"  # {literal(labels[index])}" if labels else ""
                    yield f"{indent}    {self._guarded(term, texts)},{comment}"
                yield f"{indent})"
            else:
                yield indent + opening + "".join(self._clause(t, kind, texts) for t in terms)

    def _clause(self, term: Term, kind: str, texts: dict[Step, _Text]) -> str:
        if kind == "value":
            return self._guarded(term, texts)
        test = self._text(term, texts)
        given = "".join(f"{name} is not None and " for name in self._may_be_none(term))
        return f"{test.text}:" if kind == "test" else f"{given}not {test.within(_ATOM)}:"

    def _locals(self, term: Term, texts: dict[Step, _Text]) -> Iterator[str]:
        for step in steps_in(term, texts):
            texts[step] = self._compose(step, texts)
            if step.op == "literal":
                continue
            if self._uses[step] > 1 or (step is not term and len(texts[step].text) > _MAX_INLINE):
                prefix = "shape" if step.op in _CONTAINERS else "t"
                names = (f"{prefix}{number}" for number in self._numbers[prefix])
                name = next(name for name in names if name not in self._identifiers.taken)
                yield f"{name} = {self._guarded(step, texts)}"
                texts[step] = _Text(name)

    def _text(self, term: Term, texts: dict[Step, _Text]) -> _Text:
        if isinstance(term, Step):
            return texts[term]
        return _Text(self._identifiers[term] if isinstance(term, Symbol) else str(term))

    def _may_be_none(self, term: Term) -> list[str]:
        if isinstance(term, Step) and term.op in _CONTAINERS:
            term = term.args[1] if term.op == "repeat" else None
        absent = sorted(symbols_of(term) & self._optional, key=sort_key)
        return [self._identifiers[symbol] for symbol in absent]

    def _guarded(self, term: Term, texts: dict[Step, _Text]) -> str:
        text = self._text(term, texts).text
        tests = " or ".join(f"{name} is None" for name in self._may_be_none(term))
        return f"None if {tests} else {text}" if tests and not text.isidentifier() else text

    def _compose(self, step: Step, texts: dict[Step, _Text]) -> _Text:
        op, parts = step.op, [self._text(arg, texts) for arg in step.args]
        if op == "tuple":
            return _Text(as_tuple(self._guarded(arg, texts) for arg in step.args))
        if op == "list":
            return _Text(f"[{', '.join(part.text for part in parts)}]")
        if op == "repeat":
            return _Text(f"[{parts[0].text}] * {parts[1].within(_ATOM)}", _PRODUCT)
        if op in _FLOAT_HELPERS:
            return _Text(f"{_FLOAT_HELPERS[op]}({', '.join(part.text for part in parts)})")
        if op == "literal":
            return parts[0]
        if op == "float":
            return _Text(f"float({parts[0].text})")
        if op == "floor":
            return _Text(f"{parts[0].within(_PRODUCT)} // 1", _PRODUCT)
        if op in FLOAT_STEPS:
            op = op.removeprefix("f")
        if op == "nonzero":
            return _Text(f"{parts[0].within(_AND)} or 1", _OR)
        if op == "select":
            test, then, otherwise = parts
            text = f"{then.within(_OR)} if {test.within(_OR)} else {otherwise.text}"
            return _Text(text, _CONDITIONAL)
        left, right = parts
        if op in ("min", "max"):
            return _Text(f"{op}({left.text}, {right.text})")
        binding = _BINDINGS[op]
        if op == ">=" and isinstance(step.args[0], int):
            left, op, right = right, "<=", left
        return _Text(f"{left.within(binding)} {op} {right.within(binding + 1)}", binding)


def _braced(text: str) -> str:
    """A text as it stands in the f-string of a message."""
    return printable(text).replace("{", "{{").replace("}", "}}")
