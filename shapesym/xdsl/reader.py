"""A function of a module as a `Graph`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from xdsl.dialects import builtin
from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, StringAttr, UnregisteredOp
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.scf import ForOp, IfOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue, affine
from xdsl.irdl import IRDLOperation
from xdsl.traits import SymbolTable

from shapesym import UNKNOWN, Dim, Graph, InputError, LimitError, Node, Tensor, Value
from shapesym.hosts import (
    MAX_NESTING,
    Given,
    Shapes,
    expand_patterns,
    generated_symbols,
    given_shape,
    suggestion,
)
from shapesym.rules import can_hold_data, loop_index
from shapesym.scalars import INTEGER_RANGES

# Operators that have no rule, so that their results are unknown and a warning says why.
MANY_BLOCKS = "func.func of several blocks"
NO_BODY = "func.func without a body"
RECURSION = "recursive func.call"

_TERMINATORS = ("func.return", "util.return", "scf.yield")
# xDSL defines these on scalars only, and MLIR on tensors too.
_SCALAR_IN_XDSL = {
    f"arith.{name}"
    for name in [
        "cmpf",
        "cmpi",
        "select",
        "index_cast",
        "extsi",
        "extui",
        "sitofp",
        "uitofp",
        "fptosi",
        "fptoui",
    ]
}

_FLOATS = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}
_AFFINE: dict[affine.AffineBinaryOpKind, Callable[[Any, Any], Any]] = {
    affine.AffineBinaryOpKind.Add: operator.add,
    affine.AffineBinaryOpKind.Mul: operator.mul,
    affine.AffineBinaryOpKind.Mod: operator.mod,
    affine.AffineBinaryOpKind.FloorDiv: operator.floordiv,
    affine.AffineBinaryOpKind.CeilDiv: lambda a, b: -(-a // b),
}

SHAPE = "shapesym.shape"


def operator_name(op: Operation) -> str:
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def is_beyond_xdsl(op: Operation) -> bool:
    """Whether MLIR allows more than xDSL's definition, which then cannot verify or print it.

    `arith.divsi` has gained `isExact`, and `linalg.reduce` may reduce several tensors at once.
    """
    if not isinstance(op, IRDLOperation):
        return False
    if op.name == "linalg.reduce" and len(op.operands) > 2:
        return True
    if op.name in _SCALAR_IN_XDSL and any(
        isinstance(type_, builtin.ShapedType) for type_ in op.operand_types[:1]
    ):
        return True
    return not op.properties.keys() <= op.get_irdl_definition().properties.keys()


def callee_of(call: CallOp) -> FuncOp | None:
    try:
        found = SymbolTable.lookup_symbol(call, call.callee)
    except ValueError:  # the call is in no module
        return None
    return found if isinstance(found, FuncOp) else None


class Reader:
    """Reads functions, each once. `names` has the name of each value in its graph."""

    def __init__(self, written: Mapping[SSAValue, str]) -> None:
        self.names: dict[SSAValue, str] = {}
        self._written = written
        self._graphs: dict[FuncOp, Graph] = {}
        self._callers: list[FuncOp] = []
        self._attributes: dict[Hashable, Mapping[str, Any]] = {}

    def function(self, function: FuncOp) -> Graph:
        if function not in self._graphs:
            if len(self._callers) > MAX_NESTING:
                raise LimitError(f"calls are nested more than {MAX_NESTING} deep")
            self._callers.append(function)
            self._name_values(function)
            is_plain = len(function.body.blocks) == 1
            graph = self._region(function.body) if is_plain else self._opaque(function)
            graph.name = function.sym_name.data
            self._graphs[self._callers.pop()] = graph
        return self._graphs[function]

    def _name_values(self, function: FuncOp) -> None:
        """Give each value a name that no other in the function has."""
        taken: set[str] = set()
        numbers, suffixes = count(), count(1)

        def name(value: SSAValue, default: str = "") -> None:
            stem = self._written.get(value) or value.name_hint or default or f"%{next(numbers)}"
            found = stem
            while found in taken:
                found = f"{stem}.{next(suffixes)}"
            taken.add(found)
            self.names[value] = found

        def visit(block: Block) -> None:
            # A block's own values come first, so that they keep their names.
            for value in (*block.args, *(result for op in block.ops for result in op.results)):
                is_argument = block is function.body.first_block and value in block.args
                name(value, f"arg{len(taken)}" if is_argument else "")
            for inner in (b for op in block.ops for region in op.regions for b in region.blocks):
                visit(inner)

        for block in function.body.blocks:
            visit(block)

    def _opaque(self, function: FuncOp) -> Graph:
        signature, entry = function.function_type, function.body.first_block
        names = (
            self._named(entry.args) if entry else [f"arg{i}" for i in range(len(signature.inputs))]
        )
        results = {f"result#{i}": read_type(found) for i, found in enumerate(signature.outputs)}
        return Graph(
            dict(zip(names, map(read_type, signature.inputs), strict=False)),
            nodes=[Node(MANY_BLOCKS if entry else NO_BODY, names, list(results))],
            outputs=list(results),
            declared=results,
        )

    def _named(self, values: Iterable[SSAValue]) -> list[str]:
        try:
            return [self.names[value] for value in values]
        except KeyError:
            name = self._callers[-1].sym_name.data
            raise InputError(f"@{name} uses a value that it does not define") from None

    def _typed(self, values: Iterable[SSAValue]) -> dict[str, Value]:
        return {self.names[value]: read_type(value.type) for value in values}

    def _region(self, region: Region) -> Graph:
        if (block := region.first_block) is None:
            return Graph()
        declared: dict[str, Value] = {}
        graph = Graph(self._typed(block.args), declared=declared, types=declared)
        for op in block.ops:
            if operator_name(op) in _TERMINATORS:
                graph.outputs = self._named(op.operands)
            else:
                graph.nodes.append(self._node(op))
                declared |= self._typed(op.results)
        return graph

    def _node(self, op: Operation) -> Node:
        name, outputs = operator_name(op), self._named(op.results)
        try:
            attributes = self._shared_attributes(op)
        except Exception as error:  # xDSL's checks raise anything
            what, reason = " ".join([name, *outputs[:1]]), " ".join(str(error).split())
            raise InputError(f"{what} is malformed: {reason}") from None
        regions = {}
        if isinstance(op, IfOp):
            regions["then_branch"], regions["else_branch"] = map(self._region, op.regions)
        elif isinstance(op, ForOp):
            regions["body"] = self._region(op.body)
        elif isinstance(op, CallOp):
            if (callee := callee_of(op)) is None:
                raise InputError(f"the module has no function {op.callee} to call")
            if callee in self._callers:
                name = RECURSION
            else:
                name, regions["body"] = CallOp.name, self.function(callee)
        return Node(name, self._named(op.operands), outputs, attributes, regions=regions)

    def _shared_attributes(self, op: Operation) -> Mapping[str, Any]:
        """One object for all the operations that are alike, so that their results are reused."""
        stated = (*op.properties.items(), *op.attributes.items())
        key = (
            op.name,
            stated,
            tuple(op.operand_types),
            tuple(op.result_types),
            _is_contraction(op),
        )
        if key not in self._attributes:
            if isinstance(op, IRDLOperation) and not is_beyond_xdsl(op):
                # Not `verify`, which refuses a `tensor.reshape` for its dynamic sizes.
                op.get_irdl_definition().verify(op)
            self._attributes[key] = read_attributes(op)
        return self._attributes[key]


def read_type(found: Attribute) -> Value:
    """A scalar is a tensor of rank 0. What is not that, a tensor or a memref is unknown."""
    if isinstance(found, (builtin.TensorType, builtin.MemRefType)):
        return Tensor(map(_size, found.get_shape()), _dtype(found.element_type))
    if isinstance(found, builtin.UnrankedTensorType):
        return Tensor(None, _dtype(found.element_type))
    return Tensor((), dtype) if (dtype := _dtype(found)) else UNKNOWN


def is_tracked(dtype: str | None) -> bool:
    """Whether the elements of a dtype are followed: those of bools and of common integers."""
    return dtype == "bool" or dtype in INTEGER_RANGES


def _size(size: int) -> Dim:
    return UNKNOWN if size == builtin.DYNAMIC_INDEX else size


def _dtype(found: Attribute) -> str | None:
    if isinstance(found, builtin.IndexType):
        return "int64"
    if not isinstance(found, builtin.IntegerType):
        return _FLOATS.get(found.name)
    if found.signedness.data is builtin.Signedness.UNSIGNED:
        return f"uint{found.bitwidth}"
    return "bool" if found.bitwidth == 1 else f"int{found.bitwidth}"


def read_attributes(op: Operation) -> dict[str, Any]:
    """An operation's properties and attributes, and its `operand_types` and `result_types`."""
    stated = op.attributes | op.properties
    if isinstance(op, LinalgStructuredOperation) and "indexing_maps" not in stated:
        stated["indexing_maps"] = op.get_indexing_maps()
    derived: dict[str, Any] = {"is_contraction": True} if _is_contraction(op) else {}
    if isinstance(index_map := stated.get("map"), builtin.AffineMapAttr):
        derived["divisors"] = _divisors(index_map.data)
    return {
        **derived,
        **{name: _plain(attribute) for name, attribute in stated.items()},
        "operand_types": tuple(map(read_type, op.operand_types)),
        "result_types": tuple(map(read_type, op.result_types)),
    }


