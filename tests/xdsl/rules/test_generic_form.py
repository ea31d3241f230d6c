"""Operators that xDSL does not know, in the generic form that MLIR prints."""

import numpy as np
import pytest

from shapesym import InputError, Tensor, dim, evaluate
from shapesym.xdsl import analyze, to_text
from shapesym.xdsl.text import parse, read

V, M, C = "tensor<?xf32>", "tensor<?x?xf32>", "tensor<?x?x?xf32>"


@pytest.fixture
def run(tmp_path):
    def run(body, **inputs):
        types = {name: f"tensor<{'?x' * len(dims.split(','))}f32>" for name, dims in inputs.items()}
        arguments = "".join(f"%{name}: {found}, " for name, found in types.items())
        path = tmp_path / "f.mlir"
        path.write_text(f"func.func @f({arguments}%i: index, %j: index) {{\n{body}\nreturn\n}}")
        analysis = analyze(path, inputs={**inputs, "i": "i", "j": "j"}, strict=True)
        assert not analysis.warnings
        return analysis

    return run


def test_semi_affine_maps_and_generated_tensors(run):
    analysis = run(f"""
      %n = "affine.apply"(%i, %j) <{{map = affine_map<()[a, b] -> (a * b * 2 - a * b + a)>}}>
        : (index, index) -> index
      %r = "tensor.generate"(%n) ({{}}) : (index) -> {V}
      %s = "scf.forall"(%i, %r) ({{}}) : (index, {V}) -> {V}
      %rank = "tensor.rank"(%s) : ({V}) -> index""")
    assert analysis["s"].shape == (dim("i*j + i"),)
    assert analysis["rank"].data == (1,)


def test_an_assertion_is_a_requirement(run):
    analysis = run('%t = arith.cmpi sle, %i, %j : index\ncf.assert %t, "{i} is too large"')
    assert len(analysis.requirements) == 1
    assert analysis.facts.proves("i <= j")


def test_a_named_product(run):
    body = f'%r = "linalg.batch_matmul"(%x, %y, %z) ({{}}) : ({C}, {C}, {C}) -> {C}'
    assert run(body, x="a,m,k", y="b,l,n", z="a,m,n").facts.proves("a == b and k == l")


def test_a_window_must_fit(run):
    body = f"""%r = "linalg.depthwise_conv_1d_ncw_cw"(%x, %y, %z) <{{
      strides = dense<2> : vector<1xi64>, dilations = dense<3> : vector<1xi64>}}> ({{}})
      : ({C}, {M}, {C}) -> {C}"""
    facts = run(body, x="1,4,w", y="4,3", z="1,4,5").facts
    assert facts.bounds("w")[0] == 2 * 4 + 3 * 2 + 1


def test_pack(run):
    body = f"""%r = "linalg.pack"(%x, %y) <{{inner_dims_pos = array<i64: 0>,
      outer_dims_perm = array<i64: 1, 0>, static_inner_tiles = array<i64: 8>}}>
      : ({M}, {C}) -> {C}"""
    facts = run(body, x="m,n", y="a,b,c").facts
    assert facts.proves("m % 8 == 0 and a == n and c == 8 and 8*b >= m")


def test_a_custom_form_is_named_with_the_cure(run):
    with pytest.raises(InputError, match=r"linalg\.batch_matmul.*--mlir-print-op-generic"):
        run(f"%r = linalg.batch_matmul ins(%x, %x : {C}, {C}) outs(%x : {C}) -> {C}", x="a,a,a")


def test_a_divisor_of_a_map_must_be_positive(run):
    body = """%n = "affine.apply"(%i, %j) <{map = affine_map<()[a, b] -> (a mod b)>}>
      : (index, index) -> index"""
    assert [str(stated.condition) for stated in run(body).requirements] == ["j >= 1"]


def test_several_tensors_are_reduced_at_once(run):
    body = f"""%r:2 = "linalg.reduce"(%x, %y, %u, %v) <{{dimensions = array<i64: 0>}}> ({{}})
      : ({M}, {M}, {V}, {V}) -> ({V}, {V})"""
    facts = run(body, x="a,b", y="c,d", u="e", v="f").facts
    assert facts.proves("a == c and b == d and b == e and b == f")


