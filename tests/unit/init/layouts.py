"""Small repositories for `init`, and what it makes of them."""

import json
from dataclasses import dataclass
from pathlib import Path

import yaml

from gate.init.discover import discover
from gate.init.imports import Imports
from gate.init.learn import Learnt, learn
from gate.init.plan import for_suites
from gate.init.repository import Repository
from gate.init.scaffold import new_suites
from gate.init.workflows import WorkflowPlan
from gate.model.config import Suite
from gate.support.log import Log
from gate.support.secrets import Redactor

TEST = "def test_a(): pass\n"
PYTEST = {"evals/test_a.py": TEST}
EVAL = 'import { describeEval } from "vitest-evals";\n'
VITEST = {"evals/a.eval.ts": EVAL, "package.json": {"devDependencies": {"vitest": "4"}}}
PROMPTFOO = "prompts: ['{{q}}']\nproviders: [echo]\n"
KEY = {"OPENAI_API_KEY": "${{ secrets.OPENAI_API_KEY }}"}


@dataclass
class Adopted:
    suites: list[tuple[Suite, Learnt]]
    passed_over: dict[str, str]
    plan: WorkflowPlan

    @property
    def paths(self) -> dict[str, str | None]:
        return {suite.path: suite.runner for suite, _ in self.suites}

    @property
    def suite(self) -> Suite:
        ((suite, _),) = self.suites
        return suite

    @property
    def learnt(self) -> Learnt:
        ((_, learnt),) = self.suites
        return learnt

    @property
    def steps(self) -> dict[object, object]:
        """Each step's inputs, by its action or its command."""
        return {step.get("uses") or step["run"]: step.get("with") for step in self.plan.steps}


def adopt(root: Path, files: dict[str, object]) -> Adopted:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        (root / name).write_bytes(text.encode())
    imports = Imports(Repository(root, files, Log(Redactor())))
    discovery = discover(imports)
    suites = new_suites([learn(imports, found) for found in discovery.suites])
    plan = for_suites(WorkflowPlan(action="o/casegate@v1"), imports.repository, suites)
    return Adopted(suites, discovery.passed_over, plan)


def workflow(*steps: dict, on: object = "pull_request", name="evals", **job) -> dict[str, object]:
    text = yaml.safe_dump({"on": on, "jobs": {name: {"steps": list(steps), **job}}})
    return {f".github/workflows/{name}.yml": text}
