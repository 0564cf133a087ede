"""Prices tokens where a runner states no cost. Records and baselines keep only what it stated."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, TypeGuard, cast

from gate.model.case import Case, Tokens, total_cost
from gate.model.policy import Price, matches
from gate.model.run import Run

Prices = Mapping[str, Price]
PAYERS = ("agent", "verifier")
TOKEN_KEYS = ("input_tokens", "output_tokens")
_MILLION = 1_000_000
_SMALL_REQUEST = 1000  # a case's tokens may be of many requests, so no rate for long ones applies
_LARGEST = 1e15
# As in "openai/gpt-4o", "openai:gpt-4o" and promptfoo's "openai:chat:gpt-4o".
_WITH_PROVIDER = r"([\w-]+)[:/](?:(?:chat|completion|converse|messages|responses):)?(.+)"


def is_amount(value: Any) -> TypeGuard[float]:
    """Return True for a number that can be a count of tokens, a cost or a time."""
    return value is not None and 0 <= value < _LARGEST


def cost_of(cases: Iterable[Case], prices: Prices, model: str | None = None) -> float | None:
    """Return what the cases cost, as far as that is stated or can be priced."""
    return total_cost(priced(case, prices, model) for case in cases)


def cost_of_runs(runs: Iterable[Run], prices: Prices) -> float | None:
    return total_cost(priced(c, prices, run.candidate.model) for run in runs for c in run.cases)


def priced(case: Case, prices: Prices, model: str | None = None) -> Case:
    """Return the case with its tokens priced. `model` is the agent's, where the case names none."""
    usage: Any = case.get("usage")
    for payer in PAYERS if usage else ():
        used = usage.get(payer)
        if used and lacks_cost(used) and (price := price_of(model_of(used, payer, model), prices)):
            sent, received = (count(used, key) for key in TOKEN_KEYS)
            cost = (sent * price.input + received * price.output) / _MILLION
            usage = usage | {payer: used | {"cost_usd": cost}}
            case = cast(Case, case | {"usage": usage})
    return case


def count(used: Tokens, key: str) -> float:
    value = used.get(key)
    return value if is_amount(value) else 0


def lacks_cost(used: Tokens) -> bool:
    """Return True if there are tokens, and no cost for them."""
    return not is_amount(used.get("cost_usd")) and any(count(used, key) for key in TOKEN_KEYS)


def model_of(used: Tokens, payer: str, agent_model: str | None) -> str | None:
    return used.get("model") or (agent_model if payer == "agent" else None)


def price_of(model: str | None, prices: Prices) -> Price | None:
    """Return the config's price for the model's name, else for a glob, else the list price."""
    name = model or ""
    if name in prices:
        return prices[name]
    for glob, price in prices.items():
        if matches(name, glob):
            return price
    return _list_price(name) if name and ", " not in name else None  # a comma joins several


@cache
def _list_price(model: str) -> Price | None:
    """Look the model up in the table that genai-prices ships. Nothing is downloaded."""
    from genai_prices import Usage, calc_price  # takes longer to load than a comparison

    readings: list[tuple[str | None, str]] = []
    if named := re.fullmatch(_WITH_PROVIDER, model):
        readings.append((named[1], named[2]))
    if ":" not in model:  # or a local "deepseek-r1:8b" would be taken for the hosted model
        readings.append((None, model.removeprefix("models/")))
    usage = Usage(input_tokens=_SMALL_REQUEST, output_tokens=_SMALL_REQUEST)
    for provider, name in readings:
        with suppress(LookupError):
            found = calc_price(usage, name, provider_id=provider)
            factor = _MILLION // _SMALL_REQUEST
            return Price(
                input=float(found.input_price * factor), output=float(found.output_price * factor)
            )
    return None


def missing_prices(cases: Iterable[Case], prices: Prices, model: str | None = None) -> list[str]:
    """Name, in a few words each, the tokens that have no cost and cannot be priced."""
    names: dict[tuple[str, str | None], None] = {}
    for case in cases:
        usage: Any = case.get("usage") or {}
        for payer in PAYERS:
            if (used := usage.get(payer)) and lacks_cost(used):
                names[payer, model_of(used, payer, model)] = None
    return [
        f"the {payer}'s tokens ({f'no price for {name}' if name else 'no model is named'})"
        for payer, name in names
        if price_of(name, prices) is None
    ]
