"""Claims of the kinds that compilers ask, made from templates.

Every template is true. `A`, `B` and `C` stand for constants of at least 2, and `N` for a size
that may be compound. Spoiling a claim makes one that is usually false.
"""

import itertools
import random
import re

TEMPLATES = """
(N + A - 1) // A * A - N < A
N // A // B == N // (A * B)
N % (A * B) // A == N // A % B
N % (A * B) % A == N % A
(N // A * A + A) // A == N // A + 1
N // A + (N % A + m) // A == (N + m) // A
(A * N + m) // (A * B) == (N + m // A) // B
N // (A * B) * B <= N // A
(N - N % A) % A == 0
(N + A) // 2 + (N + A + 1) // 2 == N + A
(N + 1) // 2 - N // 2 == N % 2
n % A == m % A | (n - m) % A == 0
n % (A * (A + 1)) == 0 | n % A == 0; n % (A + 1) == 0
n // A == m // A | n // (A * B) == m // (A * B); n % (A * B) == m % (A * B)
n == m | n // A == m // A; n % A == m % A
n >= A | n % A == 0; n != 0
(n + A - 1) // A == n // A + (1 if n % A != 0 else 0)
(n if n % A == 0 else n + A - n % A) == (n + A - 1) // A * A
(i - n if i >= n else i) == i % n | i < 2 * n
(i - A + n if i < A else i - A) == (i - A) % n | i < n; A <= n
abs(a - b) == max(a, b) - min(a, b)
abs(a - c) <= abs(a - b) + abs(b - c)
min(max(N, A), A + B) - A == min(max(N - A, 0), B)
max(a, b) // A == max(a // A, b // A)
min(N, A) + min(max(N - A, 0), B) == min(N, A + B)
max(min(a, b), min(b, c), min(a, c)) == a + b + c - max(a, b, c) - min(a, b, c)
min(N // A * A + A, N + 1) > N
broadcast(a, b) == a | a >= 2
broadcast(a, b) == max(a, b) | a >= 1; b >= 1
broadcast(a, b) <= a * b or a * b == 0
broadcast(broadcast(a, b), c) >= min(a, b, c)
broadcast(a, b) % a == 0
broadcast(A * a, b) == A * a
broadcast(a, b) * broadcast(c, d) >= a * c | b >= 1; d >= 1
a == c or a == 1 or c == 1 | a == b or a == 1; b == c or c == 1
a == 0 or b == 0 | a * b == 0
a == 1 and b == 1 | a * b == 1
a >= 1 and b >= 1 | a * b >= A
a <= A | a * b == A
a * c <= b * d | a <= b; c <= d
a * c * e <= b * d * f | a <= b; c <= d; e <= f
a * c < b * d | a < b; c < d
a * a <= b * b | a <= b
a <= b | a * a <= b * b
a < b | a * c < b * c
a <= b | a * c <= b * c; c >= 1
a * b + 1 >= a + b | a >= 1; b >= 1
a * a + b * b >= 2 * a * b
4 * a * b <= (a + b) * (a + b)
n <= A | n * n <= A * A
n * n * n >= n * n
min(a, b) * max(a, b) == a * b
max(a, b) * c == max(a * c, b * c)
min(a, b) * min(c, d) <= min(a * c, b * d)
max(a, A) * max(b, B) >= max(a * b, A * B)
n * (n + 1) // 2 * 2 == n * (n + 1)
n * (n + 1) // 2 + n + 1 == (n + 1) * (n + 2) // 2
n * (n - 1) // 2 + j < m * (m - 1) // 2 | j < n; n < m
n * (n + 1) * (n + 2) % 6 == 0
n * n % 4 <= 1
n * n % 8 == 1 | n % 2 == 1
a * b % 2 == a % 2 * (b % 2)
a * b % A == a % A * (b % A) % A
a * b % (A * B) == 0 | a % A == 0; b % B == 0
a * b % (c * d) == 0 | a % c == 0; b % d == 0
a * b % A == 1 | a % A == 1; b % A == 1
a * c % (A + 1) == 0 | A * b == (A + 1) * d; a == b
a % c == 0 | a % b == 0; b % c == 0
a // b * (b // c) == a // c | a % b == 0; b % c == 0
a == b | a % b == 0; b % a == 0
c <= N | N % c == 0; N >= 1
N // (N // c) == c | N % c == 0; N >= 1
N // (N // c) >= c | c <= N
N // c <= N
N // c >= 1 | c <= N
N // c == 0 | N < c
N % c == N | N < c
N // c == 1 | c <= N < 2 * c
N % c == N - c | c <= N < 2 * c
2 * (N % c) < N | c <= N
N // c <= N // d | d <= c
N // (c + 1) <= N // c
N // c <= N // A | c >= A
n // c <= m // c | n <= m
n // c < m | n < m * c
n // c >= m | n >= m * c
(n + c - 1) // c <= m | n <= m * c
n // c // d == n // (c * d)
n // c // d == n // d // c
N // A // c == N // c // A
n % (c * d) % c == n % c
n % (c * d) // c == n // c % d
n // (c * d) * c * d + n // d % c * d + n % d == n
n // (c * d) < b | n < b * c * d
((n + c - 1) // c + d - 1) // d == (n + c * d - 1) // (c * d)
(n % c + m % c) % c == (n + m) % c
(n % c + m) % c == (n + m) % c
n % c * m % c == n * m % c
n % c % c == n % c
n // c + m // c <= (n + m) // c
(n + m) // c <= n // c + m // c + 1
n // c * m <= n * m // c
n * m // c == n // c * m | n % c == 0
(n + 1) % c == (0 if n % c == c - 1 else n % c + 1)
(n + c) // c == n // c + 1
(n + c - 1) // c == n // c + min(n % c, 1)
(n + c - 1) // c * c < n + c
(n + c - 1) // c <= n
(n + c - 1) // c >= 1 | n >= 1
(n + (n + c - 1) // c - 1) // ((n + c - 1) // c) <= c | n >= 1
(n + -n % c) % c == 0
n + (c - n % c) % c == (n + c - 1) // c * c
((n + c - 1) // c * c + c - 1) // c == (n + c - 1) // c
min(a, b) // c == min(a // c, b // c)
n // c * (c - n % c) + (n // c + 1) * (n % c) == n
(i + 1) * n // c - i * n // c <= (n + c - 1) // c
(i + 1) * n // c - i * n // c >= n // c
i * n // c < n | i < c; n >= 1
(i + 1) * n // c <= n | i < c
i * (n // c) + min(i, n % c) <= n | i <= c
i * c < n | i < (n + c - 1) // c
i * c + j < n | i < n // c; j < c
min((i + 1) * c, n) - i * c >= 1 | i < (n + c - 1) // c
i * s + j < h | i < (h - k) // s + 1; j < k
i * s + j * d < h + 2 * p | i < (h + 2 * p - d * (k - 1) - 1) // s + 1; j < k
((h - 1) * s + k - k) // s + 1 == h
((h - 1) * s + k + p - k) // s + 1 == h | p < s
((h - k) // s) * s + k + (h - k) % s == h
(h - k) // s + 1 <= h | 1 <= k <= h
(h - k) // k + 1 == h // k
(h + 2 * (k // 2) - k) // s + 1 == (h + s - 1) // s | k % 2 == 1
(h + max(((h + s - 1) // s - 1) * s + k - h, 0) - k) // s + 1 == (h + s - 1) // s | k >= 1
((h - k) // s + 1 - j) // t + 1 == (h - k - (j - 1) * s) // (s * t) + 1
(i * n + j) // n == i | j < n
(i * n + j) // (n * m) == i // m | j < n
((i * n + j) * p + k) // p % n == j | j < n; k < p
((i * n + j) * p + k) // (n * p) == i | j < n; k < p
((i * n + j) * p + k) % (n * p) == j * p + k | j < n; k < p
i == k and j == l | i * n + j == k * n + l; j < n; l < n
i * n + j < k * n + l | i < k; j < n
i % n * m + i // n < m * n | i < m * n
(i % n * m + i // n) % m == i // n | i < m * n
(((i * n + j) * p + k) * q + l) * r + t < m * n * p * q * r | i < m; j < n; k < p; l < q; t < r
i // (h // g) < g | i < h; h % g == 0
b * c * h * w // (b * g * h * w) == c // g | c % g == 0
b * h * w * c // (h // A * (w // A) * b) == A * A * c | h % A == 0; w % A == 0
b * h * w * c // (h // p * (w // p) * b) == p * p * c | h % p == 0; w % p == 0
c // (r * r) * (h * r) * (w * r) == c * h * w | c % (r * r) == 0
(b * s + b * p + 1) // (s + p) == b | s >= 2
(s + p) * d // ((s + p) * h) == d // h
(n * n - 1) // (n + 1) == n - 1
(a * c + a) // (b * c + b) == a // b
n * m // (n * A) == m // A
b * s // A == b * (s // A) | s % A == 0
a * b == c * d | a == c * k; d == b * k
a == c | a * b == c * d; b == d; b >= 1
a * b // c == d | a * b == c * d
n == 2 | n * n == 4 * n - 4
a == b | a * c + a == b * c + b
a == b | a * a == b * b
a == b or c == d | a * c + b * d == a * d + b * c
n == A or n == B | n * n + A * B == (A + B) * n
(b + 1) * (s + A) > b * s
b * s * C <= A * B * C | b <= A; s <= B
N // -A == -((N + A - 1) // A)
(a - b) // (0 - c) == (b - a) // c
max((a - b + c - 1) // c, 0) * c >= a - b
a - (max((a - b + c - 1) // c, 0) - 1) * c > b | a > b
""".strip().splitlines()

