"""The pass for an xDSL pipeline, which also folds each `tensor.dim` that is known."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects import arith, func, tensor
from xdsl.dialects.builtin import IndexType, IntegerAttr, ModuleOp, TensorType
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator, is_side_effect_free

from shapesym import UNKNOWN, Dim, Registry, Tensor
from shapesym.rules import scalar
from shapesym.xdsl.api import Inferred, entry_function, functions_of
from shapesym.xdsl.reader import callee_of, operator_name
from shapesym.xdsl.rules import RULES
from shapesym.xdsl.writer import annotate


@dataclass(frozen=True)
class InferShapesPass(ModulePass):
    """Gives each `?` in a tensor type a formula, as an attribute, and folds `tensor.dim`.

    It works on `function`, or on each function on its own. `assume` needs a single function.
    Raises ShapeError, before it changes anything, if one of them can never run.
    """

    name = "shapesym-infer"
    registry: ClassVar[Registry | None] = None  # a subclass sets this to bring rules of its own

    function: str | None = None
    assume: tuple[str, ...] = ()
    fold: bool = True

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        is_single = self.function is not None or self.assume
        functions = [entry_function(op, self.function)] if is_single else functions_of(op)
        for inferred in list(map(self._infer, functions)):
            while self.fold and fold_dims(inferred):
                inferred = self._infer(inferred.function)
            annotate(inferred)

    def _infer(self, function: FuncOp) -> Inferred:
        inferred = Inferred(function, {}, self.assume, registry=self.registry)
        if inferred.analysis.errors:
            raise inferred.analysis.errors[0]
        return inferred


def fold_dims(inferred: Inferred) -> bool:
    """Fold what can be folded, and say whether anything was. The analysis is then out of date."""
    blocks = inferred.function.body.blocks
    return len(blocks) == 1 and _Folder(inferred, blocks[0]).changed


def _may_stop(
    op: Operation, callers: tuple[func.FuncOp, ...], known: dict[Operation, bool]
) -> bool:
    """Whether a valid run may end at an operation, as it does at a failed `cf.assert`."""
    if isinstance(op, func.CallOp):
        callee = callee_of(op)
        if callee is None or callee in callers or len(callee.body.blocks) != 1:
            return True
        if callee not in known:
            inner = (*callers, callee)
            known[callee] = any(_may_stop(o, inner, known) for o in callee.body.block.ops)
        return known[callee]
    if op.name == "cf.assert":
        return True
    if operator_name(op) in RULES:
        nested = (o for region in op.regions for block in region.blocks for o in block.ops)
        return any(_may_stop(o, callers, known) for o in nested)
    is_return = op.has_trait(IsTerminator, value_if_unregistered=False)
    return bool(op.regions) or not (is_return or is_side_effect_free(op))


class _Folder:
    def __init__(self, inferred: Inferred, entry: Block) -> None:
        self.changed = False
        self._inferred = inferred
        self._axes: dict[Dim, tuple[SSAValue, int]] = {}  # where an argument has each size
        for argument in entry.args:
            value = inferred.value(argument)
            if isinstance(argument.type, TensorType) and isinstance(value, Tensor):
                for axis, size in enumerate(value.shape or ()):
                    self._axes.setdefault(size, (argument, axis))
        self._arguments = set(entry.args)
        # Formulas rest on the requirements of the whole function. Before a check that may end the
        # run, those after it need not hold, and to fold by them would fold the check away.
        ops, known = list(entry.ops), dict[Operation, bool]()
        stops = [i for i, op in enumerate(ops) if _may_stop(op, (inferred.function,), known)]
        start = stops[-1] + 1 if stops else 0
        available: dict[Dim, SSAValue] = {}
        self._offer([*entry.args, *(r for op in ops[:start] for r in op.results)], available)
        self._visit(ops[start:], available)

    def _formula(self, value: SSAValue) -> Dim:
        found = self._inferred.value(value)
        is_index = isinstance(value.type, IndexType)
        return scalar(found) if is_index and isinstance(found, Tensor) else UNKNOWN

    def _offer(self, values: Iterable[SSAValue], available: dict[Dim, SSAValue]) -> None:
        for value in values:
            formula = self._formula(value)
            # A value that is only known to be a number would hide that from other passes.
            if not isinstance(formula, int) or isinstance(value.owner, arith.ConstantOp):
                available.setdefault(formula, value)

    def _visit(self, ops: list[Operation], available: dict[Dim, SSAValue]) -> None:
        """`available` has, for some formulas, a value that dominates the operation at hand."""
        for op in ops:
            if isinstance(op, tensor.DimOp) and (equal := self._equal_to(op, available)):
                Rewriter.replace_op(op, [], [equal])
                self.changed = True
                continue
            for block in (block for region in op.regions for block in region.blocks):
                inner = dict(available)
                self._offer(block.args, inner)
                self._visit(list(block.ops), inner)
            self._offer(op.results, available)

    def _equal_to(self, op: tensor.DimOp, available: dict[Dim, SSAValue]) -> SSAValue | None:
        size = self._formula(op.result)
        if size is UNKNOWN:
            return None
        if isinstance(size, int):
            return _constant(size, op, available)
        if size not in available and size in self._axes and op.source not in self._arguments:
            argument, axis = self._axes[size]
            available[size] = _before(op, tensor.DimOp(argument, _constant(axis, op, available)))
        return available.get(size)


def _constant(number: int, user: Operation, available: dict[Dim, SSAValue]) -> SSAValue:
    if number not in available:
        available[number] = _before(user, arith.ConstantOp(IntegerAttr(number, IndexType())))
    return available[number]


def _before(user: Operation, new: Operation) -> SSAValue:
    Rewriter.insert_op(new, InsertPoint.before(user))
    return new.results[0]
