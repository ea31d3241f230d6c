import pytest

import shapesym as ss
import shapesym.onnx
from tests.support.runtime import check, parse

HEAD = """(float[n, 4] x, float[n] s) => (y)
    <float zero = {0}, int64[1] one = {1}, int64[1] flat = {-1}>"""


def analysed(nodes):
    return check(f"{HEAD} {{ mask = Greater (s, zero) {nodes} }}", exact=False).analysis


def test_a_mask_and_its_complement_select_the_whole():
    analysis = analysed("""rest = Not (mask)
        a = Compress <axis = 0> (x, rest) b = Compress <axis = 0> (x, mask)
        y = Concat <axis = 0> (a, b)""")
    assert str(analysis["y"]) == "float32[n, 4]"


def test_a_row_mask_that_is_broadcast_selects_whole_rows():
    analysis = analysed("""column = Unsqueeze (mask, one) shape = Shape (x)
        wide = Expand (column, shape) y = NonZero (wide) rows = NonZero (mask)""")
    assert analysis["y"].shape == (2, 4 * analysis["rows"].shape[1])
    assert not analysis.requirements


@pytest.mark.parametrize(
    "other",
    [
        "other = Less (s, zero)",
        "t = Less (s, zero) other = Or (mask, t)",
        "other = Slice (mask, one, flat)",
        "t = Neg (s) other = Greater (t, zero)",
    ],
)
def test_other_masks_have_counts_of_their_own(other):
    analysis = analysed(f"{other} a = NonZero (mask) y = NonZero (other)")
    a, y = (analysis[name].shape[1] for name in "ay")
    assert isinstance(y, ss.Symbol)
    assert a is not y


def test_a_mask_that_selects_nothing_gets_no_symbol():
    model = parse(f"{HEAD} {{ mask = Greater (s, zero) rest = Not (mask) y = Where (rest, s, s) }}")
    assert not shapesym.onnx.analyze(model).result.fresh_symbols
