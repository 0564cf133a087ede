"""Measures a release commit against the last release that passed, so that small drops are caught together."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase

from gate import covering
from gate.acceptance import CASE_KINDS, Acceptance, Grant, grants, spent, unspent
from gate.baseline import level, parse_baseline
from gate.cases import Case
from gate.config import Suite, parse_config
from gate.errors import Refusal
from gate.evidence import Evidence
from gate.flows.session import Options, Session
from gate.git import Git
from gate.layout import CONFIG
from gate.noise.assess import case_within
from gate.outcome import Accepted, Report, Verdict
from gate.policy import Policy
from gate.project import Project, read_acceptances
from gate.records import Result, Run
from gate.trees import Commit, Tree
from gate.verdict import judge

MAX_TAGS = 30
Recorded = Callable[[str], Verdict | None]  # the verdict that a commit's release got, where one is on record


def gate_release(project: Project, options: Options, since: str | None, recorded: Recorded) -> tuple[Report, Session]:
    git = project.git
    if git is None or project.tree.commit is None:
        raise Refusal("A release is a commit, and there is none here. Run this in a git repository, after committing.")
    session = Session(project, replace(options, fresh="release"), project.config.max_cost_usd)
    suites = session.suites()
    if edited := [path for path in project.uncommitted(suites[0]) if path in project.tree.committed]:
        raise Refusal(f"A release measures a commit, but {edited[0]} has uncommitted changes. Commit or stash them.")
    report = Report(kind="release", commit=project.tree.commit, partial=len(suites) < len(project.config.suites))
    if git.is_shallow() and not git.fetch("--unshallow", "--tags", "origin") and not (since and git.commit(since)):
        raise Refusal("This clone is shallow, so earlier releases cannot be found. Check out with `fetch-depth: 0`.")
    since = since or _last_release(project, git, suites, recorded, report.notes)
    previous = release_tree(git, since) if since else None
    report.base_commit = previous.commit if previous else None
    if not previous:
        report.notes.append("No earlier release has a baseline, so this one is compared with the current baseline.")
    settled = {}
    for suite in suites:
        reference, settled[suite.name], pending = terms(suite, project.tree, project.acceptances, previous, since)
        session.add(suite, reference, pending)
    session.settle()
    report.suites = session.reports()
    report.notes += _deleted_suites(project, previous) if previous else []
    tasks = {task.suite.name: task for task in session.tasks}
    for suite_report in report.suites:
        had_one = previous and baseline_at(previous, tasks[suite_report.name].suite, project.acceptances)
        suite_report.since = since if had_one else None
        suite_report.accepted += [
            Accepted(one.id, one.reason, [covering.describe(grant) for grant in one.changes])
            for one in settled[suite_report.name]
        ]
    return report.conclude(), session


def _deleted_suites(project: Project, previous: Tree) -> list[str]:
    renamed = {grant.was for _, grant in grants(project.acceptances, "suite-rename")}
    with suppress(Refusal):
        gone = parse_config(previous.read(CONFIG)).suites.keys() - project.config.suites.keys() - renamed
        reasons = {one.suite: one.reason for one, _ in grants(project.acceptances, "removed")}
        return [
            f"The suite {name} was removed since then: {reasons.get(name, 'no reason on record')}"
            for name in sorted(gone)
        ]
    return []


def release_tree(git: Git, tag: str) -> Commit:
    if commit := git.commit(tag):
        return Commit(git, commit)
    raise Refusal(f"There is no tag {tag} here. Fetch it (`git fetch --tags`), or correct the name.")


def baseline_at(tree: Tree, suite: Suite, acceptances: list[Acceptance]) -> Run | None:
    """The suite's baseline in another commit, wherever it was kept and whatever it was called."""
    path = suite.baseline
    with suppress(Refusal):
        suites = parse_config(tree.read(CONFIG)).suites
        names = [suite.name, *(grant.was for _, grant in grants(acceptances, "suite-rename") if grant.id == suite.name)]
        path = next((suites[name].baseline for name in names if name in suites), path)
    return parse_baseline(tree.read(path), f"{path} at {(tree.commit or 'the working tree')[:7]}")


