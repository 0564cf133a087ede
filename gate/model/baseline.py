"""baseline.json: what each case is expected to score."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from gate.model import migrations, schema
from gate.model.acceptance import Acceptance, as_document, parse_acceptance
from gate.model.case import duplicate_ids
from gate.model.entry import BaselineEntry, is_well_formed, trials_of
from gate.model.migrations import Document
from gate.model.run import Candidate, Run, new_run
from gate.support.errors import Refusal
from gate.support.secrets import Redactor

_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class BaselineInfo:
    """What a baseline was made from."""

    suite: str | None = None
    runner: str | None = None
    digest: str | None = None  # of the state that it stands for
    setting: str | None = None
    method: str | None = None
    runs: list[str] = field(default_factory=list)
    trials: int | None = None  # the length of a full history; set by calibration alone
    calibrated_on: str | None = None  # the date; a promotion keeps it
    # By measure, the share by which one trial's total may stray from the stored one by chance.
    usage_noise: dict[str, float] = field(default_factory=dict)
    dispersion: float | None = None  # how far whole runs move together; only a history knows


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


def as_trials(baseline: Baseline) -> list[Run]:
    """Return the trials that a baseline holds, to judge it as a candidate."""
    by_case = [trials_of(entry) for entry in baseline.entries]
    runs = []
    for index in range(max(map(len, by_case))):
        cases = [trials[index] | {"repeats": len(trials)} for trials in by_case if trials[index:]]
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
        if not is_well_formed(entry):
            raise Refusal(f"{name}: the trials of {entry['id']} hold more than scores.")


def load_baseline(data: bytes | None, name: str) -> Baseline | None:
    """Read a baseline's file, given None when there is none."""
    if data is None:
        return None
    if data.startswith(_LFS_POINTER):
        raise Refusal(
            f"{name} is stored in Git LFS, so its commit holds only a pointer. Take it out of "
            ".gitattributes and run `git add --renormalize .`, in a change of its own."
        )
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
    own = {"format": migrations.BASELINE.version} | outline["casegate"]
    own["spent"] = [as_document(acceptance) for acceptance in baseline.spent]
    envelope = {"schema_version": schema.SCHEMA, "status": "completed"} | outline
    return schema.dump(envelope | {"casegate": own}, baseline.entries, redactor)
