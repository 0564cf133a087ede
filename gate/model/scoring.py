"""The one rule for whether a case was measured, and what it scored.

A record keeps the runner's raw values. `normalize` scores a case by the defaults as it is read, and
`scored` gives the view under a suite's settings, which is what every comparison works on.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import repeat
from math import isnan
from typing import Any, TypeGuard

from gate.model.case import (
    NOT_APPLICABLE,
    SKIPPED,
    Case,
    RawScore,
    Score,
    is_score,
    judge_name,
    mark_incomplete,
)
from gate.model.policy import NO_SETTING, OWN_SCORE, JudgeSetting, Policy, Scale
from gate.support.text import one_form

SCORE_MISSING, SCORE_INVALID, NO_SCORES = "ScoreMissing", "ScoreInvalid", "NoScores"
SCORING_ERRORS = (SCORE_MISSING, SCORE_INVALID, NO_SCORES)
ROUNDING_ERROR = 1e-6  # single precision, as in a cosine of embeddings, is off by about 1e-7
_LARGEST = 1e100
_DEFAULTS = Policy()


def normalize(case: Case) -> Case:
    """Score a case in place, by the defaults. Its judges keep their raw values."""
    if not case["id"].isascii() and case["id"] != one_form(case["id"]):
        case["spelling"], case["id"] = case["id"], one_form(case["id"])
    if "usage" in case and (usage := case["usage"]) and not usage.keys() & {"agent", "verifier"}:
        case["usage"] = {"agent": usage}
    score, judges = case.get("score"), case.get("scores")
    if judges and len(judges) > 1:
        _number_namesakes(judges)
    if case.get("error") or case.get("complete") is False:
        if score is not None:
            case["raw_score"] = score
        mark_incomplete(case, case.get("error") or "Incomplete")
    elif type(score) is float and 0 <= score <= 1 and (not judges or _needs_no_scoring(judges)):
        case["complete"] = True  # the next branch would do too, but this is most of a large run
    elif is_score(score) and _needs_no_scoring(judges or []):
        case["score"], case["complete"] = float(score), True
    elif _score(case, _DEFAULTS) != (judges or []):
        case["adjusted"] = True
    return case


def are_normal(cases: list[Any], keys: frozenset[str]) -> bool:
    """Return True if `normalize` would change none of these cases, which have only these keys.

    It looks at whole columns, which is several times as quick as taking each case.
    """
    if not keys.isdisjoint(("scores", "usage", "error")) or not all(_column(cases, "complete")):
        return False
    scores = _column(cases, "score")
    if set(map(type, scores)) != {float} or not "".join(_column(cases, "id")).isascii():
        return False
    return min(scores) >= 0 and max(scores) <= 1 and not isnan(sum(scores))


def _column(cases: list[Any], key: str) -> list[Any]:
    return list(map(dict.get, cases, repeat(key)))


def _number_namesakes(judges: list[Score]) -> None:
    """Give judges that share a name one each, such as `contains` and `contains #2`."""
    seen: dict[str, int] = {}
    for judge in judges:
        name = judge_name(judge)
        seen[name] = seen.get(name, 0) + 1
        if seen[name] > 1:
            judge["name"] = f"{judge.get('name', '')} #{seen[name]}"


def _needs_no_scoring(judges: list[Score]) -> bool:
    for judge in judges:
        score = judge.get("score")
        if type(score) is float and 0 <= score <= 1:
            continue  # as nearly all do; the calls below would double the time of this loop
        if not is_score(score) and counts(judge):
            return False
    return True


def has_settings(policy: Policy) -> bool:
    lifts_errors = policy.failing_errors or policy.scored_errors
    return bool(policy.judges or lifts_errors or policy.assertions == "score")


def scored(case: Case, policy: Policy) -> Case:
    """Return a copy of the case as the policy reads it. Scoring that again changes nothing."""
    view, error = case.copy(), case.get("error")
    if error and any(fnmatchcase(error, kind) for kind in policy.failing_errors):
        view.update({"complete": True, "score": 0.0, "passed": False, "cut_short": True})
        view.update({"scores": None, "raw_score": None})
        return view
    assertion = case.get("assertion") if policy.assertions == "score" else None
    if error and not _is_lifted(case, policy, assertion):
        return case
    if error in SCORING_ERRORS:
        del view["error"]
        view.pop("error_message", None)
    if assertion:
        view["scores"] = [*(case.get("scores") or ()), assertion]
        view["assertion"], view["score_derived"] = None, True
    view["score"] = case.get("raw_score", case["score"])
    if judges := _score(view, policy, recompute=bool(assertion)):
        view["scores"] = judges
    return view


def _is_lifted(case: Case, policy: Policy, assertion: Score | None) -> bool:
    """Return True if the case's error need not keep it from being scored."""
    error = case.get("error")
    if error in SCORING_ERRORS or (assertion and assertion.get("score") == 0):
        return True
    return error in policy.scored_errors and case.get("raw_score") is not None


