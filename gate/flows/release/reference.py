"""What a release is compared with: an earlier release's baseline, moved by what was accepted since."""

from contextlib import suppress
from dataclasses import replace
from math import sqrt
from statistics import fmean, pvariance

from gate.model.acceptance import CASE_KINDS, Acceptance, Grant, grants, spent, unspent
from gate.model.baseline import level, parse_baseline
from gate.model.case import Case
from gate.model.config import Suite, parse_config
from gate.model.run import Result, Run
from gate.repo.git import Git
from gate.repo.trees import Commit, Tree
from gate.stats.engine import case_within
from gate.support.errors import Refusal
from gate.support.paths import CONFIG

PLAUSIBLE_DEVIATIONS = 3


def release_tree(git: Git, tag: str) -> Commit:
    if commit := git.commit(tag):
        return Commit(git, commit)
    raise Refusal(
        f"There is no tag {tag} here. Fetch it (`git fetch --tags`), or correct the name."
    )


def baseline_at(tree: Tree, suite: Suite, acceptances: list[Acceptance]) -> Run | None:
    """The suite's baseline in another commit, wherever it was kept and whatever it was called."""
    path = suite.baseline
    with suppress(Refusal):
        suites = parse_config(tree.read(CONFIG)).suites
        names = [
            suite.name,
            *(
                grant.was
                for _, grant in grants(acceptances, "suite-rename")
                if grant.id == suite.name
            ),
        ]
        path = next((suites[name].baseline for name in names if name in suites), path)
    return parse_baseline(tree.read(path), f"{path} at {(tree.commit or 'the working tree')[:7]}")


def terms(
    suite: Suite,
    tree: Tree,
    acceptances: list[Acceptance],
    previous: Tree | None,
    since: str | None,
) -> tuple[Run | None, list[Acceptance], list[Acceptance]]:
    """What to compare with, the acceptances already worked into it, and those whose promotion is pending."""
    current = baseline_at(tree, suite, acceptances)
    pending = unspent(acceptances, suite.name, current)
    old = baseline_at(previous, suite, acceptances + spent(current)) if previous else None
    if old is None:
        return current, [], pending
    earlier = {one.id for one in spent(old)}
    candidates = [one for one in spent(current) if one.id not in earlier] + [
        one for one in pending if _is_drift(one)
    ]
    settled = [one for one in candidates if not _is_drift(one) or one.changes[0].was == since]
    # A pending acceptance starts from the current baseline's entry, not from the release's.
    loose = [
        replace(one, changes=[replace(grant, base=None) for grant in one.changes])
        for one in pending
    ]
    return _reference(old, current, settled), settled, loose


def _is_drift(acceptance: Acceptance) -> bool:
    return bool(grants([acceptance], "drift"))


def _reference(old: Run, current: Run | None, settled: list[Acceptance]) -> Run:
    """The release's baseline, moved by what was accepted since and by nothing else."""
    now = {case["id"]: case for case in current.cases} if current else {}
    renamed = {case["legacy_id"]: name for name, case in now.items() if case.get("legacy_id")}
    renamed |= {grant.was: grant.id for _, grant in grants(settled, "rename") if grant.id}

    def todays(name: str) -> str:
        for _ in renamed:
            name = name if name in now else renamed.get(name, name)
        return name

    entries = {todays(case["id"]): case | {"id": todays(case["id"])} for case in old.cases}
    entries |= _calibrated_since(entries, now)
    method = old.casegate.method
    for _, grant in grants(settled, "suite-drop", "method", "drift", *CASE_KINDS):
        name = todays(grant.id or "")
        if grant.kind in ("suite-drop", "method") and current:
            entries |= now
            method = current.casegate.method
        elif name in now and grant.kind != "removed":
            entries[name] = _as_accepted(now[name], grant)
        elif name not in now and grant.kind in ("removed", "drift"):
            entries.pop(name, None)
    return replace(
        old,
        result=Result(list((now | entries).values())),
        casegate=replace(old.casegate, method=method),
    )


def _calibrated_since(then: dict[str, Case], now: dict[str, Case]) -> dict[str, Case]:
    """Today's entries for the cases that have gained a history, if the release's one trial could be a draw from it."""
    draws = {
        name: (case["score"] or 0.0, history)
        for name, case in then.items()
        if "history" not in case and name in now and (history := now[name].get("history"))
        if case.get("fingerprint") == now[name].get("fingerprint")
        if case_within(history, [max(history)], case["score"] or 0.0)
    }
    # One pass fits almost any history, so the scores must also fit together.
    fall = sum(score - fmean(history) for score, history in draws.values())
    spread = sqrt(sum(pvariance(history) for _, history in draws.values()))
    return {name: now[name] for name in draws} if fall <= PLAUSIBLE_DEVIATIONS * spread else {}


def _as_accepted(case: Case, grant: Grant) -> Case:
    """Never below the current baseline: a case that was accepted and then fixed is protected again."""
    return (
        case
        if "history" in case or grant.to is None
        else case | {"score": max(grant.to, level(case) or 0)}
    )
