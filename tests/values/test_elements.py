from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import example, given, strategies as st

import shapesym as ss
from shapesym.dims.floats import nearest_float


@pytest.mark.parametrize(
    ("dtype", "width"),
    [(np.float16, 64), (np.float32, 64), (np.float64, 64), (ml_dtypes.bfloat16, 32)],
)
@given(data=st.data())
def test_floats_round_as_in_numpy(dtype, width, data):
    number = data.draw(st.floats(width=width) | st.floats(-70_000, 70_000, width=width))
    with np.errstate(over="ignore", invalid="ignore"):
        held = float(np.array(number).astype(dtype))
    expected = Fraction(held) if np.isfinite(held) else None
    assert nearest_float(number, np.dtype(dtype).name) == expected


@given(st.floats(-1e4, 1e4))
@example(257.0)
@example(2.0**-25)
def test_a_float_in_a_text_is_the_one_that_a_tensor_holds(number):
    for dtype in ("bfloat16", "float16", "float32", "float64"):
        assert ss.value(f"{dtype}[1] = [{number!r}]") == ss.Tensor([1], dtype, [number])
