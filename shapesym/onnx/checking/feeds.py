"""Real inputs, from a file that `numpy.savez` wrote."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from shapesym.dims import UNKNOWN, Condition, Dim, Expr, Symbol, eq
from shapesym.engine import Result
from shapesym.engine.input_values import numbers_of
from shapesym.engine.inputs import Shapes
from shapesym.errors import InputError
from shapesym.facts.prover import find_sizes
from shapesym.files import PathLike
from shapesym.onnx.checking.comparison import dtype_of
from shapesym.onnx.checking.inputs import Sizes
from shapesym.text import suggestion
from shapesym.values import RankedTensorArray, Tensor, Value

Inputs = dict[str, NDArray[Any]]

_HOW = "numpy.savez('sample.npz', **inputs) writes one"


class Feed(NamedTuple):
    """Inputs, with an analysis whose declared sizes they fit."""

    name: str
    inputs: Inputs
    result: Result
    sizes: Sizes
    warnings: list[str]


def read_feed(path: PathLike, result: Result, reanalyze: Callable[[Shapes], Result]) -> Feed:
    """The arrays in a file. An axis that contradicts its label gets a symbol of its own."""
    name = os.fspath(path)
    try:
        inputs = _read_arrays(path)
        _check_arrays(inputs, result)
    except InputError as error:
        raise InputError(f"cannot feed {name}: {error}") from None
    warnings = []
    sizes, misfits = _solve_sizes(inputs, result)
    if misfits:
        shapes: dict[str, list[Dim]] = {}
        for key, axis, size in _axes(inputs, result):
            shapes.setdefault(key, []).append(UNKNOWN if (key, axis) in misfits else size)
            if (key, axis) in misfits:
                real = inputs[key].shape[axis]
                warnings.append(
                    f"axis {axis} of {key!r} is declared as {size}, but is {real} in {name},"
                    " so that run is compared with an analysis without this label"
                )
        result = reanalyze(shapes)
        sizes, _ = _solve_sizes(inputs, result)
    return Feed(name, inputs, result, sizes, warnings)


def _read_arrays(path: PathLike) -> Inputs:
    try:
        with open(path, "rb") as file:
            archive = NpzFile(BytesIO(file.read()), allow_pickle=False)  # a pipe cannot seek
    except OSError as error:
        raise InputError(error.strerror) from None
    except Exception:  # zipfile raises many kinds
        raise InputError(f"it is not an .npz file, or is truncated; {_HOW}") from None
    return {name: _read_array(archive, name) for name in archive.files}


def _read_array(archive: Any, name: str) -> NDArray[Any]:
    try:
        array = archive[name]
        if isinstance(array, np.ndarray) and array.dtype.kind == "S":
            array = np.char.decode(array, "utf-8")
    except Exception as error:  # so do zlib and the parser of NumPy's header
        if "allow_pickle" in str(error):
            raise InputError(
                f"{name!r} holds Python objects, and unpickling them can run any code;"
                " save numbers, or strings with dtype=str"
            ) from None
        raise InputError(f"{name!r} is corrupt: {error}") from None
    if not isinstance(array, np.ndarray):
        raise InputError(f"{name!r} is not a NumPy array; {_HOW}")
    # onnxruntime would misread another byte order.
    return array.astype(object if array.dtype.kind == "U" else array.dtype.newbyteorder("="))


def _check_arrays(inputs: Inputs, result: Result) -> None:
    for name, array in inputs.items():
        if name not in result.inputs:
            hint = (
                suggestion(name, result.inputs) or f"; it has {', '.join(result.inputs) or 'none'}"
            )
            raise InputError(f"the model has no input {name!r}{hint}")
        _check_array(name, array, result.inputs[name])
    missing = [
        f"{name!r} ({value})"
        for name, value in result.inputs.items()
        if name not in inputs
        and name not in result.top.graph.defaults
        and not getattr(value, "optional", False)
    ]
    if missing:
        raise InputError(f"it has no array for {', '.join(missing)}")


def _check_array(name: str, array: NDArray[Any], value: Value) -> None:
    if isinstance(value, RankedTensorArray):
        raise InputError(f"the input {name!r} is a sequence, which an .npz file cannot hold")
    if not isinstance(value, Tensor):
        return
    misfit = f"{name!r} is {dtype_of(array)}{list(array.shape)}, but the model takes {value}"
    if value.dtype not in (None, dtype_of(array)) or value.rank not in (None, array.ndim):
        raise InputError(misfit)
    for size, real in zip(value.shape or (), array.shape, strict=False):
        if isinstance(size, int) and size != real:
            raise InputError(f"{misfit}; --input declares other sizes")
    if (numbers := numbers_of(value)) and array.ravel().tolist() != numbers:
        raise InputError(f"{name!r} is {array.tolist()}, but --set fixes it as {numbers}")


def _axes(inputs: Inputs, result: Result) -> Iterator[tuple[str, int, Dim]]:
    for name, value in result.inputs.items():
        if name in inputs and isinstance(value, Tensor):
            yield from ((name, axis, size) for axis, size in enumerate(value.shape or ()))


def _solve_sizes(inputs: Inputs, result: Result) -> tuple[Sizes, set[tuple[str, int]]]:
    """The symbols' values, and the axes that contradict others.

    Bare symbols are bound first, so of `past + 1` at 9 and `past` at 4 the formula is the misfit.
    """
    axes = [entry for entry in _axes(inputs, result) if isinstance(entry[2], Expr)]
    equations: tuple[Condition, ...] = ()
    sizes: Sizes = {}
    misfits = set()
    for name, axis, size in sorted(axes, key=lambda entry: not isinstance(entry[2], Symbol)):
        equation = eq(size, inputs[name].shape[axis])
        if not isinstance(equation, Condition) or equation in equations:
            continue
        if (found := find_sizes((*equations, equation))) is None:
            misfits.add((name, axis))
        else:
            equations = (*equations, equation)
            sizes |= found
    return sizes, misfits
