"""ai.onnx.ml, text and losses, against onnxruntime."""

import numpy as np
import pytest

import shapesym.onnx
from tests.support.runtime import check, make_inputs, parse, session

ML = {"ai.onnx.ml": 3}
LEAF = """nodes_nodeids=[0], nodes_treeids=[0], nodes_featureids=[0], nodes_modes=["LEAF"],
    nodes_values=[0.], nodes_truenodeids=[0], nodes_falsenodeids=[0]"""
KERNEL = "kernel_params=[1.,0.,1.]"


def ones(count):
    return str([1.0] * count)


def support_vectors(classes):
    pairs = classes * (classes - 1) // 2
    return f"""classlabels_ints={list(range(classes))}, vectors_per_class={[1] * classes},
        support_vectors={ones(2 * classes)}, coefficients={ones(2 * pairs)}, rho={ones(pairs)},
        {KERNEL}"""


ON_ROWS_OR_ONE_SAMPLE = [
    "y = ml.ArrayFeatureExtractor (x, i)",
    "y = ml.Binarizer (x)",
    "y = ml.Imputer <imputed_value_floats=[0.]> (x)",
    'y = ml.Normalizer <norm="L1"> (x)',
    "y = ml.Scaler <scale=[1.,2.], offset=[0.,0.]> (x)",
    "y = ml.OneHotEncoder <cats_int64s=[0,1,2]> (x)",
    "y = ml.FeatureVectorizer <inputdimensions=[2,7]> (x, x)",
    'y = ml.LabelEncoder <keys_floats=[0.], values_strings=["a"]> (x)',
    'y = ml.CategoryMapper <cats_int64s=[0], cats_strings=["a"]> (i)',
    f"y = ml.LinearRegressor <coefficients={ones(6)}, targets=3> (x)",
    f"y = ml.SVMRegressor <coefficients={ones(2)}, rho=[0.], {KERNEL}> (x)",
    "y, z = ml.LinearClassifier <coefficients=[1.,1.],intercepts=[0.], classlabels_ints=[0,1]> (x)",
    f"""y, z = ml.LinearClassifier <coefficients={ones(6)}, intercepts={ones(3)},
        classlabels_strings=["a","b","c"]> (x)""",
    f"y, z = ml.SVMClassifier <{support_vectors(2)}> (x)",
    f"y, z = ml.SVMClassifier <{support_vectors(4)}> (x)",
    f"y, z = ml.SVMClassifier <{support_vectors(4)}, prob_a={ones(6)}, prob_b={ones(6)}> (x)",
]
ON_ROWS = [
    f"""y = ml.TreeEnsembleRegressor <{LEAF}, n_targets=3, target_ids=[0], target_nodeids=[0],
        target_treeids=[0], target_weights=[1.]> (x)""",
    f"""y, z = ml.TreeEnsembleClassifier <{LEAF}, classlabels_int64s=[4,5,6], class_ids=[0],
        class_nodeids=[0], class_treeids=[0], class_weights=[1.]> (x)""",
    "y = ml.ZipMap <classlabels_int64s=[0,1]> (x)",
]


@pytest.mark.parametrize(
    ("shape", "node"),
    [("n,2", node) for node in ON_ROWS_OR_ONE_SAMPLE + ON_ROWS]
    + [("2", node) for node in ON_ROWS_OR_ONE_SAMPLE],
)
def test_classical_models(shape, node):
    body = node.replace("ml.", "ai.onnx.ml.")
    check(f"(float[{shape}] x, int64[k,2] i) => (y) {{ {body} }}", domains=ML, sizes=(1, 3))


def words(shape):
    return np.resize(["a", "b c", "the", "d e f"], shape)


@pytest.mark.parametrize(
    ("graph", "exact"),
    [
        ('(string[n] x) => (y) { y = StringNormalizer <locale="C"> (x) }', True),
        (
            """(string[1,n] x) => (y) { y =
            StringNormalizer <locale="C", stopwords=["a","the"], is_case_sensitive=1> (x) }""",
            False,
        ),
        ("(string[n,2] x) => (y) { y, counts = StringSplit <maxsplit=1> (x) }", False),
        (
            """(string[n,m] x) => (y) { y = TfIdfVectorizer <mode="TF", ngram_indexes=[3],
            ngram_counts=[0], pool_strings=["a"], max_skip_count=0, min_gram_length=1,
            max_gram_length=1> (x) }""",
            True,
        ),
    ],
)
def test_text(graph, exact):
    check(graph, feeds={"x": words}, exact=exact)


@pytest.mark.parametrize("reduction", ["none", "mean"])
@pytest.mark.parametrize("op", ["= NegativeLogLikelihoodLoss", ", p = SoftmaxCrossEntropyLoss"])
def test_losses(op, reduction):
    graph = f"""(float[n,c,d] x, int64[n,d] labels, float[c] weights) => (y)
        {{ y {op} <reduction="{reduction}"> (x, labels, weights) }}"""
    check(graph, 13, sizes=(2, 3))


@pytest.mark.parametrize(
    ("key", "labels"), [("int64", "int64s = [0, 1]"), ("string", 'strings = ["a", "b"]')]
)
def test_a_sequence_of_maps(key, labels):
    nodes = f"y = ai.onnx.ml.ZipMap <classlabels_{labels}> (p)"
    text = f"(float[n, 2] p) => (seq(map({key}, float)) y) {{ {nodes} }}"
    model = parse(text, domains={"ai.onnx.ml": 1})
    analysis = shapesym.onnx.analyze(model)
    assert str(analysis["y"]) == f"array(map({key}, float32), size=n)"
    assert not analysis.warnings
    assert shapesym.value(str(analysis["y"])) == analysis["y"]
    assert shapesym.Analysis.from_json(analysis.to_json())["y"] == analysis["y"]
    for rewritten in (shapesym.onnx.infer_shapes(model), shapesym.onnx.fuse(model)):
        assert rewritten.graph.output[0] == model.graph.output[0]
        assert len(session(rewritten).run(None, make_inputs(model, {"n": 3}))[0]) == 3
