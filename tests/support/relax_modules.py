"""Writing small Relax modules, and building and running them."""

from textwrap import indent

import numpy as np
import tvm
from tvm import relax

R = relax.op


def tensor_type(text, symbols):
    """The type for `n 4`, for `int64 n+1` or, with no sizes, for `? ?`."""
    words = text.split()
    dtype = words.pop(0) if words and words[0] in ("int64", "int32", "bool", "int8") else "float32"
    if "?" in words:
        return relax.TensorType(ndim=len(words), dtype=dtype)
    return relax.TensorType([eval(word, {}, symbols) for word in words], dtype)


class Symbols(dict):
    def __missing__(self, name):
        self[name] = tvm.tirx.Var(name, "int64")
        return self[name]


def module(inputs, body, *, dataflow=False, symbols=None):
    """A function of `x, y, z, ...` with the types `inputs`. `body` takes `emit` and those."""
    symbols = Symbols() if symbols is None else symbols
    types = [tensor_type(text, symbols) for text in inputs.split(",")]
    params = [relax.Var(name, ty) for name, ty in zip("xyzuvw", types, strict=False)]
    builder = relax.BlockBuilder()
    with builder.function("main", params):
        if dataflow:
            with builder.dataflow():
                result = builder.emit_output(body(builder.emit, *params), "result")
        else:
            result = builder.emit(body(builder.emit, *params), "result")
        builder.emit_func_output(result)
    return builder.get()


def script(functions):
    """A module from the TVMScript of its functions."""
    return tvm.script.from_source(f"@I.ir_module\nclass Module:\n{indent(functions, '    ')}")


def built(program):
    """`main` as a function of NumPy arrays."""
    relax.analysis.well_formed(program)
    machine = relax.VirtualMachine(tvm.compile(program, "llvm"), tvm.cpu())

    def run(*arrays):
        found = machine["main"](*(tvm.runtime.tensor(a) if is_array(a) else a for a in arrays))
        return found.numpy() if hasattr(found, "numpy") else [item.numpy() for item in found]

    return run


def is_array(item):
    return isinstance(item, np.ndarray)


def numbers(*shape):
    return np.random.default_rng(len(shape)).normal(size=shape).astype("float32")
