"""Chooses from a result's table of sizes. docs/sizes.md has its form."""

from __future__ import annotations

import ast
import functools
import itertools
import math
from collections.abc import Mapping
from types import CodeType
from typing import Any

from ._errors import BadRequest, TuneError

_MAX_CLUSTER, _MAX_REPEAT = 16, 65535


def _fitting(value: Any) -> Any:
    """The daemon has 64-bit integers and finite reals, and nothing else."""
    if not (-(2**63) <= value < 2**63 if isinstance(value, int) else math.isfinite(value)):
        raise OverflowError
    return value


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base + exponent, float):
        return math.pow(base, exponent)
    if exponent < 0 or (abs(base) > 1 and exponent > 63):
        raise OverflowError
    return base**exponent


_FUNCTIONS: dict[str, Any] = {
    "__builtins__": {},
    "_fitting": _fitting,
    "_power": _power,
    "_shift": lambda value, count: value << min(count, 64),
    "ceil_div": lambda a, b: -(-a // b),
    "floor": math.floor,
    "ceil": math.ceil,
    "sqrt": math.sqrt,
    **{function.__name__: function for function in (min, max, abs, int, float)},
}
_NODES = (
    *(ast.Expression, ast.Constant, ast.Name, ast.Load, ast.Call, ast.IfExp),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare),
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop),
)


class _Checking(ast.NodeTransformer):
    """Makes an expression fail wherever the daemon's would."""

    def visit(self, node: ast.AST) -> ast.AST:
        node = self.generic_visit(node)
        if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Pow, ast.LShift)):
            name = "_power" if isinstance(node.op, ast.Pow) else "_shift"
            node = ast.Call(ast.Name(name, ast.Load()), [node.left, node.right], [])
        if isinstance(node, (ast.BinOp, ast.UnaryOp, ast.Call)):
            return ast.Call(ast.Name("_fitting", ast.Load()), [node], [])
        return node


@functools.lru_cache(maxsize=4096)
def _compiled(text: str) -> CodeType:
    """A result may have been imported, so nothing but arithmetic passes."""
    tree = ast.parse(text, mode="eval")
    if not all(isinstance(node, _NODES) for node in ast.walk(tree)):
        raise TuneError(f"the result holds {text!r}, which is no expression")
    _Checking().visit(tree)
    return compile(ast.fix_missing_locations(tree), "<sizes>", "eval")


def _value(given: Any, size: Mapping[str, int], kind: type = int) -> Any:
    if isinstance(given, list):
        return tuple(_value(each, size) for each in given)
    return kind(eval(_compiled(given), _FUNCTIONS, size)) if isinstance(given, str) else given


def _is_possible(step: Mapping[str, Any]) -> bool:
    block, grid, cluster = step["block"], step["grid"], step.get("cluster", (1, 1, 1))
    limits = zip((*block, *grid), (1024, 1024, 64, 2**31 - 1, 65535, 65535))
    return (
        all(1 <= value <= limit for value, limit in limits)
        and math.prod(block) <= 1024
        and all(side >= 1 and blocks % side == 0 for blocks, side in zip(grid, cluster))
        and math.prod(cluster) <= _MAX_CLUSTER
        and 0 <= step["shared"] < 2**31
        and 0 <= step["repeat"] <= _MAX_REPEAT
    )


def _check(axes: Mapping[str, Any], size: Mapping[str, int]) -> None:
    if size.keys() != axes.keys():
        raise BadRequest(f"give a value for each range of the problem: {', '.join(axes)}")
    for name, axis in axes.items():
        listed = isinstance(axis, list)
        values = axis if listed else range(axis["from"], axis["to"] + 1, axis["step"])
        if size[name] not in values:
            raise BadRequest(f"{name}={size[name]} is not among the tuned sizes, {values}")


def choose(table: Mapping[str, Any], size: Mapping[str, int]) -> dict[str, Any]:
    """The winner for the size, with its steps worked out."""
    _check(table["axes"], size)
    for row in table["ranges"]:
        if not all(low <= size[name] <= high for name, (low, high) in row["sizes"].items()):
            continue
        for number, most in zip(row["winners"], row.get("most_blocks", itertools.repeat(0))):
            winner = table["winners"][number]
            try:
                if not _value(winner.get("when", 1), size, bool):
                    continue
                steps = [
                    {key: v if key == "symbol" else _value(v, size) for key, v in step.items()}
                    for step in winner["steps"]
                ]
            except (ArithmeticError, ValueError):
                continue
            if all(map(_is_possible, steps)) and (not most or math.prod(steps[0]["grid"]) <= most):
                return {**winner, "steps": steps}
    raise BadRequest(f"no winner's constraints and launch allow {dict(size)}")
