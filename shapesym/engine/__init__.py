"""`Graph`, `Node`, the rule `Registry` and the walk over regions."""

from shapesym.engine.builtin import with_builtin_rules
from shapesym.engine.control_flow.regions import Region
from shapesym.engine.graph import Graph, Node
from shapesym.engine.result import GraphResult, Result
from shapesym.engine.rules import Registry
from shapesym.engine.walk import infer

__all__ = [
    "Graph",
    "GraphResult",
    "Node",
    "Region",
    "Registry",
    "Result",
    "infer",
    "with_builtin_rules",
]
