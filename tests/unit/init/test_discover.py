"""Which suites `init` adopts, and what it says of the rest."""

import pytest

from tests.unit.init.layouts import EVAL, PROMPTFOO, PYTEST, TEST, adopt

AGENT = {"app/agent.py": "import anthropic\n"}
CALLS_AGENT = f"from app.agent import run\n{TEST}"


def test_a_marked_test_and_a_dataset_script_are_evals_and_a_plain_test_is_not(tmp_path):
    found = adopt(
        tmp_path,
        {
            "tests/llm/test_agent.py": f"import pytest\n@pytest.mark.llm\n{TEST}",
            "tests/evals/test_parser.py": "def test_sum():\n    assert 1 + 1 == 2\n",
            "bench/run_dataset.py": "from pydantic_evals import Case, Dataset\n"
            'Dataset(name="d", cases=[Case(inputs="hi")]).evaluate_sync(str.upper)\n',
        },
    )
    assert sorted(found.paths.values()) == ["pydantic-evals", "pytest"]
    assert found.suites[1][0].path == "tests/llm" and found.suites[1][0].args == ("-m", "llm")
    assert "calls no model" in found.passed_over["tests/evals/test_parser.py"]


def test_a_test_among_tests_is_an_eval_when_it_reaches_a_real_model(tmp_path):
    mocked = f"from unittest.mock import patch\npatch('app.agent.client')\n{CALLS_AGENT}"
    files = {"tests/evals/test_live.py": CALLS_AGENT, "tests/evals/test_offline.py": mocked}
    found = adopt(tmp_path, AGENT | files | {"tests/test_agent.py": CALLS_AGENT})
    assert found.suite.path == "tests/evals"
    assert found.suite.args == ("--ignore=tests/evals/test_offline.py",)
    assert found.passed_over.keys() == {"tests/evals/test_offline.py"}


def test_a_matcher_from_the_mock_library_does_not_make_a_unit_test(tmp_path):
    found = adopt(tmp_path, {"evals/test_a.py": f"from unittest.mock import ANY\n{TEST}"})
    assert found.paths == {"evals": "pytest"} and found.suite.args == ()


def test_the_tests_of_an_eval_framework_are_no_evals(tmp_path):
    found = adopt(
        tmp_path,
        {
            "packages/core/package.json": {"name": "vitest-evals"},
            "packages/core/src/index.test.ts": EVAL,
            "apps/demo/evals/refund.eval.ts": EVAL,
        },
    )
    assert found.paths == {"apps/demo/evals": "vitest"}
    assert "this repository defines" in found.passed_over["packages/core/src/index.test.ts"]


def test_a_test_that_only_mentions_a_framework_is_no_eval(tmp_path):
    text = 'import { test } from "vitest";\ntest("names vitest-evals", () => {});\n'
    assert adopt(tmp_path, {"scripts/release.test.ts": text}).paths == {}


@pytest.mark.parametrize(
    ("name", "text", "is_scored"),
    [
        ("evals/a.eval.ts", f"{EVAL}expect(result.output).toBe(1);", True),
        ("evals/a.eval.ts", f"{EVAL}// expect(1)\n", False),
        ("evals/test_a.py", "import deepeval\ndef test_a():\n    assert answer()\n", True),
        ("evals/test_a.py", "import deepeval\ndef test_a():\n    assert_test(case)\n", False),
    ],
)
def test_plain_assertions_are_scored_where_a_suite_has_them(tmp_path, name, text, is_scored):
    settings = "\n".join(adopt(tmp_path, {name: text}).learnt.settings)
    assert ('assertions = "score"' in settings) == is_scored


def test_an_assertion_in_a_suite_s_helper_counts_too(tmp_path):
    files = {"evals/a.eval.ts": f'{EVAL}import "./shared";', "evals/shared.ts": "expect(1);"}
    assert 'assertions = "score"' in adopt(tmp_path, files).learnt.settings[0]


def test_subfolders_of_an_eval_folder_are_one_suite(tmp_path):
    found = adopt(tmp_path, {"evals/a/test_a.py": TEST, "evals/b/test_b.py": TEST})
    assert found.paths == {"evals": "pytest"}


def test_unit_tests_beside_eval_files_are_left_out(tmp_path):
    files = {"src/a.eval.ts": EVAL, "src/b.eval.ts": EVAL, "src/a.test.ts": "import 'vitest'"}
    suite = adopt(tmp_path, files).suite
    assert (suite.path, suite.args) == ("src", ("--exclude=**/a.test.ts",))


def test_each_promptfoo_config_is_a_suite_with_a_baseline_of_its_own(tmp_path):
    names = ("promptfooconfig.yaml", "promptfoo-routing.yaml", "mail/promptfooconfig.yaml")
    found = adopt(tmp_path, {f"evals/{name}": PROMPTFOO for name in names})
    assert {suite.name for suite, _ in found.suites} == {"evals", "routing", "mail"}
    assert len({suite.baseline for suite, _ in found.suites}) == 3


