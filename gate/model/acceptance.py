"""An acceptance: one small file that says a change is deliberate, and why.

A file may speak of several suites. It is then read as one acceptance a suite, all with its id.
"""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from gate.model import migrations
from gate.model.migrations import Document
from gate.model.policy import Amount
from gate.model.schema import without_blanks
from gate.support.errors import Refusal
from gate.support.files import decode, parse_json
from gate.support.paths import ACCEPTED
from gate.support.text import one_form
from gate.support.validation import Limits, adapter, validating

CaseKind = Literal["regressed", "removed", "redefined"]
CASE_KINDS: tuple[CaseKind, ...] = ("regressed", "removed", "redefined")
_CURE = "Delete it and run `casegate accept` again."


@dataclass(frozen=True)
class CaseChange:
    """One case regressed, was removed or was redefined."""

    kind: CaseKind
    id: str
    base: Amount | None = None  # from this score in the baseline
    to: Amount | None = None  # down to this score
    definition: str | None = None  # what a redefined case has become
    # The verdicts that may fall, each down to this share of passes. Left out, as when the score is
    # typed by hand, any may fall along with the score.
    failing: dict[str, Amount] | None = field(default=None, hash=False)


@dataclass(frozen=True)
class BulkChange:
    """Many cases changed in one way. Digests name them, so that they fit in one command."""

    kind: CaseKind
    matching: str
    # From format 1, whose digests name no verdicts and give a redefinition no score.
    scores_only: bool | None = None


@dataclass(frozen=True)
class Rename:
    id: str
    was: str
    kind: Literal["rename"] = "rename"


@dataclass(frozen=True)
class SuiteRename:
    id: str
    was: str
    kind: Literal["suite-rename"] = "suite-rename"


@dataclass(frozen=True)
class Drift:
    """One case fell between a release and the current baseline."""

    id: str
    was: str  # the release's tag
    base: Amount | None = None
    to: Amount | None = None
    kind: Literal["drift"] = "drift"


@dataclass(frozen=True)
class MethodChange:
    definition: str  # the new way of measuring
    kind: Literal["method"] = "method"


@dataclass(frozen=True)
class RuleChange:
    """A figure of the whole suite that a rule watches, such as its mean or its cost, moved."""

    kind: str  # the rule's
    base: Amount | None = None
    to: Amount | None = None


AcceptedChange = CaseChange | BulkChange | Rename | SuiteRename | Drift | MethodChange | RuleChange
Wanted = TypeVar("Wanted", bound=AcceptedChange)

_CLASSES: dict[str, type[AcceptedChange]] = {
    **dict.fromkeys(CASE_KINDS, CaseChange),
    "rename": Rename,
    "suite-rename": SuiteRename,
    "drift": Drift,
    "method": MethodChange,
}


@dataclass(frozen=True)
class Acceptance:
    suite: str
    reason: str
    changes: list[AcceptedChange] = field(default_factory=list)
    id: str = ""  # the file's name; a baseline lists the ids that it has spent

    @property
    def path(self) -> str:
        return f"{ACCEPTED}/{self.id}.json"


@dataclass(frozen=True)
class _Outline:
    suite: str
    reason: Annotated[str, Limits(min_length=1)]
    changes: list[dict[str, Any]] = field(default_factory=list)
    id: str = ""


class Accept(NamedTuple):
    """A change to accept, and its suite."""

    suite: str
    change: AcceptedChange


def new_acceptance(suite: str, reason: str, changes: list[AcceptedChange]) -> Acceptance:
    return new_acceptances([Accept(suite, change) for change in changes], reason)[0]


def new_acceptances(wanted: Sequence[Accept], reason: str, ending: str = "") -> list[Acceptance]:
    """Return the acceptances of a new file, one a suite.

    The ending of its name, random unless given, keeps two pull requests from conflicting.
    """
    suite, first = wanted[0]
    words = re.findall(r"[a-z0-9]+", f"{suite} {getattr(first, 'id', first.kind)}".lower())
    name = "-".join(filter(None, ["-".join(words)[:48], ending or os.urandom(4).hex()]))
    by_suite: dict[str, list[AcceptedChange]] = {}
    for suite, change in dict.fromkeys(wanted):
        by_suite.setdefault(suite, []).append(change)
    return [Acceptance(suite, reason.strip(), own, name) for suite, own in by_suite.items()]


def changes_of(
    acceptances: Iterable[Acceptance], wanted: type[Wanted]
) -> list[tuple[Acceptance, Wanted]]:
    """Return each change of that class, with the acceptance that holds it."""
    return [
        (acceptance, change)
        for acceptance in acceptances
        for change in acceptance.changes
        if isinstance(change, wanted)
    ]


