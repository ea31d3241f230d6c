"""onnxruntime's text generation, which runs a decoder subgraph once for each token."""

from __future__ import annotations

from itertools import chain, repeat

from shapesym import UNKNOWN, Dim, Facts, Region, Registry, Tensor, Value, ge, le, lt
from shapesym.rules import Shape, ranked, scalar

rules = Registry()

_ANY = Tensor(None)
_GPT = 0  # the `model_type` without an encoder, whose prompt begins each generated sequence


@rules.rule("com.microsoft.GreedySearch", "com.microsoft.Sampling")
def greedy_search(
    facts: Facts,
    prompt: Tensor,
    max_length: Tensor,
    *others: Tensor | None,
    decoder: Region,
    init_decoder: Region | None = None,
    encoder: Region | None = None,
    model_type: int = _GPT,
    vocab_size: int = -1,
) -> tuple[Tensor, Tensor]:
    batch, _, length = _lengths(facts, prompt, max_length, model_type)
    words, dtype = _analyse_bodies(facts, [encoder, init_decoder, decoder], model_type, vocab_size)
    return Tensor((batch, length), "int32"), Tensor((batch, words), dtype)


@rules.rule("com.microsoft.BeamSearch", "com.microsoft.WhisperBeamSearch")
def beam_search(
    facts: Facts,
    prompt: Tensor,
    max_length: Tensor,
    min_length: Tensor | None = None,
    num_beams: Tensor = _ANY,
    num_return_sequences: Tensor = _ANY,
    *others: Tensor | None,
    decoder: Region,
    init_decoder: Region | None = None,
    encoder: Region | None = None,
    model_type: int = _GPT,
    vocab_size: int = -1,
) -> tuple[Tensor, ...]:
    batch, given, length = _lengths(facts, prompt, max_length, model_type)
    beams, returned = scalar(num_beams), scalar(num_return_sequences)
    facts.require(ge(returned, 1), "cannot return {} sequences", returned)
    facts.require(le(returned, beams), "cannot return {} sequences of {} beams", returned, beams)
    words, dtype = _analyse_bodies(facts, [encoder, init_decoder, decoder], model_type, vocab_size)
    return (
        Tensor((batch, returned, length), "int32"),
        Tensor((batch, returned), dtype),
        Tensor((length - given, batch, beams, words), dtype),
        Tensor((batch, returned, UNKNOWN, UNKNOWN, UNKNOWN)),  # Whisper's cross attention
        Tensor((batch,)),  # and its probabilities of silence
    )


def _lengths(
    facts: Facts, prompt: Tensor, max_length: Tensor, model_type: int
) -> tuple[Dim, Dim, Dim]:
    """The batch, the length that a sequence starts with, and the length that it is padded to."""
    length = scalar(max_length)
    facts.require(ge(length, 1), "cannot generate sequences of length {}", length)
    if model_type != _GPT:
        return prompt.shape[0] if prompt.shape else UNKNOWN, UNKNOWN, length
    batch, given = ranked(prompt, 2, "the prompt")
    facts.require(lt(given, length), "a prompt of {} leaves no room within {}", given, length)
    return batch, given, length


def _analyse_bodies(
    facts: Facts, bodies: list[Region | None], model_type: int, vocab_size: int
) -> tuple[Dim, str | None]:
    """The size of the vocabulary and the dtype of the scores, from the last body's logits."""
    results = [_analyse(facts, body, model_type) for body in bodies if body is not None]
    logits, *_ = results[-1] or [UNKNOWN]
    if not isinstance(logits, Tensor):
        logits = Tensor(None)
    words = vocab_size if vocab_size > 0 else ranked(logits, 3, "the logits")[2]
    # Scores are kept in float32, but half-precision kernels differ in what they return.
    dtype = "float32" if logits.dtype == "float32" else None
    return words if isinstance(words, int) else UNKNOWN, dtype


def _analyse(facts: Facts, body: Region, model_type: int) -> list[Value]:
    """Run a body for any one step. Its sizes change from step to step, so they stay inside."""
    with facts.scope():
        inputs = list(body.graph.inputs.values())
        if model_type == _GPT:
            inputs = _gpt_inputs(facts, inputs)
        outputs = body.run(*inputs)
    body.repeat(UNKNOWN)
    # The kernel sizes its buffers by the numbers that the outputs declare, so those must stay.
    for index, name in enumerate(body.graph.outputs):
        outputs[index] = _with_numbers(outputs[index], body.graph.declared.get(name, UNKNOWN))
        if name in body.result.values:
            body.result.values[name] = outputs[index]
    return outputs


def _gpt_inputs(facts: Facts, declared: list[Value]) -> list[Value]:
    """The token ids, their positions, the mask and the KV caches, as the kernel ties them."""
    rows, new, total, past = facts.fresh(1), facts.fresh(1), facts.fresh(1), facts.fresh()
    leading: list[Shape] = [(rows, new), (rows, new), (rows, total)]
    cache = (2, rows, UNKNOWN, past, UNKNOWN)
    return [
        _with_numbers(Tensor(shape, x.dtype), x) if isinstance(x, Tensor) and x.shape else x
        for x, shape in zip(declared, chain(leading, repeat(cache)), strict=False)
    ]


def _with_numbers(value: Value, declared: Value) -> Value:
    """A value with the rank and the fixed sizes of a declared type."""
    if not isinstance(declared, Tensor) or declared.shape is None:
        return value
    if not isinstance(value, Tensor) or value.shape is None or value.rank != declared.rank:
        return Tensor(
            [n if isinstance(n, int) else UNKNOWN for n in declared.shape], declared.dtype
        )
    pairs = zip(declared.shape, value.shape, strict=True)
    return Tensor([fixed if isinstance(fixed, int) else n for fixed, n in pairs], value.dtype)