def terms(
    suite: Suite, tree: Tree, acceptances: list[Acceptance], previous: Tree | None, since: str | None
) -> tuple[Run | None, list[Acceptance], list[Acceptance]]:
    """What to compare with, the acceptances already worked into it, and those whose promotion is pending."""
    current = baseline_at(tree, suite, acceptances)
    pending = unspent(acceptances, suite.name, current)
    old = baseline_at(previous, suite, acceptances + spent(current)) if previous else None
    if old is None:
        return current, [], pending
    earlier = {one.id for one in spent(old)}
    candidates = [one for one in spent(current) if one.id not in earlier] + [one for one in pending if _is_drift(one)]
    settled = [one for one in candidates if not _is_drift(one) or one.changes[0].was == since]
    # A pending acceptance starts from the current baseline's entry, not from the release's.
    loose = [replace(one, changes=[replace(grant, base=None) for grant in one.changes]) for one in pending]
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
    entries |= {name: now[name] for name, case in entries.items() if name in now and _calibrated_since(case, now[name])}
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
    return replace(old, result=Result(list((now | entries).values())), casegate=replace(old.casegate, method=method))


def _calibrated_since(then: Case, now: Case) -> bool:
    """Whether the release's single score could have been one more draw from the case's present history."""
    history = now.get("history")
    if not history or "history" in then or then.get("fingerprint") != now.get("fingerprint"):
        return False
    return case_within(history, [max(history)], then["score"] or 0.0)


def _as_accepted(case: Case, grant: Grant) -> Case:
    """Never below the current baseline: a case that was accepted and then fixed is protected again."""
    return case if "history" in case or grant.to is None else case | {"score": max(grant.to, level(case) or 0)}


def _last_release(project: Project, git: Git, suites: list[Suite], recorded: Recorded, notes: list[str]) -> str | None:
    """Starts from the newest recorded pass, and moves on to each later tag that was not, and would not be, blocked."""
    candidates = []
    for tag, commit in _earlier_tags(git, project.config.release_tags):
        verdict = recorded(commit)
        if verdict in (None, "pass"):
            candidates.append((tag, Commit(git, commit)))
        else:
            notes.append(f"{tag} was blocked, so it is not the reference.")
        if verdict == "pass" or len(candidates) == MAX_TAGS:
            break
    reference: tuple[str, Commit] | None = None
    for tag, tree in reversed(candidates):
        try:
            holds = reference is None or all(_held(suite, tree, *reference) for suite in suites)
            if holds and any(baseline_at(tree, suite, project.acceptances) for suite in suites):
                reference = tag, tree
        except Refusal:
            holds = False
        if not holds:
            notes.append(f"The baseline at {tag} does not pass the release gate, so it is not the reference.")
    return reference[0] if reference else None


def _earlier_tags(git: Git, pattern: str) -> list[tuple[str, str]]:
    """Newest first, by ancestry."""
    fields = "--format=%(refname:strip=2) %(objectname) %(*objectname)"
    rows = (row.split() for row in (git.line("for-each-ref", "--merged=HEAD", fields, "refs/tags") or "").splitlines())
    tags = {row[-1]: row[0] for row in rows if fnmatchcase(row[0], pattern)}
    ancestors = (git.line("rev-list", "--topo-order", "HEAD") or "").split()[1:] if tags else []
    return [(tags[commit], commit) for commit in ancestors if commit in tags]


def _held(suite: Suite, tree: Commit, since: str, previous: Commit) -> bool:
    acceptances = read_acceptances(tree, tree.files)
    reference, _, pending = terms(suite, tree, acceptances, previous, since)
    baseline = baseline_at(tree, suite, acceptances)
    if baseline is None:
        return reference is None
    trials = [
        replace(baseline, result=Result([case | {"score": scores[trial]} for case, scores in _scores(baseline, trial)]))
        for trial in range(baseline.casegate.trials or 1)
    ]
    return judge(suite.name, reference, Evidence(trials), Policy(tolerance=suite.tolerance), pending).verdict == "pass"


def _scores(baseline: Run, trial: int) -> list[tuple[Case, list[float]]]:
    pairs = ((case, case.get("history") or [case["score"] or 0.0]) for case in baseline.cases)
    return [(case, scores) for case, scores in pairs if trial < len(scores)]
