"""What cases use up: tokens, money and time."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from gate.model.case import Case
from gate.model.prices import PAYERS, TOKEN_KEYS, Prices, is_amount, lacks_cost, priced
from gate.support.numbers import mean

Amounts = dict[tuple[str, str], dict[str, float]]  # by payer and key, then by case


class Measure(NamedTuple):
    kind: str  # names its rule, its acceptances and its noise in a baseline
    setting: str  # the key of the policy that limits its rise
    noun: str
    keys: tuple[str, ...]
    stored_in: str  # the key of a baseline's entry that holds it
    show: Callable[[float], str]
    # With no limit set, a change beyond noise is worth a word from this factor and this amount.
    notable: float = 1.25
    least: float = 0.0


COST = Measure("cost", "max_cost_increase", "cost", ("cost_usd",), "usage", "${:.4g}".format)
TOKENS = Measure("tokens", "max_token_increase", "token use", TOKEN_KEYS, "usage", "{:,.0f}".format)
DURATION = Measure(
    "duration",
    "max_duration_increase",
    "time",
    ("duration_ms",),
    "duration_ms",
    lambda milliseconds: f"{milliseconds / 1000:,.4g} s",
    notable=2,  # machines and providers differ from day to day
    least=5000,
)
MEASURES = (COST, TOKENS, DURATION)
USAGE_KEYS = ("usage", "duration_ms")  # of a case


def with_usage(cases: Iterable[Case]) -> list[Case]:
    return [case for case in cases if "usage" in case or "duration_ms" in case]


def amounts(cases: Iterable[Case], prices: Prices, model: str | None) -> Amounts:
    """Return every amount that the cases state, or that can be priced."""
    keys = (*TOKEN_KEYS, *COST.keys)
    found: Amounts = {(payer, key): {} for payer in PAYERS for key in keys}
    durations = found["agent", "duration_ms"] = {}
    for case in cases:
        name, duration = case["id"], case.get("duration_ms")
        if is_amount(duration):
            durations[name] = duration
        usage: Any = priced(case, prices, model).get("usage")
        if not usage:
            continue
        agent: Any = usage.get("agent") or {}
        verifier: Any = usage.get("verifier") or {}
        for key in keys:
            if is_amount(own := agent.get(key)):
                found["agent", key][name] = own
            if is_amount(judges := verifier.get(key)):
                found["verifier", key][name] = judges
            elif is_amount(own) and not (verifier and lacks_cost(verifier)):
                found["verifier", key][name] = 0  # no model judged it
    return found


def mean_usage(trials: Sequence[Case]) -> dict[str, Any]:
    """Return the `usage` and `duration_ms` of one trial of a case, averaged over these."""
    if not (trials := with_usage(trials)):
        return {}
    usage = {}
    for payer in PAYERS:
        stated: list[Any] = [(trial.get("usage") or {}).get(payer) for trial in trials]
        if parts := [part for part in stated if part]:
            digits = dict.fromkeys(TOKEN_KEYS) | {"cost_usd": 10}
            usage[payer] = parts[0] | _means(parts, digits)
    return ({"usage": usage} if usage else {}) | _means(trials, {"duration_ms": 1})


def _means(records: Sequence[Any], digits: dict[str, Any]) -> dict[str, float]:
    means = {}
    for key, places in digits.items():
        if values := [record[key] for record in records if is_amount(record.get(key))]:
            means[key] = round(mean(values), places)
    return means
