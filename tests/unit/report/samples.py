"""Reports of a support agent, as a reviewer would meet them."""

from dataclasses import replace

from gate.model.report import Difference, Group, KnownRegression, Report
from tests.records import verdict

STEADY = {f"faq-{number}": 1 for number in range(18)}
COMMITS = ["a1b2c3d" + "0" * 33, "e4f5a6b" + "0" * 33]
BEFORE = {
    "id": "refund",
    "output": "Sorry about the kettle. I have asked for a refund, which takes 5 to 10 days.",
    "tool_calls": [
        {"name": "find_order", "arguments": {"id": 1042}},
        {"name": "refund", "arguments": {"id": 1042, "amount": 39.5}},
    ],
}
BROKEN = {
    "input": "My kettle arrived cracked (order 1042). When do I get my money back?",
    "output": "Sorry about the kettle. I have sent a refund, which arrives by Friday.",
    "tool_calls": [{"name": "refund", "arguments": {"id": 1042, "amount": 395}}],
    "scores": [{"name": "policy", "score": 0, "reasoning": "It promised Friday."}],
}


def with_cases(suite, name=None, **facts):
    """Set facts on one case, or on all that changed."""
    chosen = [name] if name else [diff.id for diff in suite.changed]
    cases = [diff._replace(**facts) if diff.id in chosen else diff for diff in suite.cases]
    return replace(suite, cases=cases)


def measured(name, base, candidate, difference=(0.01, -0.04, 0.06), tokens=41_000, **facts):
    suite = verdict(STEADY | base, STEADY | candidate)
    usage = {"output_tokens": 6_000, "duration_ms": 52_000, "cost_usd": 0.21}
    return replace(
        suite,
        name=name,
        calibrated=True,
        appeals_left=2,
        base=replace(suite.base, input_tokens=40_000, trials=12, commit=COMMITS[0], **usage),
        candidate=replace(suite.candidate, input_tokens=tokens, **usage),
        difference=Difference(*difference),
        by_judge=[Group("tone", 0.9, 0.92, 20, 2, 1), Group("policy", 0.95, 0.9, 20, 0, 1)],
        by_tag=[Group("refunds", 1, 0.75, 4, 0, 1)],
        **facts,
    )


def check(*suites, **facts):
    return Report(list(suites), commit=COMMITS[1], pull_request=7, **facts)


def passing(name="support", **facts):
    return measured(name, {"refund": 1}, {"refund": 1}, **facts)


def regressed(count=1, name="support", **facts):
    names = ["refund", *(f"returns-{number}" for number in range(1, count))]
    drop = -count / (count + len(STEADY))
    sides = dict.fromkeys(names, 1), dict.fromkeys(names, BROKEN)
    suite = measured(name, *sides, (drop, drop - 0.04, drop + 0.04), **facts)
    return with_cases(suite, before=BEFORE, history=[1] * 12, trials=[0] * 4)


KNOWN = [
    KnownRegression("warranty", 0.95, 0.1, COMMITS),
    KnownRegression(None, 0.9, 0.8, COMMITS[:1]),
]
