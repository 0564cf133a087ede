from dataclasses import replace
from random import Random

import pytest

from gate.model.acceptance import RuleChange
from gate.model.evidence import Evidence
from gate.model.policy import Policy, Price
from gate.verdict.calibration import calibrated
from gate.verdict.judge import judge
from gate.verdict.next_baseline import Promotion, differs
from gate.verdict.usage_levels import judge_usage_edit
from tests.records import accepting, run, verdict

PRICES = {"m": Price(input=1, output=1)}
LIMITS = {
    "cost": "max_cost_increase",
    "tokens": "max_token_increase",
    "duration": "max_duration_increase",
}


def case(amount, model="m"):
    agent = {"input_tokens": round(amount), "output_tokens": 0, "model": model}
    return {"score": 1, "usage": {"agent": agent}, "duration_ms": amount}


def suite(factor=1.0, rng=None, model="m"):
    """Twenty cases of 1,000 tokens and a second each; with `rng`, give or take 30%."""
    lucks = (rng.lognormvariate(0, 0.3) if rng else 1 for _ in range(20))
    return {f"c{index}": case(1000 * factor * luck, model) for index, luck in enumerate(lucks)}


def kinds(report):
    return [finding.kind for finding in report.findings]


def promoted(old, table, acceptances=(), **policy):
    return Promotion("suite", old, Evidence([run(table)]), Policy(**policy), acceptances).baseline()


@pytest.mark.parametrize(("kind", "limit"), LIMITS.items())
def test_each_limit_blocks_and_can_be_accepted_up_to_an_amount(kind, limit):
    policy = {limit: 0.2, "prices": PRICES}
    assert verdict(suite(), suite(1.2), **policy).verdict == "pass"
    (finding,) = verdict(suite(), suite(3), **policy).findings
    assert (finding.kind, finding.candidate / finding.base) == (kind, pytest.approx(3))
    accepted = accepting(RuleChange(kind, finding.base, finding.candidate))
    assert verdict(suite(), suite(3.5), accepted, **policy).verdict == "pass"
    assert kinds(verdict(suite(), suite(4), accepted, **policy)) == [kind]


def test_noise_passes_a_limit_and_a_doubling_does_not():
    rng = Random(0)

    def blocks(factor):
        reports = (
            verdict(suite(1, rng), suite(factor, rng), max_token_increase=0.05) for _ in range(60)
        )
        return sum(kinds(report) == ["tokens"] for report in reports)

    assert blocks(1) <= 2 and blocks(2) >= 58


def test_one_runaway_case_is_not_taken_for_noise():
    rng = Random(1)
    report = verdict(suite(1, rng), suite(1, rng) | {"c0": case(30_000)}, max_token_increase=0.2)
    assert kinds(report) == ["tokens"]


def test_with_no_limit_a_large_rise_is_a_warning():
    report = verdict(suite(), suite(5))
    assert report.verdict == "pass"
    assert "rose from 20,000 to 100,000 (+400%)" in report.warnings[0]
    assert "max_token_increase" in report.warnings[0]
    assert verdict(suite(), suite(1.1)).warnings == verdict(suite(5), suite()).warnings == []


def test_a_wordy_judge_does_not_hide_the_agents_tokens():
    def judged(tokens):
        usage = {"agent": {"input_tokens": tokens}, "verifier": {"input_tokens": 9000}}
        return {"a": {"score": 1, "usage": usage}}

    assert "from 100 to 500" in verdict(judged(100), judged(500)).warnings[0]


def test_the_figures_are_of_the_cases_that_both_sides_have():
    base = {"a": case(100), "gone": case(7000), "silent": case(50)}
    report = verdict(base, {"a": case(120), "new": case(9000), "silent": 1}, prices=PRICES)
    assert (report.base.input_tokens, report.candidate.input_tokens) == (100, 120)
    assert (report.base.duration_ms, report.candidate.cost_usd) == (100, pytest.approx(0.00012))
    assert report.candidate.cost_lacks == ["1 of 2 cases"]


def test_a_model_with_no_price_does_not_pass_for_a_saving():
    def judged(model):
        one = case(1000, model)
        return {"a": one | {"usage": one["usage"] | {"verifier": {"cost_usd": 0.0001}}}}

    report = verdict(judged("m"), judged("other"), max_cost_increase=0.2, prices=PRICES)
    assert "no price for other" in report.findings[0].message
    assert report.base.cost_usd == report.candidate.cost_usd == 0.0001
    assert report.candidate.cost_lacks == ["the agent's tokens (no price for other)"]


@pytest.mark.parametrize("policy", [{}, dict.fromkeys(LIMITS.values(), 0.2)])
def test_noise_makes_no_commit(policy):
    rng = Random(2)
    trials = Evidence([run(suite(1, rng), role="calibration") for _ in range(10)])
    noisy = calibrated(Promotion("suite", None, trials, Policy()), 10)
    assert 0.08 < noisy.info.usage_noise["tokens"] < 0.3
    for old in (noisy, promoted(None, suite(1, rng))):
        assert not any(differs(old, promoted(old, suite(1, rng), **policy)) for _ in range(20))


def test_small_rises_add_up_against_a_limit():
    old = promoted(None, suite())
    for factor in (1.3, 1.45):
        old = promoted(old, suite(factor), max_cost_increase=0.5, prices=PRICES)
    policy = Policy(max_cost_increase=0.5, prices=PRICES)
    assert kinds(judge("suite", old, Evidence([run(suite(1.6))]), policy)) == ["cost"]


def test_with_no_limit_a_level_rises_only_after_a_warning():
    old = promoted(None, suite())
    for factor in (1.1, 1.2, 1.3, 1.4, 1.7):
        warned = judge("suite", old, Evidence([run(suite(factor))]), Policy()).warnings
        new = promoted(old, suite(factor))
        assert differs(old, new) == bool(warned) == (factor in (1.3, 1.7))
        old = new


def test_a_level_follows_an_acceptance_and_a_real_saving():
    old, limit = promoted(None, suite()), {"max_token_increase": 0.2}
    raised = promoted(old, suite(1.5), accepting(RuleChange("tokens", to=30_000)), **limit)
    lowered = promoted(old, suite(0.5), **limit)
    tokens = [new.entries[0]["usage"]["agent"]["input_tokens"] for new in (raised, lowered)]
    assert (tokens, raised.entries[0]["duration_ms"]) == ([1500, 500], 1000)


def test_an_edited_baseline_cannot_move_a_limit_unseen():
    old, policy = promoted(None, suite()), Policy(max_token_increase=0.2)

    def edit(new):
        return judge_usage_edit(old, new, policy, [])

    assert kinds(edit(promoted(None, suite(2)))) == ["tokens"]
    assert kinds(edit(promoted(None, dict.fromkeys(suite(), 1)))) == ["tokens"]
    assert "starts from 22,000" in edit(promoted(None, suite(1.1))).warnings[0]
    noisier = replace(old, info=replace(old.info, usage_noise={"tokens": 0.9}))
    assert "90% for noise" in edit(noisier).warnings[0]
