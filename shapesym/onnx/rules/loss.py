"""Losses, gradients and optimisers."""

from __future__ import annotations

from shapesym.engine import Registry
from shapesym.facts import Facts
from shapesym.ops.nn.loss import class_loss, optimizer_step
from shapesym.values import Tensor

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
    return class_loss(facts, scores, labels, weights, reduction != "none"), scores.like(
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
