import socket

import pytest

from gate.model.config import parse_config
from gate.model.policy import Price
from gate.model.prices import cost_of, missing_prices, price_of
from gate.support.errors import Refusal
from gate.verdict.gate_edits import config_changes

OWN = {"toy-*": Price(input=1, output=10)}
TOKENS = {"input_tokens": 2_000_000, "output_tokens": 1_000_000}


def using(**parts):
    return [{"id": "a", "usage": parts}]


@pytest.mark.parametrize("prefix", ["", "openai/", "openai:", "openai:chat:", "azure:chat:"])
def test_a_model_has_its_list_price_as_any_runner_names_it(prefix, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)  # the table is shipped, and never fetched
    assert price_of(f"{prefix}gpt-4o-mini", {}) == Price(input=0.15, output=0.6)


@pytest.mark.parametrize(
    "model", ["mockllm/model", "ollama/deepseek-r1", "deepseek-r1:8b", "gpt-4o, o3", "", None]
)
def test_no_price_is_guessed(model):
    assert price_of(model, {}) is None


def test_a_stated_cost_wins_and_then_the_config():
    assert cost_of(using(agent=TOKENS | {"model": "toy-1", "cost_usd": 0.0}), OWN) == 0
    assert cost_of(using(agent=TOKENS | {"model": "toy-1"}), OWN) == 12
    assert cost_of(using(agent=TOKENS | {"model": "gpt-4o"}), {"gpt-4o": OWN["toy-*"]}) == 12


def test_the_runs_model_is_the_agents_and_not_the_judges():
    cases = using(agent=TOKENS, verifier=TOKENS)
    assert cost_of(cases, OWN, "toy-1") == 12
    assert missing_prices(cases, OWN, "toy-1") == ["the verifier's tokens (no model is named)"]
    assert "cost_usd" not in TOKENS


@pytest.mark.parametrize("count", [-5, 10**400, None, 0])
def test_a_count_that_is_none_has_no_price(count):
    assert cost_of(using(agent={"input_tokens": count, "model": "toy-1"}), OWN) is None


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[prices]\nm = 3", "`m` needs the US dollars for a million tokens"),
        ("[prices]\ngpt-4.1 = { input = 1, output = 2 }", "Quote a name that has a dot"),
        ("[prices]\nm = { input = -1, output = 2 }", "prices.m.input"),
        ('[suites.s]\npath = "."\nprices = {}', "belongs to no suite"),
    ],
)
def test_a_bad_price_is_refused(text, said):
    with pytest.raises(Refusal, match=said):
        parse_config(text.encode())


def test_an_edit_of_a_price_is_a_gate_change():
    text = '[suites.s]\npath = "."\n[prices]\nm = { input = %d, output = 2 }'
    (said,) = config_changes(*(parse_config((text % price).encode()) for price in (1, 0)))
    assert 'prices.m from {"input": 1.0, "output": 2.0} to {"input": 0.0, "output": 2.0}' in said
