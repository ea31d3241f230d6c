"""Which values a write in place makes stale.

A node's value is what it was when the node ran. `y.add_(1)` outdates the data of all that shares
memory with `y`, and `y.unsqueeze_(0)` the shape of all that is the same tensor object.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import torch

# An operator that is composed of others may return an operand, or a view of one, though its schema
# does not say so: `dropout` in evaluation and `einsum("i->i", x)` do. These common ones never do.
_ALLOCATE = """linear matmul conv1d conv2d conv3d layer_norm rms_norm group_norm batch_norm softmax
    log_softmax scaled_dot_product_attention __and__ __or__ where""".split()  # noqa: SIM905
_MAKE_VIEWS = ("reshape", "reshape_as", "view_as", "expand_as", "narrow", "unflatten", "chunk")


class _Writes:
    """A may-alias relation, and the writes so far. A set of origins is a bit mask."""

    def __init__(self) -> None:
        self._origins: dict[str, int] = {}
        self._made_after: dict[str, int] = {}  # how many writes
        self._writes: list[int] = []

    def _mask(self, names: Iterable[str]) -> int:
        mask = 0
        for name in names:
            mask |= self._origins.setdefault(name, 1 << len(self._origins))
        return mask

    def define(self, name: str, sources: Iterable[str] = ()) -> None:
        """Add a value, which may be new or an alias of any of `sources`."""
        self._origins[name] = self._mask([name, *sources])
        self._made_after[name] = len(self._writes)

    def write(self, names: Iterable[str]) -> None:
        if mask := self._mask(names):
            self._writes.append(mask)

    def stale_keys(self, uses: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
        """The keys under which some value has been written to since it was made."""
        if not self._writes:
            return ()
        return tuple(key for key, names in uses.items() if any(map(self.is_stale, names)))

    def is_stale(self, name: str) -> bool:
        later = self._writes[self._made_after.get(name, 0) :]
        return any(write & self._origins.get(name, 0) for write in later)


class _Effects(NamedTuple):
    written: list[str]  # the arguments
    reshaped: list[str]
    may_share_memory: bool  # a result, with an operand
    may_be_operand: bool


@cache
def _effects(overload: Any) -> _Effects:
    schema, name = overload._schema, overload.overloadpacket.__name__
    written = [a for a in schema.arguments if a.alias_info and a.alias_info.is_write]
    if name == "detach_":
        return _Effects([], [], True, True)
    reshapes = torch.Tag.inplace_view in overload.tags or name.startswith(("resize_", "_resize"))
    is_composite = torch._C._dispatch_has_kernel(overload.name()) and overload._can_decompose()
    is_unsure = (is_composite and name not in _ALLOCATE) or name == "lift_fresh"
    aliases = [result.alias_info for result in schema.returns if result.alias_info]
    return _Effects(
        [argument.name for argument in written],
        [argument.name for argument in written if reshapes or argument.is_out],
        is_unsure or bool(aliases) or name.lstrip("_").startswith(("unsafe_", "reshape_alias")),
        (is_unsure and name not in _MAKE_VIEWS) or any(alias.is_write for alias in aliases),
    )


class Aliases:
    """Follows, in program order, which values may share `memory` and which may be one object."""

    def __init__(self) -> None:
        self.memory, self.objects = _Writes(), _Writes()

    def call(self, name: str, overload: Any, tensors: Mapping[str, Sequence[str]]) -> None:
        """Note a call, given the values in each of its tensor arguments."""
        effects = _effects(overload)
        everything = [x for names in tensors.values() for x in names]
        written = [x for argument in effects.written for x in tensors.get(argument, ())]
        if written:
            self.memory.write(written)
            self.objects.write(x for key in effects.reshaped for x in tensors.get(key, ()))
        shared = written if written and not effects.reshaped else everything
        self.memory.define(name, shared if effects.may_share_memory else ())
        self.objects.define(name, written or everything if effects.may_be_operand else ())

    def define(self, name: str, sources: Sequence[str] = ()) -> None:
        """Note a value that may be any of `sources`."""
        self.memory.define(name, sources)
        self.objects.define(name, sources)
