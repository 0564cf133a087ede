"""An acceptance: one small file that says a change is deliberate, and why."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, TypeVar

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


def new_acceptance(suite: str, reason: str, changes: list[AcceptedChange]) -> Acceptance:
    """Name a new acceptance. Its random ending keeps two pull requests from conflicting."""
    subject = getattr(changes[0], "id", changes[0].kind)
    words = re.findall(r"[a-z0-9]+", f"{suite} {subject}".lower())
    name = "-".join(filter(None, ["-".join(words)[:48], os.urandom(4).hex()]))
    return Acceptance(suite, reason.strip(), changes, name)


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
    cure = "Delete it and run `casegate accept` again."
    if not isinstance(document, dict):
        raise Refusal(f"{name} is not a JSON object. {cure}")
    document = migrations.ACCEPTANCE.upgrade(document, document.get("format", 1), name)
    with validating(name, cure):
        outline = adapter(_Outline).validate_python(document)
    with validating(f"{name}, in `changes`", cure):
        changes = [
            adapter(_class_of(one)).validate_python(_composed(one)) for one in outline.changes
        ]
    return Acceptance(outline.suite, outline.reason, changes, outline.id)


def _composed(change: Document) -> Document:
    """Return the change with its ids in the Unicode form that cases have."""
    ids = (key for key in ("id", "was") if isinstance(change.get(key), str))
    return change | {key: one_form(change[key]) for key in ids}


def _class_of(change: Document) -> type[AcceptedChange]:
    if change.get("matching"):
        return BulkChange
    return _CLASSES.get(str(change.get("kind")), RuleChange)


def load_acceptance(data: bytes, path: str) -> Acceptance:
    acceptance = parse_acceptance(parse_json(decode(data, path), path), path)
    return replace(acceptance, id=PurePosixPath(path).stem)


def as_document(acceptance: Acceptance) -> Document:
    document = without_blanks(acceptance)
    document["changes"] = [{"kind": change["kind"]} | change for change in document["changes"]]
    return document | {"format": migrations.ACCEPTANCE.version}


def dump_acceptance(acceptance: Acceptance) -> str:
    document = as_document(acceptance)
    del document["id"]  # the file's name holds it
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
