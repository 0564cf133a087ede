"""Words a request as a shell command that can be pasted."""

import json
import shlex
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from gate.model.acceptance import (
    Accept,
    AcceptedChange,
    BulkChange,
    CaseChange,
    Drift,
    MethodChange,
    Rename,
    SuiteRename,
    changes_by_suite,
)
from gate.support.secrets import Redactor
from gate.verdict.acceptances import rounded_down

__all__ = ["Accept", "AcceptAll", "Request", "command_line", "needs_encoding"]


class AcceptAll(NamedTuple):
    """A request to accept several changes, in one file."""

    wanted: tuple[Accept, ...]


Request = Accept | AcceptAll | Sequence[str]  # any other command is given as its words


def command_line(request: Request, redactor: Redactor) -> str:
    """Return the command. One that accepts has no reason in it, and asks for one."""
    if isinstance(request, AcceptAll):
        return _accept_all(request.wanted, redactor)
    if isinstance(request, Accept):
        return _accept_one(request, redactor)
    return shlex.join(map(redactor.name, request))


def _accept_all(wanted: Sequence[Accept], redactor: Redactor) -> str:
    if len(wanted) == 1:
        return _accept_one(wanted[0], redactor)
    text = json.dumps(redactor.data(changes_by_suite(wanted)), separators=(",", ":"))
    # The escapes change no value, and keep a report from altering the text.
    text = text.replace("##[", "#\\u0023[").replace("\x7f", "\\u007f")
    return shlex.join(["casegate", "accept", "--changes", text])


def _accept_one(request: Accept, redactor: Redactor) -> str:
    change = request.change
    ids, flags = _arguments(change)
    failing = (change.failing if isinstance(change, CaseChange) else None) or {}
    names = {name: redactor.name(name) for name in (*ids, *failing)}  # before encoding hides it
    if any(map(needs_encoding, names.values())):
        names = {name: quote(shown, safe="").replace("-", "%2D") for name, shown in names.items()}
        flags = ["--encoded", *flags]
    for name, share in failing.items():
        flags += ["--failing", names[name], _decimal(share)]
    ids = [names[name] for name in ids]
    return shlex.join(["casegate", "accept", *ids, "-p", request.suite, *flags])


def _arguments(change: AcceptedChange) -> tuple[list[str], list[str]]:
    """Return the case ids and the flags that spell the change out."""
    if isinstance(change, Rename):
        return [change.was, change.id], ["--rename"]
    if isinstance(change, SuiteRename):
        return [], ["--rename-suite", change.was]
    if isinstance(change, Drift):
        return [], ["--drift", change.was]
    if isinstance(change, MethodChange):
        return [], ["--method", change.definition]
    if isinstance(change, BulkChange):
        return [], ["--all", change.kind, "--matching", change.matching]
    figures = [*_figure("--from", change.base), *_figure("--to", change.to)]
    if not isinstance(change, CaseChange):
        return [], [f"--{change.kind}", *figures]
    if change.definition:
        figures += ["--definition", change.definition]
    return [change.id], ["--as", change.kind, *figures]


def _figure(flag: str, value: float | None) -> list[str]:
    return [] if value is None else [flag, _decimal(value)]


def _decimal(value: float) -> str:
    return f"{rounded_down(value):.6f}".rstrip("0").rstrip(".")


def needs_encoding(name: str) -> bool:
    """Return True for an id that a report would alter, or that would read as an option."""
    return not name.isprintable() or name.startswith("-") or "##[" in name or "  " in name
