"""An acceptance: one small file that says a change is deliberate, and why."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from annotated_types import MinLen

from gate.model.policy import Amount
from gate.model.run import FORMAT, Run
from gate.support.errors import Refusal
from gate.support.files import decode, parse_json, write_whole
from gate.support.paths import ACCEPTED
from gate.support.secrets import redact
from gate.support.validation import adapter, validating

CASE_KINDS = ("regressed", "removed", "redefined")
Kind = Literal[
    "regressed",
    "removed",
    "redefined",
    "rename",
    "suite-drop",
    "suite-rename",
    "drift",
    "cost",
    "method",
]


@dataclass(frozen=True)
class Grant:
    """One accepted change."""

    kind: Kind
    id: str | None = None  # the case; None for the suite as a whole, or with `matching`
    base: Amount | None = None  # from this value in the baseline
    to: Amount | None = None  # down to this score, or up to this cost
    definition: str | None = None  # what a redefined case, or the way of measuring, has become
    was: str | None = None  # the name before a rename
    matching: str | None = None  # digests of the changes of this kind that it covers


@dataclass(frozen=True)
class Acceptance:
    suite: str
    reason: Annotated[str, MinLen(1)]
    changes: list[Grant] = field(default_factory=list)
    id: str = ""  # the file's name; a baseline lists the ids that it has spent
    format: int = FORMAT

    @property
    def path(self) -> str:
        return f"{ACCEPTED}/{self.id}.json"


def parse_acceptance(document: Any, name: str) -> Acceptance:
    with validating(name, "Delete it and run `casegate accept` again."):
        acceptance = adapter(Acceptance).validate_python(document)
    if acceptance.format != FORMAT:
        raise Refusal(
            f"{name} is in a newer format than {FORMAT}, which this casegate reads. Upgrade casegate."
        )
    return replace(acceptance, reason=redact(acceptance.reason))


def parse_file(data: bytes, path: str) -> Acceptance:
    return replace(parse_acceptance(parse_json(decode(data, path), path), path), id=Path(path).stem)


def as_document(acceptance: Acceptance) -> dict[str, Any]:
    document: dict[str, Any] = adapter(Acceptance).dump_python(acceptance, exclude_none=True)
    return document


def dump_file(acceptance: Acceptance) -> str:
    return (
        adapter(Acceptance)
        .dump_json(acceptance, exclude_none=True, exclude={"id"}, indent=2)
        .decode()
        + "\n"
    )


def new_acceptance(suite: str, reason: str, changes: list[Grant]) -> Acceptance:
    """The random ending keeps two pull requests from conflicting, and a second acceptance from being born spent."""
    words = re.findall(r"[a-z0-9]+", f"{suite} {changes[0].id or changes[0].kind}".lower())
    name = "-".join(filter(None, ["-".join(words)[:48], os.urandom(4).hex()]))
    return Acceptance(suite, redact(reason.strip()), changes, name)


def save(root: Path, acceptance: Acceptance) -> None:
    write_whole(root / acceptance.path, dump_file(acceptance))


def spent(baseline: Run | None) -> list[Acceptance]:
    documents = baseline.casegate.spent if baseline else []
    return [
        parse_acceptance(document, "A spent acceptance in the baseline") for document in documents
    ]


def unspent(acceptances: list[Acceptance], suite: str, baseline: Run | None) -> list[Acceptance]:
    """Until a suite's rename is promoted, what was accepted under its old name is its own too."""
    gone = {acceptance.id for acceptance in spent(baseline)}
    left = [acceptance for acceptance in acceptances if acceptance.id not in gone]
    names = {suite, *(grant.was for _, grant in grants(left, "suite-rename") if grant.id == suite)}
    return [acceptance for acceptance in left if acceptance.suite in names]


def grants(acceptances: list[Acceptance], *kinds: str) -> list[tuple[Acceptance, Grant]]:
    return [
        (acceptance, grant)
        for acceptance in acceptances
        for grant in acceptance.changes
        if grant.kind in kinds
    ]
