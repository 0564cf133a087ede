"""Gathers all that `init` learns about one suite."""

import re
from dataclasses import dataclass, field

from gate.init.classify import EVAL_MARK
from gate.init.existing import EvalJob, eval_job
from gate.init.frameworks import adoption_of
from gate.init.grouping import Found
from gate.init.imports import Imports, code_of
from gate.init.inputs import inputs
from gate.init.install import install, preparing_commands
from gate.init.invocation import Fit, Invocation, npm_script
from gate.init.needs import Needs
from gate.init.preparation import Preparation, preparation
from gate.init.python import PYTEST_CONFIGS, project_folder
from gate.init.repository import Repository, join, mapping
from gate.init.variables import needs
from gate.support.paths import is_under

_LOCAL_SERVER = re.compile(r"https?://((?:localhost|127\.0\.0\.1):\d+)")


@dataclass
class Learnt:
    """How to run a suite, and what its workflow must provide.

    Attributes:
        settings: More lines for the suite's table in casegate.toml.
        servers: The addresses on this machine that its eval files call.
        not_run: The suite's eval files that the existing job leaves out, and the gate too.
    """

    found: Found
    needs: Needs
    job: EvalJob | None
    prepared: Preparation
    setup: str | None
    command: str | None
    args: list[str]
    inputs: list[str]
    settings: list[str]
    servers: list[str]
    not_run: list[str] = field(default_factory=list)

    @property
    def args_hint(self) -> tuple[str, ...]:
        return adoption_of(self.found.runner).args_hint


def learn(imports: Imports, suite: Found) -> Learnt:
    repository = imports.repository
    adoption = adoption_of(suite.runner)
    job = eval_job(repository, suite)
    prepared = preparation(repository, job.steps[: job.position] if job else [])
    if job:
        prepared.add_services(mapping(job.job, "services"))
    invocation, preparing = npm_script(repository, suite) or (None, [])
    if job:
        invocation = job.invocation
    helpers = {join(call.folder, word) for call in preparing for word in call.words}
    start = {*suite.files, *repository.files.intersection(helpers), *_agents(repository, suite)}
    reach = imports.reach(start)
    installed = install(imports, suite, reach, job, prepared)
    not_run = _not_run(suite, job) if adoption.exclude else []
    helpers_too = {*suite.files, *(file for file in reach if is_under(file, suite.path))}
    source = code_of(repository, sorted(helpers_too))
    return Learnt(
        found=suite,
        needs=needs(repository, suite.path, reach, job),
        job=job,
        prepared=prepared,
        setup=" && ".join([*installed.setup, *preparing_commands(preparing)]) or None,
        command=installed.command,
        args=_arguments(repository, suite, invocation, not_run),
        inputs=inputs(imports, suite.path, start, job),
        settings=[
            line for pattern, line in adoption.settings.items() if re.search(pattern, source)
        ],
        servers=[] if job else sorted(set(_LOCAL_SERVER.findall(source))),
        not_run=not_run,
    )


def _agents(repository: Repository, suite: Found) -> list[str]:
    """Return the project's files that the runner loads, though no eval file names them."""
    project = project_folder(repository, suite.path) or "."
    files = repository.by_name.get(adoption_of(suite.runner).agent_file or "", [])
    return [file for file in files if is_under(file, project)]


def _not_run(suite: Found, job: EvalJob | None) -> list[str]:
    if job is None or job.invocation.fit != Fit.NAMES_THE_SUITE:
        return []
    named = set(job.invocation.paths)
    return sorted(set(suite.files) - named) if named and named <= set(suite.files) else []


def _arguments(
    repository: Repository, suite: Found, invocation: Invocation | None, not_run: list[str]
) -> list[str]:
    adoption = adoption_of(suite.runner)
    arguments = invocation.options(adoption.options) if invocation else []
    marks = [set(EVAL_MARK.findall(repository.text(file))) for file in suite.files]
    is_marked = bool(marks) and all(marks)
    # A project's own pytest options often leave such tests out.
    wanted = set.union(*marks) if is_marked else _marks_left_out(repository, suite.path)
    if wanted and "-m" in adoption.options and "-m" not in arguments:
        arguments += ["-m", " or ".join(sorted(wanted))]
    strays = [] if is_marked else suite.strays  # the marker leaves them out
    for file in (*strays, *not_run):
        arguments.append(str(adoption.exclude).format(path=file, name=file.rpartition("/")[2]))
    return arguments


def _marks_left_out(repository: Repository, path: str) -> set[str]:
    """Return the markers for evals that a conftest.py adds and pytest's own options leave out."""
    configs = repository.upwards(path, *PYTEST_CONFIGS)
    options = "\n".join(map(repository.text, configs))
    conftests = "\n".join(map(repository.text, repository.upwards(path, "conftest.py")))
    marks = EVAL_MARK.findall(conftests)
    return {mark for mark in marks if re.search(rf"(?s)addopts.{{0,300}}\bnot {mark}\b", options)}
