"""`simplify` and `prove` on signed symbols and on what compilers write."""

import pytest

from shapesym.cli.program import main


@pytest.mark.parametrize(
    ("argv", "out", "status"),
    [
        (["simplify", "max(x, 0) + min(x, 0) + y", "--signed", "x,y"], "x + y", 0),
        (["simplify", "max(signed(x), 0) + 0"], "max(signed(x), 0)", 0),
        (["simplify", "truncdiv(x, 4)", "--signed", "x"], "truncdiv(x, 4)", 0),
        (["simplify", "m + n // -2"], "m + n // -2", 0),
        (["prove", "truncdiv(x, 4) == x // 4"], "proved", 0),
        (["prove", "truncdiv(x, 4) == x // 4", "--signed", "x"], "false at x = -1", 1),
    ],
)
def test_output(argv, out, status, capsys):
    assert main(argv) == status
    assert tuple(capsys.readouterr()) == (out + "\n", "")


def test_a_negative_bound_on_a_size_gets_one_warning(capsys):
    assert main(["prove", "x >= 1", "--assume", "x >= -5"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("warning: `x` has the lower bound -5") and "--signed x" in line
