"""Reading a module from MLIR text, and printing one so that nothing is lost."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from io import StringIO
from typing import Any, NamedTuple, NoReturn

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import Builtin, LocationAttr, ModuleOp, UnknownLoc
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr, AffineMap
from xdsl.parser import Parser
from xdsl.parser.affine_parser import AffineParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

from shapesym import InputError
from shapesym.hosts import PathLike
from shapesym.xdsl.reader import is_beyond_xdsl

_CUSTOM_FORM = re.compile(r"(?:%[^=]*=\s*)?([A-Za-z_][\w.$]*)")
_LOCATION_ALIAS = re.compile(r"^(#[\w.$-]+)\s*=\s*loc\(", re.MULTILINE)
_SEMI_AFFINE = {
    "*": AffineBinaryOpKind.Mul,
    "floordiv": AffineBinaryOpKind.FloorDiv,
    "ceildiv": AffineBinaryOpKind.CeilDiv,
    "mod": AffineBinaryOpKind.Mod,
}


class Source(NamedTuple):
    """A module, with the names that its text gave the values."""

    module: ModuleOp
    names: Mapping[SSAValue, str]


class _GenericOnly:
    @classmethod
    def parse(cls, parser: Parser) -> NoReturn:
        parser.raise_error("only the generic form is known")


class _UtilFuncOp(_GenericOnly, FuncOp):
    """IREE's function, which has the properties of a `func.func` and some more."""

    name = "util.func"


class _UtilCallOp(_GenericOnly, CallOp):
    name = "util.call"


# MLIR cannot read the custom forms that xDSL would give these.
_ALWAYS_GENERIC = frozenset({"util.func", "util.call", "tensor.reshape"})


class _SemiAffineParser(AffineParser):
    """Also reads products and quotients of symbols, as MLIR does."""

    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: Any) -> AffineExpr:
        try:
            return super()._create_binop_expr(lhs, rhs, binop)
        except NotImplementedError:
            if binop.text == "-":
                return lhs + AffineBinaryOpExpr(
                    AffineBinaryOpKind.Mul, rhs, AffineExpr.constant(-1)
                )
            return AffineBinaryOpExpr(_SEMI_AFFINE[binop.text], lhs, rhs)


class _MlirParser(Parser):
    """Reads more of what MLIR prints, and keeps the values' names as they are written.

    xDSL's own name hints make `%x_1` and `%x_2` both `x`.
    """

    def __init__(self, text: str) -> None:
        super().__init__(_context(), text)
        self.names: dict[SSAValue, str] = {}
        self.open_operations: list[int] = []  # where each starts, the innermost last

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        # MLIR prints the aliases of locations after the operations that use them.
        for alias in _LOCATION_ALIAS.finditer(self.lexer.input.content):
            self._resume_from(alias.start())
            self._parse_alias_def()
        self._resume_from(0)
        return super().parse_module(allow_implicit_module)

    def _parse_alias_def(self) -> None:
        if _LOCATION_ALIAS.match(self.lexer.input.content, self.pos):
            self.attribute_aliases.pop(self._current_token.text, None)
        super()._parse_alias_def()  # type: ignore[no-untyped-call]

    def parse_optional_location(self) -> LocationAttr | None:
        """A location that xDSL has no class for, as a range of columns, is an unknown one."""
        start = self.pos
        try:
            return super().parse_optional_location()
        except ParseError:
            self._resume_from(start)
        self.parse_characters("loc")
        self.parse_punctuation("(")
        depth = 1
        while depth:
            if not (text := self._consume_token().text):
                self.raise_error("the location does not end", start)
            depth += {"(": 1, ")": -1}.get(text, 0)
        return UnknownLoc()

    def parse_affine_map(self) -> AffineMap:
        return _SemiAffineParser(self._parser_state).parse_affine_map()

    def parse_operation(self) -> Operation:
        self.open_operations.append(self.pos)
        op = super().parse_operation()
        self.open_operations.pop()
        return op

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Any) -> None:
        super()._register_ssa_definition(name, values, span)
        name = f"%{name}" if name.isdecimal() else name
        for index, value in enumerate(values):
            self.names[value] = f"{name}#{index}" if len(values) > 1 else name


def _context() -> Context:
    context = Context(allow_unregistered=True)
    for name, factory in get_all_dialects().items():
        context.register_dialect(name, factory)
    context.load_op(_UtilFuncOp)
    context.load_op(_UtilCallOp)
    return context


def read(path: PathLike) -> Source:
    """The module in a file. Raises InputError, with the line if the text is at fault."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return parse(file.read(), os.fspath(path))
    except OSError as error:
        raise InputError(f"cannot read {os.fspath(path)}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{os.fspath(path)} is not MLIR text; bytecode is not read") from None


def parse(text: str, origin: str = "<text>") -> Source:
    position = 0
    starts: list[int] = []
    try:
        parser = _MlirParser(text)
        starts = parser.open_operations
        try:
            return Source(parser.parse_module(), parser.names)
        finally:
            position = parser.pos
    except ParseError as error:
        position, reason = error.span.start, error.msg
    except Exception as error:  # the operators' own parsers raise anything
        reason = str(error) or type(error).__name__
    if starts and (custom := _CUSTOM_FORM.match(text, starts[-1])):
        reason += (
            f"; if the custom form of {custom[1]} is valid MLIR,"
            " print the module with --mlir-print-op-generic"
        )
    line = text.count("\n", 0, position) + 1
    raise InputError(f"{origin}:{line}: {' '.join(reason.split())}")


class _MixedPrinter(Printer):
    """Prints the operators in `generic` in the generic form, and the others in their own."""

    generic: frozenset[str]

    def print_op(self, op: Operation) -> None:
        outer, self.print_generic_format = self.print_generic_format, op.name in self.generic
        super().print_op(op)
        self.print_generic_format = outer


def to_text(module: ModuleOp) -> str:
    """The module as MLIR text. An operator whose own form would lose something is generic."""
    every = frozenset(op.name for op in module.walk())
    generic = _ALWAYS_GENERIC | {op.name for op in module.walk() if is_beyond_xdsl(op)}
    text = _printed(module, generic)
    if lossy := _misprinted(module, text, every):
        text = _printed(module, generic | lossy)
        if _misprinted(module, text, every):
            text = _printed(module, every)
    return text


def _printed(module: ModuleOp, generic: frozenset[str]) -> str:
    located = any(not isinstance(op.location, UnknownLoc) for op in module.walk())
    stream = StringIO()
    printer = _MixedPrinter(stream, print_debuginfo=located)
    printer.generic = generic
    printer.print_op(module)
    printer.print_metadata([Builtin])
    return stream.getvalue() + "\n"


def _misprinted(module: ModuleOp, text: str, every: frozenset[str]) -> frozenset[str]:
    """The operators that the text does not give back as they are."""
    try:
        again = parse(text).module
    except InputError:
        return every
    pairs = zip(module.walk(), again.walk(), strict=False)
    changed = frozenset(
        op.name
        for op, new in pairs
        if (op.attributes, op.properties) != (new.attributes, new.properties)
    )
    return changed or (frozenset() if module.is_structurally_equivalent(again) else every)
