"""What a change does to the gate itself: to the config, and to a baseline."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from gate.model.acceptance import Acceptance, as_document
from gate.model.baseline import Baseline, as_trials
from gate.model.config import POLICY_KEYS, RUN_KEYS, TOP_KEYS, Config, Suite
from gate.model.entry import BaselineEntry, trials_of
from gate.model.evidence import Evidence
from gate.model.policy import JudgeSetting, Price
from gate.model.report import Accepted, CaseDiff
from gate.model.run import new_run
from gate.model.verdicts import outcomes
from gate.support.hashing import digest
from gate.verdict import acceptances as accepting
from gate.verdict.diff import definition, line_up

BOOKKEEPING = "(the baseline's own records)"
_AFTER_MERGE = "applies after the merge"


def config_changes(before: Config, after: Config) -> list[str]:
    """Describe each difference between two configs."""
    shared = [key for key in TOP_KEYS if key != "suites"]
    changes = _edits("all suites", before, after, shared, _AFTER_MERGE)
    for name in before.suites | after.suites:
        old, new = before.suites.get(name), after.suites.get(name)
        if old and new:
            changes += _edits(name, old, new, POLICY_KEYS, _AFTER_MERGE)
            changes += _edits(name, old, new, RUN_KEYS, "used in this check")
        else:
            changes.append(f"{name}: suite {'removed' if old else 'added'}")
    return changes


def _edits(owner: str, before: object, after: object, keys: list[str], effect: str) -> list[str]:
    old, new = _settings(before, keys), _settings(after, keys)
    return [
        f"{owner}: {key} from {old.get(key, 'unset')} to {new.get(key, 'unset')} ({effect})"
        for key in old | new
        if old.get(key) != new.get(key)
    ]


def _settings(config: object, keys: list[str]) -> dict[str, str]:
    """Return each setting as text, with an entry of its own for each line of a table."""
    values: dict[str, object] = {}
    for key in keys:
        value = getattr(config, key)
        if isinstance(value, dict):
            values |= {f"{key}.{name}": line for name, line in value.items()}
        elif value is not None:
            values[key] = value
    return {key: json.dumps(v, ensure_ascii=False, default=_stated) for key, v in values.items()}


def _stated(setting: JudgeSetting | Price) -> dict[str, object]:
    stated = asdict(setting).items()
    return {key: value for key, value in stated if value is not None and value is not False}


def same_but_for_policy(before: Config, after: Config) -> bool:
    def how(suites: Mapping[str, Suite]) -> object:
        return {name: [getattr(suite, key) for key in RUN_KEYS] for name, suite in suites.items()}

    return how(before.suites) == how(after.suites)


def worsened(
    before: Baseline, after: Baseline | None, renames: Mapping[str, str]
) -> list[CaseDiff]:
    """Return each lowered, dropped or redefined entry, and each rewritten history."""
    entries = after.by_id() if after else {}
    trials = as_trials(after) if after else [new_run([])]
    old, edits = before.by_id(), []
    for diff in line_up(before.entries, Evidence(trials), 0.0, renames):
        entry = entries.get(diff.id)
        no_lower = diff.change in ("improved", "unchanged")
        if entry and no_lower and (why := _why_weaker(old[diff.was or diff.id], entry)):
            mark = definition(entry, entry.get("history"))
            diff = diff._replace(change="redefined", why=why, definition=mark)
        if diff.blocking:
            edits.append(diff._replace(detail=None, trials=entry and entry.get("history")))
    return edits


def _why_weaker(old: BaselineEntry, new: BaselineEntry) -> str | None:
    """Say how an entry protects less than it did, though its score is no lower."""
    if old.get("history") != new.get("history"):
        return "its history was rewritten"
    if old.get("passed") and new.get("passed") is None:
        return "its verdict was removed"
    before, after = (outcomes(trials_of(entry), only_whole=True) for entry in (old, new))
    if "history" in old and any(after.get(name) != past for name, past in before.items()):
        return "the history of its verdicts was rewritten"
    return None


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
