"""Multiply-adds, against PyTorch's FlopCounterMode and against loops that count them."""

import pytest

import shapesym.onnx
from shapesym import Analysis, Graph, InputError, Registry, Tensor, analyze, dim, evaluate
from tests.support.runtime import parse

EXAMPLE_SIZES, SIZES = {"b": 3, "n": 9, "m": 11}, {"b": 2, "n": 14, "m": 7}

PROGRAMS = [
    ("F.linear(x, y)", "b,n,6", "5,6"),
    ("x @ y", "b,1,n,4", "3,4,m"),
    ("torch.addmm(x[:, :1], x, y)", "n,4", "4,m"),
    ("torch.bmm(x, y)", "b,n,4", "b,4,m"),
    ("F.conv2d(x, y, stride=2, padding=1, groups=2)", "b,4,n,m", "6,2,3,3"),
    ("F.conv1d(x, y, dilation=2)", "4,n", "6,4,3"),
    ("F.conv_transpose2d(x, y, stride=2, groups=2)", "b,4,n,m", "4,3,2,3"),
    ("torch.einsum('bnk,bmk->bnm', x, y)", "b,n,4", "b,m,4"),
    ("torch.einsum('...k,kj,j->...', x, y, y[0])", "2,7,4", "4,5"),
    ("torch.einsum('nk,mk->nmk', x, y)", "n,4", "m,4"),
    ("F.scaled_dot_product_attention(x, y, y[..., :3])", "b,2,n,4", "b,2,m,4"),
    ("F.scaled_dot_product_attention(x, y, y[..., :3], enable_gqa=True)", "b,4,n,4", "b,2,m,4"),
    ("torch.gru_cell(x, x[:, :2], y, y[:, :2])", "n,5", "6,5"),
]


def flop_counter(function, *inputs):
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    # The counter does not see into the fused kernels for processors.
    with torch.backends.mkldnn.flags(enabled=False), FlopCounterMode(display=False) as counter:
        function(*inputs)
    return counter.get_total_flops()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("text", "first", "second"), PROGRAMS)
def test_a_program_costs_half_its_flops(text, first, second):
    torch = pytest.importorskip("torch")
    import shapesym.torch
    from tests.support.torch_runs import export, tensors

    function = eval(f"lambda x, y: {text}", {"torch": torch, "F": torch.nn.functional})
    program, names = export(function, [first, second], EXAMPLE_SIZES)
    cost = shapesym.torch.analyze(program, inputs=names).cost()
    with torch.backends.opt_einsum.flags(enabled=False):
        flops = flop_counter(function, *tensors([first, second], SIZES))
    assert (2 * evaluate(cost.macs, SIZES), cost.uncounted) == (flops, {})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_a_recurrent_layer_costs_what_pytorch_s_does(op, gates):
    torch = pytest.importorskip("torch")
    import shapesym.torch

    layer, x = getattr(torch.nn, op)(5, 3, bidirectional=True), torch.zeros(7, 2, 5)
    model = parse(f"""(float[n, b, 5] x, float[2, {3 * gates}, 5] w, float[2, {3 * gates}, 3] r)
        => (y) {{ y = {op} <hidden_size = 3, direction = "bidirectional"> (x, w, r) }}""")
    macs = flop_counter(layer, x) // 2
    assert shapesym.onnx.analyze(model).cost({"n": 7, "b": 2}).macs == macs > 0
    assert shapesym.torch.analyze(torch.export.export(layer, (x,))).cost().macs == macs


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("text", "batch"),
    [
        (
            """(float[b, 4, n, 6] q, float[b, 2, n, 6] k, float[b, 2, m, 6] past) => (y) {
        y, a, c = Attention (q, k, k, "", past, past) }""",
            2,
        ),
        (
            """(float[b, n, 24] q, float[b, n, 12] k, float[b, 2, m, 6] past, int32[b] ends) => (y)
        <int32 total = {21}> { y, a, c = com.microsoft.GroupQueryAttention
        <num_heads = 4, kv_num_heads = 2> (q, k, k, past, past, ends, total) }""",
            1,
        ),  # onnxruntime takes no other after a past
    ],
)
def test_fused_attention_costs_what_its_products_do(text, batch):
    torch = pytest.importorskip("torch")
    queries, keys = torch.zeros(batch, 4, 14, 6), torch.zeros(batch, 4, 14 + 7, 6)
    flops = flop_counter(lambda: queries @ keys.mT @ keys)
    analysis = shapesym.onnx.analyze(parse(text, 23, {"com.microsoft": 1}))
    assert 2 * analysis.cost(SIZES | {"b": batch}).macs == flops


