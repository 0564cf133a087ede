"""What a job that judged passes to the job that publishes, through its artifact."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

from gate.github.artifacts import REPORT, files_of_run
from gate.github.baseline_pulls import Kind
from gate.github.client import Client
from gate.model.case import fingerprint
from gate.model.history import Record
from gate.model.report import Report
from gate.report.json import parse_report
from gate.support.files import decode, parse_json
from gate.support.validation import adapter, validating

HANDOVER = "handover.json"
Approval = Literal["awaited", "given"]


@dataclass(frozen=True)
class Handover:
    path: str | None = None  # the step's inputs, which tell a workflow's jobs apart
    agent: str | None = None
    kind: Kind | None = None  # set when there is a baseline to bring up to date
    files: dict[str, str | None] = field(default_factory=dict)
    needs_review: bool = False  # the files may only be proposed
    records: list[Record] = field(default_factory=list)  # for the history branch
    approval: Approval | None = None  # set when the verdict depends on one

    @property
    def key(self) -> str:
        """The name of its comment."""
        return fingerprint(self.path, self.agent)[-8:] if self.path or self.agent else "report"

    @property
    def by_pull_request(self) -> bool:
        return self.needs_review or self.kind == "rebaseline"


@dataclass(frozen=True)
class Judged:
    """All that one step found."""

    report: Report
    handover: Handover


def dump_handover(handover: Handover) -> str:
    return json.dumps(asdict(handover)) + "\n"


def judged_in_run(client: Client, run_id: int) -> list[Judged]:
    """Return the latest result of each job of a run. None of it can be trusted."""
    latest: dict[str, Judged] = {}
    for files in files_of_run(client, run_id, (REPORT, HANDOVER)):
        handover = _parse(files.get(HANDOVER, b"{}"))
        if REPORT in files and handover.key not in latest:
            latest[handover.key] = Judged(parse_report(files[REPORT], "The report"), handover)
    return list(latest.values())


def _parse(data: bytes) -> Handover:
    name = f"The artifact's {HANDOVER}"
    with validating(name, "Use the same version of casegate in every job."):
        return adapter(Handover).validate_python(parse_json(decode(data, name), name))
