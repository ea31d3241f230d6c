"""Arguments, calls, control flow, and what cannot be analysed."""

from itertools import product

import pytest
from xdsl.dialects.linalg import Linalg
from xdsl.dialects.tensor import Tensor

import shapesym as ss
from shapesym.errors import InputError
from shapesym.xdsl import analyze
from shapesym.xdsl.rules import RULES
from shapesym.xdsl.text import parse
from tests.support.mlir import MATRIX, VECTOR, function, module, predicted, run, zeros

V = VECTOR
GROW = function(
    f"%x: {V}, %by: index",
    f"""%n = tensor.dim %x, %c0 : {V}
    %m = arith.addi %n, %by : index
    %r = tensor.empty(%m) : {V}""",
    V,
    "grow",
)
PROGRAMS = {
    "calls": f"""%t = func.call @grow(%x, %k) : ({V}, index) -> {V}
        %r = func.call @grow(%t, %c3) : ({V}, index) -> {V}""",
    "if": f"""%t = arith.cmpi slt, %k, %c3 : index
        %r = scf.if %t -> ({V}) {{
          %u = func.call @grow(%x, %k) : ({V}, index) -> {V}
          scf.yield %u : {V}
        }} else {{
          scf.yield %x : {V}
        }}""",
    "for": f"""%r = scf.for %i = %c1 to %k step %c2 iter_args(%t = %x) -> ({V}) {{
          %u = func.call @grow(%t, %c3) : ({V}, index) -> {V}
          scf.yield %u : {V}
        }}""",
    "last trip": f"""%r = scf.for %i = %c1 to %k step %c3 iter_args(%t = %x) -> ({V}) {{
          %u = tensor.empty(%i) : {V}
          scf.yield %u : {V}
        }}""",
    "nested": f"""%r = scf.for %i = %c0 to %k step %c1 iter_args(%t = %x) -> ({V}) {{
          %u = scf.for %j = %c0 to %c3 step %c1 iter_args(%v = %t) -> ({V}) {{
            %w = func.call @grow(%v, %c2) : ({V}, index) -> {V}
            scf.yield %w : {V}
          }}
          scf.yield %u : {V}
        }}""",
}


def identity(arguments=f"%x: {MATRIX}, %y: {MATRIX}"):
    return module(arguments, "%r = arith.addi %c0, %c1 : index", "index")


@pytest.mark.parametrize("case", PROGRAMS)
def test_against_the_interpreter(case):
    program = module(f"%x: {V}, %k: index", PROGRAMS[case], V, GROW)
    analysis = analyze(program, inputs={"x": "n"}, strict=True)
    for n, k in product([2, 5], range(-2, 8)):
        assert predicted(analysis, {"n": n, "k[0]": k}) == run(program, zeros(n), k)


def test_an_argument_takes_a_value():
    program = module(f"%x: {V}, %k: index", PROGRAMS[next(iter(PROGRAMS))], V, GROW)
    analysis = analyze(program, inputs={"x": "n"}, values={"arg1": 3})
    assert analysis["k"].data == (3,)
    assert predicted(analysis, {"n": 5}) == run(program, zeros(5), 3)


def test_every_tensor_and_linalg_operator_has_a_rule():
    names = {op.name for dialect in (Tensor, Linalg) for op in dialect.operations}
    assert names - set(RULES) == {"tensor.yield", "linalg.yield", "linalg.index"}


