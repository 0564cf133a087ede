"""Marking a case as not measured, and telling the infrastructure's failures from the rest."""

import re

from gate.model.case import Case, mark_incomplete
from gate.runners.protocol import Reading, Source

_TRANSIENT = re.compile(
    r"rate.?limit|too many requests|\b429\b|overloaded|service.?unavailable|bad.?gateway"
    r"|gateway.?time"
    r"|internal.?server.?error|(?:http|status|code)\W{0,3}5(?:00|02|03|04|29)\b"
    r"|api(?:connection|timeout)error|connect(?:ion)?(?:error|timeout)|connection.?(?:reset|error)|readtimeout"
    r"|remoteprotocolerror|econnreset|etimedout|eai_again|socket hang up|fetch failed",
    re.IGNORECASE,
)
_AUTH = r"\b40[13]\b|authenticat|unauthori[sz]|api.?key|permission|forbidden"
# Another attempt would fail alike, or would give a failing agent a second chance.
_LASTING = re.compile(rf"assert|quota|credit balance|{_AUTH}", re.IGNORECASE)
_VERIFIER_FAULTS = ("reward_invalid", "contract_unsupported")
_KIND = re.compile(r"(?:\w+\.)*(\w*(?:Error|Exception|Timeout|Exit|Interrupt))\b")


def headline(message: str) -> str:
    return message.lstrip()[:500].partition("\n")[0]


def kind_of(message: str, default: str = "Error") -> str:
    """Return the exception's name, from a message that starts with it."""
    named = _KIND.match(headline(message))
    return named[1] if named else default


def is_transient(kind: str, message: str) -> bool:
    summary = f"{kind} {headline(message)}"
    return bool(_TRANSIENT.search(summary)) and not _LASTING.search(summary)


def is_worth_retrying(case: Case) -> bool:
    """Return True for a case that the infrastructure failed, in a way that may pass."""
    if case["score"] is not None or not case.get("retryable"):
        return False
    error = f"{case.get('error')} {headline(case.get('error_message') or '')}"
    return case.get("error") not in _VERIFIER_FAULTS and not re.search(_AUTH, error, re.IGNORECASE)


def failed(
    case: Case, message: str, kind: str | None = None, *, after_low_score: bool = False
) -> Case:
    """Mark a case that an exception ended. One that had already failed gets no second chance."""
    kind = kind or kind_of(message)
    if is_transient(kind, message) and not after_low_score:
        case["retryable"] = True
    return mark_incomplete(case, kind, message)


def cached(case: Case, cure: str) -> Case:
    return mark_incomplete(
        case, "Cached", f"The runner replayed a stored answer, which measures nothing new. {cure}"
    )


def no_results(runner: str, source: Source) -> Reading:
    problem = (
        f"{runner} ended with exit code {source.exit_code} and wrote no results. "
        "Its output says why."
    )
    return Reading([], [problem], crashed=True)
