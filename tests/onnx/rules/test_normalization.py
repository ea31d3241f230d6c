"""Normalisations, recurrent layers, transforms and generators."""

import numpy as np
import pytest

from tests.support.runtime import check

GRAPHS = [
    (11, "(float[a, b, c] x) => (y) { y = Softmax (x) z = Hardmax (x) w = LogSoftmax (x) }"),
    (13, "(float[a] x) => (y) { y = Softmax (x) z = LpNormalization (x) }"),
    (13, "(float[n, c, 2, 2] x) => (y) { y = LRN <size=3> (x) z = MeanVarianceNormalization (x) }"),
    (9, "(float[n, c, l] x, float[k] p) => (y) { y = BatchNormalization (x, p, p, p, p) }"),
    (7, """(float[n, c, l] x, float[c, l] p) => (y) {
        y = BatchNormalization <spatial = 0> (x, p, p, p, p) }"""),
    (15, """(float[n, c, 2] x, float[c] p) => (y) {
        y, mean, var = BatchNormalization <training_mode = 1> (x, p, p, p, p) }"""),
    (7, "(float[n, c, l] x, float[k] p) => (y) { y = InstanceNormalization (x, p, p) }"),
    (21, """(float[2, c, 3] x, float[c] p) => (y) {
        y = GroupNormalization <num_groups = 2> (x, p, p) }"""),
    (17, "(float[a, b, c] x, float[k] p) => (y) { y, m, d = LayerNormalization (x, p, p) }"),
    (17, """(float16[a, b, c] x, float16[b, c] p) => (y) {
        y, m, d = LayerNormalization <axis = 1> (x, p) }"""),
    (23, "(float[a, b] x, float[k] p) => (y) { y = RMSNormalization (x, p) }"),
    (10, "(float[a, b] x) => (y) { y, mask = Dropout (x) }"),
    (13, "(float[a] x) => (y) <float r = {0.5}, bool t = {1}> { y, mask = Dropout (x, r, t) }"),
    (17, "(float[b, n, m, k] x) => (y) { y = DFT (x) }"),
    (20, "(float[b, n, m, 1] x) => (y) { y = DFT <onesided = 1> (x) }"),
    (20, """(float[b, n, m, 2] x) => (y) <int64 l = {6}, int64 axis = {1}> {
        y = DFT <inverse = 1> (x, l, axis) }"""),
    (20, "(float[b, 3, 2] x) => (y) { y = DFT <inverse = 1, onesided = 1> (x) }"),
    (17, """(float[b, n] x) => (y) <int64 s = {1}, int64 l = {3}> {
        y = STFT <onesided = 0> (x, s, "", l) }"""),
    (17, """(float[n] x) => (y) { s = Size (x) y = HannWindow (s) z = BlackmanWindow (s)
        w = HammingWindow <output_datatype = 11> (s) }"""),
    (17, """(float[n] x) => (y) <int64 l = {16}, int64 r = {8000}, float a = {0}, float b = {99}> {
        s = Size (x) y = MelWeightMatrix (s, l, r, a, b) }"""),
    (7, """(float[a, b] x) => (y) { y = RandomNormalLike (x) z = RandomUniformLike <dtype = 11> (x)
        u = RandomUniform <shape = [2, 3]> () v = RandomNormal <shape = [0], dtype = 11> () }"""),
    (7, "(float[a, b] x) => (y) { y = Multinomial <sample_size = 3> (x) }"),
    (15, "(float[a, b] x) => (y) { y = Bernoulli <dtype = 9> (x) z = EyeLike <dtype = 7> (x) }"),
    (14, "(float[a, b, c] x) => (y) <int64 k = {1}> { y = Trilu (x, k) }"),
    (9, """(int64[a, b] i) => (y) <float d = {3.5}, float[2] v = {0, 1}> {
        y = OneHot <axis = 1> (i, d, v) }"""),
    (11, "(int64[a] i) => (y) <int64[2] v = {0, 1}> { d = Size (i) y = OneHot (i, d, v) }"),
    (10, "(float[t, n] x, int64[m] lengths) => (y) { y = ReverseSequence (x, lengths) }"),
]  # fmt: skip

# An empty input to one of these makes onnxruntime abort the process.
NEVER_EMPTY = [
    (17, "(float[b, n, 1] x, float[k] w) => (y) <int64 s = {2}> { y = STFT (x, s, w) }"),
    (7, """(float[t, n, k] x, float[1, 2, 3] w, float[1, 2, 2] r, float[1, m, 2] h) => (y) {
        y, last = RNN <hidden_size = 2> (x, w, r, "", "", h) }"""),
    (14, """(float[t, n, 3] x, float[2, 6, 3] w, float[2, 6, 2] r, int32[m] lengths) => (y) {
        y, last = GRU <hidden_size = 2, direction = "bidirectional"> (x, w, r, "", lengths) }"""),
    (22, """(float[t, n, 3] x, float[1, 4, 3] w, float[1, 4, 1] r, float[1, 8] b,
             float[d, m, 1] h, float[1, 3] p) => (y) {
        y, last, cell = LSTM <hidden_size = 1> (x, w, r, b, "", h, h, p) }"""),
]  # fmt: skip


@pytest.mark.parametrize(("opset", "graph"), GRAPHS)
def test_agrees_with_onnxruntime(opset, graph):
    check(graph, opset, sizes=(0, 1, 2, 3, 4), feeds={"lengths": np.ones})


@pytest.mark.parametrize(("opset", "graph"), NEVER_EMPTY)
def test_agrees_with_onnxruntime_on_filled_inputs(opset, graph):
    check(graph, opset, sizes=(1, 2, 3), feeds={"lengths": np.ones})
