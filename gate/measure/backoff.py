"""How long to wait before the next launch, once a provider has said to slow down."""

import re
from collections.abc import Iterable

from gate.model.case import Case
from gate.model.failures import is_rate_limit

# Most limits are by the minute, so the two retries of the default policy span one.
_WAITS = (5.0, 55.0, 60.0)
_LONGEST = 120.0
_STATED = re.compile(r"(?i)(?:try again|retry)[ -](?:in|after)\W{0,3}(\d{1,6}(?:\.\d+)?) ?(ms|m)?")
_SECONDS = {"ms": 0.001, "m": 60.0, "": 1.0}


class Backoff:
    def __init__(self) -> None:
        self.seconds = 0.0
        self._in_a_row = 0

    def after(self, cases: Iterable[Case]) -> None:
        limited = [case for case in cases if case["score"] is None and is_rate_limit(case)]
        self._in_a_row = self._in_a_row + 1 if limited else 0
        usual = _WAITS[min(self._in_a_row, len(_WAITS)) - 1]
        self.seconds = max((_stated_wait(case) or usual for case in limited), default=0.0)


def _stated_wait(case: Case) -> float | None:
    found = _STATED.search((case.get("error_message") or "")[:2000])
    if found is None:
        return None
    return min(_LONGEST, float(found[1]) * _SECONDS[(found[2] or "").lower()])
