"""Finds the secrets and variables that a suite's source reads or implies."""

import re
from collections.abc import Mapping

from gate.init.imports import code, code_of
from gate.init.names import home
from gate.init.needs import Needs, affects_no_score, names_its_service
from gate.init.providers import implied_keys, is_for_a_model, uses_a_router, uses_vertex_ai
from gate.init.python import PROJECT_FILES
from gate.init.repository import Repository, parent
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
_SETTINGS_FILE = re.compile(r"(?:^|/)(?:config|settings|env)(?:/\w+)?\.\w+$")
_NEAR = 2  # imports from an eval file: the agent, and its tools
_MOST_PROVIDERS = 2  # code that names more offers a choice, and needs only one


def add_from_source(
    repository: Repository, path: str, reach: Mapping[str, int], found: Needs
) -> None:
    projects = set(repository.upwards(path, "package.json", *PROJECT_FILES))
    own = {
        file: distance
        for file, distance in reach.items()
        if projects.issuperset(repository.upwards(file, "package.json", *PROJECT_FILES))
    }
    source = code_of(repository, own)
    names = _besides_model_keys(repository, path, own)
    # A key of no provider that is known here may be the model's, so then no other is guessed.
    guess = not any(name.endswith("_API_KEY") and not affects_no_score(name) for name in names)
    names |= model_keys(repository, own, guess) or model_keys(repository, reach, guess)
    near = (file for file in reach if reach[file] <= _NEAR)
    found.uses_vertex_ai = uses_vertex_ai(code_of(repository, near))
    if found.uses_vertex_ai and "GOOGLE_API_KEY" not in source:
        names.discard("GOOGLE_API_KEY")
    provided = _matches(_SET, source)
    for name in sorted(names - found.literals.keys() - found.variables.keys()):
        if affects_no_score(name):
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
    listed = re.findall(rf"(?m)^(?:export )?{_NAME}=", code_of(repository, examples))
    # An application's settings read all of its secrets, so other code must show a use for one.
    users = code_of(repository, (file for file in reach if not _SETTINGS_FILE.search(file)))
    names = set()
    for file, distance in reach.items():
        text = code(repository.text(file))
        read = set(filter(is_secret, _matches(_READ, text)))
        if distance <= _NEAR:
            names |= _matches(_REQUIRED, text)
            names |= {name for name in read if name in listed and names_its_service(name, users)}
        is_beside = file == f"{parent(path)}/conftest.py" and "/" in parent(path)
        if distance == 0 or is_beside or is_under(file, home(path)):
            names |= read
            if _ANY_READ.search(text):
                names.update(filter(is_secret, _matches(_QUOTED, text)))
    return {name for name in names if not (is_for_a_model(name) and is_secret(name))}


def model_keys(repository: Repository, reach: Mapping[str, int], guess: bool = True) -> set[str]:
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
