"""Making the next baseline: by hand from a stored run, or on the default branch after a merge."""

from collections.abc import Callable
from dataclasses import dataclass, field

from gate.flows.compare import chosen_runs
from gate.measure import trials
from gate.measure.sampling import conclude
from gate.measure.session import Inquiry
from gate.measure.suite_state import Options, Task
from gate.model.acceptance import CASE_KINDS, Acceptance, Grant, dump_file, new_acceptance, unspent
from gate.model.config import Suite
from gate.model.evidence import Evidence
from gate.model.report import Report, SuiteReport
from gate.model.run import WHOLE_ROLES, Run, dump_record
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.support.files import write_whole
from gate.support.log import say
from gate.verdict import acceptances as covering
from gate.verdict.next_baseline import Promotion, differs

DRIFT_REASON = "The default branch itself scores this now, with no change to blame"


@dataclass
class Proposal:
    """Files for one commit, and what led to them."""

    report: Report
    inquiry: Inquiry
    files: dict[str, str] = field(default_factory=dict)


def open_suite(inquiry: Inquiry, suite: Suite) -> Task:
    """A suite judged by the working tree's own baseline."""
    baseline = inquiry.project.baseline(suite)
    return inquiry.add(suite, baseline, unspent(inquiry.project.acceptances, suite.name, baseline))


def promote_by_hand(
    project: Project, name: str | None, choice: str | None
) -> list[tuple[Suite, Run]]:
    """Whatever the scores. Nothing is written unless every chosen suite can be promoted."""
    inquiry = Inquiry(project, Options(), project.config.max_cost_usd)
    promoted = []
    for suite, runs in chosen_runs(project, name, choice):
        task = open_suite(inquiry, suite)
        lead = runs[0]
        if lead.casegate.launch is None and lead.candidate.recipe_git_commit_sha is None:
            task.bench.uncommitted = [
                path for path in task.bench.uncommitted if path in project.tree.committed
            ]
            for run in runs:
                task.bench.stamp(
                    run
                )  # a runner's own file says nothing of git, so the tree that is here speaks for it
        task.evidence = Evidence(runs)
        task.bench.remember(runs)
        refuse_unfit(task)
        same_tree = task.bench.digest is not None and task.bench.digest == lead.casegate.digest
        if same_tree and task.bench.baseline and task.bench.baseline.casegate.trials:
            if earlier := inquiry.reusable(task):
                task.evidence.later = [
                    run for run in earlier.runs if run.casegate.launch != lead.casegate.launch
                ]
            conclude(task, inquiry.options, seek_improvements=True)
        promoted.append((suite, next_baseline(task, spend_all=False, may_measure=same_tree)))
    for suite, baseline in promoted:
        write_whole(project.root / suite.baseline, dump_record(baseline))
    return promoted


def _promotion(task: Task, spend_all: bool = True) -> Promotion:
    assert task.evidence is not None
    return Promotion(
        task.suite.name, task.bench.baseline, task.evidence, task.suite, task.acceptances, spend_all
    )


def refuse_unfit(task: Task) -> None:
    promotion = _promotion(task)
    run, old = promotion.evidence.first[0], promotion.old
    stamp = run.casegate
    origins = {
        (one.candidate.recipe_git_commit_sha, one.casegate.digest)
        for one in promotion.evidence.first
    }
    if len(origins) > 1:
        cause = "is mixed with runs of another commit or state. Name one run"
    elif any(one.candidate.recipe_git_dirty for one in promotion.evidence.first):
        which = ", ".join(["dirty", *task.bench.uncommitted[:3]])
        cause = f"was made with uncommitted changes ({which}). Commit them or ignore them in git, and run again"
    elif stamp.replay:
        cause = "replayed a conversation. Run the suite itself"
    elif stamp.partial or stamp.shard or stamp.role not in WHOLE_ROLES:
        cause = "is partial: it covers only some of the suite. Run the whole suite"
    elif not run.cases:
        cause = "is empty. Run a suite that has cases"
    elif problem := next(
        (block.message for block in promotion.report.blocks if block.kind == "problem"), None
    ):
        cause = f"is incomplete. {problem} Fix that and run again"
    elif gaps := [
        diff.id for diff in promotion.report.cases if diff.change == "incomplete" and diff.blocking
    ]:
        cause = f"is incomplete: {', '.join(gaps[:5])} had no score. Fix the cause and run again"
    elif (
        old
        and (stamp.ad_hoc or task.suite.only)
        and _drops_cases(promotion.report, old, task.suite.only)
    ):
        cause = "is partial: it was narrowed, and lacks cases that the baseline has. Run the whole suite"
    else:
        return
    raise Refusal(f"Cannot promote: run {run.id or 'given'} {cause}.")