def test_arith_on_tensors_and_with_newer_properties(run):
    analysis = run(
        f"""%t = "arith.cmpf"(%x, %y) <{{predicate = 2 : i64}}> : ({V}, {V}) -> tensor<?xi1>
      %f = "arith.uitofp"(%t) : (tensor<?xi1>) -> {V}
      %s = "arith.select"(%t, %f, %x) : (tensor<?xi1>, {V}, {V}) -> {V}
      %b = "tensor.bitcast"(%s) : ({V}) -> tensor<?xi32>
      %k = "arith.constant"() <{{value = 2 : index}}> : () -> index
      %h = "arith.divsi"(%i, %k) <{{isExact}}> : (index, index) -> index
      %w = "arith.index_castui"(%h) : (index) -> i64""",
        x="a",
        y="b",
    )
    assert analysis.facts.proves("a == b")
    assert analysis["b"] == Tensor(["a"], "int32")
    assert analysis["w"].data == (dim("i // 2"),)


@pytest.mark.parametrize("flags", ["none", "arcp"])
def test_a_length_that_is_computed_in_floats(run, flags):
    analysis = run(f"""
      %n = "arith.index_cast"(%i) : (index) -> i64
      %f = "arith.sitofp"(%n) : (i64) -> f64
      %step = "arith.constant"() <{{value = 4.0 : f64}}> : () -> f64
      %q = "arith.divf"(%f, %step) <{{fastmath = #arith.fastmath<{flags}>}}> : (f64, f64) -> f64
      %up = "math.ceil"(%q) : (f64) -> f64
      %r = "arith.fptoui"(%up) : (f64) -> i64""")
    if flags == "none":
        found = [evaluate(analysis["r"].data[0], {"i": i}) for i in range(10)]
        assert found == [len(np.arange(0, i, 4.0)) for i in range(10)]
    else:  # the quotient need not be the nearest float
        assert analysis["r"].data is None


@pytest.mark.parametrize(("properties", "is_known"), [("", True), ("<{unsignedCmp}>", False)])
def test_an_unsigned_loop_takes_a_negative_bound_for_a_great_one(run, properties, is_known):
    body = f"""%one = arith.constant 1 : index
      %end = arith.constant -1 : index
      %r = "scf.for"(%one, %end, %one, %x) {properties} ({{ ^body(%k: index, %t: {V}):
        %more = tensor.concat dim(0) %t, %x : ({V}, {V}) -> {V}
        scf.yield %more : {V}
      }}) : (index, index, index, {V}) -> {V}"""
    assert (run(body, x="n")["r"].shape == (dim("n"),)) == is_known


IREE = f"""#loc1 = loc("model.py":1:2)
"builtin.module"() ({{
  "util.func"() <{{function_type = ({V}) -> {V}, sym_name = "main", tied_operands = [-1]}}> ({{
  ^bb0(%x: {V} loc(#loc1)):
    %r = "util.call"(%x) <{{callee = @twice, tied_operands = [-1]}}> : ({V}) -> {V} loc(#loc3)
    "util.return"(%r) : ({V}) -> () loc("model.py":3:4 to :9)
  }}) : () -> () loc(#loc4)
  "util.func"() <{{function_type = ({V}) -> {V}, sym_name = "twice"}}> ({{
  ^bb0(%x: {V}):
    %r = "tensor.concat"(%x, %x) <{{dim = 0 : i64}}> : ({V}, {V}) -> {V}
    "util.return"(%r) : ({V}) -> ()
  }}) : () -> ()
}}) : () -> ()
#loc2 = loc("model.py":5:6)
#loc3 = loc(callsite(#loc2 at #loc1))
#loc4 = loc(fused<"why">[#loc1, #loc2])
"""


def test_irees_functions_with_locations(tmp_path):
    (path := tmp_path / "f.mlir").write_text(IREE)
    analysis = analyze(path, inputs={"x": "n"})
    assert (str(analysis.outputs["r"]), analysis.warnings) == ("float32[2*n]", [])
    text = to_text(read(path).module)
    assert text.count('"util.func"') == 2
    assert '"model.py":5:6' in text
    with pytest.raises(InputError, match=r"util\.func.*--mlir-print-op-generic"):
        parse("util.func public @main() { util.return }")
    with pytest.raises(InputError, match="the location does not end"):
        parse('"my.op"() : () -> () loc(fused<"why">[')


def test_a_reshape_is_printed_as_mlir_reads_it():
    # xDSL's form has the attributes before the operands, and MLIR's after them.
    types = f"({V}, tensor<1xindex>) -> {V}"
    module, _ = parse(f"""func.func @f(%x: {V}, %s: tensor<1xindex>) {{
      %r = "tensor.reshape"(%x, %s) {{note}} : {types}
      return }}""")
    assert f'"tensor.reshape"(%x, %s) {{note}} : {types}' in to_text(module)