_CONSTANTS = (2, 3, 4, 5, 7, 8, 12, 16, 32, 64)
_SIZES = ("x", "x", "(x + y)", "(x * y)", "(3 * x)", "(x + 1)")
_SPOILERS = (
    (" <= ", " < "), (" >= ", " > "), (" < ", " + 1 < "), (" == ", " + 1 == "), (" - 1)", ")"),
    (" + 1)", ")"), ("min", "max"), ("max", "min"), (" % ", " // "),
)  # fmt: skip


def instantiate(template, rng):
    """A claim and its assumptions."""
    fill = {name: str(rng.choice(_CONSTANTS)) for name in "ABC"} | {"N": rng.choice(_SIZES)}
    claim, _, given = re.sub("[ABCN]", lambda m: fill[m[0]], template).partition(" | ")
    return claim, given.split("; ") if given else []


def spoil(claim, assume, rng):
    """The claim with one assumption dropped or one operator changed."""
    options = [(claim.replace(old, new, 1), assume) for old, new in _SPOILERS if old in claim]
    options += [(claim, assume[:i] + assume[i + 1 :]) for i in range(len(assume))]
    return rng.choice(options or [(f"not ({claim})", assume)])


def _broadcast(*sizes):
    others = set(sizes) - {1}
    if len(others) > 1:
        raise ArithmeticError("these sizes do not broadcast")
    return others.pop() if others else 1


