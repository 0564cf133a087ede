"""The lines of casegate.toml that would let incomplete cases be scored."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil, floor
from typing import Any

from gate.model.case import NOT_REPORTED, SKIPPED, Case, Score, is_score, judge_name
from gate.model.failures import is_provider_failure
from gate.model.policy import OWN_SCORE, Policy
from gate.model.scoring import (
    NO_SCORES,
    ROUNDING_ERROR,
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
_WORD = re.compile(r"[\w ./-]{1,24}")
_WORD_SCORES = {
    **dict.fromkeys(("pass", "passed", "yes", "true", "ok", "success", "correct", "valid"), 1),
    **dict.fromkeys(("excellent", "great", "good", "safe", "relevant"), 1),
    **dict.fromkeys(("partial", "partially", "fair", "medium", "maybe"), 0.5),
    **{"a": 1, "b": 0.75, "c": 0.5, "d": 0.25},
}
# A judge that has only passed so far will fail one day, and the other way round.
_OPPOSITES = (("pass", "fail"), ("passed", "failed"), ("yes", "no"), ("true", "false"))
_COUNTER_WORDS = {
    *("count", "counts", "n", "num", "tests", "turns", "steps", "calls", "tokens", "words"),
    *("latency", "duration", "seconds", "ms", "cost", "length", "total"),
}
_GRADE_WORDS = {"score", "grade", "rating", "quality"}
_EXCEPTION = re.compile(r"\w+(Error|Exception|Exceeded)")
_NOT_THE_AGENT = (
    "AssertionError",
    "CancelledError",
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

    def as_toml(self, suite: str, policy: Policy | None = None) -> list[str]:
        """Return lines that can be pasted at the end of the suite's own table.

        TOML allows no table twice, so one that the `policy` has already is only named.
        """
        lines = [f"{key} = {value}" for key, value in self.suite.items()]
        for name, table in (("judges", self.judges), ("quarantine", self.quarantine)):
            if table:
                header = f"[suites.{toml_key(suite)}.{name}]"
                lines.append(f"# In {header}:" if getattr(policy, name, None) else header)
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
    failing = set()
    if any(map(_reached_a_judge, cases)):  # or the set-up is broken, and all would score 0
        failing = {_error(case) for case in raised if _may_be_the_agent(case)} - scored_anyway
    if scored_anyway:
        cures.suite["scored_errors"] = _toml(sorted(scored_anyway))
    if failing:
        comment = "# only if these are the agent's own failure; they score 0"
        cures.suite["failing_errors"] = f"{_toml(sorted(failing))}  {comment}"
    others = {case["id"] for case in raised if _error(case) not in scored_anyway | failing}
    others |= {case["id"] for case in incomplete if _has_no_judge(case)}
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


def _reached_a_judge(case: Case) -> bool:
    """Return True if the case shows that the suite works. A 0 may itself come from an error."""
    if case["score"] is not None:
        return not (case["score"] == 0 and case.get("error"))
    return _error(case) in SCORING_ERRORS or bool(case.get("assertion"))


def _has_no_judge(case: Case) -> bool:
    return _error(case) == NO_SCORES and not case.get("assertion")


def _timed_out_with_a_score(case: Case) -> bool:
    return "Time" in _error(case) and is_score(case.get("raw_score"))


def _may_be_the_agent(case: Case) -> bool:
    return bool(_EXCEPTION.fullmatch(_error(case))) and _error(case) not in _NOT_THE_AGENT


def _judge_settings(cases: Sequence[Case], incomplete: Sequence[Case]) -> dict[str, str]:
    judged = [case for case in cases if case["score"] is not None or _error(case) in SCORING_ERRORS]
    by_name: dict[str, list[Score]] = {}
    for case in judged:
        for judge in filter(counts, case.get("scores") or ()):
            by_name.setdefault(judge_name(judge), []).append(judge)
    own = [case.get("raw_score", case["score"]) for case in judged if _has_own_score(case)]
    own = [value for value in own if not is_missing(value)]
    settings = {}
    for case in incomplete:
        if _error(case) not in SCORING_ERRORS:
            continue
        for judge in filter(counts, case.get("scores") or ()):
            name = judge_name(judge)
            if not is_score(judge.get("score")) and name not in settings:
                is_alone = len(by_name) == 1 and not own
                settings[name] = _setting(name, by_name[name], is_alone)
        if _has_own_score_off_scale(case) and OWN_SCORE not in settings:
            scale = _scale(own)
            settings[OWN_SCORE] = scale and f"{{ scale = {scale} }}  # the case's own score"
    return {name: setting for name, setting in settings.items() if setting}


def _has_own_score(case: Case) -> bool:
    return not case.get("score_derived")


def _has_own_score_off_scale(case: Case) -> bool:
    """Return True if the case's own score needs a scale, having no verdict to stand in for it."""
    value = case.get("raw_score")
    if is_missing(value) or not _has_own_score(case) or case.get("passed") is not None:
        return False
    return not (is_number(value) and -ROUNDING_ERROR <= value <= 1 + ROUNDING_ERROR)


def _setting(name: str, results: list[Score], is_alone: bool) -> str | None:
    """Return a judge's setting. A suite's only judge must still give scores under it."""
    present = [judge for judge in results if not is_missing(raw_value(judge))]
    values = [raw_value(judge) for judge in present]
    if all(map(is_score, values)):
        return "{ optional = true }" if values or not is_alone else None
    if not all(map(is_number, values)):
        values = [judge.get("given", raw_value(judge)) for judge in present]
    scale = _scale(values)
    if not is_alone and (scale is None or _is_counter(name, values)):
        return "{ report_only = true }"
    if scale is None:
        return None
    optional = ", optional = true" if len(present) < len(results) else ""
    order = "worst, then best" if scale.startswith("[") else "check each word's score"
    return f"{{ scale = {scale}{optional} }}  # {order}"


def _is_counter(name: str, values: list[Any]) -> bool:
    """Return True if a judge's name says that its numbers count something, as `toolCalls` does."""
    own_name = name.rpartition("/")[2]
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", own_name)}
    is_named_so = bool(words & _COUNTER_WORDS) and not words & _GRADE_WORDS
    return is_named_so and all(map(is_number, values))


def _scale(values: list[Any]) -> str | None:
    """Return the likeliest scale that holds these values, as TOML."""
    if all(map(is_number, values)):
        low, high = min(values), max(values)
        fitting = (scale for scale in _USUAL_SCALES if scale[0] <= low and high <= scale[1])
        return _toml(list(next(fitting, (min(0, floor(low)), ceil(high)))))
    scores = {as_word(value): _likely_score(value) for value in values}
    if len(scores) > _MOST_WORDS or not all(map(_WORD.fullmatch, scores)):
        return None
    scores |= {word: _likely_score(word) for word in _opposites(scores)}
    pairs = (f"{toml_key(word)} = {scores[word]:g}" for word in sorted(scores))
    return f"{{ {', '.join(pairs)} }}"


def _likely_score(value: Any) -> float:
    return value if is_score(value) else _WORD_SCORES.get(as_word(value).lower(), 0)


def _opposites(words: Collection[str]) -> Iterator[str]:
    """Yield both words of each pair that these have one of, spelt as that one is."""
    for pair in _OPPOSITES:
        for spell in (str.lower, str.upper, str.title):
            if any(spell(word) in words for word in pair):
                yield from map(spell, pair)


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml(name)


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
