"""Holds the files in an artifact to what a promotion may write."""

import re

from gate.action.handover import Handover
from gate.github import commits
from gate.github.client import Client
from gate.model.acceptance import load_acceptances
from gate.model.baseline import load_baseline
from gate.model.config import Suite, inside_root, parse_config
from gate.support.errors import Refusal
from gate.support.paths import ACCEPTED, CONFIG

_ACCEPTANCE = re.compile(rf"{re.escape(ACCEPTED)}/[^/\\]+\.json")


def require_allowed(client: Client, commit: str, handover: Handover) -> None:
    """Refuse all but baselines, deleted acceptances, and new ones that will be reviewed."""
    if not handover.files:
        return
    try:
        baselines = _baselines(client, commit, handover.path)
        for path, text in handover.files.items():
            _require_allowed(path, text, baselines, handover.by_pull_request)
    except Refusal as refusal:
        raise Refusal(f"Nothing was written. {refusal}") from refusal


def _require_allowed(path: str, text: str | None, baselines: set[str], reviewed: bool) -> None:
    is_acceptance = _ACCEPTANCE.fullmatch(path)
    if text is None and is_acceptance:
        return
    if text is not None and path in baselines:
        load_baseline(text.encode(), path)
    elif text is not None and is_acceptance and reviewed:
        load_acceptances(text.encode(), path)
    else:
        raise Refusal(
            f"The artifact asks for a change to {path} that no promotion makes. "
            "Find what altered eval-runs/report in the job that ran the suite."
        )


def _baselines(client: Client, commit: str, choice: str | None) -> set[str]:
    suites = parse_config(commits.read_if_present(client, CONFIG, commit)).suites
    paths = {suite.baseline for suite in suites.values()}
    if choice and choice not in suites:
        # A suite that only the `path` input names. Another tool's file must not be replaced.
        path = Suite(path=inside_root(choice, "path")).with_baseline().baseline
        load_baseline(commits.read_if_present(client, path, commit), path)
        paths.add(path)
    return paths
