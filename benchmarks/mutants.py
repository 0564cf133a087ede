"""Mutation-tests the verdict, and lists the mutants that the pure tests let live.

python -m benchmarks.mutants
"""

import ast
import os
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import pytest

VERDICT = ("diff", "acceptances", "noise", "comparison", "judge")
RULES = ("cost", "floor", "must_pass", "problem", "suite_drop")
MODULES = [f"gate.verdict.{name}" for name in (*VERDICT, *(f"rules.{rule}" for rule in RULES))]
TESTS = [
    "--maxfail=1",
    "-p",
    "no:cacheprovider",
    "-p",
    "no:terminal",
    "tests/unit/verdict",
]
OPPOSITES = {
    **{
        ast.Lt: ast.GtE,
        ast.LtE: ast.Gt,
        ast.Gt: ast.LtE,
        ast.GtE: ast.Lt,
        ast.Eq: ast.NotEq,
        ast.NotEq: ast.Eq,
    },
    **{ast.Is: ast.IsNot, ast.IsNot: ast.Is, ast.In: ast.NotIn, ast.NotIn: ast.In},
    **{
        ast.And: ast.Or,
        ast.Or: ast.And,
        ast.Add: ast.Sub,
        ast.Sub: ast.Add,
        ast.Mult: ast.Div,
        ast.Div: ast.Mult,
    },
}


def mutations(node: ast.AST) -> Iterator[tuple[str, object]]:
    """A field of the node, and another value for it."""
    if isinstance(node, ast.Compare):
        for index, operator in enumerate(node.ops):
            yield "ops", [*node.ops[:index], OPPOSITES[type(operator)](), *node.ops[index + 1 :]]
    elif isinstance(node, ast.BoolOp | ast.BinOp) and type(node.op) in OPPOSITES:
        yield "op", OPPOSITES[type(node.op)]()
        if isinstance(node.op, ast.And):
            yield from (
                ("values", [ast.Constant(True) if v is gone else v for v in node.values])
                for gone in node.values
            )
    elif isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield "value", not node.value
    elif isinstance(node, ast.If):
        yield "test", ast.Constant(False)


def survives(name: str, tree: ast.Module) -> bool:
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    module = sys.modules[name] = ModuleType(name)
    exec(compile(ast.fix_missing_locations(tree), name, "exec"), module.__dict__)
    os._exit(pytest.main(TESTS))


def main() -> None:
    total = alive = 0
    for name in MODULES:
        tree = ast.parse(Path(find_spec(name).origin).read_text())
        assert survives(name, tree), "the tests fail with no mutation"
        for node in ast.walk(tree):
            for field, value in list(mutations(node)):
                original = getattr(node, field)
                setattr(node, field, value)
                total += 1
                if survives(name, tree):
                    alive += 1
                    print(
                        f"{name}:{node.lineno}: {ast.unparse(node).splitlines()[0][:150]}",
                        flush=True,
                    )
                setattr(node, field, original)
    print(f"{total - alive} of {total} mutants killed")


if __name__ == "__main__":
    main()
