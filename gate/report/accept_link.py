"""The link to GitHub's new-file page, with an acceptance filled in but for its reason."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, urlencode

from gate.model.acceptance import (
    Accept,
    Drift,
    changes_by_suite,
    dump_acceptance,
    new_acceptances,
    parse_changes,
)
from gate.model.report import Report
from gate.report.offer import Brevity, offer
from gate.support.hashing import digest
from gate.support.secrets import Redactor

LONGEST_URL = 8000  # GitHub refuses one of over 8,191 bytes
# From the easiest to review to the shortest.
_BREVITIES = (Brevity(60, 700), Brevity(5, 700), Brevity(0, 100), Brevity(0, 0))


class AcceptAt(NamedTuple):
    """The branch to commit an acceptance to. For a fork's change, the repository is the fork."""

    repository_url: str
    branch: str


def accept_link(report: Report, at: AcceptAt, redactor: Redactor) -> str | None:
    """Return the link that accepts all that the report offers, if there is any and it fits."""
    for brevity in _BREVITIES:
        if link := link_for(offer(report, brevity), at, report.commit, redactor):
            return link
    return None


def link_for(
    wanted: Sequence[Accept], at: AcceptAt, occasion: object, redactor: Redactor
) -> str | None:
    """Return the link for these changes, unless it is too long or they need a clone.

    The file is named after the `occasion`, so it keeps its name when the link is made again, and
    never takes that of an acceptance which was spent.
    """
    if not wanted or any(isinstance(change, Drift) for _, change in wanted):
        return None
    masked = redactor.data(changes_by_suite(wanted))
    wanted = parse_changes(masked, "The report", "Run the check again.")
    parts = new_acceptances(wanted, "", digest(occasion, masked)[:8])
    fields = {"filename": parts[0].path, "value": dump_acceptance(*parts)}
    query = urlencode(fields, safe="/:,", errors="replace", quote_via=quote)
    link = f"{at.repository_url}/new/{quote(at.branch)}?{query}"
    return link if len(link) <= LONGEST_URL else None
