"""Turns the event into one use case, and runs it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from gate.action.base import base_tree, require_checked_out
from gate.action.context import Context
from gate.flows.calibrate import calibrate
from gate.flows.check.judge import Check
from gate.flows.promote import Proposal, promote_on_merge
from gate.flows.release.judge import gate_release
from gate.flows.run import parse_shard
from gate.github import commits, pulls
from gate.github.artifacts import ArtifactArchive
from gate.github.client import GitHubError
from gate.github.delivery import Delivery
from gate.measure.launcher import Conditions
from gate.measure.session import Inquiry
from gate.measure.suite_state import Options
from gate.model.report import Block, Report
from gate.model.run import Run
from gate.repo.git import Git
from gate.repo.project import Project
from gate.repo.run_store import RECORD
from gate.repo.trees import changed_paths
from gate.report import markdown
from gate.report.next_steps import MORE_TRIALS_LABEL
from gate.support.errors import Refusal

SHARD_MARK = "casegate-shard"
_TITLES = {
    "promote": ("promotion", "Promote the eval baseline"),
    "calibrate": ("calibration", "Calibrate the eval baseline"),
    "rebaseline": ("rebaseline", "Accept the default branch's eval scores"),
}


@dataclass
class Result:
    report: Report
    runs: list[Run] = field(
        default_factory=list
    )  # what the verdict rests on, for later jobs to reuse


def perform(context: Context, project: Project) -> Result:
    git, head = project.git, project.tree.commit
    if git is None or head is None:
        raise Refusal(
            "The workspace holds no git checkout. Put `uses: actions/checkout` before this step."
        )
    archive = ArtifactArchive(project, context.client, context.default_branch)
    options = replace(_options(context, project), archive=archive)
    if context.job in ("check", "watch"):
        check = Check(project, base_tree(context, git, head), options)
        report, inquiry = check.run(), check.inquiry
        report.kind = "check" if context.job == "check" else "promotion"
    elif context.job == "release":
        since = context.inputs.since
        report, inquiry = gate_release(
            project, options, since, lambda sha: pulls.release_verdict(context.client, sha)
        )
    else:
        require_checked_out(git, head, context.variable("SHA"))
        proposal = _propose(context, project, git, options)
        report, inquiry = proposal.report, proposal.inquiry
        if report.verdict == "pass" and not options.measure_only:
            _deliver(context, proposal, head)
    if archive.failure:
        report.notes.append(f"Earlier runs may not have been reused. {archive.failure}")
    if context.keyless:
        _block_without_keys(report)
    return Result(report.conclude(), _runs(inquiry))


def _options(context: Context, project: Project) -> Options:
    inputs = context.inputs
    declared = {name for suite in project.config.suites.values() for name in suite.secrets}
    environment = {
        name: value
        for name, value in context.environment.items()
        if name in declared
        or not (name.startswith("INPUT_") or (inputs.github_token and inputs.github_token in value))
    }
    number, head = context.pull_request, context.fact("pull_request.head.sha")
    waiting = inputs.wait_on_draft and context.fact("pull_request.draft")
    if inputs.shard and inputs.mode != "run":
        raise Refusal(
            "One shard cannot be judged alone. Use `mode: run`, and join the shards with the `run` input."
        )
    return Options(
        inputs.path,
        tuple(
            name
            for line in inputs.run.splitlines()
            if (name := line.strip()) and not _is_idle_shard(Path(name))
        ),
        inputs.jobs,
        more_trials=context.fact("action") == "labeled"
        and context.fact("label.name") == MORE_TRIALS_LABEL,
        waiting="Not measured yet: the pull request is a draft." if waiting else None,
        fresh="drift" if context.job in ("watch", "rebaseline") else None,
        conditions=Conditions(
            inputs.agent, environment=environment, doubtful=context.keyless, setups_done=set()
        ),
        approved=lambda: number is not None and pulls.is_approved(context.client, number, head),
        measure_only=inputs.mode == "run",
        shard=parse_shard(inputs.shard),
    )


def _is_idle_shard(path: Path) -> bool:
    """Shard jobs that found the suite skipped or already measured leave their mark and no record."""
    return path.is_dir() and any(path.rglob(SHARD_MARK)) and not any(path.rglob(RECORD))


def _propose(context: Context, project: Project, git: Git, options: Options) -> Proposal:
    if context.job == "calibrate":
        return calibrate(
            project, options, context.inputs.trials, context.inputs.max_cost_usd, lambda: True
        )

    def just_pushed() -> list[str]:
        try:
            parents = git.parents(str(project.tree.commit))
            before = commits.tree_of(context.client, git, parents[0]).files if parents else None
        except GitHubError:
            return []
        return changed_paths(before, project.tree.committed) if before else []

    return promote_on_merge(project, options, just_pushed, context.job == "rebaseline")


def _deliver(context: Context, proposal: Proposal, head: str) -> None:
    kind, title = _TITLES[context.job]
    report = proposal.report
    body = markdown.render(report, link=context.run_url(context.run_id))
    try:
        delivery = Delivery(
            context.client, str(context.default_branch), head, kind, title, context.inputs.path
        )
        report.notes.append(delivery.deliver(proposal.files, body))
    except Refusal as refusal:
        if proposal.files:
            report.error = f"The scores passed, but the baseline was not promoted. {refusal}"


def _block_without_keys(report: Report) -> None:
    """With no model key, a suite that cannot start is expected: it blocks until a maintainer measures it."""
    report.keyless = True
    for suite in report.suites:
        if suite.error:
            suite.blocks.append(Block("problem", suite.error))
            suite.error = None


def _runs(inquiry: Inquiry) -> list[Run]:
    return inquiry.measured_only + [
        run for task in inquiry.tasks if task.evidence for run in task.evidence.runs
    ]
