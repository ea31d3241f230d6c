"""Past a limit there is a clear error or an unknown, never a hang or a RecursionError."""

import pickle

import pytest

import shapesym as ss

SUMS = [f"(a{i} + b{i})" for i in range(30)]
TOO_LARGE = {
    "a product of 30 sums": ("*".join(SUMS), "terms when multiplied out"),
    "a sum of 2000 symbols": ("+".join(f"a{i}" for i in range(2000)), "terms"),
    "a long text": ("n+" * 60_000 + "1", "longer than"),
    "nested signs": ("-" * 20_000 + "n", "nested"),
    "nested brackets": ("(" * 5000 + "n" + ")" * 5000, "nested"),
    "nested quotients": ("n" + "//m" * 100, "nested"),
    "nested conditionals": ("".join(f"{i} if n == {i} else " for i in range(200)) + "n", "nested"),
    "a tower of constants": ("9**9**9", "too large"),
    "a tower of powers": ("((n**64)**64)**64", "parts"),
    "a power of a sum": ("(n + m + k + 1)**64", "parts|terms"),
}
LAYERS = {
    "extremes": lambda d, i: (ss.minimum if i % 2 else ss.maximum)(d + 1, f"a{i}"),
    "remainders": lambda d, i: (3 * d + "m") % (1009 - 2 * i),
    "quotients": lambda d, i: (d + 1) // f"a{i}",
}


@pytest.mark.parametrize(("text", "cause"), TOO_LARGE.values(), ids=TOO_LARGE)
def test_reading_names_the_limit(text, cause):
    with pytest.raises((ss.LimitError, ss.InputError), match=cause) as caught:
        ss.dim(text)
    assert len(str(caught.value)) < 200


def test_a_question_past_a_limit_is_unknown():
    assert ss.prove(f"{'*'.join(SUMS)} >= 1") is False
    assert ss.same_count(ss.Tensor(SUMS), ss.Tensor(["n"])) is None


def test_a_doubling_formula_stops_at_its_size():
    built = ss.dim("n")
    with pytest.raises(ss.LimitError, match="parts"):
        for _ in range(30):
            built = ss.minimum(built + 1, "m") + built // 3


@pytest.mark.parametrize("layer", LAYERS.values(), ids=LAYERS)
def test_the_deepest_formula_can_still_be_used(layer):
    deepest = ss.dim("n")
    with pytest.raises(ss.LimitError, match="nested"):
        for i in range(200):
            deepest = layer(deepest, i)
    sizes = {symbol.name: 3 for symbol in deepest.symbols}
    assert ss.dim(str(deepest)) is deepest
    assert pickle.loads(pickle.dumps(deepest)) is deepest
    assert ss.evaluate(ss.simplify(deepest), sizes) == ss.substitute(deepest, sizes)
    assert ss.join(ss.Tensor([deepest]), ss.Tensor(["z"])) == ss.Tensor([ss.UNKNOWN])
