from itertools import product

import pytest

import shapesym as ss

WAV2VEC2 = "n"
for kernel, stride in [(10, 5), (3, 2), (3, 2), (3, 2), (3, 2), (2, 2), (2, 2)]:
    WAV2VEC2 = f"(({WAV2VEC2}) - {kernel}) // {stride} + 1"

CASES = [
    (WAV2VEC2, [], "(n - 80) // 320"),
    ("n // 2 // 2 // 2 // 2 * 16", ["n % 16 == 0"], "n"),
    ("n // 16 * 2", ["n % 16 == 0"], "n // 8"),
    ("(n + 1) // 2", ["n % 4 == 0"], "n // 2"),
    ("(n + 1) // 2 * 2", ["n % 2 == 1"], "n + 1"),
    ("n // 7 * 7 + n % 7", [], "n"),
    ("n - n // 7 * 7", [], "n % 7"),
    ("(n + (7 - n % 7) % 7) // 7", [], "(n + 6) // 7"),
    ("(n + n % 2) // 2", [], "(n + 1) // 2"),
    ("n + 1 if n % 2 == 1 else n", [], "n + n % 2"),
    ("min(n, m)", ["n <= m"], "n"),
    ("max(min(n, 7) - min(n, 2), 0)", ["n >= 7"], "5"),
    ("n % m", ["n < m"], "n"),
    ("n // m * m", ["m >= 1", "n % m == 0"], "n"),
    ("n * m // (n // 2 * (m // 2))", ["n % 2 == 0", "m % 2 == 0", "n >= 2", "m >= 2"], "4"),
    ("(n + 1)*(m + 5) // ((n + 1)*(n + 2))", [], "(m + 5) // (n + 2)"),
    ("(n // 4 + 1 + (n // 4 + 1) % 2) // 2", [], "n // 8 + 1"),
    ("n >= 1 and n <= 5", [], "1 <= n <= 5"),
    ("broadcast(n, m)", ["m >= 2"], "m"),
    ("0 if n == 0 else n", [], "n"),
    ("n == min(n, 512)", [], "n <= 512"),
    ("n == 1 or n <= 5", [], "n <= 5"),
    ("n * m == 3 * m", ["m >= 1"], "n == 3"),
    ("max(n - 4, 0) >= 2", [], "n >= 6"),
    ("n - n % 4 + 4 if n % 4 != 0 else n", [], "4*((n + 3) // 4)"),
    ("max(2*((n + 3) // 4) - (n + 1) // 2, 0)", [], "2*((n + 3) // 4) - (n + 1) // 2"),
    ("max(n // 2, (n + 1) // 2 - 1) + n % 2", [], "(n + 1) // 2"),
    ("n + n % 2 >= 2", [], "n >= 1"),
    ("n + -n % 4 <= 30", [], "n <= 28"),
    ("n % 4 >= 1 or n >= 1 and n % 4 == 0", [], "n >= 1"),
    ("n + n % 2 >= 2 and n != 20", [], "n >= 1 and n != 20"),
    ("min(m, n) + max(n - m, 0)", [], "n"),
    ("min(m, n) + min(n - 2*m, 0)", [], "min(m, n) + min(n - 2*m, 0)"),
    ("n - max(n - 7, 0)", [], "min(n, 7)"),
    ("m + max(n - m, 0)", [], "max(m, n)"),
    ("max((max((n - 1) // 2, 0) - 1) // 2, 0)", [], "max((n - 3) // 4, 0)"),
    ("max(m - max((n - 3) // 2, 0), 0)", [], "max(min(m, m + (4 - n) // 2), 0)"),
]


def broadcast(a, b):
    if 1 not in (a, b) and a != b:
        raise ArithmeticError
    return b if a == 1 else a


@pytest.mark.parametrize(("source", "assume", "shortest"), CASES)
def test_shortest_form(source, assume, shortest):
    assert str(ss.simplify(source, assume)) == shortest
    compared = 0
    for n, m in product([*range(34), 400, 719, 720], range(9)):
        scope = {"n": n, "m": m, "broadcast": broadcast}
        try:
            if all(eval(condition, scope) for condition in assume):
                assert eval(source, scope) == eval(shortest, scope)
                compared += 1
        except ArithmeticError:
            continue
    assert compared
