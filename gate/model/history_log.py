"""The log on the history branch: a line for each update, with every trial that it recorded."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json

from gate.model.case import is_score
from gate.model.run import Role
from gate.support.secrets import Redactor
from gate.support.validation import adapter

# Why a case's level was set anew, or why it left or regained its level.
Event = Literal[
    "new", "improved", "accepted", "redefined", "remeasured", "removed", "regressed", "recovered"
]
THE_SUITE = ""  # among case ids, this stands for the suite as a whole
DECIMALS = 4


@dataclass(frozen=True)
class Observation:
    """One run that the default branch measured or reused."""

    run: str  # its launch, which counts once however often it is reused
    role: Role  # "trial" and "calibration" cover the suite; the others follow doubts
    time: str
    scores: dict[str, float]
    # By case, the verdicts that say more than its score: 1 for a pass and 0 for a failure.
    verdicts: dict[str, dict[str, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Update:
    """What one `baseline update` recorded of one suite."""

    number: int  # from 1
    commit: str
    time: str
    subject: str = ""  # of the commit
    model: str | None = None
    observations: list[Observation] = field(default_factory=list)
    events: dict[str, Event] = field(default_factory=dict)  # by case
    renamed: dict[str, str] = field(default_factory=dict)  # the former id, by the new one
    is_merge: bool = True  # the state differs from that of the update before
    late: bool = False  # another update overtook it, so its trials are only kept


class Log(NamedTuple):
    updates: list[Update]  # oldest first, with every case under its latest id
    damaged: int = 0  # lines that could not be read


def dump_update(update: Update, redactor: Redactor) -> str:
    """Return the update's line. Ids stand apart from scores, so that git stores them once."""
    cases = sorted({name for one in update.observations for name in one.scores})
    observations = [_as_row(one, cases) for one in update.observations]
    return redactor.json(vars(update) | {"cases": cases, "observations": observations}, None) + "\n"


def _as_row(observation: Observation, cases: list[str]) -> dict[str, Any]:
    scores, verdicts = observation.scores, observation.verdicts
    judges = sorted({judge for own in verdicts.values() for judge in own})
    return vars(observation) | {
        "scores": [_short(scores.get(name)) for name in cases],
        "verdicts": {
            judge: [_short(verdicts.get(name, {}).get(judge)) for name in cases] for judge in judges
        },
    }


def _short(score: float | None) -> float | None:
    if score is None:
        return None
    return int(score) if score in (0, 1) else round(score, DECIMALS)


def parse_update(line: bytes) -> Update:
    """Read one line, or raise ValueError."""
    try:
        document = from_json(line)
        rows = [_from_row(row, document["cases"]) for row in document["observations"]]
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("it is not laid out as an update") from error
    update: Update = adapter(Update).validate_python(document | {"observations": rows})
    return update


def _from_row(row: dict[str, Any], cases: list[str]) -> dict[str, Any]:
    verdicts: dict[str, dict[str, float]] = {}
    for judge, column in row["verdicts"].items():
        for name, outcome in _by_case(cases, column).items():
            verdicts.setdefault(name, {})[judge] = outcome
    return row | {"scores": _by_case(cases, row["scores"]), "verdicts": verdicts}


def _by_case(cases: list[str], column: list[Any]) -> dict[str, float]:
    if not all(map(is_score, set(column) - {None})):
        raise ValueError("a score is not from 0 to 1")
    return {name: score for name, score in zip(cases, column, strict=True) if score is not None}


def parse_log(lines: Iterable[bytes], dropped: Collection[int] = ()) -> Log:
    """Read a log, without the updates of those numbers. A damaged line costs only itself."""
    updates, damaged = [], 0
    for line in lines:
        try:
            updates.append(parse_update(line))
        except ValueError:
            damaged += 1
    updates = [update for update in updates if update.number not in dropped]
    for position, update in enumerate(updates):
        if update.renamed:
            rename_cases(updates[:position], update.renamed)
    return Log(updates, damaged)


def rename_cases(updates: Iterable[Update], renamed: dict[str, str]) -> None:
    """Give the cases their new ids, in place."""
    for update in updates:
        tables: list[dict[str, Any]] = [update.events]
        for observation in update.observations:
            tables += [observation.scores, observation.verdicts]
        for table in tables:
            table.update({new: table.pop(old) for new, old in renamed.items() if old in table})
