"""The pass for an xDSL pipeline."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.passes import ModulePass

from shapesym.engine import Registry
from shapesym.xdsl.folding import fold_dims
from shapesym.xdsl.inference import Inferred, entry_function, functions_of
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