def test_attention_with_a_region_has_its_own_work_too():
    model = parse(
        """(float[2, 4, n, 6] q) => (y) { y = ai.onnx.preview.FlexAttention
        <score_mod = m (float[] s) => (float[] t) { t = Neg (s) }> (q, q, q) }""",
        domains={"ai.onnx.preview": 1},
    )
    assert shapesym.onnx.analyze(model).cost().macs == dim("2*4*n*n*(6 + 6)")


def test_the_general_operators():
    graph = Graph()
    a, b = graph.input("a", Tensor(["b", "n", 4])), graph.input("c", Tensor([4, "b", "m"]))
    graph.add("dot_general", a, b, contracting=([2], [0]), batch=([0], [1]))
    kernel = graph.constant("kernel", Tensor([3, 4, 5]))
    graph.add("conv_general", a, kernel, layouts=("NHC", "HIO", "NHC"))
    assert analyze(graph).cost(SIZES).by_operator == {
        "dot_general": 2 * 14 * 7 * 4,
        "conv_general": 2 * 12 * 3 * 4 * 5,
    }


def test_linalg(tmp_path):
    pytest.importorskip("xdsl")
    import shapesym.xdsl

    def generic(step):
        return f"""linalg.generic {{indexing_maps = [affine_map<(i, k) -> (i, k)>,
            affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]}}
            ins(%a : tensor<?x4xf32>) outs(%v : tensor<?xf32>) {{ ^bb0(%x: f32, %sum: f32):
            %t = arith.{step} %x, %x : f32
            %u = arith.addf %sum, %t : f32
            linalg.yield %u : f32 }} -> tensor<?xf32>"""

    (tmp_path / "m.mlir").write_text(f"""func.func @main(%a: tensor<?x4xf32>, %b: tensor<4x5xf32>,
        %c: tensor<?x5xf32>, %v: tensor<?xf32>) {{
        %0 = linalg.matmul ins(%a, %b : tensor<?x4xf32>, tensor<4x5xf32>)
            outs(%c : tensor<?x5xf32>) -> tensor<?x5xf32>
        %1 = {generic("mulf")}
        %2 = {generic("subf")}
        func.return }}""")
    cost = shapesym.xdsl.analyze(
        tmp_path / "m.mlir", inputs={"a": "n,4", "c": "n,5", "v": "n"}
    ).cost()
    assert cost.by_operator == {"linalg.matmul": dim("20*n"), "linalg.generic": dim("4*n")}


def looped(step):
    return shapesym.onnx.analyze(
        parse(f"""(float[p, 4] x, float[1, 4] row, float[4, 4] w, float[n] steps) => (y)
        <int64 zero = {{0}}> {{ s = Shape (steps)  count = Gather (s, zero)
        y = Loop (count, "", x)
        <body = b (int64 i, bool go, float[] past) => (bool on, float[] all) {{
            on = Identity (go)  all = Concat <axis = 0> (past, row)  {step} }}> }}""")
    )


@pytest.mark.parametrize(
    ("step", "macs"),
    [
        ("z = MatMul (row, w)", lambda rows: 16),
        ("z = MatMul (all, w)", lambda rows: 16 * rows),
        ("z = Gemm <transB = 1> (all, all)", lambda rows: 4 * rows * rows),
    ],
)
def test_a_loop_costs_the_sum_over_its_trips(step, macs):
    cost = looped(step).cost()
    for p, n in ((0, 0), (5, 0), (0, 1), (3, 2), (2, 17)):
        assert evaluate(cost.macs, {"p": p, "n": n}) == sum(macs(p + i + 1) for i in range(n))


