from itertools import product

import numpy as np
import pytest

import shapesym as ss


def concrete(tensor, sizes):
    """An array that a symbolic tensor describes at some sizes."""
    fixed = ss.substitute(tensor, sizes)
    if fixed.data is None:
        return np.zeros(fixed.shape, fixed.dtype)
    items = [ss.evaluate(e, {}) if isinstance(e, ss.Condition) else e for e in fixed.data]
    return np.array(items, fixed.dtype).reshape(fixed.shape)


@pytest.fixture
def agrees_with_numpy():
    """Check an operator at all small sizes: exact where NumPy runs, refused where it does not."""

    def check(operator, reference, *operands, up_to=5, has_data=False):
        facts = ss.Facts()
        result = operator(facts, *operands)
        assert (result.data is not None and ss.UNKNOWN not in result.data) == has_data
        names = sorted({symbol.name for x in operands for symbol in ss.free_symbols(x)})
        compared = 0
        for numbers in product(range(up_to + 1), repeat=len(names)):
            sizes = dict(zip(names, numbers, strict=True))
            if not all(ss.evaluate(a.condition, sizes) for a in facts.assumptions):
                continue
            accepted = all(ss.evaluate(r.condition, sizes) for r in facts.requirements)
            try:
                with np.errstate(divide="raise"):
                    expected = np.asarray(reference(*[concrete(x, sizes) for x in operands]))
            except (ValueError, IndexError, ArithmeticError):
                assert not accepted, sizes
                continue
            assert accepted, sizes
            found = concrete(result, sizes)
            assert (found.shape, found.dtype) == (expected.shape, expected.dtype), sizes
            assert not has_data or np.array_equal(found, expected), sizes
            compared += 1
        assert compared

    return check
