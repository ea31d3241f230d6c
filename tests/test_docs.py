"""Every example in the README and the docs runs, and prints what it shows."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

from shapesym.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def run_session(text, namespace, page):
    test = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    test.globs = namespace
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(report)


def run_commands(text, capsys):
    for command, shown in COMMAND.findall(text):
        program, *arguments = shlex.split(command, comments=True)
        assert program == "shapesym", f"use an `sh` block for {command!r}, which is not run"
        capsys.readouterr()
        main(arguments)
        printed = capsys.readouterr()
        found = (printed.out + printed.err).strip() + "\n"
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(shown.strip() + "\n", found, flags), found


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, capsys, tmp_path, monkeypatch):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    for framework in ("torch", "tvm"):
        if any(f"import {framework}" in text for _, text in blocks):
            pytest.importorskip(framework)
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for language, text in blocks:
        if language == "pycon":
            run_session(text, namespace, page)
        elif language == "python":
            exec(compile(text, str(page), "exec"), namespace)
        elif language == "console":
            run_commands(text, capsys)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)]*\)", re.sub(r"`[^`\n]*`", "", prose))
    assert [target for target in targets if not (page.parent / target).exists()] == []