def removed_ids(acceptances: Iterable[Acceptance]) -> set[str]:
    return {one.id for _, one in changes_of(acceptances, CaseChange) if one.kind == "removed"}


def former_names(acceptances: Iterable[Acceptance], suite: str) -> list[str]:
    return [rename.was for _, rename in changes_of(acceptances, SuiteRename) if rename.id == suite]


def unspent(
    acceptances: Sequence[Acceptance], suite: str, spent: Sequence[Acceptance]
) -> list[Acceptance]:
    """Return the suite's acceptances that still count, those under its former name included."""
    gone = {acceptance.id for acceptance in spent}
    left = [acceptance for acceptance in acceptances if acceptance.id not in gone]
    names = {suite, *former_names(left, suite)}
    return [acceptance for acceptance in left if acceptance.suite in names]


def parse_acceptance(document: Any, name: str) -> Acceptance:
    """Read the acceptance of one suite."""
    if not isinstance(document, dict):
        raise Refusal(f"{name} is not a JSON object. {_CURE}")
    document = migrations.ACCEPTANCE.upgrade(document, document.get("format", 1), name)
    with validating(name, _CURE):
        outline = adapter(_Outline).validate_python(document)
    with validating(f"{name}, in `changes`", _CURE):
        changes = [_parse_change(one) for one in outline.changes]
    return Acceptance(outline.suite, outline.reason, changes, outline.id)


def _parse_change(change: Document) -> AcceptedChange:
    return adapter(_class_of(change)).validate_python(_composed(change))


def _composed(change: Document) -> Document:
    """Return the change with its ids in the Unicode form that cases have."""
    ids = (key for key in ("id", "was") if isinstance(change.get(key), str))
    return change | {key: one_form(change[key]) for key in ids}


def _class_of(change: Document) -> type[AcceptedChange]:
    if change.get("matching"):
        return BulkChange
    return _CLASSES.get(str(change.get("kind")), RuleChange)


def parse_changes(by_suite: Any, name: str, cure: str) -> list[Accept]:
    """Read a list of changes for each suite, as `changes_by_suite` writes them."""
    with validating(name, cure):
        lists = adapter(dict[str, list[Document]]).validate_python(by_suite)
        wanted = [Accept(suite, _parse_change(one)) for suite in lists for one in lists[suite]]
    if not wanted:
        raise Refusal(f"{name} holds no change. {cure}")
    return wanted


def load_acceptances(data: bytes, path: str) -> list[Acceptance]:
    """Read a file: one acceptance for each suite that it names."""
    document = parse_json(decode(data, path), path)
    parts = [document]
    if isinstance(document, dict):
        if not str(document.get("reason") or "").strip():
            raise Refusal(
                f'{path} gives no reason. Edit it, say after "reason" why the change is '
                "deliberate, and commit it."
            )
        if "suites" in document:
            with validating(f"{path}, in `suites`", _CURE):
                suites = adapter(dict[str, Any]).validate_python(document["suites"])
            parts = [document | {"suite": name, "changes": own} for name, own in suites.items()]
    return [replace(parse_acceptance(part, path), id=PurePosixPath(path).stem) for part in parts]


def change_document(change: AcceptedChange) -> Document:
    return {"kind": change.kind} | without_blanks(change)


def changes_by_suite(wanted: Iterable[Accept]) -> dict[str, list[Document]]:
    by_suite: dict[str, list[Document]] = {}
    for suite, change in wanted:
        by_suite.setdefault(suite, []).append(change_document(change))
    return by_suite


def as_document(acceptance: Acceptance) -> Document:
    changes = [change_document(change) for change in acceptance.changes]
    document = without_blanks(acceptance) | {"changes": changes}
    return document | {"format": migrations.ACCEPTANCE.version}


def dump_acceptance(*parts: Acceptance) -> str:
    """Write the file that holds these acceptances: the reason first, then a change a line."""
    first = parts[0]
    fields = [f'"reason": {_as_json(first.reason)}']
    if len(parts) == 1:
        fields += [f'"suite": {_as_json(first.suite)}', f'"changes": {_change_lines(first)}']
    else:
        suites = ",\n ".join(f"{_as_json(one.suite)}: {_change_lines(one)}" for one in parts)
        fields.append(f'"suites": {{\n {suites}}}')
    fields.append(f'"format": {migrations.ACCEPTANCE.version}')
    return "{\n " + ",\n ".join(fields) + "\n}\n"


def _change_lines(acceptance: Acceptance) -> str:
    lines = (_as_json(change_document(change)) for change in acceptance.changes)
    return "[\n  " + ",\n  ".join(lines) + "\n ]"


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
