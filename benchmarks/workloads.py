"""ONNX models of any size, built from blocks in ONNX's text syntax."""

from itertools import count

import onnx
from onnx import TensorProto, helper

WIDTH = 64

# An attention layer as TorchScript exports it, computing each shape anew.
LAYER = """
  i0_@ = Constant <value = int64 {0}> ()
  i1_@ = Constant <value = int64 {1}> ()
  axes_@ = Constant <value = int64[1] {0}> ()
  heads_@ = Constant <value = int64[2] {4, -1}> ()
  width_@ = Constant <value = int64[1] {64}> ()
  shape_@ = Shape (IN)
  b_@ = Gather (shape_@, i0_@)
  s_@ = Gather (shape_@, i1_@)
  bs_@ = Unsqueeze (b_@, axes_@)
  ss_@ = Unsqueeze (s_@, axes_@)
  parted_@ = Concat <axis = 0> (bs_@, ss_@, heads_@)
  whole_@ = Concat <axis = 0> (bs_@, ss_@, width_@)
  projected_@ = MatMul (IN, weight)
  split_@ = Reshape (projected_@, parted_@)
  q_@ = Transpose <perm = [0, 2, 1, 3]> (split_@)
  v_@ = Concat <axis = 2> (cache, q_@)
  k_@ = Transpose <perm = [0, 1, 3, 2]> (v_@)
  scores_@ = MatMul (q_@, k_@)
  soft_@ = Softmax <axis = -1> (scores_@)
  mixed_@ = MatMul (soft_@, v_@)
  turned_@ = Transpose <perm = [0, 2, 1, 3]> (mixed_@)
  merged_@ = Reshape (turned_@, whole_@)
  OUT = Add (IN, merged_@)
"""

# The same with a mask, and with two caches of its own that only the operators tie to the rest.
DECODER_LAYER = LAYER.replace(
    """  v_@ = Concat <axis = 2> (cache, q_@)
  k_@ = Transpose <perm = [0, 1, 3, 2]> (v_@)
  scores_@ = MatMul (q_@, k_@)
""",
    """  v_@ = Concat <axis = 2> (values_@, q_@)
  all_keys_@ = Concat <axis = 2> (keys_@, q_@)
  k_@ = Transpose <perm = [0, 1, 3, 2]> (all_keys_@)
  unmasked_@ = MatMul (q_@, k_@)
  scores_@ = Add (unmasked_@, mask)
""",
)

NEW_FORMULAS = """
  padded_@ = Pad (IN, pads)
  OUT = Concat <axis = 1> (padded_@, x)
"""

# Two symbols and two requirements for every twenty nodes.
ACTIVATIONS = " ".join(f"v{step + 1}_@ = Relu (v{step}_@)" for step in range(15))
NEW_SYMBOLS = f"""
  pooled_@ = MaxPool <kernel_shape = [3], strides = [2]> (a_@)
  sum_@ = Add (pooled_@, b_@)
  v0_@ = Concat <axis = 2> (sum_@, a_@)
  {ACTIVATIONS}
  mean_@ = GlobalAveragePool (v15_@)
  OUT = Add (IN, mean_@)
"""

REGIONS = """
  shape_@ = Shape (IN)
  length_@ = Gather (shape_@, one)
  long_@ = Greater (length_@, one)
  OUT = Loop (length_@, true, IN) <body = outer (int64 i_@, bool c_@, float[] u_@) => (bool d_@, float[] v_@) {
    d_@ = Identity (c_@)
    v_@ = Loop (i_@, true, u_@) <body = inner (int64 j_@, bool e_@, float[] w_@) => (bool f_@, float[] y_@) {
      f_@ = Identity (e_@)
      y_@ = If (long_@) <
        then_branch = yes () => (float[] p_@) { m_@ = MatMul (w_@, weight) p_@ = Relu (m_@) },
        else_branch = no () => (float[] q_@) { q_@ = Neg (w_@) }>
    }>
  }>
"""  # noqa: E501


def node_count(graph):
    bodies = (a.g for node in graph.node for a in node.attribute if a.HasField("g"))
    return len(graph.node) + sum(map(node_count, bodies))


