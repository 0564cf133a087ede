"""The run record: one trial of a suite, with casegate's own facts under `casegate`."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from gate.model import migrations, schema
from gate.model.case import Case
from gate.model.migrations import Document
from gate.support.secrets import Redactor

# trial, calibration: the whole suite. confirmation: extra trials that the statistics asked for.
# appeal: extra trials that a person asked for. history: extra trials for a promotion.
# recheck: the default branch's own fresh trials of what may have fallen there.
Role = Literal["trial", "calibration", "confirmation", "appeal", "history", "recheck"]
WHOLE_ROLES: tuple[Role, ...] = ("trial", "calibration")
Fresh = Literal["drift", "release"]


@dataclass(frozen=True)
class Candidate:
    agent: str | None = None
    model: str | None = None
    recipe_git_commit_sha: str | None = None
    recipe_git_dirty: bool | None = None


@dataclass(frozen=True)
class RunResult:
    cases: list[Case]
    completion_reason: str | None = None
    retries: list[Any] | None = None


@dataclass(frozen=True)
class RunInfo:
    """How a run came to be."""

    suite: str | None = None
    path: str | None = None
    only: str | None = None  # the one eval file that was run
    selection: list[str] = field(default_factory=list)  # the patterns of `--only`
    runner: str | None = None
    role: Role = "trial"
    launch: str | None = None  # shared by the records of one launch, and by their revisions
    repeats: bool = False  # the launch gave several records, one a native repeat
    series: str | None = None  # shared by the trials of one `run --trials`
    batch: str | None = None  # shared by the launches that answer one request for extra trials
    revision: int = 0  # a record that fills in a launch's missing cases replaces lower revisions
    digest: str | None = None  # of the state that it measured
    setting: str | None = None  # of the part of that state which is not in git
    content: str | None = None  # of the part which is
    models: str | None = None  # of the variables that seem to choose a model, declared or not
    fresh: Fresh | None = None  # measured anew on purpose; earlier runs are not pooled with it
    shard: tuple[int, int] | None = None
    partial: bool = False
    ad_hoc: bool = False  # run with arguments that the config does not hold
    doubtful: bool = False  # made by a fork, handed over, or its files changed; never reused
    replay: bool = False
    method: str | None = None
    crashed: bool = False
    interrupted: bool = False  # ended early by a signal or the timeout
    lists_all: bool = False
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Run:
    schema_version: int
    result: RunResult
    id: str | None = None
    status: str | None = "completed"
    started_at: str | None = None
    completed_at: str | None = None
    candidate: Candidate = field(default_factory=Candidate)
    trial: dict[str, int] | None = None
    casegate: RunInfo = field(default_factory=RunInfo)

    @property
    def cases(self) -> list[Case]:
        return self.result.cases

    @property
    def commit(self) -> str | None:
        return self.candidate.recipe_git_commit_sha

    def with_cases(self, cases: list[Case]) -> "Run":
        return replace(self, result=replace(self.result, cases=cases))

    def with_info(self, **changes: Any) -> "Run":
        return replace(self, casegate=replace(self.casegate, **changes))


def new_run(cases: list[Case], **info: Any) -> Run:
    return Run(schema.SCHEMA, RunResult(cases), casegate=RunInfo(**info))


def parse_run(document: Document, name: object) -> Run:
    document = schema.up_to_date(document, migrations.RUN, name)
    result = document["result"]
    outline = result | {"cases": []}
    if not isinstance(result.get("retries"), list):  # its layout is not published
        outline["retries"] = None
    run = schema.validated(Run, document | {"result": outline}, name)
    if run.status != "completed" and not run.casegate.crashed:
        problems = [*run.casegate.problems, "The runner did not finish."]
        run = run.with_info(crashed=True, problems=problems)
    return run.with_cases(schema.parse_cases(result["cases"], Case, name))


def load_run(data: bytes, name: object) -> Run:
    return parse_run(schema.load_document(data, name), name)


def dump_run(run: Run, redactor: Redactor) -> str:
    envelope = schema.without_blanks(run.with_cases([]))
    envelope["casegate"] = {"format": migrations.RUN.version} | envelope["casegate"]
    return schema.dump(envelope, run.cases, redactor)
