"""The lines of casegate.toml that would let incomplete cases be scored."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import ceil, floor
from typing import Any

from gate.model.case import NOT_REPORTED, SKIPPED, Case, is_score, judge_name
from gate.model.failures import is_provider_failure
from gate.model.policy import OWN_SCORE
from gate.model.scoring import (
    SCORE_INVALID,
    SCORING_ERRORS,
    as_word,
    counts,
    is_missing,
    is_number,
    raw_value,
)

MOST_QUARANTINED = 3  # more broken cases than this have a cause that wants fixing
_MOST_WORDS = 12
_USUAL_SCALES = ((1, 5), (0, 5), (-1, 1), (1, 10), (0, 10), (0, 100))
_GOOD_WORD = re.compile(r"(?i)pass(ed)?|yes|true|good|ok|correct|safe|success|relevant|valid")
_COUNTER = re.compile(
    r"(?i)count|turns|steps|calls|tokens|latency|duration|seconds|cost|length|total|tests?_|\bn(um)?_"
)
_EXCEPTION = re.compile(r"\w+(Error|Exception|Exceeded)")
_NOT_THE_AGENT = (
    "AssertionError",
    "JudgeError",
    "GraderError",
    "ImportError",
    "ModuleNotFoundError",
)


@dataclass
class Cures:
    """Each setting as TOML, by its key."""

    suite: dict[str, str] = field(default_factory=dict)
    judges: dict[str, str] = field(default_factory=dict)
    quarantine: dict[str, str] = field(default_factory=dict)

    def as_toml(self, suite: str) -> list[str]:
        """Return lines that can be pasted at the end of the suite's own table."""
        lines = [f"{key} = {value}" for key, value in self.suite.items()]
        for name, table in (("judges", self.judges), ("quarantine", self.quarantine)):
            if table:
                lines.append(f"[suites.{toml_key(suite)}.{name}]")
                lines += [f"{toml_key(key)} = {value}" for key, value in table.items()]
        return lines


def cures_for(cases: Iterable[Case]) -> Cures:
    """Suggest settings from a run's cases. The complete ones show a judge's usual values."""
    cases = list(cases)
    incomplete = [c for c in cases if c["score"] is None and c.get("error") != SKIPPED]
    if not incomplete:
        return Cures()
    cures = Cures(judges=_judge_settings(cases, incomplete))
    if any(case.get("assertion") for case in incomplete):
        cures.suite["assertions"] = '"score"'
    raised = [case for case in incomplete if _raised(case)]
    scored_anyway = {_error(case) for case in raised if _timed_out_with_a_score(case)}
    failing = {_error(case) for case in raised if _may_be_the_agent(case)} - scored_anyway
    if scored_anyway:
        cures.suite["scored_errors"] = _toml(sorted(scored_anyway))
    if failing:
        comment = "# only if these are the agent's own failure; they score 0"
        cures.suite["failing_errors"] = f"{_toml(sorted(failing))}  {comment}"
    others = {case["id"] for case in raised if _error(case) not in scored_anyway | failing}
    if len(others) <= MOST_QUARANTINED and len(incomplete) < len(cases):
        cures.quarantine = dict.fromkeys(sorted(others), '"Say why it is broken"')
    return cures


def _error(case: Case) -> str:
    return case.get("error") or ""


def _raised(case: Case) -> bool:
    """Return True if the case ended on an error that will come again."""
    if _error(case) in (*SCORING_ERRORS, NOT_REPORTED) or case.get("assertion"):
        return False
    return not is_provider_failure(case) or _timed_out_with_a_score(case)


def _timed_out_with_a_score(case: Case) -> bool:
    return "Time" in _error(case) and is_score(case.get("raw_score"))


def _may_be_the_agent(case: Case) -> bool:
    return bool(_EXCEPTION.fullmatch(_error(case))) and _error(case) not in _NOT_THE_AGENT


def _judge_settings(cases: Sequence[Case], incomplete: Sequence[Case]) -> dict[str, str]:
    values: dict[str, list[Any]] = {}
    for case in cases:
        if case["score"] is not None or _error(case) in SCORING_ERRORS:
            for judge in filter(counts, case.get("scores") or ()):
                values.setdefault(judge_name(judge), []).append(raw_value(judge))
    settings = {}
    for case in incomplete:
        if _error(case) not in SCORING_ERRORS:
            continue
        judges = filter(counts, case.get("scores") or ())
        unscored = [judge_name(judge) for judge in judges if not is_score(judge.get("score"))]
        for name in unscored:
            if name not in settings:
                settings[name] = _setting(name, values[name])
        if not unscored and _error(case) == SCORE_INVALID and OWN_SCORE not in settings:
            own = [one.get("raw_score", one["score"]) for one in cases]
            if scale := _scale([value for value in own if not is_missing(value)]):
                settings[OWN_SCORE] = f"{{ scale = {scale} }}  # the case's own score"
    return settings


def _setting(name: str, values: list[Any]) -> str:
    given = [value for value in values if not is_missing(value)]
    optional = ["optional = true"] if len(given) < len(values) else []
    if all(map(is_score, given)):
        return "{ optional = true }"
    scale = _scale(given)
    if scale is None or _COUNTER.search(name):
        return "{ report_only = true }"
    order = "worst, then best" if scale.startswith("[") else "check each word's score"
    return f"{{ {', '.join([f'scale = {scale}', *optional])} }}  # {order}"


def _scale(values: list[Any]) -> str | None:
    """Return the likeliest scale that holds these values, as TOML."""
    if values and all(map(is_number, values)):
        low, high = min(values), max(values)
        fitting = (scale for scale in _USUAL_SCALES if scale[0] <= low and high <= scale[1])
        return _toml(list(next(fitting, (min(0, floor(low)), ceil(high)))))
    words = sorted({as_word(value) for value in values})
    if not 0 < len(words) <= _MOST_WORDS or not all(
        re.fullmatch(r"[\w .-]{1,24}", w) for w in words
    ):
        return None
    scores = (f"{toml_key(word)} = {int(bool(_GOOD_WORD.fullmatch(word)))}" for word in words)
    return f"{{ {', '.join(scores)} }}"


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml(name)


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
