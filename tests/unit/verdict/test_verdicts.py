"""The runner's own verdicts, and the settings for judges, errors, quarantine and floors."""

import json
import random
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate.model.acceptance import CaseChange, parse_acceptance
from gate.model.baseline import Baseline, BaselineInfo, dump_baseline, load_baseline
from gate.model.config import parse_config
from gate.model.entry import to_entry
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.report.phrases import outcome
from gate.support.secrets import Redactor
from gate.verdict.acceptances import bulk_change, open_changes
from gate.verdict.comparison import Comparison
from gate.verdict.confirmation import confirm
from gate.verdict.gate_edits import worsened
from gate.verdict.judge import judge, report_on
from gate.verdict.next_baseline import Promotion
from gate.verdict.policy_source import with_base_policy
from tests.records import accepting, baseline, only, run, verdict


def judged(passed=None, **scores):
    """A case. A judge's value is its score, or its score and the runner's verdict on it."""
    pairs = {name: one if isinstance(one, tuple) else (one, None) for name, one in scores.items()}
    judges = [{"name": name, "score": s, "passed": p} for name, (s, p) in pairs.items()]
    return {"scores": judges, "passed": passed}


def suite(*lines):
    return parse_config("\n".join(["[suites.suite]", 'path = "e"', *lines]).encode()).suites[
        "suite"
    ]


def gate(base, head, *lines):
    """Promote one table and check another, under the same settings."""
    policy = suite(*lines)
    promotion = Promotion("suite", None, Evidence([run(base)]), policy)
    assert promotion.report.verdict == "pass"
    return judge("suite", promotion.baseline(), Evidence([run(head)]), policy)


@pytest.mark.parametrize(
    ("before", "after", "fallen"),
    [
        (judged(card=1, tone=0.2, help=0.2), judged(card=0, tone=0.9, help=0.9), "card"),
        (judged(a=(0.6, True), b=0.1), judged(a=(0.4, False), b=0.9), "a"),
        ({"score": 0.7, "passed": True}, {"score": 0.8, "passed": False}, "(case)"),
    ],
)
def test_pass_to_fail_regresses_whatever_rose_and_can_be_accepted(before, after, fallen):
    report = verdict({"a": before}, {"a": after})
    diff = only(report)
    assert diff.candidate > diff.base
    assert (diff.change, [one.name for one in diff.verdicts]) == ("regressed", [fallen])
    assert verdict({"a": before}, {"a": after}, accepting(*open_changes(report))).verdict == "pass"


def test_accepting_one_judge_s_failure_covers_no_other():
    before = {"a": judged(card=1, rude=1, tone=0.1, help=0.1, length=0.1)}
    one = verdict(before, {"a": judged(card=1, rude=0, tone=1, help=1, length=1)})
    both = {"a": judged(card=0, rude=0, tone=1, help=1, length=1)}
    assert verdict(before, both, accepting(*open_changes(one))).verdict == "block"


def test_a_graded_judge_may_fall_while_another_rises():
    assert verdict({"a": judged(x=0.8, y=0.4)}, {"a": judged(x=0.7, y=0.6)}).verdict == "pass"


def test_must_pass_goes_by_the_runner_s_verdict():
    def blocks(case):
        return [one.kind for one in verdict({"a": case}, {"a": case}, must_pass=("a",)).findings]

    assert blocks({"score": 0.8, "passed": True}) == []
    assert blocks({"score": 1, "passed": False}) == blocks({"score": 0.8}) == ["must-pass"]


@pytest.mark.parametrize(
    ("case", "score"),
    [
        (judged(cosine=1.0000000000000002), 1),
        (judged(cosine=-1e-9), 0),
        (judged(words=(17, True)), 1),
        (judged(words=(17, False)), 0),
        (judged(words=17), None),
        (judged(huge=10**400), None),
    ],
)
def test_what_needs_no_setting(case, score):
    assert only(verdict(None, {"a": case})).candidate == score


@pytest.mark.parametrize(
    ("setting", "better", "worse"),
    [
        ("x = { scale = [1, 5] }", 5, 1),
        ("x = { scale = [1, 0] }", 0.1, 0.9),
        ("'*' = { scale = [0, 100] }", 80, 0.9),
        ("x = { scale = { PASS = 1, FAIL = 0 } }", "PASS", "FAIL"),
    ],
)
def test_a_scale_says_which_way_is_worse(setting, better, worse):
    lines = "[suites.suite.judges]", setting
    good, bad = {"a": judged(x=better)}, {"a": judged(x=worse)}
    assert only(gate(good, bad, *lines)).change == "regressed"
    assert only(gate(bad, good, *lines)).change == "improved"
    assert only(gate(good, good, *lines)).change == "unchanged"


