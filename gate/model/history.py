"""What the history branch holds of a suite beside its log: all that a check needs, in one file."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from pydantic_core import to_json

from gate.model import migrations, schema
from gate.model.baseline import Baseline, dump_baseline, parse_baseline
from gate.model.entry import BaselineEntry, entry_scores
from gate.model.history_log import THE_SUITE
from gate.support.errors import Refusal
from gate.support.files import decode, parse_json
from gate.support.hashing import digest
from gate.support.secrets import Redactor

INDEX = "history.json"
STATE = "state.json"
FRESH_FOR = timedelta(days=1)  # how long the default branch's own trials speak for it


@dataclass(frozen=True)
class Known:
    """A fall on the default branch that nobody has fixed or accepted."""

    began: list[str]  # the commits among which it began, oldest first; none for a drift
    found_at: str = ""
    measured_at: str | None = None  # None while fresh trials of the checked state have not shown it
    outage: bool = False  # most of the suite fell at once


@dataclass(frozen=True)
class Move:
    """An update that changed what a suite is held to. Older commits keep what came before it."""

    commit: str  # of the default branch
    before: str | None = None  # the commit of the history branch that holds the earlier state
    folder: str = ""  # in that commit


@dataclass(frozen=True)
class BaselineFile:
    """What is known of baseline.json, which may lag behind the history or be edited by hand."""

    mark: str | None = None  # of the file as the latest update found it
    entries: dict[str, str] = field(default_factory=dict)  # the marks of its entries
    proposed: dict[str, int] = field(default_factory=dict)  # marks since, with their update
    behind: dict[str, int] = field(default_factory=dict)  # cases that moved since, likewise


@dataclass(frozen=True)
class Facts:
    """The bookkeeping of a suite's history."""

    suite: str = ""  # its key: see `key_of`
    number: int = 0  # of the latest update
    commit: str = ""  # of the default branch, at that update
    digest: str | None = None  # the state of which a whole run was last recorded
    measured_at: str | None = None  # when that run began
    checked: str | None = None  # the state that `known` and `asked` speak for
    conditions: str | None = None  # the agent, variables and secrets in that state
    agent: str | None = None
    answered: int = 0  # the latest update that measured something on request
    asked: dict[str, str] = field(default_factory=dict)  # when each case was measured on request
    known: dict[str, Known] = field(default_factory=dict)
    recovered: dict[str, str] = field(default_factory=dict)  # when each known regression last ended
    moves: list[Move] = field(default_factory=list)
    since_move: list[str] = field(default_factory=list)  # the commits recorded from the last on
    file: BaselineFile = field(default_factory=BaselineFile)
    logs: list[str] = field(default_factory=list)  # the log's files
    samples: str | None = None  # their file
    dropped: list[int] = field(default_factory=list)  # updates of commits lost to a force push
    joined: dict[str, list[int]] = field(default_factory=dict)  # the update of each case's trials


@dataclass(frozen=True)
class SuiteHistory:
    baseline: Baseline  # what the suite is held to: each case's first trials at its level
    facts: Facts
    fallen: dict[str, BaselineEntry] = field(default_factory=dict)  # known regressions, as they are

    @property
    def known(self) -> dict[str, Known]:
        return self.facts.known

    @property
    def folder(self) -> str:
        return folder_of(self.facts.suite)

    @property
    def in_outage(self) -> bool:
        return THE_SUITE in self.known and self.known[THE_SUITE].outage

    def with_facts(self, **changes: Any) -> "SuiteHistory":
        return replace(self, facts=replace(self.facts, **changes))


def key_of(project: str, suite: str) -> str:
    """Return what the branch calls a suite. Projects in subfolders of one repository share it."""
    return f"{project}/:{suite}" if project else suite


def project_of(key: str) -> str:
    project, separator, _ = key.partition("/:")
    return project if separator else ""


def folder_of(suite: str) -> str:
    """Return the suite's folder on the branch. No two names share one, on any file system."""
    plain = "-".join(re.findall(r"[a-z0-9]+", suite.lower()))[:48]
    return f"suites/{plain}" if plain == suite else f"suites/{plain}_{digest(suite)[:8]}"


def is_within(span: timedelta, time: str | None, now: str) -> bool:
    """Return True if the time lies less than that long ago."""
    try:
        age = datetime.fromisoformat(now) - datetime.fromisoformat(time or "")
    except (ValueError, TypeError):
        return False
    return abs(age) < span


def is_fresh(time: str | None, now: str) -> bool:
    return is_within(FRESH_FOR, time, now)


def parse_history(data: bytes, name: str) -> SuiteHistory:
    document = versioned(data, name)
    parts = [document.get(key) for key in ("facts", "baseline")]
    if not all(isinstance(part, dict) for part in [*parts, document.get("fallen", {})]):
        raise Refusal(f"{name} is not laid out as a history.")
    facts = schema.validated(Facts, document["facts"], name)
    baseline = parse_baseline(document["baseline"], name)
    fallen = parse_baseline(document["fallen"], name).by_id() if "fallen" in document else {}
    for entry in baseline.entries:
        if len(facts.joined.get(entry["id"], ())) != len(entry_scores(entry)):
            raise Refusal(f"{name} does not say where the trials of {entry['id']} come from.")
    if not facts.known.keys() - {THE_SUITE} <= fallen.keys() <= facts.joined.keys():
        raise Refusal(f"{name} lacks the trials of a known regression.")
    return SuiteHistory(baseline, facts, fallen)


def versioned(data: bytes, name: str) -> migrations.Document:
    """Return a JSON file of the branch, as the current version has it."""
    document = parse_json(decode(data, name), name)
    if not isinstance(document, dict):
        raise Refusal(f"{name} is not a JSON object.")
    return migrations.HISTORY.upgrade(document, document.get("format"), name)


def dump_history(history: SuiteHistory, redactor: Redactor) -> str:
    facts = redactor.data(schema.without_blanks(history.facts))
    lines = ",\n".join(f'"{key}": {to_json(value).decode()}' for key, value in facts.items())
    parts = {"facts": f"{{\n{lines}\n}}", "baseline": dump_baseline(history.baseline, redactor)}
    if history.fallen:
        parts["fallen"] = dump_baseline(Baseline(list(history.fallen.values())), redactor)
    body = ",\n".join(f'"{key}": {text.rstrip()}' for key, text in parts.items())
    return f'{{"format": {migrations.HISTORY.version},\n{body}}}\n'


@dataclass(frozen=True)
class Record:
    """What one update adds to the branch, as text, so that it can pass from job to job."""

    suite: str
    aliases: list[str]  # its baseline's path, then its former names
    after: int  # the number of the update that it follows
    line: str  # for the log
    was: str | None = None  # the name that the history has it under
    state: str | None = None  # None for a commit that a later one has overtaken
    samples: str | None = None  # None if they stay as they are
    retired: list[str] = field(default_factory=list)  # suites that the config no longer has
    is_urgent: bool = False  # it moves a level or finds a regression, so it must not be lost
