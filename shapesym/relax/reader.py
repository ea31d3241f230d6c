"""A function of a module as a `Graph`.

A shape is an int64 vector with data, and a primitive value a scalar. A tuple is a Python tuple of
names, so the variable `halves` has the values `halves.0` and `halves.1`.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any, TypeAlias

import tvm
from tvm import ir, relax, tirx

from shapesym import (
    UNKNOWN,
    Graph,
    InputError,
    LimitError,
    Node,
    Registry,
    Symbol,
    Tensor,
    Value,
    free_symbols,
    symbol,
)
from shapesym.hosts import MAX_NESTING, Operand
from shapesym.relax.formulas import SIZE_DTYPES, FormulaReader, PrimExpr
from shapesym.rules import can_hold_data
from shapesym.scalars import INTEGER_RANGES

Expr: TypeAlias = Any
Type: TypeAlias = Any

_TRACKED_DTYPES = (*INTEGER_RANGES, "bool", "float32", "float64")


def members(item: Any) -> Iterator[Any]:
    """The leaves of nested Python tuples, in order."""
    if isinstance(item, tuple):
        for member in item:
            yield from members(member)
    else:
        yield item


def written_sizes(ty: Type) -> list[PrimExpr] | None:
    """The dims of a tensor type or the values of a shape type, if Relax has them."""
    if isinstance(ty, relax.TensorType):
        return list(ty.shape.values) if isinstance(ty.shape, relax.ShapeExpr) else None
    return list(ty.values) if isinstance(ty, relax.ShapeType) and ty.values is not None else None


def field_types(ty: Type) -> Iterator[Type]:
    """A type, or all that are in a tuple type at any depth."""
    if isinstance(ty, relax.TupleType):
        for field in ty.fields:
            yield from field_types(field)
    else:
        yield ty


def operator_name(call: Expr) -> str | None:
    return str(call.op.name).removeprefix("relax.") if isinstance(call.op, ir.Op) else None


def _unique(stem: str, taken: set[str]) -> str:
    names = (f"{stem}_{number}" if number else stem for number in count())
    name = next(name for name in names if name not in taken)
    taken.add(name)
    return name


class ModuleReader:
    """Reads functions, each once. `known` has the operators for which there is a rule."""

    def __init__(self, module: ir.IRModule, known: Registry) -> None:
        self.module, self.known = module, known
        self.symbol_names: set[str] = set()  # a callee's `n` is not its caller's
        self.callers: list[str] = []
        self._functions: dict[str, FunctionReader] = {}

    def function(self, name: str) -> FunctionReader:
        if name not in self._functions:
            if len(self.callers) > MAX_NESTING:
                raise LimitError(f"calls are nested more than {MAX_NESTING} deep")
            self.callers.append(name)
            self._functions[name] = FunctionReader(self, name)
            self.callers.pop()
        return self._functions[name]


class FunctionReader:
    """`graph` is the function, `names` has each variable's name there, `nodes` each `if`'s node."""

    def __init__(self, module: ModuleReader, name: str) -> None:
        self.names: dict[Expr, Operand] = {}
        self.nodes: dict[Expr, Node] = {}
        self.formula = FormulaReader(self._symbol)
        self.graph = Graph(name=name, declared={})
        self._module = module
        self._symbols: dict[PrimExpr, Symbol] = {}
        self._taken: set[str] = set()
        self._numbers = count()
        function = module.module[name]
        for param in function.params:
            self._define_sizes(param.ty, (relax.TensorType, relax.ShapeType))
        for param in function.params:
            declared = members(self._own_type(param))
            self.graph.inputs.update(zip(members(self._define(param)), declared, strict=True))
        self._body(self.graph, function.body, function.ret_ty)

    def _symbol(self, var: PrimExpr, *, signed: bool = True) -> Symbol:
        if var not in self._symbols:
            name = _unique(str(var.name) or "size", self._module.symbol_names)
            self._symbols[var] = symbol(name, signed=signed)
        return self._symbols[var]

    def _define_sizes(self, ty: Type, kinds: tuple[type, ...]) -> None:
        """A variable that is first met as a size is never negative, unlike any other."""
        for field in field_types(ty):
            for size in written_sizes(field) or () if isinstance(field, kinds) else ():
                if isinstance(size, ir.Var):
                    self._symbol(size, signed=False)

    def read_type(self, ty: Type, *, with_sizes: bool = True) -> Any:
        """A value, or nested tuples of values."""
        if isinstance(ty, relax.TupleType):
            return tuple(self.read_type(field, with_sizes=with_sizes) for field in ty.fields)
        if isinstance(ty, ir.PrimType):
            return Tensor((), str(ty.dtype))
        if not isinstance(ty, (relax.TensorType, relax.ShapeType)):
            return UNKNOWN
        written = written_sizes(ty) if with_sizes else None
        sizes = None if written is None else list(map(self.formula, written))
        if isinstance(ty, relax.ShapeType):
            return Tensor([UNKNOWN if ty.ndim < 0 else ty.ndim], "int64", sizes)
        if sizes is None and ty.ndim >= 0:
            sizes = [UNKNOWN] * ty.ndim
        return Tensor(sizes, None if ty.dtype is None else str(ty.dtype.dtype))

    def _own_type(self, var: Expr) -> Any:
        """An integer variable is a symbol too, which later shapes may use."""
        if is_integer(var):
            return Tensor((), str(var.ty.dtype), [self._symbol(var)])
        return self.read_type(var.ty)

    def _define(self, var: Expr) -> Operand:
        def named(stem: str, ty: Type) -> Operand:
            name = _unique(stem, self._taken)
            if isinstance(ty, relax.TupleType):
                return tuple(named(f"{name}.{i}", field) for i, field in enumerate(ty.fields))
            return name

        self.names[var] = named(str(var.name) or "value", var.ty)
        return self.names[var]

    def _constant(self, graph: Graph, value: Value) -> str:
        name = _unique(f"%{next(self._numbers)}", self._taken)
        if free_symbols(value):  # a cast before it may bind them
            return graph.add("constant", output=name, value=value)
        return graph.constant(name, value)

    def _body(self, graph: Graph, body: Expr, result_type: Type) -> Graph:
        for block in body.blocks:
            for binding in block.bindings:
                self._binding(graph, binding)
        graph.output(self._as_type(graph, self._operand(graph, body.body), result_type))
        return graph

    def _as_type(self, graph: Graph, operand: Operand, ty: Type) -> Operand:
        """An operand with as many members as a type has, where one of the two is `R.Any`."""
        if not isinstance(ty, relax.TupleType):
            return self._constant(graph, UNKNOWN) if isinstance(operand, tuple) else operand
        if not isinstance(operand, tuple) or len(operand) != len(ty.fields):
            operand = (self._constant(graph, UNKNOWN),) * len(ty.fields)
        return tuple(self._as_type(graph, *pair) for pair in zip(operand, ty.fields, strict=True))

    def _operand(self, graph: Graph, expr: Expr) -> Operand:
        if isinstance(expr, ir.Var) and expr in self.names:
            return self.names[expr]
        if isinstance(expr, relax.Tuple):
            return tuple(self._operand(graph, field) for field in expr.fields)
        if isinstance(expr, relax.TupleGetItem):
            whole = self._as_type(
                graph, self._operand(graph, expr.tuple_value), expr.tuple_value.ty
            )
            return whole[expr.index] if isinstance(whole, tuple) else whole
        if isinstance(expr, ir.Var) and not ir.is_prim_expr(expr):
            raise InputError(f"{self.graph.name} uses {expr.name!r}, which it does not define")
        return self._constant(graph, self.literal(expr))

    def literal(self, expr: Expr) -> Any:
        found = self.read_type(expr.ty)
        if not isinstance(found, Tensor):
            return UNKNOWN
        if ir.is_prim_expr(expr) and found.dtype in _TRACKED_DTYPES:
            item = expr.value if isinstance(expr, tirx.FloatImm) else self.formula(expr)
            return Tensor((), found.dtype, [item])
        is_tracked = found.dtype in _TRACKED_DTYPES and can_hold_data(found.shape)
        if is_tracked and isinstance(getattr(expr, "value", None), tvm.runtime.Tensor):
            return Tensor(found.shape, found.dtype, expr.value.numpy().ravel().tolist())
        return found

    def _binding(self, graph: Graph, binding: Any) -> None:
        var, value = binding.var, binding.value
        names = self._define(var)
        outputs = list(members(names))
        if isinstance(value, relax.If):
            test = self._operand(graph, value.cond)
            branches = {
                key: self._body(Graph(name=self.graph.name, declared={}), body, var.ty)
                for key, body in (("then", value.true_branch), ("else", value.false_branch))
            }
            regions = {f"{key}_branch": region for key, region in branches.items()}
            self.nodes[var] = Node("if", [test], outputs, regions=regions)
            graph.nodes.append(self.nodes[var])
        elif isinstance(value, ir.Call) and not _is_primitive(value):
            self._call(graph, value, var.ty, outputs)
        else:
            operands = list(members(self._as_type(graph, self._operand(graph, value), var.ty)))
            if isinstance(binding, relax.MatchCast):
                self._define_sizes(binding.ty, (relax.TensorType,))
                types = members(self.read_type(binding.ty))
                for operand, name, wanted in zip(operands, outputs, types, strict=True):
                    graph.add("match_cast", operand, output=name, to=wanted)
            else:
                for operand, name in zip(operands, outputs, strict=True):
                    graph.add("alias", operand, output=name)
        if is_integer(var):
            symbol_type = self._own_type(var)
            graph.add("match_cast", names, output=_unique(f"{names}", self._taken), to=symbol_type)

    def _call(self, graph: Graph, call: Expr, ty: Type, outputs: list[str]) -> None:
        module, op = self._module, operator_name(call)
        attributes = _read_attributes(call.attrs)
        if op is not None:
            operands = [self._argument(graph, arg) for arg in call.args]
            if call.ty_args:
                attributes["ty_args"] = tuple(map(self.read_type, call.ty_args))
        elif not isinstance(call.op, ir.GlobalVar):
            op = "call_packed" if isinstance(call.op, relax.ExternFunc) else "call of a closure"
            operands = [self._operand(graph, arg) for arg in call.args]
        else:
            name, callee = str(call.op.name_hint), module.module[call.op]
            operands = [self._operand(graph, arg) for arg in call.args]
            if not isinstance(callee, relax.Function) or name in module.callers:
                op = f"call of {name}"
            elif len(list(field_types(callee.ret_ty))) == len(outputs):
                pairs = zip(operands, callee.params, strict=True)
                operands = [self._as_type(graph, operand, param.ty) for operand, param in pairs]
                op, operands = "call", list(members(tuple(operands)))
                attributes = {"body": module.function(name).graph}
            else:
                op = f"call of {name}"
        graph.add(op, *operands, output=outputs, **attributes)
        # Relax's rank and dtype follow from the operands'. Its sizes are only a last resort.
        has_rule = op in module.known
        table: Any = graph.types if has_rule else graph.declared
        types = members(self.read_type(ty, with_sizes=not has_rule))
        table.update(zip(outputs, types, strict=True))

    def _argument(self, graph: Graph, expr: Expr) -> Operand:
        """An operator gets a tuple of integers, such as a slice's bounds, as one vector."""
        if isinstance(expr, relax.Tuple) and all(map(is_integer, expr.fields)):
            items = list(map(self.formula, expr.fields))
            return self._constant(graph, Tensor([len(items)], "int64", items))
        return self._operand(graph, expr)


def is_integer(expr: Expr) -> bool:
    return bool(ir.is_prim_expr(expr)) and str(expr.ty.dtype) in SIZE_DTYPES


def _is_primitive(call: Expr) -> bool:
    """Whether a call is part of an integer expression, as `if_then_else` is."""
    return isinstance(call.op, ir.Op) and not call.op.name.startswith("relax.")


def _read_attributes(attrs: Any) -> dict[str, Any]:
    fields = () if attrs is None else type(attrs).__tvm_ffi_type_info__.fields
    return {str(field.name): _plain(getattr(attrs, field.name)) for field in fields}


def _plain(attribute: Any) -> Any:
    if isinstance(attribute, ir.Array):
        return tuple(map(_plain, attribute))
    if isinstance(attribute, (tirx.IntImm, tirx.FloatImm)):
        return attribute.value
    return "".join(attribute) if isinstance(attribute, str) else attribute  # not TVM's subclasses
