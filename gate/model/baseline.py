"""baseline.json: what each case is expected to score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, cast

from gate.model import migrations, schema
from gate.model.acceptance import Acceptance, as_document, parse_acceptance
from gate.model.case import NOT_APPLICABLE, Case, Score, duplicate_ids, is_score
from gate.model.migrations import Document
from gate.model.run import Candidate, Run, new_run
from gate.support.errors import Refusal
from gate.support.fast_validator import Unchecked
from gate.support.numbers import mean
from gate.support.secrets import Redactor

_KEPT = ("id", "complete", "score", "fingerprint", "file", "selector", "legacy_id")
_KEPT_OF_JUDGE = ("name", "step", "score")


class BaselineEntry(Case, total=False):
    history: list[Annotated[float, Unchecked]]  # a calibrated case's scores, in the order measured


@dataclass(frozen=True)
class BaselineInfo:
    """What a baseline was made from."""

    suite: str | None = None
    runner: str | None = None
    digest: str | None = None  # of the state that it stands for
    setting: str | None = None
    own_files: str | None = None
    method: str | None = None
    runs: list[str] = field(default_factory=list)
    trials: int | None = None  # the length of a full history; set by calibration alone


@dataclass(frozen=True)
class Baseline:
    entries: list[BaselineEntry]
    info: BaselineInfo = field(default_factory=BaselineInfo)
    spent: list[Acceptance] = field(default_factory=list)
    id: str | None = None  # of the run that led
    candidate: Candidate = field(default_factory=Candidate)

    def by_id(self) -> dict[str, BaselineEntry]:
        return {entry["id"]: entry for entry in self.entries}

    def with_entries(self, entries: list[BaselineEntry]) -> "Baseline":
        return replace(self, entries=entries)


@dataclass(frozen=True)
class _Outline:
    id: str | None = None
    candidate: Candidate = field(default_factory=Candidate)
    casegate: BaselineInfo = field(default_factory=BaselineInfo)


def to_entry(case: Case) -> BaselineEntry:
    """Cut a case down to the keys that a baseline may hold, so that no model output gets in."""
    entry = _only(case, _KEPT)
    if judges := case.get("scores"):
        entry["scores"] = [_judge_entry(judge) for judge in judges]
    usage = case.get("usage") or {}
    if stated := {who: tokens for who, tokens in usage.items() if isinstance(tokens, dict)}:
        entry["usage"] = stated
    return cast(BaselineEntry, entry)


def _judge_entry(judge: Score) -> dict[str, Any]:
    entry = _only(judge, _KEPT_OF_JUDGE)
    if not is_score(judge.get("score")):
        entry |= {"score": None, "status": NOT_APPLICABLE}
    return entry


def _only(source: Any, keys: Sequence[str]) -> dict[str, Any]:
    return {key: source[key] for key in keys if source.get(key) is not None}


def baseline_score(entry: BaselineEntry) -> float | None:
    """Return the mean of the entry's history, else its one score."""
    history = entry.get("history")
    return mean(history) if history else entry["score"]


def entry_scores(entry: BaselineEntry) -> list[float]:
    """Return the entry's history, else its one score."""
    return entry.get("history") or [entry["score"] or 0.0]


def as_trials(baseline: Baseline) -> list[Run]:
    """Return the trials that a baseline holds, to judge it as a candidate."""
    runs = []
    for trial in range(baseline.info.trials or 1):
        cases: list[Case] = [
            entry | {"score": entry_scores(entry)[trial]}
            for entry in baseline.entries
            if trial < len(entry_scores(entry))
        ]
        run = new_run(cases, suite=baseline.info.suite, method=baseline.info.method)
        runs.append(replace(run, id=baseline.id, candidate=baseline.candidate))
    return runs


def for_one_file(baseline: Baseline, file: str, exists: Callable[[str], bool]) -> Baseline:
    """Leave out the cases of the other eval files, unless their file is gone."""
    files = {entry.get("file") for entry in baseline.entries} - {file}
    others = {name for name in files if name and exists(name)}
    return baseline.with_entries([e for e in baseline.entries if e.get("file") not in others])


def is_baseline(document: Document) -> bool:
    """Return True for a baseline that casegate wrote. Any run record may serve as one too."""
    own = document.get("casegate")
    return isinstance(own, dict) and bool(own.get("runs"))


def parse_baseline(document: Document, name: object) -> Baseline:
    document = schema.up_to_date(document, migrations.BASELINE, name)
    outline = schema.validated(_Outline, document, name)
    entries = schema.parse_cases(document["result"]["cases"], BaselineEntry, name)
    _require_whole(entries, name)
    stored = document.get("casegate", {}).get("spent", [])
    if not isinstance(stored, list):
        raise Refusal(f"{name}: casegate.spent is not a list.")
    spent = [parse_acceptance(one, "A spent acceptance in the baseline") for one in stored]
    return Baseline(entries, outline.casegate, spent, outline.id, outline.candidate)


def _require_whole(entries: list[BaselineEntry], name: object) -> None:
    if not entries:
        raise Refusal(f"{name} has no cases.")
    if twice := duplicate_ids(entries):
        raise Refusal(f"{name} holds the case {twice[0]} twice.")
    for entry in entries:
        if entry["score"] is None:
            raise Refusal(f"{name} has no valid score for {entry['id']}.")
        if "history" in entry and not all(map(is_score, entry["history"])):
            raise Refusal(f"{name}: the history of {entry['id']} holds more than scores.")


def load_baseline(data: bytes | None, name: str) -> Baseline | None:
    """Read a baseline's file, given None when there is none."""
    if data is None:
        return None
    try:
        return parse_baseline(schema.load_document(data, name), name)
    except Refusal as refusal:
        raise Refusal(
            f"Could not read the baseline. {refusal} To repair it, restore it from git, or delete "
            "it and run `casegate run` and `casegate baseline promote`, in a change that touches "
            "nothing else."
        ) from refusal


def dump_baseline(baseline: Baseline, redactor: Redactor) -> str:
    outline = schema.without_blanks(_Outline(baseline.id, baseline.candidate, baseline.info))
    own = {"format": migrations.BASELINE.version, "role": "trial"} | outline["casegate"]
    own["spent"] = [as_document(acceptance) for acceptance in baseline.spent]
    envelope = {"schema_version": schema.SCHEMA, "status": "completed"} | outline
    return schema.dump(envelope | {"casegate": own}, baseline.entries, redactor)
