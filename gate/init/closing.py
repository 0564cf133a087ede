"""Says what `init` did, and what is left to do."""

from collections.abc import Iterator

from gate.init.learn import Learnt
from gate.init.repository import parent
from gate.init.workflows import WorkflowPlan, fill, remaining_steps
from gate.model.config import Suite
from gate.report.doctor import FILL_IN_THE_ACTION
from gate.support.paths import CONFIG
from gate.support.text import inert


def closing_text(
    suites: list[tuple[Suite, Learnt]],
    plan: WorkflowPlan,
    written: list[str],
    kept: list[str],
    passed_over: dict[str, str],
) -> str:
    values = {
        "suites": suites,
        "plan": plan,
        "written": written,
        "kept": kept,
        "passed_over": _by_reason(passed_over),
        "withheld": _withheld(suites, plan),
        "by_hand": list(dict.fromkeys(_by_hand(suites, plan))),
        "settings": remaining_steps(plan),
    }
    return inert(fill("next.txt", values))


def passed_over_text(reasons: dict[str, str]) -> str:
    return inert(fill("passed-over.txt", {"passed_over": _by_reason(reasons)}))


def _by_hand(suites: list[tuple[Suite, Learnt]], plan: WorkflowPlan) -> Iterator[str]:
    """Yield what `init` could not work out."""
    if plan.action.startswith("OWNER/"):
        yield FILL_IN_THE_ACTION
    for suite, learnt in suites:
        if learnt.args_hint and not suite.args:
            yield f"Name the model: set `args` for {suite.name} in {CONFIG}."
        for address in learnt.servers:
            yield f"An eval calls {address}. If it needs that server, start it in its `setup`."
        if learnt.needs.uses_vertex_ai:
            yield f"{suite.name} calls Vertex AI. In the workflow, sign in to Google Cloud first."
        if learnt.job:
            for name in learnt.prepared.left_out:
                why = "uses expressions or ships something"
                yield f'"{name}" in {learnt.job.file} {why}. Copy it if it is needed.'


def _by_reason(reasons: dict[str, str]) -> dict[str, list[str]]:
    """Return the paths of each reason. Many files of one folder are given as a count."""
    groups: dict[tuple[str, str], list[str]] = {}
    for path, reason in sorted(reasons.items()):
        groups.setdefault((reason, parent(path)), []).append(path)
    listed: dict[str, list[str]] = {}
    for (reason, folder), paths in groups.items():
        lines = paths if len(paths) <= 3 else [f"{len(paths)} files in {folder}/"]
        listed.setdefault(reason, []).extend(lines)
    return listed


def _withheld(suites: list[tuple[Suite, Learnt]], plan: WorkflowPlan) -> dict[str, list[str]]:
    """Return the secrets that were seen and are not passed, by reason."""
    reasons = {name: why for _, learnt in suites for name, why in learnt.needs.withheld.items()}
    names: dict[str, list[str]] = {}
    for name in sorted(reasons.keys() - plan.secrets.keys()):
        names.setdefault(reasons[name], []).append(name)
    return names
