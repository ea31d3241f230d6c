"""The module pass, which emits each function again with the casts that let TVM build it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import tvm
from tvm import ir, relax
from tvm_ffi import register_error, structural_equal

from shapesym import (
    UNKNOWN,
    Analysis,
    Condition,
    ConditionLike,
    Dim,
    InputError,
    LimitError,
    Node,
    Registry,
    ShapeError,
    Symbol,
    Tensor,
    Value,
    free_symbols,
)
from shapesym.hosts import SizeNames, infer, inline_definitions
from shapesym.relax.api import all_rules, entry_function, read, relax_functions
from shapesym.relax.casts import Emitter, Operand, paired_sizes, sizes_of
from shapesym.relax.formulas import FormulaWriter, PrimExpr
from shapesym.relax.reader import (
    Expr,
    FunctionReader,
    Type,
    is_integer,
    operator_name,
    written_sizes,
)
from shapesym.relax.rules import broadcast_targets
from shapesym.rules import Truth, scalar, truth_of

# An error that leaves a pass goes through C++, and comes back as a RuntimeError unless registered.
for _error in (InputError, LimitError, ShapeError):
    register_error(f"shapesym.{_error.__name__}", _error)


def InferShapes(
    *,
    function: str | None = None,
    assume: Iterable[ConditionLike] = (),
    registry: Registry | None = None,
    may_be_empty: SizeNames | None = None,
) -> tvm.transform.ModulePass:
    """A module pass that gives every tensor its shape, and refuses bad sizes at run time.

    It rewrites every Relax function. `assume` and `may_be_empty` are about the sizes of `function`,
    which is by default `main`. Unless told otherwise, every size may be 0.
    The pass raises ShapeError if a function can never run.
    """
    assumed = [assume] if isinstance(assume, (str, Condition)) else list(assume)
    rules = all_rules(registry)

    def transform(module: ir.IRModule, context: tvm.transform.PassContext) -> ir.IRModule:
        has_options = function is not None or assumed or may_be_empty is not None
        entry = entry_function(module, function) if has_options else None
        builder = relax.BlockBuilder(module)
        for name, original in relax_functions(module).items():
            if "Codegen" in original.attrs or "Composite" in original.attrs:
                continue  # another compiler matches these bodies as they are
            reader = read(module, name, rules, {})
            empty: SizeNames = frozenset().union(*map(free_symbols, reader.graph.inputs.values()))
            if name == entry and may_be_empty is not None:
                empty = may_be_empty
            given = assumed if name == entry else ()
            analysis = infer(reader.graph, rules, assume=given, may_be_empty=empty)
            if analysis.errors:
                raise analysis.errors[0]
            rewritten = _Function(builder, reader, analysis).rewrite(original)
            builder.update_func(module.get_global_var(name), rewritten)
        return builder.get()

    return tvm.transform.module_pass(transform, opt_level=0, name="shapesym.InferShapes")


class _Function:
    """What the scopes of one function share. `replaced` has the new variable for each old one."""

    def __init__(self, builder: Any, reader: FunctionReader, analysis: Analysis) -> None:
        self.builder, self.reader, self.analysis = builder, reader, analysis
        self.replaced: dict[Expr, Expr] = {}
        self.input_variables: set[PrimExpr] = set()
        self.input_symbols: set[Symbol] = set()

    def rewrite(self, function: relax.Function) -> relax.Function:
        assumed = [statement.condition for statement in self.analysis.assumptions]
        required = [statement.condition for statement in self.analysis.requirements]
        self.builder.begin_scope(function.params)
        scope = _Scope(self, (), self.analysis, FormulaWriter(), [*assumed, *required])
        scope.enter(function.params, assumed)
        body = self.builder.normalize(scope.sequence(function.body))
        self.builder.end_scope()
        result = relax.Function(
            function.params, body, function.ret_ty, function.is_pure, function.attrs, function.span
        )
        for key, conditions in (("shapesym.assumes", assumed), ("shapesym.requires", required)):
            if conditions:
                result = result.with_attr(key, list(map(str, conditions)))
        return result


class _Scope:
    """Rewrites a function's body or a branch, and checks each condition as soon as it can be."""

    def __init__(
        self,
        function: _Function,
        path: tuple[Node | str, ...],
        values: Mapping[str, Value],
        writer: FormulaWriter,
        conditions: Iterable[Condition],
    ) -> None:
        self._function, self._path, self._values = function, path, values
        self._facts = function.analysis.facts
        self._emitter = Emitter(function.builder, self._facts, writer)
        self._unchecked = [inline_definitions(function.analysis, c) for c in conditions]

    def enter(self, params: Sequence[Expr], assumed: Sequence[Condition]) -> None:
        """Learn which variables hold the inputs' symbols, and name the sizes that have none."""
        function, writer = self._function, self._emitter.writer
        names, inputs = function.reader.names, function.analysis.inputs
        operands = [Operand(param, _mapped(inputs.__getitem__, names[param])) for param in params]
        for param, value in operands:
            pairs = [(value.data[0], param)] if is_integer(param) else paired_sizes(param.ty, value)
            for size, written in pairs:
                if isinstance(written, ir.Var) and written not in function.input_variables:
                    writer.offer(size, written)
                    function.input_variables.add(written)
                    function.input_symbols |= free_symbols(size)
        for param, value in operands:
            var = self._emitter.respell(Operand(param, value), self._emitter.size)
            function.replaced[param] = var
        for condition in assumed:
            if writer(condition) is None:
                raise InputError(f"`{condition}` is not about sizes, so it cannot be checked")

    def sequence(self, body: relax.SeqExpr) -> relax.SeqExpr:
        emitter = self._emitter
        bindings = [binding for block in body.blocks for binding in block.bindings]
        casts = [binding for binding in bindings if isinstance(binding, relax.MatchCast)]
        # What an earlier run of the pass has added is not added again.
        checks = [cast.ty for cast in casts if isinstance(cast.value, relax.ShapeExpr)]
        cast_later = {cast.value for cast in casts}
        self._check(checks)
        blocks = [relax.BindingBlock(emitter.bindings)]
        for block in body.blocks:
            emitter.start(block)
            for binding in block.bindings:
                var = self._bind(binding)
                if binding.var not in cast_later:
                    var = self._with_shape(Operand(var, self._value(binding.var)))
                self._function.replaced[binding.var] = var
                self._check(checks)
            blocks.append(type(block)(emitter.bindings))
        return relax.SeqExpr([block for block in blocks if block.bindings], self._new(body.body))

    def _check(self, present: Sequence[Type]) -> None:
        self._unchecked = [c for c in self._unchecked if not self._emitter.check(c, present)]

    def _value(self, expr: Expr) -> Any:
        """What is known of an expression of the old function."""
        reader, analysis = self._function.reader, self._function.analysis
        if isinstance(expr, relax.Tuple):
            return tuple(map(self._value, expr.fields))
        if expr not in reader.names:
            return reader.literal(expr) if not free_symbols(reader.literal(expr)) else UNKNOWN
        return _mapped(lambda x: inline_definitions(analysis, self._values[x]), reader.names[expr])

    def _new(self, expr: Expr) -> Expr:
        if isinstance(expr, relax.Tuple):
            return relax.Tuple(list(map(self._new, expr.fields)), expr.span)
        if isinstance(expr, relax.TupleGetItem):
            return relax.TupleGetItem(self._new(expr.tuple_value), expr.index, expr.span)
        return self._function.replaced.get(expr, expr)

    def _bind(self, binding: relax.Binding) -> Expr:
        emitter, var = self._emitter, binding.var
        if isinstance(binding, relax.MatchCast):
            source = self._new(binding.value)
            if not structural_equal(source.ty, binding.value.ty):
                source = emitter.erase(source)
            emitter.bindings.append(relax.MatchCast(var, source, binding.ty, binding.span))
            return var
        expr = self._function.builder.normalize(self._expression(binding.value, var))
        # Types may refer to a shape or an integer, so those variables stay as they are.
        may_change = isinstance(var.ty, (relax.TensorType, relax.TupleType))
        if may_change and not structural_equal(expr.ty, var.ty):
            var = type(var)(var.name, expr.ty)
        emitter.bindings.append(relax.VarBinding(var, expr, binding.span))
        return var

    def _with_shape(self, result: Operand) -> Expr:
        emitter, (var, value) = self._emitter, result
        if is_integer(var):
            emitter.size(scalar(value) if isinstance(value, Tensor) else UNKNOWN, var)
        elif not isinstance(var.ty, relax.ShapeType):
            return emitter.respell(result, self._size_of_result, type(var))
        elif emitter.writer.all(sizes_of(var.ty, value) or ()) is None:
            emitter.respell(result, emitter.size)  # only to bind variables to its values
        return var

    def _size_of_result(self, size: Dim, written: PrimExpr | None) -> PrimExpr:
        """A formula of the inputs is better than a variable that the program bound in a cast."""
        function = self._function
        if written is not None and size is not UNKNOWN:
            used = relax.analysis.tir_vars_in_type(relax.ShapeType([written]))
            is_opaque = not function.input_variables.issuperset(used)
            if is_opaque and free_symbols(size) <= function.input_symbols:
                written = None
        return self._emitter.size(size, written)

    def _expression(self, expr: Expr, var: Expr) -> Expr:
        if isinstance(expr, relax.If):
            return self._conditional(expr, self._function.reader.nodes[var])
        if isinstance(expr, relax.Function):
            renamer = _Renamer()
            for captured in relax.analysis.free_vars(expr):
                if captured in self._function.replaced:
                    renamer.set_var_remap(captured, self._as_before(captured))
            return renamer.visit_expr(expr)
        if not isinstance(expr, ir.Call):
            return self._new(expr)
        if (op := operator_name(expr)) is None or expr.ty_args:
            operands = list(map(self._as_before, expr.args))
        elif ir.is_prim_expr(expr):
            operands = list(map(self._new, expr.args))
            return ir.Call(expr.op, operands, expr.attrs, span=expr.span, ret_ty=expr.ty)
        else:
            operands = self._operands(op, expr.args, self._value(var))
        return ir.Call(self._new(expr.op), operands, expr.attrs, expr.ty_args, expr.span)

    def _as_before(self, expr: Expr) -> Expr:
        """An operand of a function or a kernel, whose types were written for the old dims."""
        if isinstance(expr, relax.Tuple):
            return relax.Tuple(list(map(self._as_before, expr.fields)), expr.span)
        new = self._new(expr)
        return new if written_sizes(expr.ty) is None else self._emitter.cast(new, expr.ty)

    def _operands(self, op: str, args: Sequence[Expr], result: Any) -> list[Expr]:
        emitter = self._emitter
        operands = [Operand(self._new(arg), self._value(arg)) for arg in args]
        for index, (expr, value) in enumerate(operands):
            if isinstance(expr, ir.Var) and isinstance(expr.ty, relax.ShapeType):
                # TVM needs to see the sizes themselves, and knows no -1 among them.
                is_target = op == "reshape" and isinstance(result, Tensor)
                sizes = result.shape if is_target else sizes_of(expr.ty, value)
                if sizes is not None and (written := emitter.writer.all(sizes)) is not None:
                    operands[index] = Operand(relax.ShapeExpr(written), UNKNOWN)
        targets = broadcast_targets(op, [value for _, value in operands], result)
        for index, target in targets.items():
            operands[index] = emitter.stretched(operands[index], target)
        return emitter.aligned(operands)

    def _conditional(self, expr: relax.If, node: Node) -> Expr:
        test = truth_of(self._value(expr.cond))
        then = "then_branch", expr.true_branch, test
        otherwise = "else_branch", expr.false_branch, ~test
        if (taken := self._facts.decide(test)) is not None:  # the other side has no shapes
            return self._branch(node, *(then if taken else otherwise))
        branches = self._branch(node, *then), self._branch(node, *otherwise)
        return relax.If(self._new(expr.cond), *branches, expr.span)

    def _branch(self, node: Node, key: str, body: relax.SeqExpr, test: Truth) -> relax.SeqExpr:
        analysis, path = self._function.analysis, (*self._path, node, key)
        values = {**self._values, **analysis.inside(*path)}
        required = analysis.requirements_inside(*path)
        with self._facts.scope():
            with suppress(ShapeError):  # later requirements may rule the branch out
                for condition in (test, *required):
                    self._facts.learn(condition)
            writer = self._emitter.writer.inside()
            return _Scope(self._function, path, values, writer, required).sequence(body)


def _mapped(function: Callable[[str], Value], names: Any) -> Any:
    if isinstance(names, tuple):
        return tuple(_mapped(function, name) for name in names)
    return function(names)


@relax.expr_functor.mutator
class _Renamer(relax.PyExprMutator):  # type: ignore[misc]
    """Only replaces the variables that it is told to."""
