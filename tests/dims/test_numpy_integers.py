import numpy as np
import pytest
import sympy

import shapesym as ss

n = ss.symbol("n")


def test_evaluation_is_exact_whatever_the_type_of_the_sizes():
    assert ss.evaluate("n*n", {"n": np.int32(100_000)}) == 10**10
    assert ss.evaluate("n >= 5 and n <= 9", {"n": np.int64(3)}) is False
    assert ss.evaluate("n >= 5 or n == 1", {sympy.Symbol("n"): sympy.Integer(7)}) is True


def test_a_size_is_a_whole_number_and_not_negative():
    with pytest.raises(ss.InputError, match="n is a size, so it cannot be -1"):
        ss.evaluate("n + 1", {"n": -1})
    with pytest.raises(TypeError, match=r"n must be an integer, not 2\.5"):
        ss.evaluate("n + 1", {"n": 2.5})


def test_arithmetic():
    assert np.int64(2) * n ** np.int64(2) - np.int8(1) == ss.dim("2*n*n - 1")


def test_ordering_dims_says_what_to_write():
    with pytest.raises(TypeError, match="lt, le, gt"):
        max(n, 3)
