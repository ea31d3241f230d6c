"""Making up a model's inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import helper

from shapesym.dims import UNKNOWN, Dim, Symbol, evaluate
from shapesym.errors import InputError, LimitError
from shapesym.onnx.dtypes import DTYPE_CODES
from shapesym.values import RankedTensorArray, Tensor, Value

# What integers and bools are drawn from. They may be indices, masks, lengths or divisors, so
# a run that onnxruntime refuses is tried again with the next.
FILLS = ((0, 1), (1,), (0,))

FLOATS = ("float16", "bfloat16", "float32", "float64")
_MAX_ELEMENTS = 1 << 28  # of an input


def make_input(name: str, value: Value, sizes: Mapping[str, int], fill: Sequence[int]) -> Any:
    """An array, or a list of them, that is a value at these sizes."""
    if isinstance(value, RankedTensorArray) and value.shape_hint is not None:
        items = [
            _element(value.shape_hint, value.dtype, i) for i in range(evaluate(value.size, sizes))
        ]
        return [make_input(name, item, sizes, fill) for item in items]
    if not isinstance(value, Tensor) or value.shape is None or value.dtype not in DTYPE_CODES:
        advice = f"; give its shape, as in --input '{name}=n,4'" * isinstance(value, Tensor)
        raise InputError(f"cannot make up the input {name!r}, which is only {value}{advice}")
    shape = [evaluate(size, sizes) for size in value.shape]
    if prod(filter(None, shape)) > _MAX_ELEMENTS:
        raise LimitError(f"the input {name!r} would have the shape {shape}, too large to make up")
    random = np.random.default_rng([*shape, *name.encode()])
    drawn = random.uniform(-1, 1, shape) if value.dtype in FLOATS else random.choice(fill, shape)
    if value.dtype == "string":
        drawn = drawn.astype(str)
    array: NDArray[Any] = np.array(drawn, helper.tensor_dtype_to_np_dtype(DTYPE_CODES[value.dtype]))
    for index, item in enumerate(value.data or ()):
        if isinstance(item, Symbol) and item.name in sizes:
            array.flat[index] = sizes[item.name]
    return array


def _element(hint: Sequence[Dim], dtype: str | None, index: int) -> Tensor:
    """An element of a sequence. Only the first axis that is free differs between them."""
    free = [axis for axis, size in enumerate(hint) if size is UNKNOWN]
    sizes = dict.fromkeys(free, 2) | dict.fromkeys(free[:1], 2 + index % 2)
    return Tensor([sizes.get(axis, size) for axis, size in enumerate(hint)], dtype)
