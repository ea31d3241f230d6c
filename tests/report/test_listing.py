"""Golden listings."""

import itertools
import re

import pytest

import shapesym.onnx
from shapesym import UNKNOWN, Graph, InputError, Null, ShapeError, Tensor, analyze, dim, value
from tests.support.runtime import parse
from tests.support.toy_graphs import everything, toy

NOTES = """\
requires
  seq <= 512      embed placed
  seq % 2 == 0    halves left
assumes
  batch <= 64    given
fresh symbols
  _u0 <= batch    keep_some kept
without a rule
  mystery    1 node
taken on trust
  custom
9 nodes, 1 can never run, 1 shape unknown, 1 shape with fresh symbols"""

EVERY_VALUE = """\
inputs
  x           float32[batch, seq]
constants
  table       float32[512, 8]
nodes
  placed      float32[batch, seq]       embed(x, table)
  again       float32[batch, seq]       embed(placed, table)
  left        float32[batch, seq // 2]  halves(again)
  right       float32[batch, seq // 2]  halves, output 1
  chosen      float32[batch, seq // 4]  first_of()
    taken:
      pooled  float32[batch, seq // 4]  pool(left)
      return pooled
    other: never runs
  kept        float32[_u0, seq // 4]    keep_some(chosen)
  custom      float32[batch, 7]         mystery(x, _, [left, right])
  bad         ?                         plus(custom, table)
outputs
  kept        float32[_u0, seq // 4]
  bad         ?
"""

ENDS = """\
inputs
  x     float32[batch, seq]
outputs
  kept  float32[_u0, seq // 4]
  bad   ?
"""


def of_inputs(**values):
    graph = Graph()
    for name, found in values.items():
        graph.input(name, value(found) if isinstance(found, str) else found)
    return analyze(graph)


def of_constant(found):
    graph = Graph()
    graph.constant("c", value(found))
    return analyze(graph)


def test_str_lists_every_value():
    assert str(everything()) == EVERY_VALUE + NOTES


def test_the_short_listing_has_the_ends():
    sizes = (
        "  seq <= 512 and seq % 2 == 0  (any multiple of 2 up to 512)    halves left and 1 other"
    )
    notes = ["requires", sizes, *NOTES.splitlines()[3:]]
    assert everything().dump(every_value=False) == ENDS + "\n".join(notes)


def decoder(label):
    graph = Graph()
    new = graph.input("new", Tensor(["batch", "seq"], "int8"))
    for layer, kind in itertools.product(range(30), ("key", "value")):
        past = graph.input(f"past.{layer}.{kind}", Tensor([label, "past"], "int8"))
        graph.output(graph.add("concat", [past, new], axis=1, output=f"present.{layer}.{kind}"))
    return analyze(graph)


@pytest.mark.parametrize("label", ["batch", UNKNOWN])
def test_only_the_short_listing_folds_rows(label):
    analysis = decoder(label)
    assert analysis.dump(every_value=False).splitlines()[:-1] == [
        "inputs",
        "  new                          int8[batch, seq]",
        "  past.{0..29}.{key,value}     int8[batch, past]",
        "outputs",
        "  present.{0..29}.{key,value}  int8[batch, past + seq]",
    ]
    for text in (str(analysis), analysis.dump(grep="past")):
        assert len(re.findall(r"^  past\.\d+\.\w+ ", text, re.MULTILINE)) == 60


def test_rows_with_other_values_are_not_folded_in():
    analysis = of_inputs(**{f"x{i}": f"int8[{i % 2}]" for i in range(7)})
    assert analysis.dump(every_value=False).splitlines()[1:3] == [
        "  x{0..6..2}  int8[0]",
        "  x{1..5..2}  int8[1]",
    ]


def test_a_generated_label_is_shortened_and_the_short_name_works():
    analysis = toy({"x": ["n", "`p2o.DynamicDimension.1`"]}, lambda g: g.add("pool", "x"))
    text = analysis.dump(every_value=False, at={"x_dim1": 9})
    assert "float32[n, x_dim1 // 2]  [n, 4]" in text
    assert text.count("p2o") == 1
    assert "where\n  x_dim1 = `p2o.DynamicDimension.1`" in text
    assert "p2o" not in str(analysis.peak_memory())
    with pytest.raises(InputError, match="given as both"):
        analysis.dump(at={"x_dim1": 9, "p2o.DynamicDimension.1": 8})