def _drops_cases(report: SuiteReport, old: Run, only: str | None) -> bool:
    gone = {diff.id for diff in report.cases if diff.change == "removed" and diff.blocking}
    return any(
        case["id"] in gone and (only is None or case.get("file") not in (None, only))
        for case in old.cases
    )


def next_baseline(task: Task, spend_all: bool, may_measure: bool = True) -> Run:
    promotion = _promotion(task, spend_all)
    for _ in range(1 + task.suite.retry_errors if may_measure else 0):
        wanted = promotion.wanted()
        while wanted and task.bench.wallet.objection(
            task.bench.price(wanted)
        ):  # a shorter history beats none
            wanted = {name: count - 1 for name, count in wanted.items() if count > 1}
        if not wanted:
            break
        promotion.evidence.later += trials.sample(task.bench, wanted, "history")
    if dropped := [diff.id for diff in covering.open_changes(promotion.report.cases, "removed")]:
        say(
            f"{task.suite.name}: dropping {len(dropped)} cases that the run lacks, such as {dropped[0]}."
        )
    if fallen := promotion.drops_left_out():
        say(
            f"{task.suite.name}: the history of {', '.join(fallen[:5])} stays as it was, so that drop still blocks. "
            "To take it in, accept it and promote again, or run `casegate baseline calibrate`."
        )
    return promotion.baseline()


def promote_on_merge(
    project: Project, options: Options, just_pushed: Callable[[], list[str]], rebaseline: bool
) -> Proposal:
    """Measures, gates, and proposes every suite's baseline or none. `rebaseline` accepts what main has become."""
    inquiry = Inquiry(project, options, project.config.max_cost_usd)
    tasks = [open_suite(inquiry, suite) for suite in inquiry.suites()]
    for task in tasks if not options.fresh else ():
        if not inquiry.has_results(task) and _already_promoted(task, tasks, just_pushed):
            task.pass_unmeasured("skipped")
    inquiry.settle(seek_improvements=True)
    files: dict[str, str] = {}
    for task in inquiry.tasks if rebaseline else ():
        files |= {one.path: dump_file(one) for one in _accept_drift(inquiry, task)}
    report = Report(
        kind="promotion", suites=inquiry.reports(), commit=project.tree.commit
    ).conclude()
    if report.verdict != "pass":
        return Proposal(report, inquiry)
    for task in inquiry.tasks:
        if task.evidence and task.report:
            refuse_unfit(task)
            baseline = next_baseline(task, spend_all=True)
            task.report.executions, task.report.spent_usd = (
                task.bench.executions,
                task.bench.wallet.spent,
            )
            if differs(task.bench.baseline, baseline):
                files[task.suite.baseline] = dump_record(baseline)
    return Proposal(report, inquiry, files)


def _already_promoted(task: Task, tasks: list[Task], just_pushed: Callable[[], list[str]]) -> bool:
    """Main skips only the very state that a promotion measured. So a promotion's own push starts no loop."""

    def measured_this_state(one: Task) -> bool:
        return (
            one.bench.baseline is not None
            and one.bench.baseline.casegate.digest == one.bench.digest
        )

    if task.acceptances or not task.bench.baseline:
        return False
    if task.suite.inputs:
        return measured_this_state(task)
    # With no inputs the digest is the whole tree's, and suites are promoted together: one speaks for them all.
    if not any(measured_this_state(one) for one in tasks if not one.suite.inputs):
        return False
    return {task.bench.project.is_bookkeeping(path, task.suite) for path in just_pushed()} == {True}


def _accept_drift(inquiry: Inquiry, task: Task) -> list[Acceptance]:
    accepted = []
    for _ in range(3):  # setting one drop aside can bring another out
        report = task.report
        if not report or not task.evidence:
            break
        changes = [
            covering.grant_for(diff)
            for kind in CASE_KINDS
            for diff in covering.open_changes(report.cases, kind)
        ]
        changes += [
            Grant(block.kind, base=block.base, to=block.candidate)
            for block in report.blocks
            if block.kind == "suite-drop" or block.kind == "cost"
        ]
        if not changes:
            break
        accepted.append(new_acceptance(task.suite.name, DRIFT_REASON, changes))
        task.acceptances = sorted(
            [*task.acceptances, accepted[-1]], key=lambda acceptance: acceptance.path
        )
        conclude(task, inquiry.options, seek_improvements=True)
    return accepted
