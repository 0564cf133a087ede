"""`casegate init`."""

import shutil
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from gate.action.inputs import Inputs
from tests.toy import SUITE

EXAMPLES = Path(__file__).parents[2] / "examples"
UNIT_TESTS = {
    "tests/test_maths.py": "def test_sum():\n    assert 1 + 1 == 2\n",
    "src/a.test.ts": "import 'vitest'",
}


def suites(repo):
    return tomllib.loads(repo.read("casegate.toml"))["suites"]


@pytest.mark.parametrize(
    "runner", ["vitest", "harbor", "promptfoo", "inspect", "pytest", "deepeval"]
)
def test_it_finds_each_runner_s_suite_and_no_unit_tests(repo, runner):
    shutil.copytree(EXAMPLES / runner, repo.path, dirs_exist_ok=True)
    (expected,) = suites(repo).values()
    repo.commit(UNIT_TESTS | {"casegate.toml": None})
    repo("init", "--yes")
    (found,) = suites(repo).values()
    assert found["runner"] == runner and found["inputs"]
    assert (
        Path(found["path"]) in (Path(expected["path"]), *Path(expected["path"]).parents)
        or expected["path"] == "."
    )
    steps = yaml.safe_load(repo.read(".github/workflows/casegate.yml"))["jobs"]["casegate"]["steps"]
    assert ("/host@" in next(step["uses"] for step in steps if step.get("id"))) == (
        runner == "harbor"
    )


def test_it_asks_before_adopting_and_says_what_is_left(repo):
    repo.commit({"evals/a/run.py": SUITE, "evals/b/run.py": f"{SUITE}import anthropic\n"})
    assert "--yes" in repo("init", code=2).err
    out = repo("init", stdin="n\ny\ny\ny\n").out
    assert {name: suite["require_review"] for name, suite in suites(repo).items()} == {"b": True}
    path = ["casegate doctor", "gh secret set ANTHROPIC_API_KEY", "merge them", "check required"]
    assert sorted(path, key=out.index) == path
    assert "CODEOWNERS" in out and "TRIAL PERIOD" in out


def test_it_runs_nothing_and_writes_the_settings_that_the_source_calls_for(repo):
    source = 'import "vitest-evals";\nexpect(await fetch("http://localhost:3000/chat")).toBe(1);'
    manifest = '{"scripts": {"preinstall": "touch ran"}}'
    repo.commit({"evals/a.eval.ts": source, "package.json": manifest})
    assert "An eval calls localhost:3000" in repo("init", "--yes").out
    assert suites(repo)["evals"]["assertions"] == "score"
    assert repo.git("status", "--porcelain").split()[1::2] == [".github/", "casegate.toml"]


def test_an_agent_that_answers_from_the_readme_is_measured_when_it_changes(repo):
    suite = (
        "import json, os\n"
        "case = {'id': 'refund', 'score': int(open('README.md').read())}\n"
        "print(json.dumps(case), file=open(os.environ['CASEGATE_OUTPUT'], 'w'))\n"
    )
    repo.commit({"evals/run.py": suite, "README.md": "1"})
    repo("init", "--yes")
    repo.commit()
    repo.promote()
    repo.git("checkout", "-q", "-b", "change")
    repo.commit({"README.md": "0"})
    assert repo.blocked() == {"refund regressed"}


def test_it_overwrites_nothing(repo, toy):
    own = toy.files() | {".github/workflows/casegate.yml": "mine"}
    repo.commit(own)
    assert "Kept casegate.toml" in repo("init", "--yes").out
    assert {name: repo.read(name) for name in own} == own
    assert "casegate" in repo.read(".github/workflows/casegate-forks.yml")


def test_with_only_unit_tests_it_says_how_to_add_a_suite(repo):
    repo.commit(UNIT_TESTS)
    assert "CASEGATE_OUTPUT" in repo("init", "--yes", code=2).err
    assert repo.git("status", "--porcelain") == ""


def test_the_job_that_runs_a_pull_request_s_code_can_write_nothing(repo, toy):
    repo.commit(toy.files())
    repo("init", "--yes", "--shards", "3")
    jobs = yaml.safe_load(repo.read(".github/workflows/casegate.yml"))["jobs"]
    assert {
        level for name in ("measure", "casegate") for level in jobs[name]["permissions"].values()
    } == {"read"}
    assert (
        jobs["measure"]["strategy"]["matrix"]["shard"] == [1, 2, 3]
        and jobs["casegate"]["if"] == "always()"
    )


def test_the_docs_and_the_code_know_every_input_and_output_of_the_action():
    action = yaml.safe_load((EXAMPLES.parent / "action.yml").read_text())
    page = (EXAMPLES.parent / "docs/action.md").read_text()
    assert [
        name for name in (*action["inputs"], *action["outputs"]) if f"`{name}`" not in page
    ] == []
    assert {name.replace("-", "_") for name in action["inputs"]} == {
        key.name for key in fields(Inputs)
    }
