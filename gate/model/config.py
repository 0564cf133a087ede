"""casegate.toml."""

import json
import posixpath
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any, ClassVar

from gate.model.case import is_score
from gate.model.policy import Amount, JudgeSetting, Policy, Price
from gate.support.errors import Refusal
from gate.support.files import decode
from gate.support.paths import CONFIG
from gate.support.validation import adapter, validating

MAX_CONFIG_BYTES = 2**20
EVAL_FILE_ENDINGS = {
    *(".py", ".sh", ".yaml", ".yml", ".json"),
    *(".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs"),
}


@dataclass(frozen=True, kw_only=True)
class Suite(Policy):
    """A suite's policy and how to run it. A check takes the latter from the change under test."""

    name: str = ""
    path: str
    baseline: str = ""
    runner: str | None = None
    command: str | None = None
    args: tuple[str, ...] = ()
    setup: str | None = None
    inputs: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    only: str | None = None  # the one eval file that the command line chose from the suite

    @property
    def folder(self) -> str:
        # By name alone, so that a commit which is not checked out gives the same answer.
        path = PurePosixPath(self.path)
        return str(path.parent if path.suffix in EVAL_FILE_ENDINGS else path)

    def with_baseline(self) -> "Suite":
        return replace(
            self, baseline=self.baseline or posixpath.normpath(f"{self.folder}/baseline.json")
        )


@dataclass(frozen=True, kw_only=True)
class Config:
    __pydantic_config__: ClassVar = {"strict": True, "allow_inf_nan": False}

    suites: dict[str, Suite] = field(default_factory=dict)
    max_cost_usd: Amount | None = None
    release_tags: str = "*[0-9]*"
    prices: dict[str, Price] = field(default_factory=dict)


POLICY_KEYS = [key.name for key in fields(Policy) if key.name != "prices"]
_NOT_RUN_KEYS = {*POLICY_KEYS, "prices", "name", "only"}
RUN_KEYS = [key.name for key in fields(Suite) if key.name not in _NOT_RUN_KEYS]
JUDGE_KEYS = [key.name for key in fields(JudgeSetting)]
TOP_KEYS = [key.name for key in fields(Config)]


def parse_config(data: bytes | None, name: str = CONFIG) -> Config:
    if data is None:
        return Config()
    if len(data) > MAX_CONFIG_BYTES:
        raise Refusal(
            f"{name} is larger than the limit of 1 MiB. Use globs in place of long lists."
        )
    try:
        document = tomllib.loads(decode(data, name))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Refusal(f"{name} is not valid TOML: {error}. Repair it.") from error
    _check_keys(document, TOP_KEYS, name)
    _check_prices(document.get("prices"), f"{name}, [prices]")
    tables = document.get("suites")
    if not isinstance(tables, dict):
        tables = {}  # left to the validator
    for suite, table in tables.items():
        if not isinstance(table, dict):
            raise Refusal(
                f"{name}: `{suite}` is directly under [suites]. Put it under [suites.NAME]."
            )
        _check_keys(table, POLICY_KEYS + RUN_KEYS, f"{name}, [suites.{suite}]")
        _check_judges(table.get("judges"), f"{name}, [suites.{suite}.judges]")
    with validating(name, "Correct that value."):
        config = adapter(Config).validate_json(json.dumps(document, default=str))
    suites = {
        key: _completed(key, replace(suite, prices=config.prices), name)
        for key, suite in config.suites.items()
    }
    owners: dict[str, str] = {}
    for key, suite in suites.items():
        if owners.setdefault(suite.baseline, key) != key:
            raise Refusal(
                f"{name}: {owners[suite.baseline]} and {key} share {suite.baseline}. "
                "Set `baseline` in one."
            )
    return replace(config, suites=suites)


def _check_keys(table: Mapping[str, Any], known: Collection[str], where: str) -> None:
    for key in table:
        if key in known:
            continue
        if key in POLICY_KEYS + RUN_KEYS:
            raise Refusal(f"{where}: `{key}` belongs to a suite. Put it under [suites.NAME].")
        if key in TOP_KEYS:
            raise Refusal(
                f"{where}: `{key}` belongs to no suite. Put it above the first [suites.NAME]."
            )
        nearest = get_close_matches(key, known, n=1, cutoff=0)[0]
        raise Refusal(f"{where}: unknown key `{key}`. Did you mean `{nearest}`?")


def _check_judges(judges: object, where: str) -> None:
    """Refuse an unknown key or a bad scale, in plainer words than the validator's."""
    if not isinstance(judges, dict):
        return
    for judge, setting in judges.items():
        if not isinstance(setting, dict):
            example = "{ scale = [1, 5] }, { report_only = true } or { optional = true }"
            if judge in POLICY_KEYS + RUN_KEYS:
                _check_keys({judge: setting}, JUDGE_KEYS, where)
            raise Refusal(f"{where}: `{judge}` must be a table, such as {example}.")
        _check_keys(setting, JUDGE_KEYS, f"{where}, {judge}")
        if "scale" in setting and not _is_scale(setting["scale"]):
            raise Refusal(
                f"{where}: the scale of `{judge}` must be the worst and the best value, such as "
                "[1, 5], or a score from 0 to 1 for each word, such as { PASS = 1, FAIL = 0 }."
            )


def _check_prices(prices: object, where: str) -> None:
    for model, price in prices.items() if isinstance(prices, dict) else ():
        if not isinstance(price, dict) or price.keys() != {"input", "output"}:
            raise Refusal(
                f"{where}: `{model}` needs the US dollars for a million tokens each way, such as "
                '"my-model-1.5" = { input = 0.5, output = 2 }. Quote a name that has a dot.'
            )


def _is_scale(scale: object) -> bool:
    if isinstance(scale, dict):
        return bool(scale) and all(map(is_score, scale.values()))
    if not isinstance(scale, list) or len(scale) != 2:
        return False
    return all(type(end) in (int, float) for end in scale) and scale[0] != scale[1]


def _completed(key: str, suite: Suite, name: str) -> Suite:
    if not key.strip() or not key.isprintable():
        raise Refusal(f"{name}: {key!r} cannot name a suite. Use letters, digits and hyphens.")
    where = f"{name}, [suites.{key}]"
    baseline = suite.baseline and inside_root(suite.baseline, where)
    return replace(
        suite, name=key, path=inside_root(suite.path, where), baseline=baseline
    ).with_baseline()


def inside_root(path: str, where: str) -> str:
    normal = posixpath.normpath(path.replace("\\", "/"))
    if (
        PureWindowsPath(normal).anchor
        or normal.split("/")[0] in ("..", ".git")
        or not normal.isprintable()
    ):
        raise Refusal(
            f"{where}: {path} is outside the repository's files. "
            "Give a path from the repository root."
        )
    return normal
