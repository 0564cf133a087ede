"""Every execution of the cases that changed, for a reader who wants to see each."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from gate.model.case import Case, mark_incomplete
from gate.model.evidence import Evidence
from gate.model.run import Run


def attempts_of(names: Collection[str], evidence: Evidence) -> dict[str, list[Case]]:
    """Return the executions of each of these cases that ran more than once, in order."""
    found: defaultdict[str, list[Case]] = defaultdict(list)
    for run in (run for batch in evidence.judged_batches for run in batch):
        for case in (*_retried(run), *run.cases):
            if case["id"] in names:
                found[case["id"]].append(case)
    return {name: cases for name, cases in found.items() if len(cases) > 1}


def _retried(run: Run) -> Iterator[Case]:
    """Yield the failures that a retry replaced. Another tool's list may have any layout."""
    for retry in run.result.retries or ():
        if isinstance(retry, dict) and isinstance(retry.get("discarded"), list):
            for failure in (one for one in retry["discarded"] if isinstance(one, dict)):
                error, message = failure.get("kind") or "Error", failure.get("message") or ""
                yield mark_incomplete({"id": str(retry.get("case"))}, str(error), str(message))