def test_an_example_is_gated_only_where_there_is_nothing_else(tmp_path):
    example = {"examples/bot/evals/test_a.py": TEST}
    assert adopt(tmp_path / "a", example).paths == {"examples/bot/evals": "pytest"}
    found = adopt(tmp_path / "b", example | PYTEST)
    assert found.paths == {"evals": "pytest"}
    assert "an example" in found.passed_over["examples/bot/evals"]


@pytest.mark.parametrize(
    ("name", "content", "key", "reason"),
    [
        ("quality/rag.py", "from ragas import evaluate\n", "quality/rag.py", "Ragas"),
        ("run_evals.py", 'if __name__ == "__main__": ...\n', "run_evals.py", "No runner"),
        ("package.json", {"scripts": {"e": "vally eval"}}, "package.json, script e", "vally"),
        ("tests/fixtures/promptfooconfig.yaml", PROMPTFOO, "tests/fixtures", "a fixture"),
    ],
)
def test_an_eval_that_is_not_adopted_is_named_with_the_reason(tmp_path, name, content, key, reason):
    found = adopt(tmp_path, PYTEST | {name: content})
    assert found.paths == {"evals": "pytest"}
    assert reason in found.passed_over[key]


def adk_project(requirement):
    return {
        "pyproject.toml": f'[project]\nname = "bot"\ndependencies = ["{requirement}"]',
        "bot/agent.py": "from google.adk import Agent\nroot_agent = Agent()",
        "eval/data/simple.test.json": [{"query": "hi", "reference": "hello"}],
        "eval/test_eval.py": 'def test_all():\n    AgentEvaluator.evaluate("bot", HERE / "data")',
    }


def test_a_framework_too_old_to_drive_is_gated_through_its_test(tmp_path):
    found = adopt(tmp_path, adk_project("google-adk[eval]==0.5.0"))
    assert found.paths == {"eval": "pytest"}
    assert "1.16 or later" in found.passed_over["eval/data/simple.test.json"]


def test_adk_eval_sets_are_gated_once_though_a_test_starts_them(tmp_path):
    found = adopt(tmp_path, adk_project("google-adk[eval]>=1"))
    assert found.paths == {"eval": "adk"}
    assert found.suite.secrets == ("GOOGLE_API_KEY",)
    assert "the adk runner gates one by one" in found.passed_over["eval/test_eval.py"]


def test_the_unit_tests_of_an_eval_harness_are_left_out(tmp_path):
    found = adopt(
        tmp_path, PYTEST | {"evals/test_checks.py": f'"""Unit tests of checks."""\n{TEST}'}
    )
    assert found.suite.args == ("--ignore=evals/test_checks.py",)


def test_a_second_eval_program_in_the_suite_s_folder_is_named(tmp_path):
    scripts = {"eval": "evalite", "eval:agent": "bun evals/agent/cli.ts"}
    files = {
        "package.json": {"scripts": scripts},
        "evals/a.eval.ts": 'import { evalite } from "evalite";',
        "evals/agent/cli.ts": "if (import.meta.main) run();",
    }
    found = adopt(tmp_path, files)
    assert found.paths == {"evals": "evalite"}
    assert "No runner" in found.passed_over["evals/agent/cli.ts"]


def test_plain_tests_beside_marked_evals_are_left_out(tmp_path):
    files = {f"evals/{name}/test_a.py": TEST for name in ("api", "forms", "wiring")}
    files |= {f"evals/{name}/test_b.py": f"@pytest.mark.llm\n{TEST}" for name in ("chat", "forms")}
    found = adopt(tmp_path, files)
    assert (found.paths, found.suite.args) == ({"evals": "pytest"}, ("-m", "llm"))
    assert "lacks the marker `llm`" in found.passed_over["evals/api/test_a.py"]


def test_a_file_that_is_only_named_for_promptfoo_is_no_config(tmp_path):
    files = {
        "evals/promptfoo-routing.js": "module.exports = {\n  providers: ['echo'],\n};",
        "evals/run-promptfoo.sh": "npx promptfoo eval",
        "evals/promptfoo-provider.js": "export default class Provider {}",
        "evals/promptfoo-results.json": {"config": {"providers": ["echo"]}},
    }
    assert adopt(tmp_path, files).paths == {"evals/promptfoo-routing.js": "promptfoo"}


def test_a_marker_that_a_conftest_adds_and_the_options_leave_out_is_chosen(tmp_path):
    files = {"evals/test_a.py": TEST, "evals/conftest.py": "item.add_marker(pytest.mark.eval)"}
    assert adopt(tmp_path, files).suite.args == ()
    files["pytest.ini"] = "[pytest]\naddopts = -m 'not eval'"
    assert adopt(tmp_path, files).suite.args == ("-m", "eval")


def test_a_test_that_can_reach_no_agent_is_left_out_beside_evals_that_do(tmp_path):
    files = {
        "evals/test_agent.py": CALLS_AGENT,
        "evals/test_served.py": f"import httpx\n{TEST}",
        "evals/test_scoring.py": f"from scoring import f1\n{TEST}",
        "evals/scoring.py": "",
    }
    found = adopt(tmp_path, AGENT | files)
    assert found.suite.args == ("--ignore=evals/test_scoring.py",)
    assert "calls no model" in found.passed_over["evals/test_scoring.py"]
