"""Writing small Relax modules, and building and running them."""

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


def module(inputs, body, *, dataflow=False, builder=None, name="main"):
    """A function of `x, y, z, ...` with the types `inputs`. `body` takes `emit` and those."""
    symbols = Symbols()
    types = [tensor_type(text, symbols) for text in inputs.split(",")]
    params = [relax.Var(name, ty) for name, ty in zip("xyzuvw", types, strict=False)]
    builder = builder or relax.BlockBuilder()
    with builder.function(name, params, private=name != "main"):
        if dataflow:
            with builder.dataflow():
                result = builder.emit_output(body(builder.emit, *params), "result")
        else:
            result = builder.emit(body(builder.emit, *params), "result")
        builder.emit_func_output(result)
    return builder.get()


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