def _score(case: Case, policy: Policy, recompute: bool = False) -> list[Score]:
    """Set the case's score, or mark it incomplete. Return its judges as they were scored."""
    raw = case.get("scores") or []
    judges = [_scored_judge(judge, policy.setting_for(judge_name(judge))) for judge in raw]
    counted = [judge for judge in judges if counts(judge)]
    own = case.get("score")
    if own is not None:
        case["raw_score"] = own
    if unscored := [judge for judge in counted if not is_score(judge.get("score"))]:
        _not_a_score(case, f"judge {judge_name(unscored[-1])}", unscored[-1].get("score"))
        return judges
    if "raw_passed" in case:
        case["passed"] = case.pop("raw_passed")
    if any(
        "raw_weight" in judge or counts(was) != counts(judge)
        for was, judge in zip(raw, judges, strict=True)
    ):
        _forget_uncounted_failures(case, judges)
    stale = case.get("score_derived") and (recompute or judges != raw)
    value: float | None
    if counted and (own is None or stale):
        value = _weighted_mean(counted)
        case["score_derived"] = True
        case.pop("raw_score", None)  # the judges hold the raw values
    else:
        is_own = not case.get("score_derived")
        scale = policy.judges.get(OWN_SCORE, NO_SETTING).scale if is_own else None
        value = _on_scale(None if stale else own, scale, case.get("passed"))
    if value is None and own is not None and not stale:
        _not_a_score(case, "the case", own)
    elif value is None:
        _no_scores(case, judges, policy)
    else:
        case["score"], case["complete"] = value, True
        if value == own:
            case.pop("raw_score", None)
    return judges


def _as_given(judge: Score, scale: Scale | None) -> Score:
    """Undo a reader's own conversion of a value, where the suite has a scale for that value."""
    if scale is None or "given" not in judge:
        return judge
    is_label = judge.get("weight") == 0  # only a scale makes it count
    if not is_label and _on_scale(judge["given"], scale, None) is None:
        return judge
    restored: Score = judge | {"raw": judge["given"]}
    if is_label:
        del restored["weight"]
    if isinstance(judge["given"], str):
        restored.pop("passed", None)  # that verdict was the reader's reading of the word
    return restored


def _scored_judge(judge: Score, setting: JudgeSetting) -> Score:
    judge = _as_given(judge, setting.scale)
    value: RawScore = raw_value(judge)
    if "raw_weight" in judge:
        judge = judge.copy()
        judge["weight"] = judge.pop("raw_weight")
    if setting.report_only and judge.get("weight") != 0:
        return judge | {"score": value, "weight": 0, "raw_weight": judge.get("weight") or 1}
    if not counts(judge):
        return judge
    if is_missing(value):
        return judge | {"score": None, "status": NOT_APPLICABLE} if setting.optional else judge
    score = _on_scale(value, setting.scale, judge.get("passed"))
    if score is None:
        # Off its scale. A number from 0 to 1 must not pass for a score on the way to the message.
        return judge | {"score": None if is_score(value) else value, "raw": value}
    if isinstance(setting.scale, dict) and as_word(value) in setting.scale:
        judge = judge | {"word": as_word(value)}
    if score == judge.get("score") and is_score(judge.get("score")):
        return judge
    return judge | {"score": score, "raw": value}


def _on_scale(value: Any, scale: Scale | None, passed: bool | None) -> float | None:
    """Return the value as a score from 0 to 1, else the runner's verdict on it, else None."""
    if is_missing(value):
        return None
    if isinstance(scale, dict):
        if (word := as_word(value)) in scale:
            return scale[word]
    elif is_number(value):
        worst, best = scale or (0, 1)
        share = (value - worst) / (best - worst)
        if -ROUNDING_ERROR <= share <= 1 + ROUNDING_ERROR:
            return min(1.0, max(0.0, float(share)))
    return None if passed is None else float(passed)


def _weighted_mean(judges: Sequence[Score]) -> float:
    weights = [abs(judge.get("weight") or 1) for judge in judges]
    total = sum(w * (judge["score"] or 0.0) for w, judge in zip(weights, judges, strict=True))
    return min(1.0, total / sum(weights))


def _forget_uncounted_failures(case: Case, judges: Sequence[Score]) -> None:
    """Take back the runner's verdict, if a judge that does not count may have decided it."""
    if case.get("passed") is not False:
        return
    if any(judge.get("passed") is False for judge in judges if counts(judge)):
        return
    if any(judge.get("passed") is False for judge in judges):
        stated = [judge.get("passed") for judge in judges if counts(judge)]
        case["raw_passed"] = False
        case["passed"] = True if stated and all(stated) else None


def _no_scores(case: Case, judges: Sequence[Score], policy: Policy) -> None:
    if any(policy.setting_for(judge_name(judge)).optional for judge in judges):
        mark_incomplete(case, SKIPPED, "None of its judges applies.")
    else:
        mark_incomplete(case, NO_SCORES, "The case has no `score`, and no judge gave one.")


def _not_a_score(case: Case, who: str, value: object) -> None:
    if value is None:
        mark_incomplete(case, SCORE_MISSING, f"{who} returned no score on its scale.")
    else:
        shown = f"the text {value!r}" if isinstance(value, str) else repr(value)
        message = f"{who} scored {shown}, which is not a number from 0 to 1."
        mark_incomplete(case, SCORE_INVALID, message)


def counts(judge: Score) -> bool:
    """Return True if the judge is part of its case's score, or would be if it had given one."""
    if judge.get("weight") == 0:
        return False
    if is_score(judge.get("score")):
        return True
    parts = [judge, *(judge.get("criteria") or ())]
    applies = [part.get("status") != NOT_APPLICABLE for part in parts]
    return applies[0] and any(applies[1:] or [True])


def raw_value(judge: Score) -> Any:
    return judge.get("raw", judge.get("word", judge.get("score")))


def is_number(value: object) -> TypeGuard[float]:
    """Return True for a number that sums can be done with. True and False are not numbers here."""
    return (type(value) is float or type(value) is int) and abs(value) < _LARGEST


def is_missing(value: object) -> bool:
    return value is None or (isinstance(value, float) and isnan(value))


def as_word(value: object) -> str:
    """Return a value as the key that a scale of words has for it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if is_number(value) else str(value).strip()