VALUES = st.sampled_from([0, 0.25, 1, 3, 5, "PASS", None])
VERDICTS = st.sampled_from([True, False, None])
SETTINGS = st.sampled_from(
    [
        "{}",
        "{ scale = [0, 5] }",
        "{ scale = [5, 0] }",
        "{ scale = { PASS = 1 } }",
        "{ report_only = true }",
        "{ scale = [0, 5], optional = true }",
    ]
)


@given(
    st.fixed_dictionaries({"x": st.tuples(VALUES, VERDICTS), "y": st.tuples(VALUES, VERDICTS)}),
    st.fixed_dictionaries({"score": VALUES, "passed": VERDICTS, "score_derived": st.booleans()}),
    st.fixed_dictionaries({"x": SETTINGS, "y": SETTINGS, "score": SETTINGS}),
)
@settings(max_examples=400)
def test_a_run_is_unchanged_against_its_own_stored_baseline(judges, own, chosen):
    policy = suite("[suites.suite.judges]", *(f"{name} = {one}" for name, one in chosen.items()))
    evidence = Evidence([run({"a": judged(**judges) | own})])
    promotion = Promotion("suite", None, evidence, policy)
    if promotion.report.verdict == "pass":
        stored = load_baseline(dump_baseline(promotion.baseline(), Redactor()).encode(), "file")
        assert only(judge("suite", stored, evidence, policy)).change == "unchanged"


def test_a_reported_judge_is_compared_and_never_blocks():
    lines = "[suites.suite.judges]", "turns = { report_only = true }"
    report = gate({"a": judged(ok=1, turns=1)}, {"a": judged(ok=1, turns=0)}, *lines)
    assert report.verdict == "pass"
    assert [(one.name, one.base, one.candidate) for one in report.by_judge if one.report_only] == [
        ("turns", 1, 0)
    ]


def test_an_optional_judge_may_not_apply_but_may_not_lose_its_score():
    lines = "[suites.suite.judges]", "cites = { optional = true }"
    without, with_it = {"a": judged(ok=1, cites=None)}, {"a": judged(ok=1, cites=1)}
    assert gate(without, without, *lines).verdict == "pass"
    assert gate(without, with_it, *lines).verdict == "pass"
    assert only(gate(with_it, without, *lines)).why == "judge gave no score: cites"


def test_a_failing_error_scores_0_and_any_other_stays_incomplete():
    head = {"a": {"error": "JSONDecodeError"}, "b": {"error": "KeyError"}}
    report = gate({"a": 1, "b": 1}, head, 'failing_errors = ["JSONDecodeError"]')
    assert [(one.change, one.candidate) for one in report.cases] == [
        ("regressed", 0),
        ("incomplete", None),
    ]


def test_a_quarantined_case_is_shown_and_never_blocks():
    lines = "[suites.suite.quarantine]", '"old-*" = "Broken upstream"'
    report = gate({"a": 1, "old-1": 1}, {"a": 1, "old-1": 0, "old-2": {"error": "E"}}, *lines)
    assert report.verdict == "pass"
    assert [one.quarantined for one in report.changed] == ["Broken upstream"] * 2


def test_a_case_leaves_quarantine_with_its_tag():
    base, head = {"a": {"score": 1, "tags": ["old"]}, "b": 1}, {"a": 0, "b": 1}
    report = verdict(base, head, quarantine={"tag:old": "Broken"})
    assert [one.id for one in report.blocking] == ["a"]


@pytest.mark.parametrize(
    ("setting", "before", "after"),
    [
        ("{ report_only = true }", judged(ok=1, x=1), judged(ok=1, x=0)),
        (
            "{ report_only = true }",
            judged(False, ok=(1, True), x=(0.5, False)),
            judged(ok=1, x=0.4),
        ),
        ("{ scale = [1, 0] }", judged(x=0.9), judged(x=0.5)),
    ],
)
def test_a_setting_that_is_taken_away_leaves_no_trace_in_the_baseline(setting, before, after):
    policy = suite("[suites.suite.judges]", f"x = {setting}")
    made = Promotion("suite", None, Evidence([run({"a": before})]), policy).baseline()
    stored = load_baseline(dump_baseline(made, Redactor()).encode(), "file")
    reports = [
        judge("suite", stored, Evidence([run({"a": one})]), Policy()) for one in (before, after)
    ]
    assert [only(report).change for report in reports] == ["unchanged", "regressed"]


def test_judges_that_share_a_name_each_keep_their_verdict():
    def case(*scores):
        judges = [{"name": "has", "score": score} for score in scores]
        return {"a": {"scores": judges}}

    assert only(gate(case(0, 1), case(0, 1))).change == "unchanged"
    assert [one.name for one in only(gate(case(1, 0), case(0, 1))).verdicts] == ["has"]


