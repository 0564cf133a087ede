"""Tells a provider's failure from the agent's, by the error's name and first line."""

import re
from collections import Counter
from collections.abc import Sequence

from gate.model.case import NOT_REPORTED, SKIPPED, Case

_RATE_LIMIT = r"rate.?limit|too many requests|\b429\b|resource.?exhausted|overloaded"
_UNAVAILABLE = (
    r"service.?unavailable|bad.?gateway|gateway.?time|internal.?server.?error"
    r"|(?:http|status|code)\W{0,3}5(?:00|02|03|04|29)\b|api(?:connection|timeout)error"
    r"|connect(?:ion)?(?:error|timeout)|connection.?(?:reset|error|refused)|readtimeout"
    r"|remoteprotocolerror|econn(?:reset|refused)|etimedout|eai_again|socket hang up|fetch failed"
)
# Another attempt would fail alike.
_REFUSED = (
    r"\b40[13]\b|authenticat|unauthori[sz]|api.?key|permission.?denied|forbidden"
    r"|insufficient.?quota|quota.?exceeded|exceeded your current quota|credit balance"
)
_VERIFIER_FAULTS = ("reward_invalid", "contract_unsupported")


def headline(message: str) -> str:
    return message.lstrip()[:500].partition("\n")[0]


def _says(pattern: str, summary: str) -> bool:
    """An assertion is the test's own verdict, whatever it quotes."""
    return bool(re.search(f"(?i){pattern}", summary)) and "assert" not in summary.lower()


def _summary(case: Case) -> str:
    return f"{case.get('error')} {headline(case.get('error_message') or '')}"


def is_transient(kind: str, message: str) -> bool:
    summary = f"{kind} {headline(message)}"
    return _says(f"{_RATE_LIMIT}|{_UNAVAILABLE}", summary) and not _says(_REFUSED, summary)


def is_worth_retrying(case: Case) -> bool:
    """Return True for a case that the infrastructure failed, in a way that may pass."""
    if case["score"] is not None or not case.get("retryable"):
        return False
    return case.get("error") not in _VERIFIER_FAULTS and not _says(_REFUSED, _summary(case))


def is_rate_limit(case: Case) -> bool:
    return _says(_RATE_LIMIT, _summary(case))


def is_provider_failure(case: Case) -> bool:
    """Return True if the case was not measured because a service was down or refused it."""
    if case["score"] is not None:
        return False
    any_failure = f"{_RATE_LIMIT}|{_UNAVAILABLE}|{_REFUSED}"
    return bool(case.get("retryable")) or _says(any_failure, _summary(case))


def outage(cases: Sequence[Case]) -> str | None:
    """Say in one line that a service failed most of the cases, if it did."""
    tried = [case for case in cases if case.get("error") not in (SKIPPED, NOT_REPORTED)]
    failed = list(filter(is_provider_failure, tried))
    if len(failed) < 2 or len(failed) * 2 <= len(tried):
        return None
    return f"An outage: {len(failed)} of {len(tried)} executions failed with {commonest(failed)}."


def commonest(failed: Sequence[Case]) -> str:
    """Return the most frequent error of these cases, with one of its messages."""
    ((kind, _),) = Counter(case.get("error") for case in failed).most_common(1)
    example = next(case for case in failed if case.get("error") == kind)
    message = headline(example.get("error_message") or "")[:200].rstrip(". ")
    return f"{kind} ({message})" if message else str(kind)