def test_dims_are_named_by_the_user_or_by_an_attribute():
    program = identity(f'%x: {MATRIX} {{shapesym.shape = ["batch", "seq"]}}, %y: {MATRIX}')
    assert analyze(program)["x"] == ss.Tensor(["batch", "seq"], "float32")
    analysis = analyze(program, inputs={"arg0": "b, max(n, 2)", "%y": ["b", None]})
    assert analysis["x"].shape == (ss.dim("b"), ss.dim("max(n, 2)"))
    assert analysis["y"].shape == ss.symbols("b y_dim1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": {"z": "n"}}, "no argument 'z'; it has x"),
        ({"inputs": {"x": "n"}}, "has rank 1"),
        ({"inputs": {"x": "n,5"}}, "has the fixed size 4"),
        ({"inputs": {"x": "n +,4"}}, "in the shape of 'x'"),
        ({"inputs": {"x": [-2, 4]}}, "cannot be -2"),
        ({"function": "mian"}, "did you mean 'main'"),
        ({"assume": ["q > 0"]}, "which no input has"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        analyze(identity("%x: tensor<?x4xf32>"), **options)


def test_one_of_several_functions_must_be_chosen():
    program = parse(GROW + GROW.replace("@grow", "@other")).module
    with pytest.raises(InputError, match="it has grow, other"):
        analyze(program)
    assert analyze(program, function="other").graph.name == "other"


@pytest.mark.parametrize(
    ("body", "others", "warning"),
    [
        (f'%r = "my.op"(%x) : ({V}) -> {V}', "", "my.op"),
        (f"%r = func.call @main(%x) : ({V}) -> {V}", "", "recursive"),
        (f"%r = func.call @f(%x) : ({V}) -> {V}", f"func.func private @f({V}) -> {V}", "a body"),
        (
            f"%r = func.call @f(%x) : ({V}) -> {V}",
            f"func.func @f(%x: {V}) -> {V} {{\ncf.br ^next\n^next:\nfunc.return %x : {V}\n}}",
            "several blocks",
        ),
    ],
)
def test_unknowns_come_with_a_warning(body, others, warning):
    analysis = analyze(module(f"%x: {V}", body, V, others))
    assert analysis["r"].shape[0] in analysis.result.fresh_symbols
    assert not analysis.errors
    (only,) = analysis.warnings
    assert warning in only


def test_a_rule_of_the_user_gets_plain_attributes():
    rules = ss.Registry()
    rules.add("my.repeat", "n -> n*times")
    program = module(f"%x: {V}", f'%r = "my.repeat"(%x) {{times = 3}} : ({V}) -> {V}', V)
    assert analyze(program, inputs={"x": "n"}, registry=rules)["r"].shape == (ss.dim("3*n"),)


def test_a_static_size_that_cannot_hold_is_an_error():
    body = f"""%t = tensor.empty(%c2) : {V}\n%r = tensor.cast %t : {V} to tensor<3xf32>"""
    program = module("", body, "tensor<3xf32>")
    assert "has size 2, not 3" in str(*analyze(program).errors)
    with pytest.raises(ss.ShapeError):
        analyze(program, strict=True)


def test_a_file_keeps_the_names_of_its_values(tmp_path):
    path = tmp_path / "names.mlir"
    path.write_text(
        function(f"%x_1: {V}, %x_2: {MATRIX}", "%r = arith.addi %c0, %c1 : index", "index")
    )
    assert analyze(path, inputs={"x_1": "n"})["x_2"].rank == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"func.func @f() {\n\n  %x = = 1\n}", r"bad\.mlir:3: "),
        (b"func.func @f() {\n  %x = tensor.empty() : tensor<?x\n", r"bad\.mlir:[23]: "),
        (b"ML\xefR\x00", "not MLIR text"),
        (b"module {}", "no func.func"),
        (b'func.func @f() {\n%x = "arith.constant"() : () -> index\nfunc.return\n}', "malformed"),
        (b"func.func @f() {\nfunc.call @g() : () -> ()\nfunc.return\n}", "@g"),
    ],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "bad.mlir").write_bytes(content)
    with pytest.raises(InputError, match=message) as raised:
        analyze(tmp_path / "bad.mlir")
    assert "\n" not in str(raised.value)


def test_a_name_that_only_looks_generated_is_the_users_own():
    program = module(f"%x: {V}, %y: {V}", f"%r = arith.addf %x, %y : {V}", V)
    assert analyze(program, inputs={"x": "hidden_dim1", "y": "n"})["r"].shape == (
        ss.symbol("hidden_dim1"),
    )
