"""The action's inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Literal

from gate.support.validation import Limits, adapter, validating

Mode = Literal[
    "auto",
    "check",
    "ask",
    "promote",
    "release",
    "calibrate",
    "rebaseline",
    "run",
    "publish",
    "report",
]


@dataclass(frozen=True)
class Inputs:
    github_token: str = ""
    path: str | None = None
    run: str = ""
    publish: bool = True
    comment: Literal["true", "false", "on-block"] = "true"
    mode: Mode = "auto"
    agent: str | None = None
    shard: str | None = None
    trials: Annotated[int, Limits(ge=2)] = 10
    max_cost_usd: Annotated[float, Limits(ge=0)] | None = None
    since: str | None = None
    jobs: Annotated[int, Limits(ge=1)] = 1
    wait_on_draft: bool = False
    report_only: bool = False


def read_inputs(environment: Mapping[str, str]) -> Inputs:
    """Read the inputs that are not blank."""
    # A container action gets INPUT_GITHUB-TOKEN; a shell can only pass INPUT_GITHUB_TOKEN.
    given = {
        name.lower().replace("-", "_"): value.strip()
        for name, value in environment.items()
        if value.strip()
    }
    names = [field.name for field in fields(Inputs)]
    values = {name: given[f"input_{name}"] for name in names if f"input_{name}" in given}
    with validating("The action's inputs", "Correct it under the step's `with`."):
        return adapter(Inputs).validate_python(values)
