"""The domain ai.onnx.ml. Where its specification gives no shape, the runtimes agree on one."""

from __future__ import annotations

from collections.abc import Sequence
from math import comb
from typing import Any

from shapesym import UNKNOWN, Facts, InputError, RankedTensorArray, Registry, Tensor, Value, ops
from shapesym.onnx.shapes.classical_ml import (
    as_table,
    classify,
    join_features,
    pick_features,
    predict,
)

rules = Registry()

rules.add("ai.onnx.ml.ArrayFeatureExtractor", pick_features)
rules.add("ai.onnx.ml.Binarizer ai.onnx.ml.Imputer", ops.like)

Listed = Sequence[Any]


@rules.rule("ai.onnx.ml.Normalizer", "ai.onnx.ml.Scaler")
def rescale(facts: Facts, x: Tensor, *, scale: Listed = ()) -> Tensor:
    if x.shape and len(x.shape) <= 2 and len(scale) > 1:
        facts.require_equal(x.shape[-1], len(scale), "there are {} features, but {} scales")
    return x.like("float32")


@rules.rule("ai.onnx.ml.CategoryMapper", "ai.onnx.ml.LabelEncoder")
def swap_labels(facts: Facts, x: Tensor) -> Tensor:
    return x.like(x.dtype and ("int64" if x.dtype == "string" else "string"))


@rules.rule("ai.onnx.ml.LabelEncoder", since=2)
def label_encoder(
    facts: Facts,
    x: Tensor,
    *,
    values_tensor: Tensor | None = None,
    values_strings: Listed | None = None,
    values_int64s: Listed | None = None,
    values_floats: Listed | None = None,
) -> Tensor:
    listed = {"string": values_strings, "int64": values_int64s, "float32": values_floats}
    dtypes = [dtype for dtype, values in listed.items() if values is not None]
    if values_tensor is None and not dtypes:
        raise InputError("has no attribute 'values_*'")
    return x.like(values_tensor.dtype if values_tensor else dtypes[0])


@rules.rule("ai.onnx.ml.OneHotEncoder")
def one_hot_encoder(
    facts: Facts, x: Tensor, *, cats_strings: Listed = (), cats_int64s: Listed = ()
) -> Tensor:
    categories = len(cats_strings or cats_int64s)
    return Tensor(None if x.shape is None else (*x.shape, categories), "float32")


@rules.rule("ai.onnx.ml.FeatureVectorizer")
def feature_vectorizer(facts: Facts, *tables: Tensor, inputdimensions: Listed = ()) -> Tensor:
    return join_features(facts, tables, inputdimensions)


@rules.rule("ai.onnx.ml.CastMap")
def cast_map(
    facts: Facts, x: Value, *, cast_to: str = "TO_FLOAT", map_form: str = "DENSE", max_map: int = 1
) -> Tensor:
    dtype = {"TO_FLOAT": "float32", "TO_STRING": "string", "TO_INT64": "int64"}.get(cast_to)
    return Tensor((1, max_map if map_form == "SPARSE" else UNKNOWN), dtype)


@rules.rule("ai.onnx.ml.DictVectorizer")
def dict_vectorizer(
    facts: Facts, x: Value, *, string_vocabulary: Listed = (), int64_vocabulary: Listed = ()
) -> Tensor:
    return Tensor([len(string_vocabulary or int64_vocabulary)])


@rules.rule("ai.onnx.ml.ZipMap")
def zip_map(
    facts: Facts, x: Tensor, *, classlabels_strings: Listed = (), classlabels_int64s: Listed = ()
) -> Value:
    keys = len(classlabels_strings or classlabels_int64s)
    rows, columns = as_table(x)
    facts.require_equal(columns, keys, "there are {} columns, but {} keys")
    key = "string" if classlabels_strings else "int64"
    return RankedTensorArray((), f"map({key}, float32)", rows)


@rules.rule("ai.onnx.ml.LinearRegressor")
def linear_regressor(facts: Facts, x: Tensor, *, targets: int = 1) -> Tensor:
    return predict(facts, x, targets)


@rules.rule("ai.onnx.ml.SVMRegressor")
def svm_regressor(facts: Facts, x: Tensor) -> Tensor:
    return predict(facts, x, 1)


@rules.rule("ai.onnx.ml.TreeEnsembleRegressor")
def tree_regressor(facts: Facts, x: Tensor, *, n_targets: int = 0) -> Tensor:
    return predict(facts, x, n_targets or UNKNOWN)


@rules.rule("ai.onnx.ml.TreeEnsemble")
def tree_ensemble(facts: Facts, x: Tensor, *, n_targets: int = 0) -> Tensor:
    return predict(facts, x, n_targets or UNKNOWN, x.dtype)


def _labels(strings: Listed, integers: Listed) -> tuple[str, int]:
    return ("string", len(strings)) if strings else ("int64", len(integers))


@rules.rule("ai.onnx.ml.LinearClassifier")
def linear_classifier(
    facts: Facts,
    x: Tensor,
    *,
    classlabels_strings: Listed = (),
    classlabels_ints: Listed = (),
    intercepts: Listed = (),
) -> tuple[Tensor, Tensor]:
    dtype, classes = _labels(classlabels_strings, classlabels_ints)
    # One line separates two classes, and gives a score for each.
    return classify(facts, x, dtype, len(intercepts) if len(intercepts) > 1 else classes)


@rules.rule("ai.onnx.ml.SVMClassifier")
def svm_classifier(
    facts: Facts,
    x: Tensor,
    *,
    classlabels_strings: Listed = (),
    classlabels_ints: Listed = (),
    vectors_per_class: Listed = (),
    prob_a: Listed = (),
) -> tuple[Tensor, Tensor]:
    dtype, classes = _labels(classlabels_strings, classlabels_ints)
    scores_pairs = any(vectors_per_class) and not prob_a
    return classify(facts, x, dtype, max(comb(classes, 2), 2) if scores_pairs else classes)


@rules.rule("ai.onnx.ml.TreeEnsembleClassifier")
def tree_classifier(
    facts: Facts, x: Tensor, *, classlabels_strings: Listed = (), classlabels_int64s: Listed = ()
) -> tuple[Tensor, Tensor]:
    return classify(facts, x, *_labels(classlabels_strings, classlabels_int64s))