def test_a_sum_without_a_closed_form_is_counted_only_at_given_sizes():
    analysis = looped("""half, rest = Split <num_outputs = 2> (all)  z = MatMul (half, w)""")
    assert "MatMul z    its work over the trips of Loop y has no formula" in str(analysis.cost())
    assert analysis.cost({"p": 3, "n": 5}).macs == sum(
        16 * ((rows + 1) // 2) for rows in range(4, 9)
    )


def test_what_the_data_changes_from_trip_to_trip_is_not_counted():
    cost = looped("at = NonZero (all)  f = Cast <to = 1> (at)  z = Gemm <transB = 1> (f, f)").cost()
    assert (cost.macs, list(map(str, cost.uncounted))) == (0, ["Gemm z"])


@pytest.mark.parametrize(
    ("test", "macs", "is_bound"),
    [
        ("Greater (count, ten)", "16*n if n > 10 else 4*n*n", False),
        ("Greater (top, half)", None, True),
    ],
)
def test_branches(test, macs, is_bound):
    model = parse(f"""(float[n, 4] x, float[4, 4] w) => (y)
        <int64 zero = {{0}}, int64 ten = {{10}}, float half = {{0.5}}> {{
        s = Shape (x)  count = Gather (s, zero)  top = ReduceMax <keepdims = 0> (x)  test = {test}
        y = If (test) <then_branch = a () => (float[] u) {{ u = MatMul (x, w) }},
            else_branch = b () => (float[] v) {{ v = Gemm <transB = 1> (x, x) }}> }}""")
    analysis = shapesym.onnx.analyze(model)
    assert analysis.cost().is_upper_bound == is_bound
    for n in (2, 7, 30):
        expected = eval(macs or "max(16*n, 4*n*n)")
        assert evaluate(analysis.cost().macs, {"n": n}) == analysis.cost({"n": n}).macs == expected


def test_the_text_and_a_rule_of_one_s_own():
    rules = Registry()

    @rules.rule("mix")
    def mix(facts, x: Tensor):
        facts.count_macs(*x.shape, 2)
        return x

    graph = Graph()
    x, w = graph.input("x", Tensor(["n", 8])), graph.constant("w", Tensor([8, 8]))
    for layer in range(3):  # the walk applies the rule once for all three
        x = graph.add("matmul", x, w, output=f"y{layer}")
    graph.add(
        "matmul", graph.add("mystery", graph.add("mix", x, output="z"), output="u"), w, output="v"
    )
    analysis = analyze(graph, rules)
    assert str(analysis.cost()).splitlines() == [
        "multiply-adds of the nodes counted",
        "  208*n",
        "by operator",
        "  192*n    matmul",
        "  16*n     mix",
        "dearest nodes",
        "  64*n    matmul y0, and 2 more like it",
        "  16*n    mix z",
        "not counted",
        "  mystery u    it has no rule",
        "  matmul v     its work does not follow from known sizes",
    ]
    with pytest.raises(InputError, match="a loaded dump"):
        Analysis.from_json(analysis.to_json()).cost()


def test_branches_give_one_conditional():
    model = parse("""(float[n, 4] x, float[4, 4] w, bool flag) => (y) {
        y = If (flag) <then_branch = a () => (float[] u) { u = MatMul (x, w) },
            else_branch = b () => (float[] v) { v = Gemm <transB = 1> (x, x) }> }""")
    assert shapesym.onnx.analyze(model).cost().macs == dim("16*n if flag[0] else 4*n*n")


def test_a_product_of_sums_is_shown_as_one():
    graph = Graph()
    x = graph.input("x", Tensor(["h // 4 + 1", "w // 4 + 1"]))
    graph.add("matmul", x, graph.constant("k", Tensor(["w // 4 + 1", 8])))
    assert str(analyze(graph).cost()).splitlines()[1] == "  8*(h // 4 + 1)*(w // 4 + 1)"
