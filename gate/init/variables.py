"""Works out which secrets and variables a suite needs."""

import re
from collections.abc import Mapping

from gate.init.existing import EvalJob
from gate.init.invocation import Fit
from gate.init.job_variables import from_job
from gate.init.needs import Needs
from gate.init.repository import Repository
from gate.init.source_variables import add_from_source, model_keys

_TRACKED_TEST = re.compile(r"\bmark\.langsmith\b|langsmith/vitest")


def needs(
    repository: Repository, path: str, reach: Mapping[str, int], job: EvalJob | None
) -> Needs:
    """Follow the existing job if it passes the suite's secrets, and the suite's source if not."""
    of_job = from_job(repository, reach, job) if job else Needs()
    of_source = Needs(variables=dict(of_job.variables), literals=dict(of_job.literals))
    add_from_source(repository, path, reach, of_source)
    # A job that runs more than this suite may hold only the keys of the others.
    own_keys = model_keys(repository, {file: 0 for file in reach if reach[file] == 0})
    keys = own_keys or of_source.secrets.keys()
    is_for_others = bool(keys) and of_job.secrets.keys().isdisjoint(keys)
    found = of_source
    if job and of_job.secrets and (job.invocation.fit == Fit.NAMES_THE_SUITE or not is_for_others):
        found = of_job
    if any(_TRACKED_TEST.search(repository.text(file)) for file in reach):
        found.literals["LANGSMITH_TEST_TRACKING"] = "false"  # or each test needs LangSmith's key
    return found
