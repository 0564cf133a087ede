"""The pages of the history branch, for people who open it on GitHub."""

from collections.abc import Mapping, Sequence
from urllib.parse import quote

from gate.model.history_log import Update
from gate.model.trend import moved, suite_points
from gate.report import history_phrases
from gate.report.history_chart import chart
from gate.report.templating import fill
from gate.support.secrets import Redactor

# Every merge rewrites these pages and git keeps each version, so they stay small.
CHARTED_UPDATES = 60
LISTED_MOVES = 8


def suite_pages(
    name: str, folder: str, updates: Sequence[Update], redactor: Redactor
) -> dict[str, str]:
    """Return a suite's README and chart, by their paths on the branch."""
    points = suite_points(updates[-CHARTED_UPDATES:])
    readme = fill(
        "history/suite-readme.md.j2",
        redactor,
        words=history_phrases,
        name=name,
        measured=[point for point in points if point.trials],
        moved=moved(points)[:LISTED_MOVES],
    )
    return {
        f"{folder}/README.md": readme,
        f"{folder}/chart.svg": chart(points, f"The mean score of {name}", redactor),
    }


def front_page(folders: Mapping[str, str], redactor: Redactor) -> str:
    """Return the branch's README, given each suite's folder by its name."""
    links = {name: quote(folder) for name, folder in sorted(folders.items())}
    return fill("history/readme.md.j2", redactor, links=links)


def pages(
    name: str, updates: Sequence[Update], folders: Mapping[str, str], redactor: Redactor
) -> dict[str, str]:
    """Return all the pages that an update of that suite rewrites."""
    own = suite_pages(name, folders[name], updates, redactor)
    return own | {"README.md": front_page(folders, redactor)}