def test_long_formulas_do_not_make_long_lines():
    sizes = [f"size_of_part_{number}" for number in range(12)]
    whole = " + ".join(sizes)
    analysis = toy({"x": sizes}, lambda g: g.add("make", shape=(whole,)), assume=[f"{whole} <= 99"])
    _, _, *lines = analysis.dump(every_value=False).splitlines()
    assert max(map(len, lines)) <= 140
    legend = " ".join(lines[lines.index("where") + 1 : lines.index("assumes")])
    assert dim(legend.removeprefix("  F1 = ")) == dim(whole)


def test_one_quantity_has_one_spelling():
    def build(g):
        shapes = ["(h + 3) // 4", "2*((h + 7) // 8)", "h // 4"]
        return [g.add("make", shape=(s,), output=n) for n, s in zip("abc", shapes, strict=True)]

    text = toy({"x": ["h"]}, build, assume=["(h + 7) % 8 >= 6"]).dump(every_value=False)
    a, b, c = (line.split(None, 1)[1] for line in text.splitlines()[3:6])
    assert a == b != c


def test_the_short_listing_counts_the_requirements_on_symbols_that_it_lacks():
    def build(g):
        g.add("halves", g.add("keep_some", "x"), output=["left", "right"])
        return "x"

    analysis = toy({"x": ["n"]}, build)
    assert "requires\n  1 condition on fresh symbols" in analysis.dump(every_value=False)
    assert "requires\n  _u0 % 2 == 0    halves left\n" in str(analysis)


def test_repr_sums_up():
    analysis = toy({"x": ["n"]}, lambda g: g.add("relu", "x"))
    assert repr(analysis) == "<Analysis: 1 node, every shape known>"


def test_grep_keeps_what_a_value_stands_under():
    assert everything().dump(grep="^pool|right").splitlines()[:6] == [
        "nodes",
        "  right       float32[batch, seq // 2]  halves, output 1",
        "  chosen      float32[batch, seq // 4]  first_of()",
        "    taken:",
        "      pooled  float32[batch, seq // 4]  pool(left)",
        "requires",
    ]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"grep": "nowhere"}, "no value's name matches 'nowhere'"),
        ({"grep": "("}, "is not a regular expression"),
        ({"style": "mlir"}, "the styles are plain, paddle"),
        ({"at": {"sequence": 2}}, "did you mean 'seq'"),
        ({"at": {"seq": -2}}, "cannot be -2"),
    ],
)
def test_a_wrong_option_is_refused(options, reason):
    with pytest.raises(InputError, match=reason):
        everything().dump(**options)


def test_at_adds_numbers_and_bytes():
    assert everything().dump(grep="x|table|kept", at={"batch": 2, "seq": 16}).splitlines()[:6] == [
        "inputs",
        "  x      float32[batch, seq]     [2, 16]      128 B",
        "constants",
        "  table  float32[512, 8]         [512, 8]  16,384 B",
        "nodes",
        "  kept   float32[_u0, seq // 4]  [_u0, 4]            keep_some(chosen)",
    ]


@pytest.mark.parametrize(
    ("sizes", "message", "nearest"),
    [
        (
            {"seq": 600, "batch": 1},
            "seq <= 512 is required by embed placed, but seq = 600",
            "seq = 512",
        ),
        ({"seq": 7}, "seq % 2 == 0 is required by halves left, but seq = 7", "seq = 6 or 8"),
        ({"batch": 65}, "batch <= 64 is assumed, but batch = 65", "batch = 64"),
    ],
)
def test_at_refuses_sizes_that_cannot_run(sizes, message, nearest):
    with pytest.raises(ShapeError) as caught:
        everything().dump(at=sizes)
    assert str(caught.value) == f"{message}; the nearest sizes that run are {nearest}"


def test_at_takes_either_of_two_equal_sizes():
    analysis = toy({"a": ["n"], "b": ["m"]}, lambda g: g.add("plus", "a", "b", output="y"))
    for name in "nm":
        assert "  y  float32[n]  [5]  20 B" in analysis.dump(every_value=False, at={name: 5})
    with pytest.raises(ShapeError, match="but n = 5, m = 6"):
        analysis.dump(at={"n": 5, "m": 6})


