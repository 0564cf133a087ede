"""Turns the event into one use case, and runs it."""

from dataclasses import replace
from pathlib import Path

from gate.action.base import base_tree, require_checked_out
from gate.action.context import Context
from gate.flows.calibrate import calibrate
from gate.flows.check.judge import approved, check
from gate.flows.promote.on_merge import promote_on_merge
from gate.flows.release.judge import gate_release
from gate.flows.result import Result
from gate.github import commits, pulls
from gate.github.artifacts import ArtifactRuns
from gate.github.client import GitHubError
from gate.github.delivery import Delivery
from gate.measure.cancellation import Cancellation
from gate.measure.conditions import Conditions, Setups
from gate.measure.session import Plan
from gate.model.report import Report
from gate.model.shards import parse_shard
from gate.repo.git import Git
from gate.repo.project import Project
from gate.repo.trees import changed_paths
from gate.report import markdown
from gate.report.next_steps import MORE_TRIALS_LABEL
from gate.support.errors import Refusal
from gate.support.paths import RECORD
from gate.verdict.rules import problem
from gate.verdict.rules.rule import Violation

SHARD_MARK = "casegate-shard"
_TITLES = {
    "promote": ("promotion", "Promote the eval baseline"),
    "calibrate": ("calibration", "Calibrate the eval baseline"),
    "rebaseline": ("rebaseline", "Accept the default branch's eval scores"),
}


def perform(context: Context, project: Project, cancellation: Cancellation) -> Result:
    git, head = project.git, project.tree.commit
    if git is None or head is None:
        raise Refusal(
            "The workspace holds no git checkout. Put `uses: actions/checkout` before this step."
        )
    earlier = ArtifactRuns(project, context.client, context.default_branch)
    conditions = Conditions(
        _environment(context, project),
        cancellation,
        earlier,
        context.inputs.agent,
        untrusted=context.keyless,
        setups=Setups(),
    )
    plan = _plan(context)
    if context.job in ("check", "watch"):
        result = check(
            project,
            base_tree(context, git, head),
            conditions,
            plan,
            more_trials=context.fact("action") == "labeled"
            and context.fact("label.name") == MORE_TRIALS_LABEL,
            draft=bool(context.inputs.wait_on_draft and context.fact("pull_request.draft")),
        )
        report = replace(result.report, kind="check" if context.job == "check" else "promotion")
        number, tip = context.pull_request, context.fact("pull_request.head.sha")
        if (
            report.findings
            and number
            and pulls.is_approved(context.client, number, tip, project.log)
        ):
            report = approved(report)
    elif context.job == "release":
        result = gate_release(
            project,
            conditions,
            plan,
            context.inputs.since,
            lambda sha: pulls.release_verdict(context.client, sha),
        )
        report = result.report
    else:
        require_checked_out(git, head, context.variable("SHA"))
        result = _propose(context, project, git, conditions, plan)
        report = result.report
        if report.verdict == "pass" and not plan.measure_only:
            report = _deliver(context, project, result, head)
    if earlier.failure:
        report = report.with_notes(f"Earlier runs may not have been reused. {earlier.failure}")
    if context.keyless:
        report = _blocked_without_keys(report)
    return replace(result, report=report)


def _environment(context: Context, project: Project) -> dict[str, str]:
    token = context.inputs.github_token
    declared = {name for suite in project.config.suites.values() for name in suite.secrets}
    return {
        name: value
        for name, value in context.environment.items()
        if name in declared or not (name.startswith("INPUT_") or (token and token in value))
    }


def _plan(context: Context) -> Plan:
    inputs = context.inputs
    if inputs.shard and inputs.mode != "run":
        raise Refusal(
            "One shard cannot be judged alone. "
            "Use `mode: run`, and join the shards with the `run` input."
        )
    names = filter(None, map(str.strip, inputs.run.splitlines()))
    return Plan(
        inputs.path,
        tuple(name for name in names if not _is_idle_shard(Path(name))),
        inputs.jobs,
        fresh="drift" if context.job in ("watch", "rebaseline") else None,
        measure_only=inputs.mode == "run",
        shard=parse_shard(inputs.shard),
    )


def _is_idle_shard(path: Path) -> bool:
    """Return True for what shard jobs leave when the suite was skipped or already measured."""
    return path.is_dir() and any(path.rglob(SHARD_MARK)) and not any(path.rglob(RECORD))


def _propose(
    context: Context, project: Project, git: Git, conditions: Conditions, plan: Plan
) -> Result:
    inputs = context.inputs
    if context.job == "calibrate":
        return calibrate(
            project, conditions, plan, inputs.trials, inputs.max_cost_usd, lambda: True
        )

    def just_pushed() -> list[str]:
        try:
            parents = git.parents(str(project.tree.commit))
            before = commits.tree_of(context.client, git, parents[0]).files if parents else None
        except GitHubError:
            return []
        return changed_paths(before, project.tree.committed) if before else []

    return promote_on_merge(project, conditions, plan, just_pushed, context.job == "rebaseline")


def _deliver(context: Context, project: Project, result: Result, head: str) -> Report:
    kind, title = _TITLES[context.job]
    report = result.report
    body = markdown.render(report, project.log.redactor, link=context.run_url(context.run_id))
    try:
        delivery = Delivery(
            context.client, str(context.default_branch), head, kind, title, context.inputs.path
        )
        return report.with_notes(delivery.deliver(result.files, body))
    except Refusal as refusal:
        if not result.files:
            return report
        error = f"The scores passed, but the baseline was not promoted. {refusal}"
        return replace(report, error=error)


def _blocked_without_keys(report: Report) -> Report:
    """Turn errors into blocks: with no model key, a suite is not expected to start."""
    suites = []
    for suite in report.suites:
        if suite.error:
            findings = [*suite.findings, problem.RULE.finding(Violation(suite.error))]
            suite = replace(suite, error=None, findings=findings)
        suites.append(suite)
    return replace(report, suites=suites, keyless=True)
