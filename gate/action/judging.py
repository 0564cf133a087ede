"""The jobs that run a suite. Each gives the event to one flow, and writes nothing to GitHub."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gate.action import asking, forks
from gate.action.base import base_tree, require_checked_out
from gate.action.context import Context
from gate.action.outputs import SHARD_MARK
from gate.flows import calibrate as calibration
from gate.flows.check import judge
from gate.flows.rebaseline import accept_what_it_scores
from gate.flows.release.judge import gate_release
from gate.flows.result import Result
from gate.flows.update.job import UpdateRequest, update_baselines
from gate.github import pulls
from gate.github.artifacts import ArtifactRuns
from gate.github.history_branch import RemoteBranch
from gate.measure.conditions import Conditions, Setups
from gate.measure.session import Plan
from gate.model.shards import parse_shard
from gate.repo.history import History
from gate.report.next_steps import MORE_TRIALS_LABEL
from gate.support.errors import Refusal
from gate.support.paths import RECORD

Judge = Callable[[Context, Conditions, Plan], Result]


def check(context: Context, conditions: Conditions, plan: Plan) -> Result:
    event, base = context.event, base_tree(context)
    if event.lacks_secrets:
        measured = forks.measured_report(context, base)
        if measured:
            return Result(measured)
    result = judge.check(
        context.project,
        base,
        conditions,
        plan,
        more_trials=event.fact("action") == "labeled"
        and event.fact("label.name") == MORE_TRIALS_LABEL,
        draft=context.inputs.wait_on_draft and bool(event.fact("pull_request.draft")),
    )
    if event.lacks_secrets:
        return replace(result, report=forks.explain_missing_secrets(context, result.report))
    return result


def promote(context: Context, conditions: Conditions, plan: Plan) -> Result:
    return _update(context, conditions, plan, UpdateRequest(after_merge=True))


def watch(context: Context, conditions: Conditions, plan: Plan) -> Result:
    """The schedule measures what merges have not covered lately; a person gets a fresh run."""
    if context.event.name != "schedule":
        plan = replace(plan, fresh="drift")
    return _update(context, conditions, plan, UpdateRequest())


def answer(context: Context, conditions: Conditions, plan: Plan) -> Result:
    return _update(context, conditions, plan, UpdateRequest(questions=asking.questions(context)))


def _update(context: Context, conditions: Conditions, plan: Plan, request: UpdateRequest) -> Result:
    require_checked_out(context, context.event.sha)
    return update_baselines(context.project, conditions, plan, request)


def rebaseline(context: Context, conditions: Conditions, plan: Plan) -> Result:
    require_checked_out(context, context.event.sha)
    return accept_what_it_scores(context.project, conditions, plan)


def calibrate(context: Context, conditions: Conditions, plan: Plan) -> Result:
    require_checked_out(context, context.event.sha)
    inputs = context.inputs
    return calibration.calibrate(
        context.project, conditions, plan, inputs.trials, inputs.max_cost_usd, lambda: True
    )


def release(context: Context, conditions: Conditions, plan: Plan) -> Result:
    return gate_release(
        context.project,
        conditions,
        plan,
        context.inputs.since,
        lambda commit: pulls.release_verdict(context.client, commit),
    )


def run(context: Context, job: Judge) -> Result:
    """Run one of the jobs above, with earlier jobs' artifacts to reuse."""
    git, _ = context.checkout()
    event, project = context.event, context.project
    project.history = History(
        RemoteBranch(context.client, event.default_branch, git, event.server_url)
    )
    merged = event.sha if event.on_default_branch else None
    earlier = ArtifactRuns(project, context.client, event.default_branch, merged)
    conditions = Conditions(
        _suite_environment(context),
        context.cancellation,
        earlier,
        context.inputs.agent,
        untrusted=event.lacks_secrets,
        setups=Setups(),
    )
    result = job(context, conditions, _plan(context))
    if earlier.failure:
        note = f"Earlier runs may not have been reused. {earlier.failure}"
        return replace(result, report=result.report.with_notes(note))
    return result


def _suite_environment(context: Context) -> dict[str, str]:
    """Return the job's variables without the inputs and the token, unless a suite declares one."""
    token = context.inputs.github_token
    declared = {name for suite in context.project.config.suites.values() for name in suite.secrets}

    def is_private(name: str, value: str) -> bool:
        return name.startswith("INPUT_") or (bool(token) and token in value)

    return {
        name: value
        for name, value in context.environment.items()
        if name in declared or not is_private(name, value)
    }


def _plan(context: Context) -> Plan:
    inputs = context.inputs
    if inputs.shard and inputs.mode != "run":
        raise Refusal(
            "One shard cannot be judged alone. "
            "Use `mode: run`, and join the shards with the `run` input."
        )
    names = [line.strip() for line in inputs.run.splitlines() if line.strip()]
    return Plan(
        choice=inputs.path,
        given=tuple(name for name in names if not _is_idle_shard(Path(name))),
        jobs=inputs.jobs,
        measure_only=inputs.mode == "run",
        shard=parse_shard(inputs.shard),
    )


def _is_idle_shard(path: Path) -> bool:
    """Return True for what shard jobs leave when the suite was skipped or already measured."""
    return path.is_dir() and any(path.rglob(SHARD_MARK)) and not any(path.rglob(RECORD))
