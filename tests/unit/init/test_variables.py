"""The secrets and variables that a suite's source calls for."""

import pytest

from tests.unit.init.layouts import EVAL, TEST, adopt

USES_AGENT = {"evals/test_a.py": f"from app import agent\n{TEST}", "app/__init__.py": ""}


def test_the_suite_s_three_variables_are_passed_and_no_other(tmp_path):
    names = ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "EVAL_MODEL")
    reads = " and ".join(f'os.environ["{name}"]' for name in names)
    billing = 'KEY = os.environ["STRIPE_API_KEY"]\nASK_FOR_API_KEY = "dialog"  # a gemini\n'
    found = adopt(tmp_path, {"evals/test_a.py": f"{TEST}assert {reads}", "pay.py": billing})
    assert (found.suite.secrets, found.suite.env) == (names[:1], names[1:])
    assert (tuple(found.plan.secrets), tuple(found.plan.variables)) == (names[:1], names[1:])


@pytest.mark.parametrize(
    ("agent", "secrets"),
    [
        ("import anthropic", ["ANTHROPIC_API_KEY"]),
        ("import os, anthropic", ["ANTHROPIC_API_KEY"]),
        ('Agent("openai:gpt-5")', ["OPENAI_API_KEY"]),
        ('import openai\nkey = os.getenv("OPENROUTER_API_KEY")', ["OPENROUTER_API_KEY"]),
        ('import openai\nos.environ["TAVILY_API_KEY"]', ["OPENAI_API_KEY", "TAVILY_API_KEY"]),
        ('import openai\nos.getenv("SLACK_TOKEN")', ["OPENAI_API_KEY"]),
        ('import openai\nos.environ["LANGFUSE_SECRET_KEY"]', ["OPENAI_API_KEY"]),
        ("import openai\nimport anthropic\nimport groq", ["OPENAI_API_KEY"]),
        ('# import openai\n"""Or "anthropic:claude"."""', []),
    ],
)
def test_secrets_come_from_the_code_that_the_suite_imports(tmp_path, agent, secrets):
    files = USES_AGENT | {"app/agent.py": agent, "app/other.py": "import mistralai"}
    assert list(adopt(tmp_path, files).suite.secrets) == secrets


def test_a_variable_with_a_default_is_not_passed_since_an_unset_one_arrives_empty(tmp_path):
    files = USES_AGENT | {"app/agent.py": 'os.getenv("MODEL", "small")'}
    assert adopt(tmp_path, files).suite.env == ()


def test_a_tool_s_key_counts_when_the_example_env_file_lists_it(tmp_path):
    files = USES_AGENT | {"app/agent.py": 'os.getenv("MAPS_KEY")', ".env.example": "MAPS_KEY=\n"}
    assert adopt(tmp_path, files).suite.secrets == ("MAPS_KEY",)


def test_javascript_is_followed_through_an_alias_and_a_js_ending(tmp_path):
    files = {
        "package.json": {},
        "evals/a.eval.ts": f'{EVAL}import {{ run }} from "@/agent";',
        "src/agent/index.ts": 'export * from "./model.js";',
        "src/agent/model.ts": 'import { anthropic } from "@ai-sdk/anthropic";',
    }
    assert adopt(tmp_path, files).suite.secrets == ("ANTHROPIC_API_KEY",)


def test_a_promptfoo_provider_s_own_key_replaces_the_usual_one(tmp_path):
    config = (
        "prompts: [a]\nproviders:\n- id: openai:chat:x\n  config: {apiKeyEnvar: DEEPSEEK_API_KEY}"
    )
    assert adopt(tmp_path, {"promptfooconfig.yaml": config}).suite.secrets == ("DEEPSEEK_API_KEY",)


def test_a_model_given_as_text_to_the_ai_sdk_needs_the_gateway_s_key(tmp_path):
    text = f'{EVAL}import {{ generateText }} from "ai";\nconst model = "openai/gpt-5";'
    assert adopt(tmp_path, {"evals/a.eval.ts": text}).suite.secrets == ("AI_GATEWAY_API_KEY",)