def test_a_format_1_history_is_not_compared_under_a_setting_that_it_cannot_follow():
    entry = judged(q=0.9, style=0.2) | {"score": 0.55, "history": [0.55, 0.6, 0.55]}
    policy = suite("[suites.suite.judges]", "style = { report_only = true }")
    head = Evidence([run({"a": judged(q=0.6, style=0.2)})])
    assert (
        only(judge("suite", baseline({"a": entry}, format=1), head, policy)).change == "redefined"
    )


def test_a_history_of_ones_stands_for_the_verdict_that_it_lacks():
    base = {"a": {"score": 1, "history": [1] * 5}}
    assert verdict(base, {"a": {"score": 1, "passed": False}}).verdict == "block"


def test_a_format_1_bulk_redefinition_allows_no_drop():
    base = {"a": {"score": 1, "fingerprint": "one"}}

    def head(score):
        return {"a": {"score": score, "fingerprint": "two"}}

    name = bulk_change("redefined", verdict(base, head(1)).cases).matching.partition(":")[0]
    changes = [{"kind": "redefined", "matching": f"{name}:0"}]
    stored = parse_acceptance(
        {"suite": "s", "reason": "r", "format": 1, "changes": changes}, "file"
    )
    assert [verdict(base, head(score), [stored]).verdict for score in (1, 0)] == ["pass", "block"]


def test_a_format_1_bulk_regression_covers_the_verdicts_that_fell_with_the_score():
    matching = bulk_change("regressed", verdict({"a": 1}, {"a": 0.5}).cases).matching
    changes = [{"kind": "regressed", "matching": matching}]
    sides = {"a": judged(x=1, y=1)}, {"a": judged(x=1, y=0)}
    stored = ({"suite": "s", "reason": "r", "format": n, "changes": changes} for n in (2, 1))
    verdicts = [verdict(*sides, [parse_acceptance(one, "file")]).verdict for one in stored]
    assert verdicts == ["block", "pass"]


def test_an_untouched_noisy_entry_is_no_edit():
    entry = to_entry(run({"a": judged(x=0)}).cases + run({"a": judged(x=1)}).cases, calibrated=True)
    assert worsened(Baseline([entry]), Baseline([entry]), {}) == []


def test_a_change_cannot_tag_its_way_into_quarantine_or_out_of_a_floor():
    base = {"a": {"score": 1, "tags": ["safety"]}, "b": 1}
    head = {"a": {"score": 0, "tags": ["old"]}, "b": 1}
    lines = (
        '[suites.suite.quarantine]\n"tag:old" = "x"',
        '[suites.suite.floors]\n"tag:safety" = 0.9',
    )
    report = gate(base, head, *lines)
    assert [one.id for one in report.blocking] == ["a"]
    assert [one.kind for one in report.findings] == ["floor"]


@pytest.mark.parametrize(
    "case",
    [
        judged(helpful=4),
        judged(ok=1, tool_calls=7),
        judged(ok=1, cites=None),
        judged(grade="GOOD"),
        {"score": 73},
        {"error": "JSONDecodeError"},
        {"error": "fixture is gone"},
        {"error": "AssertionError", "assertion": {"name": "expect", "score": 0}},
    ],
)
def test_the_printed_setting_cures_the_case_when_pasted(case):
    table = {"a": case, "other": judged(ok=1)}
    report = verdict(None, table)
    assert report.verdict == "block"
    tomllib.loads("\n".join(report.settings))
    assert gate(table, table, *report.settings).verdict == "pass"


def test_the_printed_setting_does_not_repeat_a_table_that_the_config_has():
    config = "[suites.suite.judges]", "help = { scale = [1, 5] }"
    table = {"a": judged(help=4, turns=7)}
    report = judge("suite", None, Evidence([run(table)]), suite(*config))
    assert gate(table, table, *config, *report.settings).verdict == "pass"


def test_only_a_judge_that_the_baseline_lacks_brings_its_own_setting():
    base = baseline({"a": judged(old=1)})
    change = suite("[suites.suite.judges]", "'*' = { report_only = true }")
    policy = with_base_policy(change, suite(), base)
    assert [policy.setting_for(name).report_only for name in ("old", "new")] == [False, True]


def test_a_drop_under_another_judge_model_is_not_the_agent_s():
    def case(score, model):
        return {"a": {"score": score, "usage": {"verifier": {"model": model}}}}

    diff = only(verdict(case(1, "small"), case(0.5, "large")))
    assert (diff.change, diff.why) == ("redefined", "the judge's model changed from small to large")


