"""Checking a model's opsets and attributes against the specification."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from onnx import AttributeProto, FunctionProto, NodeProto, OperatorSetIdProto, defs

from shapesym.caching import cached
from shapesym.errors import InputError
from shapesym.text import suggestion

OLDEST_OPSET = 7  # of the default domain
NEWEST_OPSETS = {
    "": 29,
    "ai.onnx.ml": 5,
    "ai.onnx.preview": 1,
    "ai.onnx.preview.training": 1,
    "com.microsoft": 1,
}

_TAKE_ANY_ATTRIBUTE = ("LayerNormalization",)


def domain_of(proto: FunctionProto | NodeProto | OperatorSetIdProto) -> str:
    """The default domain has two names, and here it is the empty one."""
    return "" if proto.domain == "ai.onnx" else str(proto.domain)


def opset_versions(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    """The version of each imported domain."""
    versions = {domain_of(opset): opset.version for opset in imports}
    for domain, version in versions.items():
        if not 0 <= version < 2**31:  # onnx looks schemas up by a C int
            raise InputError(f"the model is corrupt: {domain or 'ai.onnx'} has no opset {version}")
    return versions


def opset_warnings(versions: Mapping[str, int]) -> Iterator[str]:
    for domain, version in versions.items():
        if version > NEWEST_OPSETS.get(domain, version):
            yield (
                f"opset {version} of {domain or 'ai.onnx'} is newer than shapesym knows,"
                f" so the rules of opset {NEWEST_OPSETS[domain]} are used"
            )
        elif not domain and version < OLDEST_OPSET:
            yield (
                f"opset {version} is older than shapesym's rules, which hold from opset"
                f" {OLDEST_OPSET} on; onnx.version_converter can upgrade the model"
            )


def attribute_fault(
    domain: str, op: str, version: int, attributes: Iterable[AttributeProto]
) -> str | None:
    """What is wrong with the names or types of a node's attributes, if anything."""
    types = _attribute_types(domain, op, version)
    if types is None:
        return None
    for attribute in attributes:
        name = str(attribute.name)
        if name not in types:
            if op not in _TAKE_ANY_ATTRIBUTE and not name.startswith("__"):  # a runtime's own
                return f"has no attribute {name!r} at opset {version}{suggestion(name, types)}"
        elif attribute.type != types[name]:
            wanted, found = map(AttributeProto.AttributeType.Name, (types[name], attribute.type))
            return f"the attribute {name!r} must be of type {wanted}, not {found}"
    return None


@cached
def _attribute_types(domain: str, op: str, version: int) -> dict[str, int] | None:
    """None if the installed onnx package does not specify the operator at that version."""
    newest = defs.C.schema_version_map().get(domain, (0, 0))[1]
    if not (0 < version <= newest and defs.has(op, version, domain)):
        return None
    attributes: dict[str, Any] = defs.get_schema(op, version, domain).attributes
    return {name: int(attribute.type) for name, attribute in attributes.items()}
