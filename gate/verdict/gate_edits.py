"""What a change does to the gate itself: to the config, and to a baseline. Pure."""

import json
from collections.abc import Mapping
from dataclasses import replace

from gate.model.acceptance import Acceptance
from gate.model.baseline import level
from gate.model.case import fingerprint
from gate.model.config import POLICY_KEYS, RUN_KEYS, Config
from gate.model.evidence import Evidence
from gate.model.report import CaseDiff, SuiteReport
from gate.model.run import SCHEMA, Result, Run
from gate.verdict import acceptances as covering
from gate.verdict.diff import compare, definition

BOOKKEEPING = "(the baseline's own records)"


def config_changes(before: Config, after: Config) -> list[str]:
    changes = _edits(
        "all suites", before, after, ["max_cost_usd", "release_tags"], "applies after the merge"
    )
    for name in before.suites | after.suites:
        old, new = before.suites.get(name), after.suites.get(name)
        if old and new:
            changes += _edits(name, old, new, POLICY_KEYS, "applies after the merge")
            changes += _edits(name, old, new, RUN_KEYS, "used in this check")
        else:
            changes.append(f"{name}: suite {'removed' if old else 'added'}")
    return changes


def _edits(owner: str, before: object, after: object, keys: list[str], effect: str) -> list[str]:
    def shown(value: object) -> str:
        return "unset" if value is None else json.dumps(value, ensure_ascii=False)

    values = ((key, getattr(before, key), getattr(after, key)) for key in keys)
    return [
        f"{owner}: {key} from {shown(old)} to {shown(new)} ({effect})"
        for key, old, new in values
        if old != new
    ]


def same_but_for_policy(before: Config, after: Config) -> bool:
    def how(config: Config) -> object:
        return {
            name: [getattr(suite, key) for key in RUN_KEYS] for name, suite in config.suites.items()
        }

    return how(before) == how(after)


def worsened(before: Run, after: Run | None, renames: Mapping[str, str]) -> list[CaseDiff]:
    """Each lowered, dropped or redefined entry, and each rewritten history."""
    entries = {case["id"]: case for case in after.cases} if after else {}
    levels = Run(SCHEMA, Result([case | {"score": level(case)} for case in entries.values()]))
    edits = []
    for diff in compare(before.cases, Evidence([levels]), 0.0, renames):
        history = entries[diff.id].get("history") if diff.id in entries else None
        if diff.change in ("improved", "unchanged") and history != diff.history:
            diff.change, diff.blocking, diff.why = "redefined", True, "its history was rewritten"
            diff.definition = definition(entries[diff.id], history)
        if diff.blocking:
            edits.append(replace(diff, detail=None, trials=history))
    return edits


def judge_edit(
    report: SuiteReport, before: Run, after: Run | None, acceptances: list[Acceptance]
) -> list[CaseDiff]:
    """What an edit made worse, blocking unless accepted."""
    edits = worsened(before, after, covering.renames(acceptances))
    if after and _rewrites_records(before, after):
        mark = fingerprint(after.casegate.spent, after.casegate.trials, after.casegate.method)[-12:]
        why = "its spent acceptances, trial count or method changed"
        edits.append(CaseDiff(BOOKKEEPING, "redefined", None, None, True, why=why, definition=mark))
    covering.cover(report, edits, acceptances, 0.0)
    return edits


def _rewrites_records(before: Run, after: Run) -> bool:
    old, new = before.casegate, after.casegate
    return (
        new.spent[: len(old.spent)] != old.spent
        or (new.trials or 0) < (old.trials or 0)
        or new.method != old.method
    )