def test_an_accepted_redefinition_has_a_floor():
    base = {"a": {"score": 1, "fingerprint": "one"}}

    def head(score):
        return {"a": {"score": score, "fingerprint": "two"}}

    (change,) = open_changes(verdict(base, head(0.8)))
    assert isinstance(change, CaseChange)
    assert verdict(base, head(0.8), accepting(change)).verdict == "pass"
    assert verdict(base, head(0.1), accepting(change)).verdict == "block"


def test_an_acceptance_lets_verdicts_fall_only_as_it_says():
    def passes(head, *change):
        sides = {"a": judged(x=1, y=1, z=0.4)}, {"a": head}
        return verdict(*sides, accepting(("regressed", "a", 0.8, *change))).verdict == "pass"

    lower, level = judged(x=1, y=0, z=0.8), judged(x=1, y=0, z=1) | {"score": 0.8}
    assert passes(lower, 0.6)  # a score typed by hand takes its verdicts along
    assert not passes(level, 0.8)
    assert not passes(lower, 0.6, None, {})
    assert passes(lower, 0.6, None, {"y": 0})


def test_an_acceptance_of_0_covers_every_verdict_and_no_other_does():
    def failing(head):
        (change,) = open_changes(verdict({"a": judged(x=1, y=1)}, {"a": head}))
        return change.failing

    assert (failing(judged(x=0, y=0)), failing(judged(x=1, y=0))) == (None, {"y": 0})


def test_only_another_fingerprint_redefines_a_case_whose_judges_moved():
    def change(was, now):
        base, head = judged(x=0.5) | was, judged(x=0.6) | now
        return only(verdict({"a": base}, {"a": head})).change

    one, two = {"fingerprint": "one"}, {"fingerprint": "two"}
    assert change(one, one) == change({}, one) == "improved"
    assert change(one, two | {"legacy_fingerprint": "one"}) == "improved"
    assert change(one, two) == "redefined"


def test_a_baseline_holds_no_text_from_the_model():
    said = {"input": "SAID", "output": "SAID", "tool_calls": [{"name": "t", "arguments": "SAID"}]}
    case = said | {"scores": [{"name": "x", "score": "SAID", "passed": True, "reasoning": "SAID"}]}
    made = Promotion("suite", None, Evidence([run({"a": case})]), Policy()).baseline()
    text = dump_baseline(made, Redactor())
    assert "SAID" not in text
    assert json.loads(text)["result"]["cases"][0]["score"] == 1


def noisy_check(seed, broken=False, added=False):
    """Calibrate 15 cases of five flaky judges, then check the same agent, or one broken judge."""
    rng = random.Random(seed)
    rates = {f"c{n}": [1, *rng.choices((1, 0.95, 0.9, 0.7, 0.5), k=4)] for n in range(15)}

    def trial(names, **info):
        outcomes = {name: [int(rng.random() < rate) for rate in rates[name]] for name in names}
        cases = {
            n: judged(all(o), **dict(zip("vwxyzu", o, strict=False))) for n, o in outcomes.items()
        }
        return run(cases, **info)

    def more(wanted, _):
        info = {"role": "confirmation", "batch": str(rng.random())}
        depths = range(max(wanted.values()))
        return [trial([name for name in wanted if wanted[name] > n], **info) for n in depths]

    history = zip(*(trial(rates).cases for _ in range(10)), strict=True)
    base = Baseline([to_entry(one, calibrated=True) for one in history], BaselineInfo(trials=10))
    if broken:  # the other judges make up for it, so the score does not fall
        rates["c0"] = [0, 1, 1, 1, 1]
    if added:
        rates = {name: [*own, 1] for name, own in rates.items()}
    comparison = Comparison(base, Evidence([trial(rates)]), Policy())
    return report_on("suite", confirm(comparison, more))


@pytest.mark.parametrize("added", [False, True])
def test_five_noisy_judges_a_case_share_one_error_budget(added):
    assert sum(noisy_check(seed, added=added).verdict == "block" for seed in range(100)) <= 4


def test_one_broken_judge_among_five_noisy_ones_is_named():
    reports = [noisy_check(seed, broken=True) for seed in range(30)]
    named = [[one.name for d in r.blocking for one in d.verdicts if one.confirmed] for r in reports]
    assert sum("v" in names for names in named) >= 28


def test_a_skipped_case_is_counted_as_incomplete_only_where_it_blocks():
    skipped = {"error": "Skipped"}
    report = gate({"a": 1, "b": 1}, {"a": 1, "b": skipped, "c": skipped})
    assert outcome(report)[0] == "1 incomplete, 1 skipped, 1 unchanged"
    assert report.counts["incomplete"] == 2