def _is_contraction(op: Operation) -> bool:
    """Whether a loop nest's body adds a product to its accumulator."""
    is_linalg = operator_name(op).startswith("linalg.")
    body = op.regions[0].first_block if is_linalg and op.regions else None
    if body is None or not body.args:
        return False
    sums = (use.operation for use in body.args[-1].uses)
    terms = (
        x.owner for add in sums if add.name in ("arith.addf", "arith.addi") for x in add.operands
    )
    return any(getattr(term, "name", "") in ("arith.mulf", "arith.muli") for term in terms)


def _plain(attribute: Attribute) -> Any:
    if isinstance(attribute, (builtin.IntegerAttr, builtin.FloatAttr)):
        return attribute.value.data
    if isinstance(attribute, builtin.StringAttr):
        return attribute.data
    if isinstance(attribute, builtin.ArrayAttr):
        return tuple(map(_plain, attribute.data))
    if isinstance(attribute, builtin.DenseArrayBase):
        return tuple(map(_size, attribute.get_values()))
    if isinstance(attribute, builtin.AffineMapAttr):
        return tuple(_formula(result, attribute.data.num_dims) for result in attribute.data.results)
    if isinstance(attribute, builtin.DenseIntOrFPElementsAttr):
        if isinstance(attribute.type, builtin.VectorType):  # as strides are
            return tuple(attribute.get_values())
        value = read_type(attribute.type)
        if isinstance(value, Tensor) and is_tracked(value.dtype) and can_hold_data(value.shape):
            return Tensor(value.shape, value.dtype, attribute.get_values())
        return value
    return attribute