def test_a_secret_that_the_suite_s_helper_checks_for_is_passed(tmp_path):
    check = 'missing = [name for name in ("CRM_TOKEN", "CRM_KEY") if not os.environ.get(name)]'
    files = {"evals/test_a.py": TEST, "evals/conftest.py": check}
    assert adopt(tmp_path, files).suite.secrets == ("CRM_KEY", "CRM_TOKEN")


def test_a_router_s_model_ids_need_the_router_s_key_alone(tmp_path):
    files = {
        "evals/test_a.py": f'import agent\nMODEL = "anthropic/claude"\n{TEST}',
        "agent.py": "from langchain_openrouter import ChatOpenRouter",
    }
    assert adopt(tmp_path, files).suite.secrets == ("OPENROUTER_API_KEY",)


def test_every_provider_that_a_config_compares_gets_its_key(tmp_path):
    config = "prompts: [a]\nproviders: [ openai:a, anthropic:b, groq:c ]"
    found = adopt(tmp_path, {"promptfooconfig.yaml": config})
    assert found.suite.secrets == ("ANTHROPIC_API_KEY", "GROQ_API_KEY", "OPENAI_API_KEY")


def test_a_suite_that_names_its_own_provider_s_key_gets_no_guess_beside_it(tmp_path):
    files = {
        "tests/acme/evals/test_a.py": f"import library\n{TEST}",
        "tests/acme/conftest.py": 'key = os.getenv("ACME_API_KEY")',
        "tests/conftest.py": 'key = os.getenv("STRIPE_API_KEY")',
        "library.py": "import openai\nimport anthropic\nimport groq",
    }
    assert adopt(tmp_path, files).suite.secrets == ("ACME_API_KEY",)


def test_tests_that_langsmith_tracks_run_without_its_key(tmp_path):
    found = adopt(tmp_path, {"evals/test_a.py": f"@pytest.mark.langsmith\n{TEST}"})
    assert (found.plan.env, found.plan.secrets) == ({"LANGSMITH_TEST_TRACKING": "false"}, {})


@pytest.mark.parametrize(
    ("judge", "key"),
    [("", "OPENAI_API_KEY"), ("from deepeval.models import AnthropicModel", "ANTHROPIC_API_KEY")],
)
def test_deepeval_needs_the_key_of_its_judge(tmp_path, judge, key):
    test = f"from deepeval.metrics import GEval\n{judge}\n{TEST}"
    assert adopt(tmp_path, {"evals/test_a.py": test}).suite.secrets == (key,)


def test_an_agent_on_vertex_ai_gets_no_key(tmp_path):
    agent = 'import google.adk\nos.environ.setdefault("GOOGLE_GENAI_USE_VERTEXAI", "true")'
    found = adopt(tmp_path, {"evals/test_a.py": f"import agent\n{TEST}", "agent.py": agent})
    assert (found.suite.secrets, found.learnt.needs.uses_vertex_ai) == ((), True)


def test_an_application_s_settings_give_only_the_secrets_that_the_agent_uses(tmp_path):
    files = USES_AGENT | {
        "app/agent.py": "from app import config\nsearch(config.TAVILY)",
        "app/__init__.py": "from app import config",
        "app/config.py": 'TAVILY = os.getenv("TAVILY_API_KEY")\nos.getenv("STRIPE_SECRET_KEY")',
        ".env.example": "TAVILY_API_KEY=\nSTRIPE_SECRET_KEY=\n",
    }
    assert adopt(tmp_path, files).suite.secrets == ("TAVILY_API_KEY",)


def test_keys_that_are_taken_apart_from_the_environment_are_passed(tmp_path):
    text = f"{EVAL}const {{ SERPER_API_KEY, OPENAI_API_KEY }} = process.env;"
    found = adopt(tmp_path, {"evals/a.eval.ts": text})
    assert found.suite.secrets == ("OPENAI_API_KEY", "SERPER_API_KEY")
