import pytest

import shapesym as ss
from shapesym.dims import condition
from shapesym.facts.periodic import one_remainder


@pytest.mark.parametrize(
    ("texts", "merged"),
    [
        (["n % 2 == 0", "n // 2 % 2 == 0"], "n % 4 == 0"),
        (["(n + 7) // 8 % 2 == 0", "(n + 15) // 16 % 2 == 0"], "(n + 31) % 32 >= 24"),
        (["n // 4 % 2 == 0", "n // 8 % 2 == 0"], "n % 16 <= 3"),
        (["n % 3 != 0", "n % 4 != 0"], None),
        (["n % 2 == 0", "n % 4 == 1"], None),
    ],
)
def test_conditions_on_a_residue_become_one(texts, merged):
    found = one_remainder([condition(text) for text in texts])
    assert found is (merged and condition(merged))
    for n in range(100) if merged else ():
        assert ss.dims.evaluate(found, {"n": n}) == all(eval(text, {"n": n}) for text in texts)
