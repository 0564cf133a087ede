"""The budget across suites that run side by side, and the wait after a rate limit."""

import pytest

from gate.measure.backoff import Backoff
from gate.measure.budget import Budget


@pytest.fixture
def suites():
    whole = Budget(10, "the whole check")
    return Budget(None, "suite a", whole), Budget(None, "suite b", whole)


def test_what_one_suite_has_reserved_is_not_offered_to_another(suites):
    a, b = suites
    assert a.reserve(6) is None
    assert "the whole check does not allow it" in b.reserve(6)
    a.pay(4)
    assert b.reserve(6) is None


def test_launches_under_way_are_stopped_when_together_they_pass_the_limit(suites):
    a, b = suites
    assert (a.why_stop(6), b.why_stop(4)) == (None, None)
    assert "it passed max_cost_usd = 10" in b.why_stop(4.5)


def waits(*messages):
    backoff, seconds = Backoff(), []
    for message in messages:
        backoff.after([{"id": "a", "score": None, "error": "Error", "error_message": message}])
        seconds.append(backoff.seconds)
    return seconds


def test_the_default_retries_span_a_minute_and_only_a_rate_limit_waits():
    assert waits("429", "Too Many Requests", "429", "ECONNRESET", "429") == [5, 55, 60, 0, 5]


def test_a_stated_wait_is_followed_up_to_two_minutes():
    stated = ["try again in 1.5s", "Retry-After: 20", "retry after 30 seconds", "retry in 90m"]
    assert waits(*(f"429: {text}" for text in stated)) == [1.5, 20, 30, 120]