def _compile(claim, assume):
    text = " and ".join([*(f"({given})" for given in assume), f"not ({claim})"])
    return compile(text, "<claim>", "eval")


def _is_true(code, sizes):
    try:
        return eval(code, {"broadcast": _broadcast}, sizes)
    except ArithmeticError:
        return False


def refutes(sizes, claim, assume):
    """Whether Python itself finds the assumptions true and the claim false."""
    return _is_true(_compile(claim, assume), sizes)


def enumerate_witness(claim, assume, points=2_000):
    """Sizes that refute a claim, among the smallest ones and some random ones."""
    code = _compile(claim, assume)
    names = sorted(set(code.co_names) - {"min", "max", "abs", "broadcast"})
    side = range(max(2, round((points / 2) ** (1 / len(names)))))
    rng = random.Random(0)
    scattered = ([rng.randrange(rng.choice((4, 12, 200))) for _ in names] for _ in range(points))
    for values in itertools.chain(itertools.product(side, repeat=len(names)), scattered):
        if _is_true(code, sizes := dict(zip(names, values, strict=True))):
            return sizes
    return None


def make_claims(seed):
    """One true claim from each template, and a spoilt one where enumeration refutes it."""
    rng = random.Random(seed)
    for template in TEMPLATES:
        claim, assume = instantiate(template, rng)
        yield {"claim": claim, "assume": assume, "holds": True}
        claim, assume = spoil(claim, assume, rng)
        if enumerate_witness(claim, assume, points=300):
            yield {"claim": claim, "assume": assume, "holds": False}