def test_a_repeated_long_formula_is_named_once():
    long, longer = "(height + 31) // 32*((width + 31) // 32)", "max(height // 7, width // 9, F1*F1)"

    def build(g):
        g.add("make", shape=(long,), output="a")
        g.add("make", shape=(long, longer), output="b")
        return g.add("make", shape=(f"{longer} + 1", "height + width"), output="c")

    analysis = toy({"x": ["height", "width", "F1"]}, build)
    lines = str(analysis).splitlines()
    assert lines[3:6] == [
        "  a  float32[F_1]                      make()",
        "  b  float32[F_1, F_2]                 make()",
        "  c  float32[F_2 + 1, height + width]  make()",
    ]
    legend = dict(line.strip().split(" = ") for line in lines[lines.index("where") + 1 : -1])
    assert {name: dim(text) for name, text in legend.items()} == {
        "F_1": dim(long),
        "F_2": dim(longer),
    }


def test_weights_are_left_out_and_short_constants_are_not():
    assert "int64[3] = [1, 2, 3]\n" in str(of_constant("int64[3] = [1, 2, 3]"))
    assert "float32[20]\n" in str(of_constant(f"float32[20] = {[0.25] * 20}"))


@pytest.mark.parametrize(
    ("found", "text"),
    [
        ("float32[S0, 3]", "shape[S0, 3], data[NULL]"),
        ("int64[] = [S2 + 1]", "shape[], data[Add(S2, 1)]"),
        ("int64[2] = [2*S0*S1, S0 - S1]", "shape[2], data[Mul(S0, S1, 2), Add(S0, -S1)]"),
        ("int8[S0 // 2, max(S0, 4)]", "shape[Div(S0, 2), Max(S0, 4)], data[NULL]"),
        ("int8[min(S0, 9), broadcast(S0, S1)]", "shape[Min(S0, 9), Broadcast(S0, S1)], data[NULL]"),
        ("float32[] = [0.5]", "shape[], data[NULL]"),
        ("list(int8[2], int8[S0])", "shape[2], data[NULL], shape[S0], data[NULL]"),
        ("array(int8[2, 3], size=4)", "TensorArray with shape hint: [2, 3]"),
        (Null(), "shape[NULL], data[NULL]"),
    ],
)
def test_paddle_style(found, text):
    assert of_inputs(x=found).dump(style="paddle").splitlines()[1] == f"  x  {text}"


def test_paddle_style_numbers_the_symbols_and_says_how():
    assert of_inputs(x="int8[batch, S0, seq]").dump(style="paddle").splitlines()[1:5] == [
        "  x  shape[S1, S0, S2], data[NULL]",
        "where",
        "  S1 = batch",
        "  S2 = seq",
    ]


def test_colour_adds_only_colour():
    coloured = everything().dump(colour=True)
    assert "\x1b[1minputs\x1b[0m" in coloured
    assert re.sub(r"\x1b\[[0-9;]*m", "", coloured) == str(everything())


def test_names_cannot_act_on_a_terminal():
    name = "a\x1b[2J\nb\u202e\x9b"
    analysis = toy({name: ["n"]}, lambda g: g.add(name, name, output=name + "!"))
    for text in (str(analysis), analysis.explain(name + "!"), str(analysis.peak_memory())):
        assert r"a\x1b[2J\nb\u202e\x9b" in text
        assert text.replace("\n", "").isprintable()


def test_wide_characters_keep_the_columns():
    analysis = of_inputs(入力=Tensor([], "int8"), input=Tensor([], "int8"))
    assert str(analysis).splitlines()[1:3] == ["  入力   int8[]", "  input  int8[]"]


def test_one_long_name_does_not_widen_every_row():
    analysis = of_inputs(**dict.fromkeys(("a", "b" * 200), "int8[]"))
    assert str(analysis).splitlines()[1] == "  a  int8[]"


def test_at_settles_a_fresh_symbol_by_its_definition():
    model = parse("(float[n] x, int64[1] k) => (y) <int64[1] e = {99}> { y = Slice (x, k, e) }")
    listing = shapesym.onnx.analyze(model).dump(grep="^y", at={"n": 5, "k[0]": -2})
    assert f"  [{len(range(5)[-2:99])}]  8 B" in listing
