"""The workflows that `casegate init` writes pass the workflow linters."""

import subprocess

import pytest

from gate.init.workflows import WorkflowPlan, write_workflows
from tests.hosted import ACTION

FULL = {
    "on_host": True,
    "steps": [
        {"uses": "pnpm/action-setup"},
        {
            "uses": "actions/setup-node",
            "with": {"node-version": 24, "package-manager-cache": False},
        },
        {"run": "pnpm install\npnpm build\n"},
    ],
    "secrets": {"OPENAI_API_KEY": "EVAL_KEY"},
    "variables": {"MODEL": "MODEL"},
    "env": {"REGION": "eu: #1"},
    "review": True,
    "report_only": True,
}
PLANS = {
    "plain": WorkflowPlan("example/casegate@v1"),
    "full": WorkflowPlan(ACTION, **FULL),
    "sharded": WorkflowPlan(ACTION, shards=2),
    "full and sharded": WorkflowPlan(ACTION, shards=3, environment="evals", **FULL),
}


@pytest.mark.parametrize("plan", PLANS)
def test_actionlint_and_zizmor_find_nothing(repo, plan):
    written, _ = write_workflows(repo.path, PLANS[plan])
    assert len(written) == 2
    for linter in (["actionlint"], ["zizmor", "--offline", "."]):
        done = subprocess.run(linter, cwd=repo.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
