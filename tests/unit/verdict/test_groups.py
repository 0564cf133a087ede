from dataclasses import replace

from gate.flows.compare import compare_trials
from gate.model.evidence import Evidence
from gate.model.policy import JudgeSetting, Policy
from gate.model.report import Group
from tests.records import run, verdict


def judged(tags=(), **judges):
    scores = [{"name": name, "score": score} for name, score in judges.items()]
    return {"scores": scores, "tags": list(tags)}


def test_judges_are_compared_on_the_cases_that_both_sides_have():
    base = {"a": judged(tone=1, turns=2), "b": judged(tone=0.5, turns=2), "gone": judged(tone=0)}
    head = {"a": judged(tone=0, turns=6, facts=1), "b": judged(tone=1, turns=2)}
    head["new"] = judged(tone=1)
    policy = Policy(judges={"turns": JudgeSetting(report_only=True)})
    report = compare_trials("suite", [run(base)], [run(head)], policy)
    assert report.by_judge == [
        Group("facts", None, 1, 1, 0, 0),
        Group("tone", 0.75, 0.5, 2, 1, 1),
        Group("turns", 2, 4, 2, 1, 0, report_only=True),
    ]


def test_a_case_counts_under_each_of_its_tags():
    head = {"a": judged(["x", "y"], j=0), "b": judged(["x"], j=1), "new": judged(["x", "z"], j=1)}
    assert verdict({"a": 1, "b": 1}, head).by_tag == [
        Group("x", 1, 0.5, 2, 0, 1),
        Group("y", 1, 0, 1, 0, 1),
        Group("z", None, 1, 1, 0, 0),
    ]


def test_reruns_are_shown_as_attempts_and_bias_no_group():
    past = judged(j=1) | {"history": [1, 0, 1, 1], "columns": {"j/score": [1, 0, 1, 1]}}
    first = run(dict.fromkeys("bcdef", judged(["x"], j=1)) | {"a": judged(["x"], j=0)})
    retries = [{"case": "a", "discarded": [{"kind": "RateLimit", "message": "429"}]}]
    first = replace(first, result=replace(first.result, retries=retries))
    later = [run({"a": one}, role="confirmation") for one in ({"error": "Timeout"}, judged(j=1))]
    report = verdict(dict.fromkeys("abcdef", past), Evidence([first], later))
    (tag,), (judge,) = report.by_tag, report.by_judge
    assert (tag.base, tag.candidate) == (judge.base, judge.candidate) == (0.75, round(5 / 6, 12))
    attempts = {diff.id: diff.attempts for diff in report.cases if diff.attempts}
    assert [one.get("error") or one["score"] for one in attempts.pop("a")] == [
        *("RateLimit", 0, "Timeout", 1)
    ]
    assert not attempts
