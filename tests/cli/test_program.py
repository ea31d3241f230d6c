"""The command as a whole: statuses, one-line errors, terminals and pipes."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

import shapesym
from shapesym.cli import main
from shapesym.cli.commands import find_commands

ROOT = Path(__file__).parents[2]
EXAMPLE = str(ROOT / "docs/examples/attention.onnxtxt")


def in_a_process(code, *argv, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([sys.executable, *code, *argv], cwd=ROOT, timeout=120, **options)


@pytest.mark.parametrize(
    ("argv", "status", "printed"),
    [
        (["simplify", "(n + 1) // 2 + n // 2"], 0, "n"),
        (["simplify", "h // 16 * 16", "--assume", "h % 16 == 0"], 0, "h"),
        (["simplify", "-n+3*n"], 0, "2*n"),
        (["simplify", "-h + 2*h"], 0, "h"),
        (["simplify", "--", "-h"], 0, "-h"),
        (["simplify", "--assume", "-n>=-3", "min(n, 3)"], 0, "n"),
        (["prove", "h // 4 * 4 == h", "--assume", "h % 4 == 0"], 0, "proved"),
        (["prove", "-n<=0"], 0, "proved"),
        (["prove", "n < 5"], 1, "false at n = 5"),
        (["prove", "1 > 2"], 1, "false"),
        (["prove", "n <= ?"], 3, "unknown"),
        (["--version"], 0, f"shapesym {shapesym.__version__}"),
    ],
)
def test_answers(argv, status, printed, capsys):
    assert main(argv) == status
    assert capsys.readouterr() == (printed + "\n", "")


@pytest.mark.parametrize("command", [None, *find_commands()])
def test_help_has_examples(command, capsys):
    assert main([command, "--help"] if command else ["--help"]) == 0
    assert f"examples:\n  shapesym {command or ''}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("argv", "reason"),
    [
        ([], "required: COMMAND"),
        (["infr"], "did you mean 'infer'"),
        (["infer"], "required: MODEL"),
        (["infer", EXAMPLE, "--colour"], "unrecognized arguments: --colour"),
        (["infer", "no\nsuch.onnx"], "no\\nsuch.onnx"),
        (["infer", str(ROOT / "docs")], "docs"),
        (["infer", str(ROOT / "pyproject.toml")], "pyproject.toml"),
        (["infer", "model.pt2"], "unpickles"),
        (["infer", EXAMPLE, "--input", "x"], "expected NAME=DIMS"),
        (["infer", EXAMPLE, "--input", "past_kee=1"], "did you mean 'past_key'"),
        (["infer", EXAMPLE, "--assume", "sq > 1"], "did you mean 'seq'"),
        (["infer", EXAMPLE, "--at", "seq"], "expected NAME=NUMBER"),
        (["infer", EXAMPLE, "--at", "seq=1,seq=2"], "given twice"),
        (["infer", EXAMPLE, "--json", "--memory"], "does not go with --json"),
        (["infer", EXAMPLE, "--style", "x"], "invalid choice"),
        (["explain", EXAMPLE, "wieghts"], "did you mean 'weights'"),
        (["explain", EXAMPLE, "append_key"], "the node of that name gives 'key'"),
        (["simplify", "n +"], "cannot read 'n +'"),
        (["simplify", "n // 0"], "cannot read"),
        (["simplify", "(" * 500 + "n" + ")" * 500], "..."),
        (["prove", "n + 1"], "is a dim"),
        (["prove", "n > 0", "--assume", "n > 3", "--assume", "n < 2"], "contradict"),
    ],
    ids=lambda item: item[:24] if isinstance(item, str) else "",
)
def test_a_wrong_call_gets_one_line(argv, reason, capsys):
    assert main(argv) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert err.startswith("error: ") and reason in err


@pytest.mark.parametrize(
    ("error", "status", "lines"), [(KeyboardInterrupt, 130, 0), (RuntimeError("a\nb"), 70, 1)]
)
def test_nothing_ends_in_a_traceback(error, status, lines, monkeypatch, capsys):
    def fail(*arguments, **options):
        raise error

    monkeypatch.delenv("SHAPESYM_TRACEBACK", raising=False)
    monkeypatch.setattr("shapesym.cli.commands.simplify.simplify", fail)
    assert main(["simplify", "n"]) == status
    assert capsys.readouterr().err.count("\n") == lines


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "environment", "coloured"),
    [
        (Terminal, {}, True),
        (Terminal, {"NO_COLOR": ""}, True),
        (Terminal, {"NO_COLOR": "1"}, False),
        (Terminal, {"TERM": "dumb"}, False),
        (io.StringIO, {}, False),
    ],
)
def test_colour_only_on_a_terminal(stream, environment, coloured, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    for name, setting in {"TERM": "xterm", **environment}.items():
        monkeypatch.setenv(name, setting)
    monkeypatch.setattr(sys, "stdout", stream())
    assert main(["infer", EXAMPLE]) == 0
    assert ("\x1b[" in sys.stdout.getvalue()) == coloured


def test_an_ascii_output_takes_any_name(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    assert main(["simplify", "`höhe` + 0"]) == 0
    assert sys.stdout.buffer.getvalue().strip() == rb"`h\xf6he`"


@pytest.mark.parametrize("argv", [["simplify", "n"], ["--help"]])
def test_a_closed_pipe_is_quiet(argv):
    reader, writer = os.pipe()
    os.close(reader)
    buffered = {key: text for key, text in os.environ.items() if key != "PYTHONUNBUFFERED"}
    with open(writer, "wb") as pipe:
        finished = in_a_process(["-m", "shapesym"], *argv, stdout=pipe, env=buffered)
    assert (finished.returncode, finished.stderr) == (141, b"")


def test_only_models_need_onnx():
    code = """
import sys
sys.modules.update(onnx=None, numpy=None)
from shapesym.cli import main
print(main(["simplify", "n + n"]), main(["prove", "n >= 0"]), main(["infer", "model.onnx"]))
"""
    finished = in_a_process(["-c", code], text=True)
    assert finished.stdout.split() == ["2*n", "proved", "0", "0", "2"]
    assert finished.stderr.endswith("pip install 'shapesym[onnx]'\n")
    assert finished.stderr.count("\n") == 1
