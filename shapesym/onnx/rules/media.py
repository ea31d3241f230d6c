"""Operators that read text or an encoded image."""

from __future__ import annotations

from shapesym.dims import UNKNOWN
from shapesym.engine import Registry
from shapesym.facts import Facts
from shapesym.ops.text import count_terms, filter_words, split_strings
from shapesym.values import Tensor

rules = Registry()


@rules.rule("StringNormalizer", deterministic=True)
def string_normalizer(facts: Facts, x: Tensor, *, stopwords: tuple[str, ...] = ()) -> Tensor:
    return filter_words(facts, x, may_drop=bool(stopwords))


@rules.rule("StringSplit", deterministic=True)
def string_split(facts: Facts, x: Tensor, *, maxsplit: int = -1) -> tuple[Tensor, Tensor]:
    return split_strings(facts, x, maxsplit if maxsplit >= 0 else None)


@rules.rule("TfIdfVectorizer")
def tf_idf_vectorizer(facts: Facts, x: Tensor, *, ngram_indexes: tuple[int, ...]) -> Tensor:
    return count_terms(facts, x, max(ngram_indexes, default=-1) + 1)


@rules.rule("ImageDecoder", deterministic=True)
def image_decoder(facts: Facts, stream: Tensor, *, pixel_format: str = "RGB") -> Tensor:
    return Tensor((UNKNOWN, UNKNOWN, 1 if pixel_format == "Grayscale" else 3), "uint8")


@rules.rule("com.microsoft.MurmurHash3")
def murmur_hash(facts: Facts, x: Tensor, *, positive: int = 1) -> Tensor:
    return x.like("uint32" if positive else "int32")
