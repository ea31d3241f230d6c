"""The page, in Chromium, against what `--at` gives."""

import html
import itertools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import shapesym as ss
from shapesym.cli import main
from shapesym.codegen.binding import Binding
from shapesym.codegen.builder import ProgramBuilder
from shapesym.codegen.javascript import javascript_function
from shapesym.codegen.program import Return
from shapesym.dims.parsing import formula
from shapesym.onnx import analyze
from tests.codegen.test_c import SQUEEZED, random_formulas
from tests.ops.test_floats import CHAINS, sized_by
from tests.support.python_oracle import BOX, SYMBOLS, value
from tests.support.runtime import parse

MODEL = str(Path(__file__).parents[2] / "docs" / "examples" / "attention.onnxtxt")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1300,1400"""

HELPERS = """
const get = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const type = (input, text) => { input.value = text; input.dispatchEvent(new Event("input")); };
const table = () => all("#rows .row").map((row) => [...row.children].map((c) => c.textContent));
function at(sizes) {
  for (const label of all(".fields label"))
    if (label.textContent in sizes) type(label.lastChild, sizes[label.textContent]);
  const [macs, peak, status] = ["macs", "peak", "status"].map((id) => get(id).textContent);
  const broken = all("#conditions .broken").map((item) => item.textContent);
  return { rows: table(), macs, peak, status, broken };
}
"""


@pytest.fixture
def browse(tmp_path):
    """Runs pages, each with a script that returns something, in frames of one local file."""
    if CHROMIUM is None:
        pytest.skip("needs Chromium")

    def browse(*visits):
        frames = ""
        for number, (page, script) in enumerate(visits):
            probe = f"""<script>{{ {HELPERS} let found;
                try {{ found = (() => {{ {script} }})(); }} catch (e) {{ found = e.stack; }}
                parent.answers[{number}] = found; }}</script>"""
            frames += (
                f'<iframe width=1200 height=1200 srcdoc="{html.escape(page + probe)}"></iframe>'
            )
        path = tmp_path / "frames.html"
        report = "document.body.textContent = JSON.stringify(answers)"
        path.write_text(f'<script>answers = []</script><body onload="{report}">{frames}', "utf-8")
        flags = [*FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            flags.append("--no-sandbox")  # without which it does not start as root
        command = [CHROMIUM, *flags, "--dump-dom", path.as_uri()]
        dom = subprocess.run(command, capture_output=True, timeout=300, check=True).stdout.decode()
        return json.loads(html.unescape(re.search(r"<body[^>]*>(.*)</body>", dom, re.S)[1]))

    return browse


def visit_at(analysis, points):
    typed = [{name: str(size) for name, size in sizes.items()} for sizes in points]
    return analysis.to_html(), f"return {json.dumps(typed)}.map(at);"


def check_against_at(analysis, sizes, shown):
    try:
        listing = analysis.dump(at=sizes)
    except ss.ShapeError as error:
        condition = str(error).split(" is required")[0]
        assert any(text.startswith(condition) for text in shown["broken"])
        assert shown["status"].endswith("broken")
        return
    assert not shown["broken"]
    assert {name for name, *_ in shown["rows"]} == set(analysis)
    for name, _, shape, size, _ in shown["rows"]:
        # The page leaves out float elements and the extremes of integers.
        assert re.search(rf"\n  {name} .*  {re.escape(shape)} (.* )?{size} B", listing), name
    assert shown["macs"] == f"{analysis.cost(sizes).macs:,}"
    assert shown["peak"] == f"{analysis.peak_memory(sizes).bytes:,} bytes"


def test_the_numbers_are_those_of_at(browse):
    triples = [(1, 1, 0), (2, 3, 500), (2, 20, 500), (3, 0, 600), (2**53 + 1, 7, 9)]
    points = [dict(zip(("batch", "seq", "past"), sizes, strict=True)) for sizes in triples]
    cases = [(analyze(MODEL), points), (analyze(parse(SQUEEZED)), [{"n": 1}, {"n": 2}])]
    for steps, constant in CHAINS.values():
        model = sized_by(steps, f", float c = {{{constant}}}")
        cases.append((analyze(model), [{"n": n} for n in (1, 3, 9, 10, 49, 50)]))
    for (analysis, points), found in zip(
        cases, browse(*itertools.starmap(visit_at, cases)), strict=True
    ):
        for sizes, shown in zip(points, found, strict=True):
            check_against_at(analysis, sizes, shown)


def test_javascript_gives_what_evaluation_gives(browse):
    formulas = random_formulas(150)
    builder = ProgramBuilder(Binding({name: formula(name) for name in SYMBOLS}, {}))
    ending = Return([*map(builder.term_where_defined, formulas)])
    function = javascript_function(builder.program(formulas, [ending]))
    points = [*BOX[::5], dict(zip(SYMBOLS, (2**70 + 1, 2**53 + 1, -(2**64)), strict=True))]
    rows = [[str(point[name]) for name in SYMBOLS] for point in points]
    script = f"const f = {function}; return {rows}.map((row) => f(row.map(BigInt)).map(String));"
    (found,) = browse(("", script))
    spelt = {"None": "null", "True": "true", "False": "false"}
    for point, numbers in zip(points, found, strict=True):
        expected = [str(value(item, point)) for item in formulas]
        assert numbers == [spelt.get(text, text) for text in expected]


def chain(names, size="n"):
    """An input joined to itself, and passed on under each of the names."""
    model = parse("(float[n] x) => (y) { twice = Concat <axis = 0> (x, x) y = Relu (twice) }")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = size
    last = model.graph.node.pop()
    for before, name in itertools.pairwise(["twice", *names, "y"]):
        model.graph.node.add(op_type=last.op_type, input=[before], output=[name])
    return analyze(model)


def test_a_large_table_and_names_that_look_like_markup(browse):
    large = chain([f"/block.{n // 100}/act/out_{n}" for n in range(10_000)])
    script = """
        const found = { drawn: table().length };
        get("table").scrollTop = 1e9; get("table").dispatchEvent(new Event("scroll"));
        found.last = at({ n: "21" }).rows.pop();
        all("#rows .row").pop().click();
        found.explanation = get("explanation").textContent;
        get("fold").click();
        found.folded = table()[2];
        all("#rows .row")[2].click();
        found.opened = table()[3];
        get("fold").click();
        type(get("search"), "OUT_777 relu");
        return { ...found, count: get("count").textContent, bad: at({ n: "-1" }) };"""
    names = ["</script><img src=x>", "<!--<script>", '"><b>&amp;$data', "__proto__/x"]
    hostile = chain(names, "<i>n").to_html(title="</title><img>")
    probe = """const names = table().map((row) => row[0]);
        get("fold").click();
        return [names, document.title, all("img, i").length, all(".fields label").length];"""
    found, text = browse((large.to_html(), script), (hostile, probe))
    assert found["drawn"] < 100
    assert found["last"][:4] == ["y", "float32[2*n]", "[42]", "168"]
    assert "axis 0 is 2*n, passed on by 10,001 nodes" in found["explanation"]
    assert re.search("n . axis 0 of the input x.*2.n . Concat twice, from n", found["explanation"])
    assert found["folded"] == ["\u25b8 block.0", "100 values"]
    assert found["opened"] == ["  \u25b8 act", "100 values"]
    assert found["count"] == "11 of 10,003 values"
    assert found["bad"]["status"] == "n is not a valid size"
    assert found["bad"]["rows"][0][2] == "[2*n]"
    assert text == [["x", "twice", *names, "y"], "</title><img>", 0, 1]


def test_a_notebook_gets_the_page_in_a_frame_of_its_own():
    analysis = analyze(MODEL)
    match = re.fullmatch(
        r'<iframe sandbox=[^<>]* srcdoc="([^"<>]*)"></iframe>', analysis._repr_html_()
    )
    assert html.unescape(match[1]) == analysis.to_html()
    assert '"cost":null' in ss.Analysis.from_json(analysis.to_json()).to_html()


def test_the_command_writes_a_page_but_not_over_the_model(tmp_path):
    page, model = tmp_path / "page.html", shutil.copy(MODEL, tmp_path)
    assert main(["infer", model, "--html", str(page), "--at", "past=321"]) == 0
    assert '"start":"321"' in (text := page.read_text("utf-8"))
    assert not re.search(r"https?:|\b(src|href)=", text)
    assert main(["infer", model, "--html", model]) == 2
    assert main(["infer", model, "--html", str(page), "-o", str(page)]) == 2
    assert Path(model).read_bytes() == Path(MODEL).read_bytes()
