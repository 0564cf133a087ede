"""The words of `casegate doctor`."""

from collections.abc import Iterator
from textwrap import indent

from gate.model.cures import toml_key
from gate.model.diagnosis import Diagnosis, Estimate, GateJob, Price
from gate.report.phrases import money, number, plural
from gate.support.paths import CONFIG

_MOST_CASES_SHOWN = 12

FILL_IN_THE_ACTION = (
    "In the workflows, replace OWNER/casegate with your casegate's repository, and what follows "
    "the @ with its commit or tag."
)


def price_line(price: Price) -> str:
    cases = "every case" if price.cases is None else f"about {plural(price.cases, 'case')}"
    cost = "at a price that is not known until they have run"
    if price.cost_usd is not None:
        cost = f"for about {money(price.cost_usd)}"
    line = f"{price.suite}: doctor will install, then run {cases}, {cost}."
    if price.may_run_whole:
        line += " A command that ignores CASEGATE_SHARD and CASEGATE_CASES runs them all."
    return line


def diagnosis_text(diagnosis: Diagnosis, is_written: bool) -> str:
    """Describe one suite. `is_written` says that the edits which it calls for have been made."""
    remaining = diagnosis.remaining(is_written)
    lines = []
    for problem in diagnosis.problems:
        text = f"Fixed: {problem.cause}"
        if problem in remaining:
            text = f"{problem.cause}\n{problem.cure}"
        lines.append("- " + text.strip().replace("\n", "\n  "))
    state = plural(len(remaining), "problem") if remaining else "ready"
    return f"{diagnosis.name}: {state}\n" + indent("\n".join([*lines, *_results(diagnosis)]), "  ")


def edits(diagnoses: list[Diagnosis], job: GateJob | None, written: list[str]) -> dict[str, str]:
    """Return the lines that each file needs, or was given."""
    settings, texts = [], {}
    variables: dict[str, str] = {}
    for diagnosis in diagnoses:
        if lines := diagnosis.settings.as_toml(diagnosis.name):
            settings += [f"[suites.{toml_key(diagnosis.name)}]", *lines]
        variables |= diagnosis.to_pass
    if settings:
        start = "Written to" if CONFIG in written else "Set in"
        texts[CONFIG] = _listed(f"{start} {CONFIG}", settings)
    if job and variables:
        start = "Written to" if job.file in written else "Add to"
        lines = [f"{name}: {value}" for name, value in variables.items()]
        commands = [
            f"gh {'secret' if 'secrets.' in value else 'variable'} set {name}"
            for name, value in variables.items()
        ]
        place = _listed(f"{start} {job.file}, under the `env` of casegate's step", lines)
        texts[job.file] = f"{place}\n{_listed('Set on GitHub', commands)}"
    return texts


def _listed(title: str, lines: list[str]) -> str:
    return "\n  ".join([f"{title}:", *lines])


def workflow_notes(job: GateJob | None) -> Iterator[str]:
    if job is None:
        yield "No workflow runs casegate yet. `casegate init` writes one."
        return
    if job.own_steps:
        title = f"Only GitHub can take these steps of {job.file}, so they were not tried"
        yield _listed(title, job.own_steps)
    if job.action.startswith("OWNER/"):
        yield FILL_IN_THE_ACTION


def last_line(is_ready: bool, can_write: bool) -> str:
    if is_ready:
        return "Ready. Set the secrets and variables on GitHub, merge, and mark the check required."
    if can_write:
        return "Not ready. `casegate doctor --write` writes the lines above."
    return "Not ready. Run doctor again once that is fixed."


def _results(diagnosis: Diagnosis) -> Iterator[str]:
    if diagnosis.scores:
        paid = "" if diagnosis.spent_usd is None else f" for {money(diagnosis.spent_usd)}"
        yield f"Ran {plural(len(diagnosis.scores), 'case')}{paid}:"
    for name, score in list(diagnosis.scores.items())[:_MOST_CASES_SHOWN]:
        yield f"  {number(score):>5}  {' '.join(name.split())}"
    if len(diagnosis.scores) > _MOST_CASES_SHOWN:
        yield f"  and {len(diagnosis.scores) - _MOST_CASES_SHOWN:,} more"
    if diagnosis.estimate:
        yield _cost_of_a_check(diagnosis.estimate)
    yield from diagnosis.notes


def _cost_of_a_check(estimate: Estimate) -> str:
    size = f"A check runs {'' if estimate.is_counted else 'about '}{plural(estimate.cases, 'case')}"
    if estimate.cost_usd is not None:
        cost = f", for about {money(estimate.cost_usd)}."
    elif estimate.tokens:
        cost = f", with about {estimate.tokens:,.0f} tokens, whose price is not known."
    else:
        cost = ". The runner reports neither tokens nor cost."
    return (
        f"{size}{cost}\nOne that must confirm a drop takes up to {estimate.max_runs:g} times that."
    )
