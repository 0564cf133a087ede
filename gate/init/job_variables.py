"""Chooses, from the variables of an existing job, those that the suite needs."""

import re
from collections.abc import Mapping

from gate.init.existing import EvalJob
from gate.init.imports import code_of
from gate.init.needs import Needs, affects_no_score, has_its_sdk, names_its_service
from gate.init.providers import is_for_a_model
from gate.init.repository import JAVASCRIPT, Repository
from gate.support.secret_variables import is_secret

_SHIPPING = re.compile(r"(?:NPM|NODE_AUTH|PYPI|TWINE|DOCKER\w*|VERCEL|NETLIFY|DEPLOY|SLACK)_")


def from_job(repository: Repository, reach: Mapping[str, int], job: EvalJob) -> Needs:
    found = Needs()
    loaded = code_of(repository, reach)
    evals = code_of(repository, (file for file in reach if reach[file] == 0))
    for name, value in (job.shared_env | job.own_env).items():
        given = re.fullmatch(r"\$\{\{\s*(secrets|vars)\.(\w+)\s*(?:\|\| *'(.*)'\s*)?\}\}", value)
        reason = _why_not_needed(repository, name, loaded, name in job.own_env)
        if not reason and "secrets." in value and _is_optional(name, loaded, evals):
            reason = "the code declares it optional, and no eval names its service"
        if given and given[1] == "secrets" and given[2] == "GITHUB_TOKEN":
            found.withheld[name] = "it is the job's own token"
        elif reason and "secrets." in value:
            found.withheld[name] = reason
        elif reason:
            continue
        elif given and given[3] is not None:
            found.literals[name] = given[3]
        elif given:
            (found.secrets if given[1] == "secrets" else found.variables)[name] = given[2]
        elif "${{" not in value:
            found.literals[name] = value
        elif "secrets." in value:
            found.secrets[name] = re.findall(r"secrets\.(\w+)", value)[0]
    return found


def _why_not_needed(repository: Repository, name: str, loaded: str, is_own: bool) -> str | None:
    """Return why a variable of the existing job is not the suite's, if it is not."""
    if affects_no_score(name):
        return "it serves reporting, and no score depends on it"
    if re.search(rf"\b{re.escape(name)}\b", loaded) or has_its_sdk(name, loaded):
        return None
    # A job's other credentials for a model's cloud are as likely to be for deploying there.
    if is_for_a_model(name) and (is_own or name.endswith("_API_KEY") or not is_secret(name)):
        return None
    if not is_own or _SHIPPING.match(name):
        return "the suite's code does not name it"
    # What no source names is read by a library, so the step that was given it may need it.
    sources = (file for file in repository.files if file.endswith((".py", ".sh", *JAVASCRIPT)))
    if is_secret(name) and any(name in repository.text(file) for file in sources):
        return "only code that the suite does not load names it"
    return None


def _is_optional(name: str, loaded: str, evals: str) -> bool:
    """Return True if a schema makes a variable optional, and the evals show no use for it."""
    is_declared = re.search(rf"\b{re.escape(name)}: [\w.()]*[oO]ptional", loaded)
    is_used = is_for_a_model(name) or names_its_service(name, evals) or has_its_sdk(name, loaded)
    return bool(is_declared) and not is_used
