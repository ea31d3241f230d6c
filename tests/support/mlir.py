"""Writing MLIR functions, running them in xDSL's interpreter, and evaluating their analyses."""

from math import prod

from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.interpreter import Interpreter
from xdsl.interpreters import affine, arith, func, linalg, scf, tensor
from xdsl.interpreters.shaped_array import ShapedArray
from xdsl.interpreters.utils.ptr import TypedPtr

from shapesym.dims import UNKNOWN, dim
from shapesym.dims.traversal import value_at
from shapesym.xdsl.text import parse

VECTOR, MATRIX, CUBE = "tensor<?xf32>", "tensor<?x?xf32>", "tensor<?x?x?xf32>"


def function(arguments, body, result, name="main"):
    """The text of a function that returns `%r`, and has the indices `%c0` to `%c3`."""
    constants = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(4))
    end = f"func.return %r : {result}"
    return f"func.func @{name}({arguments}) -> {result} {{\n{constants}{body}\n{end}\n}}\n"


def module(arguments, body, result, others=""):
    return parse(function(arguments, body, result) + others).module


def zeros(*shape):
    return ShapedArray(TypedPtr.new_float32([0.0] * prod(shape)), list(shape))


def run(program, *arguments):
    """What `@main` returns: a number, or the shape of a tensor."""
    interpreter = Interpreter(program, index_bitwidth=64)
    for functions in (
        affine.AffineFunctions,
        arith.ArithFunctions,
        func.FuncFunctions,
        linalg.LinalgFunctions,
        scf.ScfFunctions,
        tensor.TensorFunctions,
    ):
        interpreter.register_implementations(functions())
    (result,) = interpreter.call_op("main", tuple(map(_argument, arguments)))
    return tuple(result.shape) if isinstance(result, ShapedArray) else result.value.data


def _argument(given):
    return IntegerAttr(given, IndexType()) if isinstance(given, int) else given


def predicted(analysis, sizes):
    """The number or the shape of `%r` at some sizes; None if a requirement fails there."""
    assert not analysis.warnings
    if analysis.errors or not all(value_at(r.condition, sizes) for r in analysis.requirements):
        return None
    for symbol, source in analysis.result.fresh_symbols.items():
        if source.definition is not None and source.definition.symbols <= set(map(dim, sizes)):
            sizes = sizes | {symbol.name: value_at(source.definition, sizes)}
    value = analysis["r"]
    if value.shape == () and value.data is not None:
        return value_at(value.data[0], sizes)
    assert UNKNOWN not in value.shape
    return tuple(value_at(size, sizes) for size in value.shape)
