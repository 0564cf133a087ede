"""The variables that doctor gives a suite, and those that the suite or its workflow lacks."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from gate.model.config import Suite
from gate.model.diagnosis import Diagnosis, GateJob, Problem
from gate.repo.project import Project
from gate.support.files import read_text
from gate.support.paths import CONFIG
from gate.support.secret_variables import is_secret

_NAME = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\b")
_FOR_A_SERVICE = re.compile(r"_(?:KEY|TOKEN|SECRET|PASSWORD|ENDPOINT|URL|BASE|MODEL|PROJECT)$")
_ADDRESS_ENDINGS = ("_BASE_URL", "_API_BASE", "_API_BASE_URL", "_ENDPOINT")
_OTHER_ADDRESSES = dict.fromkeys(("GEMINI_API_KEY", "GOOGLE_API_KEY"), "GOOGLE_GEMINI_BASE_URL")
_LACK = re.compile(
    r"(?i)\b(?:set|unset|missing|required?|requires|provide|undefined|defined|needs?|not found)\b"
)


def local_values(root: Path, suite: Suite, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that a run on this machine has: the shell's, and those of .env files."""
    values: dict[str, str | None] = {}
    for folder in reversed([Path(suite.folder), *Path(suite.folder).parents]):
        for file in (root / folder / ".env", root / folder / ".env.local"):
            if file.is_file():
                values |= dotenv_values(stream=StringIO(read_text(file), newline=None))
    return {name: value for name, value in {**values, **environment}.items() if value}


def with_addresses(diagnosis: Diagnosis, suite: Suite, local: Mapping[str, str]) -> Suite:
    """Declare the address that each key has here. Without it, the key goes to another service."""
    for key in suite.secrets:
        usual = (key.removesuffix("_API_KEY") + ending for ending in _ADDRESS_ENDINGS)
        for name in (*usual, _OTHER_ADDRESSES.get(key, "")):
            if name in local and name not in (*suite.env, *suite.secrets):
                suite = _declare(diagnosis, suite, name)
                cause = f"{key} is for the service at {name} here, which is not declared."
                cure = f"The settings below declare it. If the workflow needs none, unset {name}."
                diagnosis.problems.append(Problem(cause, cure, is_cured_by_writing=True))
    return suite


def declared_values(
    diagnosis: Diagnosis, suite: Suite, job: GateJob | None, local: Mapping[str, str]
) -> dict[str, str]:
    """Return the workflow's literal values, and this machine's for the rest that is declared."""
    values = {name: local[name] for name in (*suite.secrets, *suite.env) if name in local}
    if job:
        values |= {name: value for name, value in job.passed.items() if value}
    if unset := [name for name in suite.secrets if name not in values]:
        cause = f"No case was run, for want of {', '.join(unset)}."
        cure = f"Set it in this shell or .env. If the suite does without it, delete it in {CONFIG}."
        diagnosis.problems.append(Problem(cause, cure))
    if unset := [name for name in suite.env if name not in values]:
        diagnosis.notes.append(f"Declared under `env`, and not set here: {', '.join(unset)}")
    return values


def with_missing(
    diagnosis: Diagnosis,
    suite: Suite,
    errors: list[str],
    local: Mapping[str, str],
    given: Collection[str],
) -> Suite:
    """Declare the variables that the errors ask for, and give those as the errors' cure."""
    asked = set()
    for error in errors:
        asked |= _asked_for(error, local) - set(given)
    for position, problem in enumerate(diagnosis.problems):
        if any(name in problem.cause for name in asked):
            diagnosis.problems[position] = replace(problem, cure="")
    for name in sorted(asked):
        if name in suite.env:
            cause, cure = f"The suite asks for {name}, which is not set here.", "Set it."
        else:
            suite = _declare(diagnosis, suite, name)
            cause = f"The suite asks for {name}, which is not declared."
            cure = "The settings below declare it. Then run doctor again."
        diagnosis.problems.append(Problem(cause, cure))
    return suite


def note_suspects(diagnosis: Diagnosis, project: Project, withheld: Collection[str]) -> None:
    """Name the keys and addresses that were withheld, though the commit's code names them."""
    patterns = [word for name in withheld if _FOR_A_SERVICE.search(name) for word in ("-e", name)]
    if not patterns or project.git is None:
        return
    if found := project.git.line("grep", "-hoIwF", *patterns, "HEAD", "--", ":!.github", ":!*.md"):
        names = ", ".join(sorted(set(found.split())))
        diagnosis.notes.append(
            f"Set here and named in the code, but not declared: {names}. "
            "If the suite needs one, add it to `secrets` or `env`."
        )


def add_not_passed(diagnosis: Diagnosis, suite: Suite, job: GateJob) -> None:
    """Find the declared variables that the workflow does not pass."""
    for names, context in ((suite.env, "vars"), (suite.secrets, "secrets")):
        for name in names:
            if name not in job.passed:
                diagnosis.to_pass[name] = f"${{{{ {context}.{name} }}}}"
    if diagnosis.to_pass:
        cause = f"{job.file} does not pass {', '.join(diagnosis.to_pass)}."
        diagnosis.problems.append(Problem(cause, is_cured_by_writing=True))


def _declare(diagnosis: Diagnosis, suite: Suite, name: str) -> Suite:
    if is_secret(name):
        suite = replace(suite, secrets=(*suite.secrets, name))
        diagnosis.settings.suite["secrets"] = json.dumps(suite.secrets)
    else:
        suite = replace(suite, env=(*suite.env, name))
        diagnosis.settings.suite["env"] = json.dumps(suite.env)
    return suite


def _asked_for(error: str, local: Mapping[str, str]) -> set[str]:
    """Return the variables that an error says are lacking. Of alternatives, those set here."""
    names = set(re.findall(r"(?s)environ\b.*?KeyError\W+([A-Z][A-Z0-9_]+)\b", error))
    for line in error.splitlines():
        if _LACK.search(line) or "KeyError" in line:
            named = {name for name in _NAME.findall(line) if not name.startswith("CASEGATE_")}
            is_about_variables = re.search(r"(?i)\benv|variable", line)
            likely = set(filter(_FOR_A_SERVICE.search, named))
            if is_about_variables:
                likely |= {name for name in named if "_" in name}
            set_here = named & local.keys()
            names |= set_here or likely
    return names
