"""Tells whether a script that failed could still have evaluated a dataset."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from gate.support.errors import Refusal
from gate.support.files import read_text

_EVALUATING = {"evaluate", "evaluate_sync"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def could_evaluate_more(frames: Iterable[tuple[str, int]], callers: Iterable[str]) -> bool:
    """Return True if code that evaluates a dataset was still to run.

    `frames` are the files and lines of the failure's stack. `callers` are the functions that have
    been seen to lead to an evaluation.
    """
    try:
        places = [(ast.parse(read_text(Path(file))), line) for file, line in frames]
    except (Refusal, SyntaxError):
        return True  # the suite's Python may be newer than casegate's
    names = _evaluating_functions([tree for tree, _ in places], _EVALUATING | set(callers))
    return any(_calls(node, names) for tree, line in places for node in _still_to_run(tree, line))


def _evaluating_functions(trees: list[ast.Module], names: set[str]) -> set[str]:
    """Return the names, with those of all the functions that lead to them."""
    functions = [node for tree in trees for node in ast.walk(tree) if isinstance(node, _FUNCTIONS)]
    while more := {each.name for each in functions if _calls(each, names)} - names:
        names = names | more
    return names


def _calls(code: ast.AST, names: set[str]) -> bool:
    called = (node.func for node in ast.walk(code) if isinstance(node, ast.Call))
    return any(getattr(each, "attr", getattr(each, "id", None)) in names for each in called)


def _still_to_run(tree: ast.Module, line: int) -> Iterator[ast.AST]:
    """Yield the loops around a line and the statements after it, in its function or module."""
    around = [node for node in ast.walk(tree) if isinstance(node, ast.stmt) and _holds(node, line)]
    functions = [node for node in around if isinstance(node, _FUNCTIONS)]
    pending = list((functions[-1] if functions else tree).body)
    while pending:
        statement = pending.pop()
        if isinstance(statement, (*_FUNCTIONS, ast.ClassDef)):
            continue
        if statement.lineno > line or (isinstance(statement, _LOOPS) and _holds(statement, line)):
            yield statement
        elif _holds(statement, line):
            pending += [
                node for node in ast.iter_child_nodes(statement) if isinstance(node, ast.stmt)
            ]


def _holds(statement: ast.stmt, line: int) -> bool:
    return statement.lineno <= line <= (statement.end_lineno or statement.lineno)
