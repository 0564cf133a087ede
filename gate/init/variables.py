"""Works out which secrets and variables a suite needs."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from gate.init.existing import EvalJob
from gate.init.imports import code
from gate.init.invocation import Fit
from gate.init.names import home
from gate.init.providers import implied_keys, is_for_a_model, uses_a_router, uses_vertex_ai
from gate.init.python import PROJECT_FILES
from gate.init.repository import JAVASCRIPT, Repository, parent
from gate.support.paths import is_under
from gate.support.secret_variables import is_secret

_NAME = r"([A-Z][A-Z0-9_]{2,})"
# Reads that fail, or make no sense, while the variable is unset.
_REQUIRED = re.compile(
    rf"""environ\[["']{_NAME}["']\](?!\s*=[^=])|process\.env\.{_NAME}!(?!=)"""
    rf"""|\{{\{{\s*env\.{_NAME}\s*\}}\}}|apiKeyEnvar: *["']?{_NAME}|\$\{{{_NAME}:\?"""
)
_READ = re.compile(
    rf"""(?:getenv|environ\.get|env\.get)\(\s*["']{_NAME}|\benv\.{_NAME}\b(?!\s*=[^=])"""
    rf"""|\benv\[["']{_NAME}|["']{_NAME}["'] (?:not )?in os\.environ"""
    rf"""|\b{_NAME}(?=[\w\s,]{{0,300}}\}}\s*=\s*process\.env)"""
)
_SET = re.compile(
    rf"""environ\[["']{_NAME}["']\]\s*=[^=]|(?:setdefault|setenv|stubEnv)\(\s*["']{_NAME}"""
    rf"""|process\.env\.{_NAME}\s*(?:\?\?|\|\|)?=[^=]"""
)
_QUOTED = re.compile(rf"""[(\[,]\s*["']{_NAME}["'](?=\s*[,)\]])""")  # as in a list to check
_ANY_READ = re.compile(r"(?:getenv\(|environ\.get\(|environ\[|\benv\[)[a-z]")
# Services that take traces or results, which no score depends on.
_REPORTING = re.compile(
    r"(?:LOGFIRE|BRAINTRUST|LANGSMITH|LANGCHAIN|LANGFUSE|WANDB|WEAVE|OTEL|PHOENIX|ARIZE|OPIK"
    r"|CONFIDENT|HELICONE|AGENTOPS|CODECOV|TURBO|PROMPTFOO_(?:API|SHARE|CACHE|REMOTE))_|.*_WEBHOOK"
)
_OF_THE_MACHINE = re.compile(
    r"(?:CASEGATE|GITHUB|GH|RUNNER|ACTIONS|PYTEST|VITEST)_(?!MODELS)|(?:CI|HOME|PATH|PWD|USER|TMPDIR"
    r"|COLUMNS|FORCE_COLOR|NO_COLOR|\w+_VERSION_FILE|(?:NODE|PYTHON|PNPM|UV|POETRY|BUN)_VERSION)$"
)
_SHIPPING = re.compile(r"(?:NPM|NODE_AUTH|PYPI|TWINE|DOCKER\w*|VERCEL|NETLIFY|DEPLOY|SLACK)_")
_SETTINGS_FILE = re.compile(r"(?:^|/)(?:config|settings|env)(?:/\w+)?\.\w+$")
_TRACKED_TEST = re.compile(r"\bmark\.langsmith\b|langsmith/vitest")
_NEAR = 2  # imports from an eval file: the agent, and its tools
_MOST_PROVIDERS = 2  # code that names more offers a choice, and needs only one


@dataclass
class Needs:
    """The environment of a suite.

    Attributes:
        secrets: The GitHub secret of each variable.
        variables: The GitHub variable of each variable.
        literals: Values that the workflow states.
        uses_vertex_ai: Whether it signs in to Google Cloud, in place of taking a key.
        withheld: Why each other secret that was seen is not passed.
    """

    secrets: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    literals: dict[str, str] = field(default_factory=dict)
    uses_vertex_ai: bool = False
    withheld: dict[str, str] = field(default_factory=dict)


def needs(
    repository: Repository, path: str, reach: Mapping[str, int], job: EvalJob | None
) -> Needs:
    """Follow the existing job if it passes the suite's secrets, and the suite's source if not."""
    of_job = _from_job(repository, reach, job) if job else Needs()
    of_source = Needs(variables=dict(of_job.variables), literals=dict(of_job.literals))
    _add_from_source(repository, path, reach, of_source)
    # A job that runs more than this suite may hold only the keys of the others.
    own_keys = _model_keys(repository, {file: 0 for file in reach if reach[file] == 0})
    keys = own_keys or of_source.secrets.keys()
    is_for_others = bool(keys) and of_job.secrets.keys().isdisjoint(keys)
    found = of_source
    if job and of_job.secrets and (job.invocation.fit == Fit.NAMES_THE_SUITE or not is_for_others):
        found = of_job
    if any(_TRACKED_TEST.search(repository.text(file)) for file in reach):
        found.literals["LANGSMITH_TEST_TRACKING"] = "false"  # or each test needs LangSmith's key
    return found


def _from_job(repository: Repository, reach: Mapping[str, int], job: EvalJob) -> Needs:
    found = Needs()
    loaded = _source(repository, reach)
    evals = _source(repository, (file for file in reach if reach[file] == 0))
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
    if _REPORTING.match(name) or _OF_THE_MACHINE.match(name):
        return "it serves reporting, and no score depends on it"
    if re.search(rf"\b{re.escape(name)}\b", loaded) or _has_its_sdk(name, loaded):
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
    is_used = is_for_a_model(name) or _names_its_service(name, evals) or _has_its_sdk(name, loaded)
    return bool(is_declared) and not is_used


def _service(name: str) -> str:
    """Return a pattern for the first word of a variable, such as "stripe"."""
    return re.escape(name.partition("_")[0].lower())


def _names_its_service(name: str, text: str) -> bool:
    return bool(re.search(rf"(?<![a-z]){_service(name)}", text.lower()))


def _has_its_sdk(name: str, text: str) -> bool:
    """Return True if source imports the library that reads a variable by itself."""
    pattern = rf"""\b(?:import|from) ["'@]*(?:langchain[_/])?{_service(name)}(?![a-z])"""
    return bool(re.search(pattern, text))


def _source(repository: Repository, files: Iterable[str]) -> str:
    return "\n".join(code(repository.text(file)) for file in files)


def _add_from_source(
    repository: Repository, path: str, reach: Mapping[str, int], found: Needs
) -> None:
    projects = set(repository.upwards(path, "package.json", *PROJECT_FILES))
    own = {
        file: distance
        for file, distance in reach.items()
        if projects.issuperset(repository.upwards(file, "package.json", *PROJECT_FILES))
    }
    source = _source(repository, own)
    names = _besides_model_keys(repository, path, own)
    # A key of no provider that is known here may be the model's, so then no other is guessed.
    guess = not any(name.endswith("_API_KEY") and not _REPORTING.match(name) for name in names)
    names |= _model_keys(repository, own, guess) or _model_keys(repository, reach, guess)
    near = (file for file in reach if reach[file] <= _NEAR)
    found.uses_vertex_ai = uses_vertex_ai(_source(repository, near))
    if found.uses_vertex_ai and "GOOGLE_API_KEY" not in source:
        names.discard("GOOGLE_API_KEY")
    provided = _matches(_SET, source)
    for name in sorted(names - found.literals.keys() - found.variables.keys()):
        if _REPORTING.match(name) or _OF_THE_MACHINE.match(name):
            continue
        if is_secret(name) and (is_for_a_model(name) or name not in provided):
            found.secrets[name] = name
        elif name not in provided:
            found.variables[name] = name
    seen = filter(is_secret, _matches(_READ, source) - found.secrets.keys())
    found.withheld = dict.fromkeys(seen, "the code seems to do without it")


def _besides_model_keys(repository: Repository, path: str, reach: Mapping[str, int]) -> set[str]:
    """Return the variables that the evals, the agent and its tools need, but for a model's keys."""
    examples = repository.upwards(path, ".env.example", ".env.sample", ".env.template")
    listed = re.findall(rf"(?m)^(?:export )?{_NAME}=", _source(repository, examples))
    # An application's settings read all of its secrets, so other code must show a use for one.
    users = _source(repository, (file for file in reach if not _SETTINGS_FILE.search(file)))
    names = set()
    for file, distance in reach.items():
        text = code(repository.text(file))
        read = set(filter(is_secret, _matches(_READ, text)))
        if distance <= _NEAR:
            names |= _matches(_REQUIRED, text)
            names |= {name for name in read if name in listed and _names_its_service(name, users)}
        is_beside = file == f"{parent(path)}/conftest.py" and "/" in parent(path)
        if distance == 0 or is_beside or is_under(file, home(path)):
            names |= read
            if _ANY_READ.search(text):
                names.update(filter(is_secret, _matches(_QUOTED, text)))
    return {name for name in names if not (is_for_a_model(name) and is_secret(name))}


def _model_keys(repository: Repository, reach: Mapping[str, int], guess: bool = True) -> set[str]:
    """Return the providers' keys, from the eval files outwards, until the code offers a choice."""
    keys: set[str] = set()
    has_router = any(uses_a_router(code(repository.text(file))) for file in reach)
    for distance in sorted(set(reach.values())):
        required, usable = set(), set()
        for file in (file for file in reach if reach[file] == distance):
            text = code(repository.text(file))
            required |= _keys(_matches(_REQUIRED, text))
            # An SDK that is handed a key by name does not read its own.
            named = _keys(_matches(_READ, text) | _matches(_REQUIRED, text))
            usable |= named or implied_keys(text, has_router)
            if distance == 0 and not named:  # an eval file compares the models that it lists
                keys |= implied_keys(text, has_router)
        if distance == 0:
            keys |= required
        if len(usable | keys) > _MOST_PROVIDERS and not usable <= keys:
            likeliest = ({"OPENAI_API_KEY"} & usable) or {min(usable)}
            return keys or required or (likeliest if guess else set())
        if distance <= _NEAR or not keys:
            keys |= usable
    return keys


def _keys(names: set[str]) -> set[str]:
    """Return the models' credentials among these. A token beside a key is its alternative."""
    credentials = {name for name in names if is_secret(name) and is_for_a_model(name)}
    return {name for name in credentials if name.endswith("KEY")} or credentials


def _matches(pattern: re.Pattern[str], text: str) -> set[str]:
    return {match[match.lastindex or 0] for match in pattern.finditer(text)}
