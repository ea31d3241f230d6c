"""The bindings that the pass adds: casts, checks, and gathers that broadcast.

Relax infers a call's type when it is emitted, and drops the whole shape unless its own analyzer
proves the operands' dims equal. So the operands are cast until such dims are spelt alike:

    y = concat([x, up], axis=1)      # x: [b, 2, h], up: [b, 2, (h + 1) // 2 * 2], y: no shape

    requires = match_cast(shape([1]), Shape([1 if h % 2 == 0 else 0]))
    up = match_cast(up, Tensor(ndim=3))
    up = match_cast(up, Tensor([b, 2, h]))
    y = concat([x, up], axis=1)      # [b, 4, h]

A check is a cast, since that is pure, survives dead code elimination, and runs without Python.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import tvm
from tvm import ir, relax, tirx
from tvm_ffi import structural_equal

from shapesym import UNKNOWN, Condition, Dim, Facts, Symbol, Tensor
from shapesym.relax.formulas import FormulaWriter, PrimExpr, integer
from shapesym.relax.reader import Expr, Type, written_sizes
from shapesym.rules import Shape

# Gives the expression for a size, from the one that Relax has for it, if any.
Spelling = Callable[[Dim, PrimExpr | None], PrimExpr]


class Operand(NamedTuple):
    expr: Expr
    value: Any  # a value, or nested tuples of values


def sizes_of(ty: Type, value: Any) -> Shape | None:
    """Our formulas for the dims of a tensor type, or for the values of a shape type."""
    if not isinstance(value, Tensor):
        return None
    found: Any = value.shape if isinstance(ty, relax.TensorType) else None
    if isinstance(ty, relax.ShapeType):
        found = value.elements
    return found if found is not None and ty.ndim in (-1, len(found)) else None


def paired_sizes(ty: Type, value: Any) -> Iterator[tuple[Dim, PrimExpr | None]]:
    """Each size in a type, as our formula and as Relax has it."""
    if isinstance(ty, relax.TupleType) and isinstance(value, tuple):
        for pair in zip(ty.fields, value, strict=True):
            yield from paired_sizes(*pair)
    elif sizes := sizes_of(ty, value):
        yield from zip(sizes, written_sizes(ty) or [None] * len(sizes), strict=True)


def _with_sizes(ty: Type, sizes: Sequence[PrimExpr] | None) -> Type:
    ndim = ty.ndim if sizes is None else -1
    if isinstance(ty, relax.ShapeType):
        return relax.ShapeType(sizes, ndim)
    return relax.TensorType(sizes, ty.dtype, ty.vdevice, ndim)


def _erased(ty: Type) -> Type:
    if isinstance(ty, relax.TupleType):
        return relax.TupleType(list(map(_erased, ty.fields)))
    return ty if written_sizes(ty) is None else _with_sizes(ty, None)


class Emitter:
    """Appends bindings to the current block of one scope, in which `facts` hold."""

    def __init__(self, builder: relax.BlockBuilder, facts: Facts, writer: FormulaWriter) -> None:
        self.writer = writer
        self.bindings: list[relax.Binding] = []
        self._builder = builder
        self._analyzer = tvm.sym.Analyzer()
        self._equal = cache(facts.equal)
        self._kind = relax.Var
        self._casts: dict[Expr, list[Expr]] = {}

    def start(self, block: relax.BindingBlock) -> None:
        self.bindings, self._casts = [], {}
        self._kind = relax.DataflowVar if isinstance(block, relax.DataflowBlock) else relax.Var

    def _emit(self, expr: Expr, name: str) -> Expr:
        expr = self._builder.normalize(expr)
        self.bindings.append(relax.VarBinding(self._kind(name, expr.ty), expr))
        return self.bindings[-1].var

    def check(self, condition: Condition, unless_among: Sequence[Type]) -> bool:
        """Make the run fail unless a condition holds. False if its symbols are not known yet."""
        if (holds := self.writer(condition)) is None:
            return False
        ty = relax.ShapeType([tirx.Select(holds, integer(1), integer(0))])
        if not any(structural_equal(ty, other) for other in unless_among):
            self._match(relax.ShapeExpr([1]), self._kind("requires", ty))
        return True

    def _match(self, expr: Expr, var: Expr) -> Expr:
        self.bindings.append(relax.MatchCast(var, expr, var.ty))
        return var

    def erase(self, expr: Expr) -> Expr:
        """TVM's stack overflows on a cast from `[min(h, 16)]` straight to `[h]`."""
        bare = _erased(expr.ty)
        if structural_equal(bare, expr.ty):
            return expr
        return self._match(expr, self._kind(_name(expr), bare))

    def cast(self, expr: Expr, ty: Type, kind: type | None = None) -> Expr:
        """An expression with a type. A new variable is of the class `kind`, or the block's."""
        made = self._casts.setdefault(expr, [])
        for found in (expr, *made):
            if structural_equal(found.ty, ty):
                return found
        made.append(self._match(self.erase(expr), (kind or self._kind)(_name(expr), ty)))
        return made[-1]

    def respell(self, operand: Operand, spelling: Spelling, kind: type | None = None) -> Expr:
        """The operand, cast to the sizes that `spelling` gives."""
        expr, value = operand
        if isinstance(expr, relax.Tuple) and isinstance(value, tuple):
            fields = map(Operand, expr.fields, value)
            return relax.Tuple([self.respell(field, spelling) for field in fields])
        if not isinstance(expr, ir.Var):
            return expr
        return self.cast(expr, self._spelt(expr.ty, value, spelling), kind)

    def _spelt(self, ty: Type, value: Any, spelling: Spelling) -> Type:
        if isinstance(ty, relax.TupleType) and isinstance(value, tuple):
            pairs = zip(ty.fields, value, strict=True)
            return relax.TupleType([self._spelt(*pair, spelling) for pair in pairs])
        if sizes_of(ty, value) is None:
            return ty
        return _with_sizes(ty, [spelling(*pair) for pair in paired_sizes(ty, value)])

    def size(self, size: Dim, written: PrimExpr | None) -> PrimExpr:
        """Relax's own expression, or else the formula, or else a variable for a cast to bind."""
        formula = self.writer(size)
        if written is None:
            name = size.name if isinstance(size, Symbol) else "size"
            written = tirx.Var(name, "int64") if formula is None else formula
        if formula is None and size is not UNKNOWN:
            self.writer.offer(size, written)
        return written

    def aligned(self, operands: Sequence[Operand]) -> list[Expr]:
        """The operands, cast so that all have shapes and TVM sees which of their dims are equal."""
        operands = [Operand(self.respell(x, self.size), x.value) for x in operands]
        groups: list[dict[Dim, list[PrimExpr]]] = []
        for expr, value in operands:
            for size, written in paired_sizes(expr.ty, value):
                if size is not UNKNOWN and written is not None:
                    self._group_of(size, groups).setdefault(size, []).append(written)
        wanted: dict[Dim, PrimExpr] = {}
        for group in groups:
            first, *rest = (written for spellings in group.values() for written in spellings)
            number = next((size for size in group if isinstance(size, int)), None)
            if number is not None or not all(self._is_evident(first, other) for other in rest):
                formula = self.writer(next(iter(group)) if number is None else number)
                wanted |= dict.fromkeys(group, first if formula is None else formula)

        def spelling(size: Dim, written: PrimExpr) -> PrimExpr:
            target = wanted.get(size, written)
            return written if self._is_evident(written, target) else target

        return [self.respell(x, spelling) if wanted else x.expr for x in operands]

    def _group_of(self, size: Dim, groups: list[dict[Dim, list[PrimExpr]]]) -> dict[Dim, list[Any]]:
        for group in groups:
            if size in group or self._equal(size, next(iter(group))):
                return group
        groups.append({})
        return groups[-1]

    def _is_evident(self, a: PrimExpr, b: PrimExpr) -> bool:
        return bool(a.same_as(b) or self._analyzer.can_prove_equal(a, b))

    def stretched(self, operand: Operand, target: Shape) -> Operand:
        """An operand whose axes are each 1 or as long as in `target`, and are known to be.

        TVM's kernels cannot broadcast a size that is 1 in only some runs. A gather whose indices
        are clipped to the axis does that: it reads index 0 throughout, or each index once.
        """
        if not (shape := sizes_of(operand.expr.ty, operand.value)):
            return operand
        for axis in range(-min(len(shape), len(target)), 0):
            size, wanted = shape[axis], target[axis]
            if size in (1, wanted) or self._equal(size, wanted) or self._equal(size, 1):
                continue
            expr = self.respell(operand, self.size)
            if (count := self.writer(wanted)) is not None:
                indices = self._emit(relax.op.arange(0, count, 1, "int64"), "indices")
                expr = self._emit(relax.op.take(expr, indices, len(shape) + axis, "clip"), "spread")
                sizes = list(operand.value.shape)
                sizes[axis] = wanted
                operand = Operand(expr, Tensor(sizes, operand.value.dtype))
        return operand


def _name(expr: Expr) -> str:
    return str(expr.name) if isinstance(expr, ir.Var) else "cast"
