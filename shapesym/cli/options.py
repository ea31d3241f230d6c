"""The options that several commands share."""

from __future__ import annotations

import os
import re
from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from typing import Any

from shapesym.engine import Registry
from shapesym.errors import InputError
from shapesym.text import split_outside_brackets

_SIZE = re.compile(r"\s*`?(.+?)`?\s*=\s*(-?[0-9]{1,30}|(?i:true|false))\s*")
_BOOLS = {"false": False, "true": True}


def add_assume(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--assume",
        action="append",
        default=[],
        type=str.strip,
        metavar="CONDITION",
        help="take a condition on the sizes as given, such as 'height %% 32 == 0' (repeatable)",
    )


def add_signed(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--signed",
        action="extend",
        default=[],
        type=lambda names: names.replace(",", " ").split(),
        metavar="NAME",
        help="let a name be negative, such as an offset or a stride (repeatable)",
    )


def add_model_arguments(parser: ArgumentParser, metavar: str = "MODEL") -> None:
    """MODEL, and the options that say how to analyse it."""
    parser.add_argument("model", metavar=metavar, help="the model's file")
    add_assume(parser)
    parser.add_argument(
        "--input",
        action=_Collect,
        type=_input_shape,
        metavar="NAME=DIMS",
        help="declare an input's dims anew, such as 'image=batch,3,h,w';"
        " the name may be a pattern such as 'past.*' (repeatable)",
    )
    parser.add_argument(
        "--rename",
        action=_Collect,
        type=_renamings,
        metavar="OLD=NEW",
        help="give a size another name, such as unk__1841=height (repeatable)",
    )
    parser.add_argument(
        "--set",
        action=_Collect,
        type=_input_value,
        metavar="NAME=VALUE",
        help="fix an input's content, such as use_cache_branch=true or size=224,224 (repeatable)",
    )
    parser.add_argument(
        "--may-be-empty",
        action="extend",
        type=size_names,
        metavar="SIZES",
        help="never assume that these sizes are above 0 (default: the lengths of KV caches)",
    )
    parser.add_argument(
        "--ignore-labels",
        action="store_true",
        help="give each dynamic axis of the inputs its own symbol, whatever the file calls it",
    )
    parser.add_argument(
        "--runtime",
        choices=("onnxruntime", "spec"),
        default="onnxruntime",
        help="what to follow where onnxruntime departs from ONNX's specification"
        " (default: onnxruntime)",
    )
    parser.add_argument(
        "--freeze-initializers",
        action="store_true",
        help="take an initializer that is also an input as a constant",
    )
    parser.add_argument(
        "--rules",
        action="append",
        default=[],
        metavar="FILE",
        help="run a Python file, and use the rules of its Registry first (repeatable)",
    )
    parser.add_argument("--strict", action="store_true", help="stop at the first bad node")


def model_options(arguments: Namespace) -> dict[str, Any]:
    """What `add_model_arguments` read, as the keywords of `shapesym.onnx.analyze`."""
    return {
        "assume": arguments.assume,
        "inputs": arguments.input or {},
        "values": arguments.set or {},
        "freeze_initializers": arguments.freeze_initializers,
        "registry": load_rules(arguments.rules),
        "strict": arguments.strict,
        "may_be_empty": arguments.may_be_empty,
        "ignore_labels": arguments.ignore_labels,
        "runtime": arguments.runtime,
        "rename": arguments.rename,
    }


def add_at(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument("--at", action=_Collect, type=_sizes, metavar="SIZES", help=purpose)


class _Collect(Action):
    """Gathers the pairs of every use of an option in one dict, so that none is dropped."""

    def __call__(self, parser: Any, namespace: Namespace, pairs: Any, option: Any = None) -> None:
        found = getattr(namespace, self.dest) or {}
        for name, item in pairs:
            if found.setdefault(name, item) != item:
                raise ArgumentError(self, f"{name!r} is given twice")
        setattr(namespace, self.dest, found)


def _sizes(text: str) -> list[tuple[str, int]]:
    pairs = []
    for item in split_outside_brackets(text):
        if not (match := _SIZE.fullmatch(item)):
            raise ArgumentTypeError(f"expected NAME=NUMBER, as in batch=2,seq=128, not {item!r}")
        pairs.append((match[1], int(_BOOLS.get(match[2].lower(), match[2]))))
    return pairs


def _renamings(text: str) -> list[tuple[str, str]]:
    pairs = []
    for item in split_outside_brackets(text):
        if not (match := re.fullmatch(r"`?(.+?)`?\s*=\s*([^=]+)", item)):
            raise ArgumentTypeError(f"expected OLD=NEW, as in unk__1841=height, not {item!r}")
        pairs.append((match[1], match[2]))
    return pairs


def size_names(text: str) -> list[str]:
    return [name.strip("`") for name in split_outside_brackets(text) if name]


def _input_shape(text: str) -> list[tuple[str, str]]:
    name, equals, dims = text.partition("=")
    if not name or not equals:
        raise ArgumentTypeError(f"expected NAME=DIMS, as in image=batch,3,h,w, not {text!r}")
    return [(name, dims)]


def _input_value(text: str) -> list[tuple[str, str]]:
    name, _, value = text.rpartition("=")
    if not name or not value:
        raise ArgumentTypeError(f"expected NAME=VALUE, as in use_cache_branch=true, not {text!r}")
    return [(name.strip(), value.strip())]


def load_rules(paths: Sequence[str]) -> Registry | None:
    """Every Registry that the files define. Of two rules for one operator, the later wins."""
    found = [registry for path in paths for registry in _registries_in(path)]
    return Registry(*reversed(found)) if found else None


def _registries_in(path: str) -> list[Registry]:
    import runpy

    if not os.path.isfile(path):
        raise InputError(f"cannot read the rules in {path}: there is no such file")
    try:
        namespace = runpy.run_path(path, run_name="shapesym_rules")
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load the rules in {_failure(path, error)}") from None
    found = [item for item in namespace.values() if isinstance(item, Registry)]
    if not found:
        raise InputError(f"{path} has no rules: it needs a line `rules = shapesym.Registry()`")
    return found


def _failure(path: str, error: BaseException) -> str:
    from traceback import extract_tb

    if isinstance(error, SyntaxError) and error.filename == path:
        return f"{path}, line {error.lineno}: SyntaxError: {error.msg}"
    frames = [frame for frame in extract_tb(error.__traceback__) if frame.filename == path]
    line = f", line {frames[-1].lineno}" if frames else ""
    return f"{path}{line}: {type(error).__name__}: {error}"
