"""Tiny models of the transformers package resolve without trust, and agree with runs."""

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

import shapesym as ss  # noqa: E402
from shapesym.torch import analyze, compare_ranges  # noqa: E402
from tests.support.torch_runs import at, compare, export, tensors  # noqa: E402

TINY = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
DECODER = {**TINY, "vocab_size": 4, "num_key_value_heads": 1, "bos_token_id": 0, "eos_token_id": 0}


class Wrapper(torch.nn.Module):
    def __init__(self, model, call):
        super().__init__()
        self.model, self.call = model.eval(), call

    def forward(self, *inputs):
        return self.call(self.model, *inputs)


def resolves(model, call, shapes, all_sizes, registry=None):
    program, names = export(Wrapper(model, call), shapes, all_sizes[0])
    analysis = analyze(program, inputs=names, registry=registry, strict=True)
    assert not analysis.warnings
    assert not analysis.result.trusted
    for sizes in all_sizes:
        assert not compare(program, analysis, tensors(shapes, sizes), sizes)
    return program, names, analysis


def test_llama_with_a_cache():
    def step(model, tokens, mask, keys, values):
        cache = transformers.DynamicCache(config=model.config)
        cache.update(keys, values, 0)
        logits = model(tokens, attention_mask=mask, past_key_values=cache).logits
        return logits, cache.layers[0].keys, cache.layers[0].values

    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**DECODER))
    shapes = ["int64:b,s", "int64:b,p + s", "b,1,p,4", "b,1,p,4"]
    *_, analysis = resolves(model, step, shapes, at("bsp", (3, 5, 7), (1, 1, 9), (2, 6, 0)))
    assert list(map(str, analysis.outputs.values()))[:2] == [
        "float32[b, s, 4]",
        "float32[b, 1, p + s, 4]",
    ]


def test_mixtral():
    config = transformers.MixtralConfig(**DECODER, num_local_experts=3, num_experts_per_tok=2)
    rules = ss.Registry()
    rules.add("transformers.grouped_mm_fallback", "n k, g k m, g -> n m")
    resolves(
        transformers.MixtralForCausalLM(config),
        lambda model, tokens: model(tokens, use_cache=False).logits,
        ["int64:b,s"],
        at("bs", (3, 5), (1, 1), (2, 9)),
        rules,
    )


def test_whisper_accepts_only_as_many_tokens_as_it_has_positions():
    config = transformers.WhisperConfig(
        vocab_size=4, num_mel_bins=3, d_model=8, encoder_layers=1, decoder_layers=1,
        encoder_attention_heads=2, decoder_attention_heads=2, encoder_ffn_dim=8, decoder_ffn_dim=8,
        max_source_positions=6, max_target_positions=64, pad_token_id=0, bos_token_id=0,
        eos_token_id=0, decoder_start_token_id=0, begin_suppress_tokens=None,
    )  # fmt: skip
    program, names, _ = resolves(
        transformers.WhisperForConditionalGeneration(config),
        lambda model, audio, tokens: model(audio, decoder_input_ids=tokens, use_cache=False).logits,
        ["b,3,12", "int64:b,s"],
        at("bs", (3, 5), (1, 1), (2, 64)),
    )
    ranges = compare_ranges(program, inputs=names)
    assert (ranges.declared["s"][1], ranges.accepted["s"][1]) == (None, 64)
    assert any(mismatch.sizes["s"] == 65 for mismatch in ranges.let_through)


def test_wav2vec2():
    config = transformers.Wav2Vec2Config(
        **TINY, conv_dim=(4, 4), conv_stride=(5, 2), conv_kernel=(10, 3),
        num_conv_pos_embeddings=4, num_conv_pos_embedding_groups=2,
    )  # fmt: skip
    model = transformers.Wav2Vec2ForCTC(config)
    sizes = at("bn", (3, 100), (1, 20), (2, 57))
    resolves(model, lambda model, audio: model(audio).logits, ["b,n"], sizes)


def test_vit():
    model = transformers.ViTModel(transformers.ViTConfig(**TINY, image_size=8, patch_size=4))
    resolves(
        model,
        lambda model, image: model(image, interpolate_pos_encoding=True).pooler_output,
        ["b,3,h,w"],
        at("bhw", (3, 16, 24), (1, 4, 5), (2, 9, 31)),
    )
