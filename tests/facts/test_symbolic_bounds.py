import random
from itertools import product

import pytest

import shapesym as ss


@pytest.mark.parametrize(
    ("assume", "size", "chosen", "low", "high"),
    [
        ("i < n", "i", "n", 0, "n - 1"),
        ("i < n", "n", "i", "i + 1", None),
        ("i < n", "n - i", "n", 1, "n"),
        ("i < n", "i", "", 0, None),
        ("i < n and n <= 8", "i", "", 0, 7),
        ("i < n and n <= 8", "i", "n", 0, "n - 1"),
        ("i < n and i < m", "i", "n m", 0, "min(n, m) - 1"),
        ("n <= i and m <= i", "i", "n m", "max(n, m)", None),
        ("i < j and j <= n // 2", "2*i + k", "n k", "k", "2*(n // 2) - 2 + k"),
        ("4*i < n", "i", "n", 0, "(n - 1) // 4"),
        ("n <= 4*i", "i", "n", "(n + 3) // 4", None),
        ("i < n", "min(n - i, 16)", "n", 1, "min(n, 16)"),
        ("i < n and j < m", "i*m + j", "n m", 0, "n*m - 1"),
        ("i <= j and j <= i + k", "j - i", "k", 0, "k"),
        ("m == n + 1 and i < m", "i", "m", 0, "m - 1"),
        ("m == n + 1 and i < m", "i", "n", 0, "n"),
        ("n == m", "n", "m", "m", "m"),
        ("n == m", "m", "n", "n", "n"),
        ("i < n or i == 0", "i", "n", 0, "max(n - 1, 0)"),
        ("i < n or i < m", "i", "n m", 0, "max(n, m) - 1"),
        ("i <= max(n - 1, 0)", "i", "n", 0, "max(n - 1, 0)"),
        ("i < min(n, m)", "i", "n", 0, "n - 1"),
        ("i <= (n if c > 0 else m)", "i", "n m", 0, "max(n, m)"),
        ("k >= 1", "i % k", "k", 0, "k - 1"),
        ("i < n and k >= 1", "i // k", "n k", 0, "(n - 1) // k"),
        ("i < n", "i if c > 0 else m", "n m", 0, "max(n - 1, m)"),
    ],
)
def test_bounds_are_tight(assume, size, chosen, low, high):
    facts = ss.Facts(assume.split(" and "))
    for found, expected in zip(facts.bounds(size, in_terms_of=chosen), (low, high), strict=True):
        assert found is None if expected is None else facts.equal(found, expected), found
        assert found is None or {s.name for s in ss.free_symbols(found)} <= set(chosen.split())


def test_a_long_chain_a_fresh_size_and_an_unknown():
    facts, n = ss.Facts([f"i{k} < i{k + 1}" for k in range(8)] + ["i8 <= n"]), ss.symbol("n")
    assert facts.bounds("i0", in_terms_of=n) == (0, n - 8)
    assert facts.bounds(facts.fresh(1, 2 * n) + 1, in_terms_of=[n]) == (2, 2 * n + 1)
    assert facts.bounds(ss.UNKNOWN, in_terms_of="n") == (None, None)


PREMISES = [
    "i < n", "j <= i", "i + j <= m", "2*j < n + 3", "m <= i + 2", "i == n // 2", "i == j + 1",
    "n*j <= m", "i % 2 == 0", "min(i, j) <= m", "n == 2*j", "i < n or i < m", "j <= max(n, m)",
]  # fmt: skip
TERMS = [
    "i", "j", "n", "-i", "-2*j", "i*n", "i*j", "i // 2", "(n - j) // 3", "i % 3", "min(i, m)",
    "max(j, 2)", "-max(i, n)", "n // (j + 1)", "(i - 3) // (j + 1)", "m % (i + 1)",
    "(j if i < m else n)", "(n // m if m > 0 else i)",
]  # fmt: skip


@pytest.mark.parametrize("seed", range(60))
def test_bounds_hold_at_all_small_sizes(seed):
    draw = random.Random(seed)
    premises = [ss.condition(text) for text in draw.sample(PREMISES, 2)]
    size = sum(ss.dim(text) for text in draw.sample(TERMS, 2))
    low, high = ss.Facts(premises).bounds(size, in_terms_of="n m")
    points = [dict(zip("ijnm", numbers, strict=True)) for numbers in product(range(5), repeat=4)]
    points = [point for point in points if all(ss.evaluate(p, point) for p in premises)]
    assert points
    for point in points:
        value, chosen = ss.evaluate(size, point), {name: point[name] for name in "nm"}
        assert low is None or ss.evaluate(low, chosen) <= value
        assert high is None or value <= ss.evaluate(high, chosen)
