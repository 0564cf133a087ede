"""Turns what was learnt about the suites into the plan of their workflow."""

from collections.abc import Mapping
from dataclasses import replace

from gate.init.frameworks import toolchain_of
from gate.init.learn import Learnt
from gate.init.needs import Needs
from gate.init.repository import Repository
from gate.init.toolchain import fits_the_container, toolchain_steps
from gate.init.workflows import Step, WorkflowPlan
from gate.model.config import Suite
from gate.support.secret_variables import is_secret

_PROGRAMS = {"node": "npm", "python": "python", "docker": "python"}


def for_suites(
    plan: WorkflowPlan, repository: Repository, suites: list[tuple[Suite, Learnt]]
) -> WorkflowPlan:
    """Return the plan with the suites' steps and environment. The first suite's versions win."""
    toolchain: dict[str, Step] = {}
    copied: list[Step] = []
    services: dict[str, object] = {}
    passed = Needs()
    toolchains = set()
    for suite, learnt in suites:
        kind = toolchain_of(learnt.found.runner, learnt.found.files)
        toolchains.add(kind)
        commands = f"{suite.setup or ''} && {suite.command or ''} && {_PROGRAMS.get(kind, '')}"
        steps = toolchain_steps(repository, suite.path, commands, learnt.prepared.versions)
        for program, step in steps.items():
            if program not in learnt.prepared.programs:
                toolchain.setdefault(program, step)
        copied += [step for step in learnt.prepared.steps if step not in copied]
        services = learnt.prepared.services | services
        _add_environment(passed, suite, learnt.needs)

    needs_the_machine = bool(copied or services) or "docker" in toolchains
    on_host = needs_the_machine or not fits_the_container(repository, toolchain)
    jobs = [learnt.job for _, learnt in suites if learnt.job]
    return replace(
        plan,
        steps=[*toolchain.values(), *copied] if on_host else [],
        on_host=on_host,
        services=services,
        secrets=_sorted(passed.secrets),
        variables=_sorted(passed.variables),
        env=_sorted(passed.literals),
        environment=next((job.environment for job in jobs if job.environment), None),
    )


def _add_environment(passed: Needs, suite: Suite, needs: Needs) -> None:
    """Pass what the suite declares. One with no `secrets` gets those that it seems to need."""
    for name in suite.secrets or needs.secrets:
        passed.secrets[name] = needs.secrets.get(name, name)
    for name in set(suite.env) - passed.secrets.keys():
        if name in needs.literals:
            passed.literals[name] = needs.literals[name]
        elif is_secret(name):
            passed.secrets[name] = name
        else:
            passed.variables[name] = needs.variables.get(name, name)


def _sorted(values: Mapping[str, str]) -> dict[str, str]:
    return dict(sorted(values.items()))
