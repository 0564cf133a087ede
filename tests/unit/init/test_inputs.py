"""The `inputs` that `init` writes never leave out a file that the suite uses."""

import pytest
from pathspec import GitIgnoreSpec

from tests.unit.init.layouts import EVAL, KEY, PYTEST, TEST, adopt, workflow

OTHERS = {"README.md": "", "LICENSE": "", "site/page.html": ""}


def measured(found, files):
    spec = GitIgnoreSpec.from_lines(found.suite.inputs)
    return {name for name in files if spec.match_file(name)}


def filtered(**trigger):
    return workflow({"run": "pytest evals", "env": KEY}, on={"pull_request": trigger})


@pytest.mark.parametrize(
    ("agent", "prose"),
    [("", set()), ('open("README.md")', {"README.md"}), ('glob("*.md")', {"README.md", "LICENSE"})],
)
def test_wide_inputs_leave_out_only_prose_that_no_source_names(tmp_path, agent, prose):
    found = adopt(tmp_path, PYTEST | OTHERS | {"agent.py": agent})
    assert measured(found, OTHERS) == {"site/page.html", *prose}


def test_a_path_filter_is_widened_by_what_the_source_imports_or_names(tmp_path):
    used = {
        "app/agent.py": 'from lib.text import trim\nROOT / "prompts" / name\nHERE / "tone.txt"',
        "lib/text.py": 'open(f"data/{name}.csv")\nload("settings.json")',
        "settings.json": {"rubric": "rubrics/a.txt"},
        "rubrics/a.txt": "",
        "prompts/system.md": "",
        "config/voice/tone.txt": "",
        "data/prices.csv": "",
        "requirements.txt": "",
    }
    paths = ["app/**", "evals/**", "gone/**", ".github/workflows/evals.yml"]
    files = {"evals/test_a.py": f"import app.agent\n{TEST}"} | used | OTHERS | filtered(paths=paths)
    found = adopt(tmp_path, files)
    assert measured(found, used | OTHERS) == set(used)
    assert "/gone/**" not in found.suite.inputs  # a glob that matches nothing is an error


def test_a_named_file_comes_back_from_an_ignored_path(tmp_path):
    files = OTHERS | {"evals/test_a.py": f'open("docs/faq.md")\n{TEST}', "docs/faq.md": ""}
    found = adopt(tmp_path, files | filtered(**{"paths-ignore": ["**.md", "site/**"]}))
    assert measured(found, [*OTHERS, "docs/faq.md"]) == {"LICENSE", "docs/faq.md"}


def test_a_workspace_s_suite_depends_on_its_packages_and_the_lock_file(tmp_path):
    needed = {
        "package.json": {"workspaces": ["packages/*"]},
        "package-lock.json": "{}",
        "packages/bot/package.json": {"name": "bot", "dependencies": {"core": "*"}},
        "packages/core/package.json": {"name": "core"},
        "packages/evals/package.json": {"name": "evals", "dependencies": {"bot": "*"}},
        "packages/evals/a.eval.ts": EVAL,
    }
    files = needed | OTHERS | {"packages/site/package.json": {"name": "site"}}
    assert measured(adopt(tmp_path, files), files) == set(needed)


@pytest.mark.parametrize(
    ("name", "text", "is_used"),
    [
        ("prompt.j2", '{% include "README.md" %}', True),
        ("bot.toml", 'knowledge = ["README.md"]', True),
        ("main.go", "//go:embed README.md", True),
        ("index.ts", 'glob("**/*.{txt,md}")', True),
        ("pyproject.toml", '[project]\nreadme = "README.md"', False),
        ("docs/index.md", "See README.md", False),
        (".prettierignore", "*.md", False),
    ],
)
def test_a_readme_counts_when_a_file_in_any_language_reads_it(tmp_path, name, text, is_used):
    found = adopt(tmp_path, PYTEST | OTHERS | {name: text})
    assert bool(measured(found, ["README.md"])) == is_used


@pytest.mark.parametrize(
    ("source", "used"),
    [
        ("read(`${ROOT}/knowledge/${name}.md`)", "knowledge/a.md"),
        ('read("../../help center/Return policy.md")', "help center/Return policy.md"),
        ('import "@shared/prompt"', "libs/common/prompt.ts"),
        ('import "tools"', "packages/tools/lib/search.ts"),
    ],
)
def test_a_file_outside_the_workspace_s_packages_counts_when_one_uses_it(tmp_path, source, used):
    files = {
        "package.json": {"workspaces": ["packages/*"]},
        "tsconfig.json": '{ // ours\n"baseUrl": "libs", "paths": { "@shared/*": ["common/*"] } }',
        "packages/bot/package.json": {"name": "bot"},
        "packages/bot/index.ts": source,
        "packages/tools/package.json": {"name": "tools", "main": "dist/index.js"},
        "packages/evals/package.json": {"name": "evals", "dependencies": {"bot": "*"}},
        "packages/evals/a.eval.ts": EVAL,
    }
    found = adopt(tmp_path, files | OTHERS | {used: ""})
    assert measured(found, [used, *OTHERS]) == {used}


def test_a_path_filter_is_not_trusted_when_the_suite_imports_a_build(tmp_path):
    files = {"evals/a.eval.ts": f'{EVAL}import "../dist/agent.js";', "src/agent.ts": ""}
    job = workflow({"run": "vitest run evals"}, on={"pull_request": {"paths": ["evals/**"]}})
    assert measured(adopt(tmp_path, files | job), ["src/agent.ts"]) == {"src/agent.ts"}
