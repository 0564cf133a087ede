"""How much more money, tokens and time the same cases may take."""

from collections.abc import Iterator
from functools import partial

from gate.model.policy import Policy
from gate.model.usage import COST, MEASURES, TOKENS, Measure
from gate.verdict.acceptances import PRINTED_PRECISION
from gate.verdict.comparison import Comparison
from gate.verdict.rules.rule import POLICY_CHANGE, Note, Rule, Violation
from gate.verdict.usage import UsageChange

MOST_LOST = 0.5  # of the baseline's amount; with more of it unstated, the rest proves nothing


def check(measure: Measure, comparison: Comparison, policy: Policy) -> Iterator[Violation | Note]:
    if comparison.baseline is None or not comparison.compared:
        return
    if getattr(policy, measure.setting) is None:
        yield from _warnings(measure, comparison)
    else:
        yield from _limit(measure, comparison, getattr(policy, measure.setting))


def _limit(measure: Measure, comparison: Comparison, increase: float) -> Iterator[Violation | Note]:
    usage, noun, setting = comparison.usage, measure.noun, measure.setting
    change, lost = usage.change(measure), usage.share_lost(measure)
    unpriced = ", ".join(usage.missing_prices[1]) if measure is COST else ""
    cure = f" It lacks {unpriced}: add that to `[prices]` {POLICY_CHANGE}." if unpriced else ""
    unstated = f"The run states no {noun} for what made up {lost:.0%} of the baseline's"
    if lost > MOST_LOST:
        yield Violation(f"{unstated}, so {setting} cannot be checked.{cure}")
    elif change is None:
        yield Note(f"The baseline's {noun} is unknown, so {setting} protects nothing.", True)
    elif change.exceeds(change.was, increase):
        noise = f", and noise {change.noise:.0%}" if change.noise else ""
        message = f"{_rise(change)}; {setting} allows {increase:.0%} more{noise}."
        yield Violation(message, change.was, change.now)
    elif lost:
        yield Note(f"{unstated}, so {setting} covers only the rest.{cure}", True)
    elif change._replace(noise=0).exceeds(change.was, increase):
        yield Note(f"{_rise(change)}. That is over {setting}, but by less than its noise.")


def _warnings(measure: Measure, comparison: Comparison) -> Iterator[Note]:
    usage = comparison.usage
    if (change := usage.change(measure)) and change.is_a_notable_rise:
        yield Note(f"{_rise(change)}. A whole check can limit that with {measure.setting}.", True)
    elif measure is TOKENS and (own := usage.change(measure, ["agent"])) and own.is_a_notable_rise:
        yield Note(_rise(own, "Without the judges, the") + ".", True)


def _rise(change: UsageChange, opening: str = "The") -> str:
    measure, was, now, _ = change
    share = f" (+{now / was - 1:.0%})" if was else ""
    figures = f"from {measure.show(was)} to {measure.show(now)}{share}"
    return f"{opening} {measure.noun} on the same cases rose {figures}"


def allows(measure: Measure, comparison: Comparison, policy: Policy, accepted: float) -> bool:
    change, increase = comparison.usage.change(measure), getattr(policy, measure.setting)
    return change is None or not change.exceeds(accepted + PRINTED_PRECISION, increase or 0.0)


RULES = tuple(
    Rule(
        measure.kind,
        f"the {measure.noun} rose",
        partial(check, measure),
        f"Bring the {measure.noun} down, or change {measure.setting} {POLICY_CHANGE}.",
        partial(allows, measure),
    )
    for measure in MEASURES
)