def repeated(block, inputs, nodes, own_inputs=""):
    """A chain of copies of a block with about so many nodes; `@` is the number of the copy."""

    def model(copies):
        names = ["x", *(f"x_{copy}" for copy in range(copies))]
        body = (
            block.replace("@", str(copy)).replace("IN", names[copy]).replace("OUT", names[copy + 1])
            for copy in range(copies)
        )
        declared = inputs + "".join(own_inputs.replace("@", str(copy)) for copy in range(copies))
        built = onnx.parser.parse_model(
            f'<ir_version: 9, opset_import: ["" : 17]> g ({declared}) => (float[] {names[-1]})'
            "<int64[6] pads = {0, 1, 0, 0, 0, 0}, int64 one = {1}, bool true = {1}>"
            f"{{ {''.join(body)} }}"
        )
        weight = helper.make_tensor("weight", TensorProto.FLOAT, [WIDTH, WIDTH], [0] * WIDTH**2)
        built.graph.initializer.append(weight)
        return built

    return model(max(nodes // node_count(model(1).graph), 1))


def layers(nodes, batch="batch"):
    return repeated(LAYER, f"float[{batch}, seq, 64] x, float[{batch}, 4, past, 16] cache", nodes)


def new_formulas(nodes):
    return repeated(NEW_FORMULAS, "float[batch, seq, 64] x", nodes)


def new_symbols(nodes):
    own = ", float[batch, 1, n_@] a_@, float[batch, 1, m_@] b_@"
    return repeated(NEW_SYMBOLS, "float[batch, 1, 1] x", nodes, own)


def requirements(count):
    """The same without the activations, so that it has two requirements in five nodes."""
    own = ", float[batch, 1, n_@] a_@, float[batch, 1, m_@] b_@"
    block = NEW_SYMBOLS.replace(ACTIVATIONS, "").replace("v15_", "v0_")
    return repeated(block, "float[batch, 1, 1] x", count * 5 // 2, own)


def nested_regions(nodes):
    return repeated(REGIONS, "float[batch, seq, 64] x", nodes)


def unnamed_decoder(count):
    own = ", float[?, 4, ?, 16] keys_@, float[?, 4, ?, 16] values_@"
    nodes = count * DECODER_LAYER.strip().count("\n") + count
    return repeated(DECODER_LAYER, "float[?, ?, 64] x, float[?, 1, ?, ?] mask", nodes, own)


def unnamed_sum(count):
    return repeated("OUT = Add (IN, term_@) ", "float[?, ?] x", count - 1, ", float[?, ?] term_@")


def unnamed_einsum(count):
    names = [f"factor_{index}" for index in range(1, count)]
    equation = ",".join(["ij"] * count) + "->ij"
    block = f'OUT = Einsum <equation = "{equation}"> (IN, {", ".join(names)})'
    return repeated(block, ", ".join(f"float[?, ?] {name}" for name in ("x", *names)), 1)


def without_labels(model):
    """A model whose inputs' dims have no names, as Paddle, TensorFlow and MLIR leave them."""
    for info in model.graph.input:
        for dim in info.type.tensor_type.shape.dim:
            if dim.dim_param:
                dim.ClearField("dim_param")
    return model


def different_models():
    """Small models of which no two share a formula."""
    for number in count():
        yield layers(100, batch=f"batch_{number}")


def with_external_weights(folder, size):
    """The path of a model that has `size` bytes of weights in a file beside it."""
    model = layers(10_000)
    unused = model.graph.initializer.add(name="table", data_type=TensorProto.UINT8, dims=[size])
    unused.data_location = TensorProto.EXTERNAL
    unused.external_data.add(key="location", value="weights.bin")
    with open(folder / "weights.bin", "wb") as file:
        file.truncate(size)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


WORKLOADS = {f.__name__: f for f in (layers, new_formulas, new_symbols, nested_regions)}
CLIFFS = {
    "80 layers with unnamed caches": lambda: unnamed_decoder(80),
    "60 unnamed inputs that broadcast": lambda: unnamed_sum(60),
    "an Einsum of 100 operands": lambda: unnamed_einsum(100),
    "1,000 new requirements": lambda: requirements(1_000),
}
