"""Losses, gradients and optimisers."""

from __future__ import annotations

from shapesym import Facts, Registry, Tensor, ops
from shapesym.onnx.shapes.classical_ml import optimizer_step

rules = Registry()


@rules.rule("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def loss(
    facts: Facts,
    scores: Tensor,
    labels: Tensor,
    weights: Tensor | None = None,
    *,
    reduction: str = "mean",
) -> tuple[Tensor, Tensor]:
    return ops.nll_loss(facts, scores, labels, weights, reduction != "none"), scores.like(
        scores.dtype
    )


@rules.rule("ai.onnx.preview.training.Adagrad", "ai.onnx.preview.training.Momentum")
def step_with_one_moment(facts: Facts, rate: Tensor, step: Tensor, *rest: Tensor) -> list[Tensor]:
    return optimizer_step(facts, rest, moments=1)


@rules.rule("ai.onnx.preview.training.Adam")
def step_with_two_moments(facts: Facts, rate: Tensor, step: Tensor, *rest: Tensor) -> list[Tensor]:
    return optimizer_step(facts, rest, moments=2)


@rules.rule("ai.onnx.preview.training.Gradient")
def gradient(facts: Facts, *points: Tensor) -> list[Tensor]:
    return [point.like(point.dtype) for point in points]
