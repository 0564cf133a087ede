"""The `setup`, `command` and toolchain that lock files and manifests call for."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.unit.init.layouts import EVAL, PROMPTFOO, PYTEST, TEST, VITEST, adopt, workflow

PROJECT = '[project]\nname = "bot"\nversion = "1"\n'
WORKSPACE = {
    "package.json": {"packageManager": "pnpm@10.33.0", "devDependencies": {"vitest": "4"}},
    "pnpm-lock.yaml": "lockfileVersion: '9.0'\n",
    "pnpm-workspace.yaml": 'packages: ["packages/*"]\n',
    "packages/bot/package.json": {"name": "bot"},
    "packages/evals/package.json": {"name": "evals", "dependencies": {"bot": "workspace:*"}},
    "packages/evals/a.eval.ts": EVAL,
}


def test_a_pnpm_workspace_is_installed_at_its_root(tmp_path):
    found = adopt(tmp_path, WORKSPACE)
    filters = "--filter . --filter '{./packages/evals}...'"
    assert found.suite.setup == f"pnpm install --frozen-lockfile {filters}"
    assert found.plan.on_host and list(found.steps) == ["pnpm/action-setup", "actions/setup-node"]
    assert found.steps["pnpm/action-setup"] is None


def test_packages_whose_entry_point_is_built_are_built_in_order(tmp_path):
    built = {"main": "dist/index.js", "scripts": {"build": "tsc"}}
    more = {
        "packages/bot/package.json": {"name": "bot", "dependencies": {"core": "*"}, **built},
        "packages/core/package.json": {"name": "core", **built},
        "packages/site/package.json": {"name": "site", **built},
    }
    assert adopt(tmp_path, WORKSPACE | more).suite.setup.split(" && (")[1:] == [
        "cd packages/core && pnpm run build)",
        "cd packages/bot && pnpm run build)",
    ]


@pytest.mark.parametrize(
    ("lock", "text", "setup", "step"),
    [
        ("package-lock.json", "{}", "npm ci", None),
        ("pnpm-lock.yaml", "", "pnpm install --frozen-lockfile", "pnpm/action-setup"),
        ("yarn.lock", "# yarn lockfile v1", "yarn install --frozen-lockfile", None),
        ("yarn.lock", "__metadata:", "yarn install --immutable", None),
        ("bun.lock", "{}", "bun install --frozen-lockfile", "oven-sh/setup-bun"),
        ("notes.txt", "", "npm install --no-package-lock", None),
    ],
)
def test_the_lock_file_chooses_the_node_package_manager(tmp_path, lock, text, setup, step):
    found = adopt(tmp_path, VITEST | {lock: text})
    assert found.suite.setup == setup
    assert set(found.steps) - {"actions/setup-node"} == {step} - {None}


def test_an_old_pnpm_lock_gets_the_pnpm_that_reads_it(tmp_path):
    found = adopt(tmp_path, VITEST | {"pnpm-lock.yaml": "lockfileVersion: '6.0'"})
    assert found.steps["pnpm/action-setup"] == {"version": "8"}


def test_the_project_of_an_imported_file_is_installed_and_a_generator_is_run(tmp_path):
    script = "tsx generate.ts && promptfoo eval -c promptfooconfig.yaml"
    files = {
        "package.json": {},
        "package-lock.json": "{}",
        "src/tools.ts": "",
        "evals/package.json": {"scripts": {"eval": script}, "dependencies": {"promptfoo": "0"}},
        "evals/package-lock.json": "{}",
        "evals/generate.ts": 'import "../src/tools";',
        "evals/promptfooconfig.yaml": PROMPTFOO,
    }
    assert adopt(tmp_path, files).suite.setup == (
        "npm ci && (cd evals && npm ci) && (cd evals && npx --no tsx generate.ts)"
    )


def test_a_runner_that_is_no_dependency_is_installed(tmp_path):
    suite = adopt(tmp_path, {"promptfooconfig.yaml": PROMPTFOO}).suite
    assert suite.setup == "npm install --no-save promptfoo"


def test_uv_uses_the_lock_file_and_the_dev_group(tmp_path):
    manifest = f'{PROJECT}[dependency-groups]\ndev = ["pytest"]\ndocs = ["mkdocs"]\n'
    found = adopt(tmp_path, PYTEST | {"pyproject.toml": manifest, "uv.lock": "version = 1"})
    assert found.suite.setup == "uv sync --frozen --group dev"
    assert found.suite.command == "uv run --frozen --group dev pytest"
    assert found.plan.on_host and list(found.steps) == ["astral-sh/setup-uv"]


def test_a_member_of_a_uv_workspace_uses_the_root_s_lock_file(tmp_path):
    files = {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["agents/*"]\n',
        "uv.lock": 'name = "pytest"',
        "agents/bot/pyproject.toml": PROJECT,
        "agents/bot/evals/test_a.py": TEST,
    }
    suite = adopt(tmp_path, files).suite
    assert suite.command == "uv run --project agents/bot --frozen --with pytest pytest"


def test_the_nearest_project_is_installed_with_poetry(tmp_path):
    manifest = '[tool.poetry]\nname = "bot"\n[tool.poetry.dependencies]\nhttpx = "*"\n'
    files = {"agents/bot/pyproject.toml": manifest, "agents/bot/eval/test_a.py": TEST}
    found = adopt(tmp_path, files | {"pyproject.toml": PROJECT})
    poetry = "poetry --project agents/bot"
    assert found.suite.setup == f"{poetry} install && {poetry} run pip install pytest"
    assert found.suite.command == f"{poetry} run pytest"
    assert list(found.steps) == ["actions/setup-python", "pipx install poetry"]


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        ({}, "pip install pytest"),
        ({"pyproject.toml": "[tool.ruff]"}, "pip install pytest"),
        (
            {
                "requirements.txt": "",
                "requirements-dev.txt": "pytest==8",
                "requirements-gpu.txt": "",
            },
            "pip install -r requirements-dev.txt -r requirements.txt",
        ),
        (
            {"pyproject.toml": f'{PROJECT}[project.optional-dependencies]\ntest = ["pytest"]'},
            "pip install -e '.[test]'",
        ),
    ],
)
def test_pip_runs_in_the_container(tmp_path, files, setup):
    found = adopt(tmp_path, PYTEST | files)
    assert (found.suite.setup, found.suite.command, found.plan.on_host) == (setup, None, False)


@pytest.mark.parametrize(
    ("files", "version"),
    [
        (VITEST | {".nvmrc": "22"}, {"node-version-file": ".nvmrc"}),
        (
            VITEST | {"package.json": {"engines": {"node": "22.x"}}},
            {"node-version-file": "package.json"},
        ),
        (PYTEST | {".python-version": "3.13"}, {"python-version-file": ".python-version"}),
        (
            PYTEST | {"pyproject.toml": f'{PROJECT}requires-python = ">=3.13"'},
            {"python-version-file": "pyproject.toml"},
        ),
    ],
)
def test_a_version_that_the_container_lacks_is_installed(tmp_path, files, version):
    (inputs,) = adopt(tmp_path, files).steps.values()
    assert version.items() <= inputs.items()


def test_a_recipe_gets_the_introspection_cli(tmp_path):
    suite = adopt(tmp_path, VITEST | {".introspection/runtime.yaml": "name: bot"}).suite
    assert suite.runner == "introspection"
    assert suite.setup.endswith("&& npm install --global @introspection-ai/cli")


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    manifest = f'\ufeff{PROJECT}[dependency-groups]\ndev = ["pytest"]\n'.replace("\n", "\r\n")
    found = adopt(tmp_path, PYTEST | {"pyproject.toml": manifest, "uv.lock": ""})
    assert found.suite.setup == "uv sync --frozen --group dev"


def test_a_manifest_that_cannot_be_parsed_is_named(tmp_path, capsys):
    found = adopt(tmp_path, VITEST | {"package.json": "{"})
    assert found.suite.path == "evals"
    assert "package.json, which cannot be parsed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "text", "setup"),
    [
        ("eval_a.py", 'from braintrust import Eval\nEval("a")', "pip install braintrust"),
        (
            "a.eval.ts",
            'import { Eval } from "braintrust";Eval("a")',
            "npm install --no-save braintrust",
        ),
    ],
)
def test_a_runner_with_two_languages_is_installed_for_the_suite_s_own(tmp_path, name, text, setup):
    suite = adopt(tmp_path, {f"evals/{name}": text}).suite
    assert (suite.runner, suite.setup, suite.command) == ("braintrust", setup, None)


def test_the_requirements_of_an_imported_folder_are_installed_and_the_root_is_importable(tmp_path):
    files = {"evals/test_a.py": f"import bot.chat\n{TEST}", "bot/chat.py": ""}
    files |= {"bot/requirements.txt": "httpx", "site/requirements.txt": "flask"}
    suite = adopt(tmp_path, files).suite
    assert suite.setup == "pip install -r bot/requirements.txt pytest"
    assert suite.command == "python -m pytest"


@pytest.mark.parametrize(
    ("more", "setup"),
    [
        ("", "pip install httpx pytest"),
        ("[tool.setuptools]\npackages = []", "pip install -e . pytest"),
    ],
)
def test_a_project_that_setuptools_would_refuse_gets_only_its_dependencies(tmp_path, more, setup):
    manifest = f'[project]\nname = "bot"\ndependencies = ["httpx"]\n{more}'
    files = PYTEST | {"pyproject.toml": manifest, "bot/chat.py": ""}
    assert adopt(tmp_path, files).suite.setup == setup


MODERN_YARN = {"yarn.lock": "__metadata:"}
THROUGH_YARN = "run --binaries-only"


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (VITEST, f"yarn --cwd . {THROUGH_YARN} vitest"),
        (VITEST | {".yarnrc.yml": "nodeLinker: node-modules"}, None),
        (
            VITEST | {"vitest.evals.config.ts": ""},
            f"yarn --cwd . {THROUGH_YARN} vitest --config=vitest.evals.config.ts",
        ),
        (
            {
                "package.json": {"workspaces": ["bot"], "devDependencies": {"vitest": "4"}},
                "bot/package.json": {},
                "bot/evals/a.eval.ts": EVAL,
            },
            f"yarn --cwd bot {THROUGH_YARN} --top-level vitest",
        ),
    ],
)
def test_yarn_starts_the_runner_where_it_makes_no_node_modules(tmp_path, files, command):
    assert adopt(tmp_path, files | MODERN_YARN).suite.command == command


@pytest.mark.parametrize("install", ["yarn", "yarn --frozen-lockfile"])
def test_a_bare_yarn_is_the_job_s_install(tmp_path, install):
    job = workflow({"run": install}, {"run": "yarn vitest run evals"})
    assert adopt(tmp_path, VITEST | {"yarn.lock": ""} | job).suite.setup == install


@pytest.mark.parametrize("install", ["npm ci", "yarn install --frozen-lockfile"])
def test_of_two_lock_files_the_one_that_the_workflows_use_wins(tmp_path, install):
    files = VITEST | {"package-lock.json": "{}", "yarn.lock": ""}
    assert adopt(tmp_path, files | workflow({"run": install}, name="ci")).suite.setup == install


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"package.json": {"packageManager": "bun@1.2.0"}}, {"bun-version": "1.2.0"}),
        ({".bun-version": "1.2.0"}, {"bun-version-file": ".bun-version"}),
    ],
)
def test_bun_has_the_version_that_the_project_pins(tmp_path, files, version):
    found = adopt(tmp_path, VITEST | {"bun.lock": ""} | files)
    assert found.steps["oven-sh/setup-bun"] == version


def test_the_outer_project_is_installed_when_it_holds_the_runner(tmp_path):
    files = VITEST | {"package-lock.json": "{}", "evals/package.json": {"type": "module"}}
    assert adopt(tmp_path, files).suite.setup.startswith("npm ci && ")


IMPORTS_BOT = f"import bot\n{TEST}"
BUILT = '[build-system]\nbuild-backend = "hatchling.build"\n'


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": PROJECT, "uv.lock": 'name = "pytest"'}, "uv run --frozen python -m"),
        ({"pyproject.toml": PROJECT + BUILT, "uv.lock": 'name = "pytest"'}, "uv run --frozen"),
        (
            {"pyproject.toml": f"[tool.poetry]\npackage-mode = false\n{BUILT}"},
            "poetry run python -m",
        ),
        ({"poetry.lock": "", "pytest.ini": "[pytest]\npythonpath = ."}, "poetry run"),
    ],
)
def test_a_project_that_is_not_installed_is_put_on_python_s_path(tmp_path, files, command):
    found = adopt(tmp_path, files | {"evals/test_a.py": IMPORTS_BOT, "bot.py": ""})
    assert found.suite.command == f"{command} pytest"


def test_a_nested_project_s_modules_load_without_losing_the_path_that_was_given(tmp_path):
    test = f"import plugin\n{IMPORTS_BOT}"
    files = {"my app/evals/test_a.py": test, "my app/bot.py": "", "given/plugin.py": ""}
    command = shlex.split(adopt(tmp_path, files).suite.command)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    done = subprocess.run(
        [*command, "my app/evals"],
        cwd=tmp_path,
        env={"PATH": path, "PYTHONPATH": "given"},
        capture_output=True,
        text=True,
    )
    assert "1 passed" in done.stdout


def test_a_module_named_like_one_of_python_s_own_does_not_change_the_path(tmp_path):
    files = {"app/evals/test_a.py": f"import logging\n{TEST}", "app/logging.py": ""}
    assert adopt(tmp_path, files).suite.command is None


def test_evals_at_a_uv_workspace_s_root_get_the_members_that_they_import(tmp_path):
    files = {
        "pyproject.toml": f'{PROJECT}[tool.uv.workspace]\nmembers = ["libs/*"]\n',
        "uv.lock": "",
        "libs/bot/pyproject.toml": PROJECT + BUILT,
        "libs/bot/src/bot/__init__.py": "",
        "evals/test_a.py": IMPORTS_BOT,
    }
    assert adopt(tmp_path, files).suite.setup == "uv sync --frozen --all-packages"


def test_evals_beside_a_project_run_in_it(tmp_path):
    files = {"api/pyproject.toml": PROJECT + BUILT, "api/uv.lock": "", "api/bot/__init__.py": ""}
    suite = adopt(tmp_path, files | {"evals/test_a.py": IMPORTS_BOT}).suite
    assert suite.command == "uv run --project api --frozen --with pytest pytest"


@pytest.mark.parametrize("name", ["requirements-dev.txt", "requirements/base.txt"])
def test_any_requirements_file_makes_a_nested_project(tmp_path, name):
    found = adopt(tmp_path, {f"api/{name}": "pytest", "api/evals/test_a.py": TEST})
    assert found.suite.setup == f"pip install -r api/{name}"


def test_a_project_that_setup_cfg_describes_is_installed(tmp_path):
    files = {"pyproject.toml": "[build-system]\nrequires = []", "setup.cfg": "[metadata]"}
    assert adopt(tmp_path, PYTEST | files).suite.setup == "pip install -e . pytest"


def test_a_package_is_built_when_the_evals_import_its_output(tmp_path):
    files = {
        "package.json": {"scripts": {"build": "tsc"}, "devDependencies": {"vitest": "4"}},
        "package-lock.json": "{}",
        "evals/a.eval.ts": f'{EVAL}import "../dist/agent.js";',
    }
    assert adopt(tmp_path, files).suite.setup == "npm ci && npm run build"
