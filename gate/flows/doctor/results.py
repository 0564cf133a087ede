"""What a sample says of a suite: its problems, the settings that cure them, and its cost."""

from dataclasses import replace
from typing import Any

from gate.flows.doctor.sample import Sample
from gate.model.case import SKIPPED, Case, judge_name
from gate.model.config import Suite, parse_config
from gate.model.cures import Cures, cures_for, toml_key
from gate.model.diagnosis import Diagnosis, Estimate, Problem
from gate.model.failures import is_provider_failure
from gate.model.policy import OWN_SCORE
from gate.model.prices import cost_of, missing_prices
from gate.model.scoring import ROUNDING_ERROR, counts, raw_value, scored
from gate.support.paths import CONFIG

_LONGEST_MESSAGE = 400


def add_results(diagnosis: Diagnosis, suite: Suite, sample: Sample) -> None:
    diagnosis.spent_usd = cost_of(sample.trials, suite.prices, sample.model)
    if lacks := missing_prices(sample.trials, suite.prices, sample.model):
        diagnosis.notes.append(
            f"The cost leaves out {', '.join(lacks)}. Add to {CONFIG}, in US dollars for a million "
            'tokens:\n[prices]\n"MODEL" = { input = 0.5, output = 2 }'
        )
    diagnosis.problems += map(Problem, dict.fromkeys(sample.problems))
    if not sample.ran and not diagnosis.problems:
        cause = "Every case was skipped." if sample.trials else f"{suite.path} holds no case."
        cure = "Check the suite's `path` and `args`, and whether it waits for a variable."
        diagnosis.problems.append(Problem(cause, cure))

    gated = [c for c in sample.ran if not suite.quarantine_reason(c["id"], c.get("tags") or ())]
    cured = _add_settings(diagnosis.settings, suite, gated)
    after = [scored(case, cured) for case in gated]
    before = [scored(case, suite) for case in gated]
    unreadable = [
        was
        for was, now in zip(before, after, strict=True)
        if _is_incomplete(was) and not _is_incomplete(now)
    ]
    for cause in _causes(unreadable):
        diagnosis.problems.append(Problem(cause, "The settings below cure that.", True))
    for cause, cases in _causes(list(filter(_is_incomplete, after))).items():
        diagnosis.problems.append(Problem(cause, _cure_for_errors(cases, after)))

    _note_off_scale(diagnosis, cured, after)
    diagnosis.scores = {case["id"]: scored(case, cured)["score"] for case in sample.ran}
    measured = [case for case in sample.ran if diagnosis.scores[case["id"]] is not None]
    if measured:
        diagnosis.estimate = _estimate(suite, sample, measured)
    if measured and not any(diagnosis.scores.values()):
        diagnosis.notes.append("Every case scored 0, and a case at 0 cannot regress.")


def _is_incomplete(case: Case) -> bool:
    return case["score"] is None and case.get("error") != SKIPPED


def _add_settings(settings: Cures, suite: Suite, cases: list[Case]) -> Suite:
    """Add the settings that make scores readable, and return the suite with them.

    Whether an error is the agent's own, or a case is broken, is for a person to say.
    """
    cures = cures_for(scored(case, suite) for case in cases)
    if "assertions" in cures.suite:
        settings.suite["assertions"] = cures.suite["assertions"]
        suite = replace(suite, assertions="score")
        cures = cures_for(scored(case, suite) for case in cases)
    settings.judges = cures.judges
    lines = ["[suites.x]", 'path = "."', *Cures(judges=cures.judges).as_toml("x")]
    judges = parse_config("\n".join(lines).encode()).suites["x"].judges
    return replace(suite, judges=suite.judges | judges)


def _note_off_scale(diagnosis: Diagnosis, suite: Suite, cases: list[Case]) -> None:
    """Name the numbers that have no scale, and so are scored by the runner's verdict alone."""
    values: dict[str, Any] = {}
    for case in cases:
        if case["score"] is not None:
            judges = filter(counts, case.get("scores") or ())
            own = {OWN_SCORE: case.get("raw_score")}
            raw = {judge_name(judge): raw_value(judge) for judge in judges} or own
            values |= {name: value for name, value in raw.items() if _is_off_scale(value)}
    for name, value in values.items():
        if suite.setting_for(name).scale is None:
            diagnosis.notes.append(
                f"{name} gave {value:g}, so it counts only as pass or fail. To gate on the number, "
                f"add under `judges`: {toml_key(name)} = {{ scale = [WORST, BEST] }}"
            )


def _is_off_scale(value: object) -> bool:
    return isinstance(value, int | float) and not -ROUNDING_ERROR <= value <= 1 + ROUNDING_ERROR


def _causes(cases: list[Case]) -> dict[str, list[Case]]:
    """Return the cases under one sentence for each kind of error."""
    by_error: dict[str | None, list[Case]] = {}
    for case in cases:
        by_error.setdefault(case.get("error"), []).append(case)
    causes = {}
    for error, alike in by_error.items():
        first, *others = dict.fromkeys(case["id"] for case in alike)
        names = f"{first} and {len(others)} more" if others else first
        message = " ".join((alike[0].get("error_message") or "").split())[:_LONGEST_MESSAGE]
        if not message.startswith(str(error)):
            message = f"{error}: {message}".removesuffix(": ")
        causes[f"No score for {names}.\n{message}"] = alike
    return causes


def _cure_for_errors(cases: list[Case], sample: list[Case]) -> str:
    if any(map(is_provider_failure, cases)):
        return "The model's service failed or refused. Check its key and its address."
    settings = cures_for([*cases, *(case for case in sample if not _is_incomplete(case))]).suite
    for key in ("scored_errors", "failing_errors"):
        if key in settings:
            return f"Fix that, or add to the suite in {CONFIG}:\n{key} = {settings[key]}"
    return "A check blocks on a case with no score. Fix it, or list it under `quarantine`."


def _estimate(suite: Suite, sample: Sample, measured: list[Case]) -> Estimate:
    factor = sample.size / len({case["id"] for case in measured})
    cost = cost_of(measured, suite.prices, sample.model)
    return Estimate(
        cases=sample.size,
        is_counted=sample.is_counted,
        cost_usd=None if cost is None else cost * factor,
        tokens=sum(map(_tokens, measured)) * factor or None,
        max_runs=suite.max_runs,
    )


def _tokens(case: Case) -> int:
    usage = case.get("usage") or {}
    parts = filter(None, (usage.get("agent"), usage.get("verifier")))
    return sum((part.get("input_tokens") or 0) + (part.get("output_tokens") or 0) for part in parts)
