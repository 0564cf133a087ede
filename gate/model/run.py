"""The run record: schema 10, with casegate's own facts under `casegate`."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from pydantic_core import to_json

from gate.model.case import Case, is_score, settle
from gate.support.errors import Refusal
from gate.support.fast_validator import validator
from gate.support.files import MAX_CASES, decode, parse_json
from gate.support.secrets import redacted
from gate.support.validation import validating

SCHEMA = 10
OLDEST_SCHEMA = 9
FORMAT = 1  # of everything under `casegate`, in runs and baselines
_BATCH = 200
_REPAIR = "Repair that field or write the file again."
_CASES = '\n "result": {\n  "cases": ['

# trial, calibration: the whole suite. confirmation, appeal: more evidence on a doubt. history: for a promotion.
Role = Literal["trial", "calibration", "confirmation", "appeal", "history"]
WHOLE_ROLES = ("trial", "calibration")


@dataclass
class Candidate:
    agent: str | None = None
    model: str | None = None
    recipe_git_commit_sha: str | None = None
    recipe_git_dirty: bool | None = None


@dataclass
class Result:
    cases: list[Case]
    completion_reason: str | None = None
    retries: list[Any] | None = None


@dataclass
class RunInfo:
    """How a run came to be."""

    format: int = FORMAT
    suite: str | None = None
    path: str | None = None
    only: str | None = None  # the one eval file that was run
    runner: str | None = None
    role: Role = "trial"
    launch: str | None = (
        None  # shared by the records of one start of the runner, and by what mends them
    )
    repeats: bool = False  # the launch gave several records, one a native repeat
    batch: str | None = None  # shared by the launches that answer one request for more evidence
    revision: int = (
        0  # a record that mends a launch's incomplete cases replaces the lower revisions
    )
    digest: str | None = None  # of everything that defines the measurement
    setting: str | None = None  # the part of it that is not in git: agent, arguments and `env`
    own_files: str | None = None  # the part of it that is the suite's own files
    fresh: Literal["drift", "release"] | None = (
        None  # measured anew on purpose; earlier runs are not pooled with it
    )
    shard: tuple[int, int] | None = None
    partial: bool = False
    ad_hoc: bool = False  # run with arguments that the config does not hold
    doubtful: bool = (
        False  # made by a fork, handed over, or its files changed while it ran; never reused
    )
    replay: bool = False
    method: str | None = None
    crashed: bool = False
    interrupted: bool = False  # ended early by a signal or the timeout
    lists_all: bool = False
    problems: list[str] = field(default_factory=list)
    # In a baseline only:
    runs: list[str] = field(default_factory=list)
    trials: int | None = None  # the length of a full history; set by calibration alone
    spent: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Run:
    schema_version: int
    result: Result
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


_VALIDATOR = validator(Run)


def is_record(document: dict[str, Any]) -> bool:
    return "schema_version" in document and "result" in document


def parse_run(document: dict[str, Any], name: object) -> Run:
    """The one way in for cases from any source, so all are validated and settled alike."""
    _check_versions(document, name)
    result = document.get("result")
    raw = result.get("cases") if isinstance(result, dict) else None
    if not isinstance(result, dict) or not isinstance(raw, list):
        raise Refusal(f"{name} has no list at result.cases. Write the file again.")
    if len(raw) > MAX_CASES:
        raise Refusal(f"{name} holds more than the limit of {MAX_CASES:,} cases. Split the suite.")
    envelope = {key: value for key, value in document.items() if value is not None}
    retries = (
        result.get("retries") if isinstance(result.get("retries"), list) else None
    )  # its layout is not published
    with validating(name, _REPAIR):
        run: Run = _VALIDATOR.validate_python(
            envelope | {"result": result | {"cases": [], "retries": retries}}
        )
    # In batches and in place: each batch's copy takes the memory that the last one freed, and is settled while cached.
    for start in range(0, len(raw), _BATCH):
        with validating(name, _REPAIR, first_index=start):
            batch = _VALIDATOR.validate_python(
                {"schema_version": SCHEMA, "result": {"cases": raw[start : start + _BATCH]}}
            )
        for case in batch.cases:
            if "history" in settle(case) and not all(map(is_score, case["history"])):
                raise Refusal(
                    f"{name}: a history holds something other than scores from 0 to 1. Calibrate again."
                )
        raw[start : start + _BATCH] = batch.cases
    run.result.cases = raw
    if run.status != "completed" and not run.casegate.crashed:
        run.casegate.crashed = True
        run.casegate.problems.append("The runner did not finish.")
    return run


def _check_versions(document: dict[str, Any], name: object) -> None:
    schema = document.get("schema_version")
    stamp = document.get("casegate")
    own = stamp.get("format", FORMAT) if isinstance(stamp, dict) else FORMAT
    if not isinstance(schema, int) or schema < OLDEST_SCHEMA:
        raise Refusal(
            f"{name} is not schema {OLDEST_SCHEMA} or {SCHEMA}, the ones casegate reads. Run the suite again."
        )
    if schema > SCHEMA:
        raise Refusal(
            f"{name} is schema {schema}, newer than the {SCHEMA} that this casegate reads. Upgrade casegate."
        )
    if own != FORMAT:
        raise Refusal(
            f"{name} is in a newer casegate format than {FORMAT}, which this one reads. Upgrade casegate."
        )


def parse_record(data: bytes, name: object) -> Run:
    document = parse_json(decode(data, name), name)
    if not isinstance(document, dict) or not is_record(document):
        raise Refusal(f"{name} is not a run record (schema {OLDEST_SCHEMA} or {SCHEMA}).")
    return parse_run(document, name)


def _without_blanks(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in items if value is not None}


def dump_record(run: Run) -> str:
    """JSON with one case a line, so that a diff shows the cases that changed."""
    envelope = asdict(
        replace(run, result=replace(run.result, cases=[])), dict_factory=_without_blanks
    )
    envelope["casegate"] = {key: value for key, value in envelope["casegate"].items() if value}
    envelope["result"] = envelope.pop("result")
    opening, _, closing = (
        to_json(redacted(envelope), indent=1, inf_nan_mode="null").decode().partition(_CASES + "]")
    )
    cases = b",\n".join(to_json(case, inf_nan_mode="null") for case in redacted(run.cases)).decode()
    return f"{opening}{_CASES}\n{cases}\n  ]{closing}\n"
