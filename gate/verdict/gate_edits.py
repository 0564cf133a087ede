"""What a change does to the gate itself: to the config, and to a baseline."""

import json
from collections.abc import Mapping, Sequence

from gate.model.acceptance import Acceptance, as_document
from gate.model.baseline import Baseline, baseline_score
from gate.model.config import POLICY_KEYS, RUN_KEYS, Config, Suite
from gate.model.evidence import Evidence
from gate.model.report import Accepted, CaseDiff
from gate.model.run import new_run
from gate.support.hashing import digest
from gate.verdict import acceptances as accepting
from gate.verdict.diff import definition, line_up

BOOKKEEPING = "(the baseline's own records)"
_AFTER_MERGE = "applies after the merge"


def config_changes(before: Config, after: Config) -> list[str]:
    """Describe each difference between two configs."""
    changes = _edits("all suites", before, after, ["max_cost_usd", "release_tags"], _AFTER_MERGE)
    for name in before.suites | after.suites:
        old, new = before.suites.get(name), after.suites.get(name)
        if old and new:
            changes += _edits(name, old, new, POLICY_KEYS, _AFTER_MERGE)
            changes += _edits(name, old, new, RUN_KEYS, "used in this check")
        else:
            changes.append(f"{name}: suite {'removed' if old else 'added'}")
    return changes


def _edits(owner: str, before: object, after: object, keys: list[str], effect: str) -> list[str]:
    edits = []
    for key in keys:
        old, new = getattr(before, key), getattr(after, key)
        if old != new:
            edits.append(f"{owner}: {key} from {_shown(old)} to {_shown(new)} ({effect})")
    return edits


def _shown(value: object) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)


def same_but_for_policy(before: Config, after: Config) -> bool:
    def how(suites: Mapping[str, Suite]) -> object:
        return {name: [getattr(suite, key) for key in RUN_KEYS] for name, suite in suites.items()}

    return how(before.suites) == how(after.suites)


def worsened(
    before: Baseline, after: Baseline | None, renames: Mapping[str, str]
) -> list[CaseDiff]:
    """Return each lowered, dropped or redefined entry, and each rewritten history."""
    entries = after.by_id() if after else {}
    scores = new_run([entry | {"score": baseline_score(entry)} for entry in entries.values()])
    edits = []
    for diff in line_up(before.entries, Evidence([scores]), 0.0, renames):
        history = entries[diff.id].get("history") if diff.id in entries else None
        if diff.change in ("improved", "unchanged") and history != diff.history:
            diff = diff._replace(
                change="redefined",
                why="its history was rewritten",
                definition=definition(entries[diff.id], history),
            )
        if diff.blocking:
            edits.append(diff._replace(detail=None, trials=history))
    return edits


def judge_edit(
    before: Baseline, after: Baseline | None, acceptances: Sequence[Acceptance]
) -> tuple[list[CaseDiff], list[Accepted]]:
    """Return what an edit of a baseline made worse, and the acceptances that cover any of it."""
    edits = worsened(before, after, accepting.renames(acceptances))
    if after and _rewrites_records(before, after):
        spent = [as_document(acceptance) for acceptance in after.spent]
        mark = digest(spent, after.info.trials, after.info.method)[-12:]
        why = "its spent acceptances, trial count or method changed"
        edits.append(CaseDiff(BOOKKEEPING, "redefined", None, None, why=why, definition=mark))
    return accepting.apply(edits, acceptances, 0.0)


def _rewrites_records(before: Baseline, after: Baseline) -> bool:
    keeps_spent = after.spent[: len(before.spent)] == before.spent
    keeps_trials = (after.info.trials or 0) >= (before.info.trials or 0)
    return not (keeps_spent and keeps_trials and after.info.method == before.info.method)