def _formula(expression: affine.AffineExpr, dim_count: int) -> Any:
    if isinstance(expression, affine.AffineBinaryOpExpr):
        operands = _formula(expression.lhs, dim_count), _formula(expression.rhs, dim_count)
        return _AFFINE[expression.kind](*operands)
    if isinstance(expression, affine.AffineDimExpr):
        return loop_index(expression.position)
    if isinstance(expression, affine.AffineSymExpr):
        return loop_index(dim_count + expression.position)
    return expression.eval((), ())


def _divisors(index_map: affine.AffineMap) -> tuple[Any, ...]:
    """What a map divides by. Its formulas may no longer show that, once they are simplified."""
    linear = affine.AffineBinaryOpKind.Add, affine.AffineBinaryOpKind.Mul
    return tuple(
        _formula(part.rhs, index_map.num_dims)
        for result in index_map.results
        for part in result.dfs()
        if isinstance(part, affine.AffineBinaryOpExpr) and part.kind not in linear
    )


def name_dims(graph: Graph, function: FuncOp, shapes: Shapes) -> None:
    """Give the inputs the dims in `shapes`, and the others those in their attribute."""
    names = list(graph.inputs)
    given: dict[str, Given] = {
        name: _listed(name, attributes.data[SHAPE])
        for name, attributes in zip(names, function.arg_attrs or (), strict=False)
        if SHAPE in attributes.data
    }
    given |= {argument(key, names): shape for key, shape in expand_patterns(shapes, names).items()}
    for name, shape in given.items():
        graph.inputs[name] = _reshaped(name, graph.inputs[name], shape)
    graph.unnamed |= generated_symbols(graph.inputs)


def argument(key: str, names: Sequence[str]) -> str:
    """The argument that a user means by `x`, `%x` or `arg0`."""
    known = {f"arg{index}": name for index, name in enumerate(names)}
    known |= {name.removeprefix("%"): name for name in names}
    if (name := known.get(key.removeprefix("%"))) is None:
        hint = suggestion(key, names) or f"; it has {', '.join(names) or 'none'}"
        raise InputError(f"the function has no argument {key!r}{hint}")
    return name


def _listed(name: str, attribute: Attribute) -> Given:
    if isinstance(attribute, StringAttr):
        return attribute.data
    items = attribute.data if isinstance(attribute, ArrayAttr) else [attribute]
    sizes = [item for item in items if isinstance(item, (StringAttr, IntegerAttr))]
    if len(sizes) < len(items):
        raise InputError(f'the {SHAPE} of {name!r} is not a list such as ["batch", 3]')
    return [size.data if isinstance(size, StringAttr) else size.value.data for size in sizes]


def _reshaped(name: str, old: Value, given: Given) -> Tensor:
    if not isinstance(old, Tensor):
        raise InputError(f"the input {name!r} is not a tensor, so it cannot be given a shape")
    if old.shape == () and old.dtype in INTEGER_RANGES:  # one dim is the argument's value
        content = given_shape(name, None, given)
        if len(content) == 1:
            return Tensor((), old.dtype, content)
    return Tensor(given_shape(name, old.shape, given), old.dtype)
