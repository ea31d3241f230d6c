"""Claims of the kinds that compilers ask, made from templates.

Each line of claim_templates.txt is a true `claim | assumption; assumption`.
`A`, `B` and `C` stand for constants of at least 2, and `N` for a size that may be compound.
Spoiling a claim makes one that is usually false.
"""

import itertools
import random
import re
from pathlib import Path

# After the blank line come those that shapesym does not prove, which the benchmark counts too.
TEMPLATES, HARD_TEMPLATES = map(
    str.splitlines, Path(__file__).with_suffix(".txt").read_text().split("\n\n")
)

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


def make_claims(seed, templates=TEMPLATES + HARD_TEMPLATES):
    """One true claim from each template, and a spoilt one where enumeration refutes it."""
    rng = random.Random(seed)
    for template in templates:
        claim, assume = instantiate(template, rng)
        yield {"claim": claim, "assume": assume, "holds": True}
        claim, assume = spoil(claim, assume, rng)
        if enumerate_witness(claim, assume, points=300):
            yield {"claim": claim, "assume": assume, "holds": False}
