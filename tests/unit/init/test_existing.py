"""What `init` takes from a workflow that already runs the suite."""

import pytest

from tests.unit.init.layouts import EVAL, KEY, PYTEST, TEST, VITEST, adopt, workflow

RUN = {"run": "pytest evals", "env": KEY}


def test_install_and_build_steps_are_copied_and_checks_are_not(tmp_path):
    scripts = {"eval:ci": "vitest run", "lint": "eslint"}
    files = VITEST | {"package.json": {"scripts": scripts, "devDependencies": {"vitest": "4"}}}
    files |= workflow(
        {"uses": "actions/checkout@v4"},
        {"uses": "actions/setup-node@v4", "with": {"node-version": "${{ matrix.node }}"}},
        {"run": 'echo "STORE=$(pnpm store path)" >> $GITHUB_ENV'},
        {"uses": "actions/cache@v4", "with": {"path": "${{ env.STORE }}"}},
        {"run": "npm ci\nnpm run build"},
        {"run": "npm run lint"},
        {"run": "node seed.js", "working-directory": "db"},
        {"run": "npm run eval:ci", "env": KEY},
        {"run": "npm publish"},
        name="ci",
        strategy={"matrix": {"node": [22]}},
        environment={"name": "evals"},
    )
    found = adopt(tmp_path, files)
    assert found.suite.setup == "npm ci && npm run build && (cd db && node seed.js)"
    assert found.steps["actions/setup-node"]["node-version"] == "22"
    assert (found.plan.environment, found.suite.secrets) == ("evals", ("OPENAI_API_KEY",))


def test_only_the_suite_s_secrets_and_variables_are_passed(tmp_path):
    own = {
        "OPENAI_API_KEY": "${{ secrets.EVAL_KEY }}",
        "SEARCH_API_KEY": "${{ secrets.SEARCH_API_KEY }}",
        "STRIPE_API_KEY": "${{ secrets.STRIPE_API_KEY }}",
        "LOGFIRE_TOKEN": "${{ secrets.LOGFIRE_TOKEN }}",
        "TOKEN": "${{ secrets.GITHUB_TOKEN }}",
        "MODEL": "${{ vars.EVAL_MODEL }}",
        "SET": "${{ inputs.set || 'small' }}",
        "RUN": "${{ github.run_id }}",
    }
    files = PYTEST | {"billing.py": 'os.environ["STRIPE_API_KEY"]'}
    files |= workflow(RUN | {"env": own}, env={"NPM_TOKEN": "${{ secrets.NPM_TOKEN }}"})
    found = adopt(tmp_path, files)
    assert found.plan.secrets == {"OPENAI_API_KEY": "EVAL_KEY", "SEARCH_API_KEY": "SEARCH_API_KEY"}
    assert (found.plan.variables, found.plan.env) == ({"MODEL": "EVAL_MODEL"}, {"SET": "small"})
    assert found.suite.env == ("MODEL", "SET")
    withheld = {"STRIPE_API_KEY", "LOGFIRE_TOKEN", "TOKEN", "NPM_TOKEN"}
    assert found.learnt.needs.withheld.keys() == withheld


def test_a_job_for_unit_tests_is_not_followed(tmp_path):
    secret = {"DEPLOY_KEY": "${{ secrets.DEPLOY_KEY }}"}
    files = PYTEST | {"tests/test_a.py": TEST}
    files |= workflow({"run": "pytest", "env": secret}, name="ci")
    files |= workflow({"run": "pytest tests", "env": secret}, name="evals")
    found = adopt(tmp_path, files)
    assert found.learnt.job is None and found.plan.secrets == {}


def test_the_job_s_way_of_starting_pytest_and_its_choice_of_tests_are_kept(tmp_path):
    run = "uv run --extra ai pytest evals/test_a.py -n4 -m 'easy and live' --junit-xml=r.xml"
    files = PYTEST | {"evals/test_slow.py": TEST, "justfile": f"evals *args:\n    {run}\n"}
    suite = adopt(tmp_path, files | workflow({"run": "just evals", "env": KEY})).suite
    assert (suite.setup, suite.command) == ("uv sync --extra ai", "uv run --extra ai pytest")
    assert suite.args == ("-n", "4", "-m", "easy and live", "--ignore=evals/test_slow.py")


def test_a_local_action_that_only_installs_becomes_the_setup(tmp_path):
    action = """
        inputs: {python: {default: "3.9"}}
        runs:
          steps:
            - {uses: actions/setup-python@v5, with: {python-version: "${{ inputs.python }}"}}
            - {run: pip install -r requirements.txt, shell: bash}
    """
    step = {"uses": "./.github/actions/setup", "with": {"python": "3.10"}}
    files = PYTEST | {".github/actions/setup/action.yml": action} | workflow(step, RUN)
    found = adopt(tmp_path, files)
    assert found.suite.setup == "pip install -r requirements.txt"
    assert found.steps == {"actions/setup-python": {"python-version": "3.10"}}


def test_steps_that_change_the_machine_stay_in_the_workflow(tmp_path):
    login = {"name": "Log in", "uses": "azure/login@v2", "with": {"creds": "${{ secrets.AZ }}"}}
    steps = ({"run": "sudo apt-get install ffmpeg"}, {"uses": "helm/kind-action@v1"}, login)
    found = adopt(tmp_path, PYTEST | workflow(*steps, RUN))
    assert list(found.steps)[1:] == ["sudo apt-get install ffmpeg", "helm/kind-action@v1"]
    assert found.suite.setup == "pip install pytest"
    assert found.learnt.prepared.left_out == ["Log in"]


def test_a_job_for_all_suites_does_not_give_one_suite_another_s_key(tmp_path):
    files = {"tests/evals/test_a.py": f"import anthropic\n{TEST}", "src/a.py": ""}
    never = {"push": {"paths-ignore": ["**"]}}
    suite = adopt(tmp_path, files | workflow({"run": "pytest tests", "env": KEY}, on=never)).suite
    assert suite.secrets == ("ANTHROPIC_API_KEY",)
    assert suite.inputs[0] == "**" and "!**" not in suite.inputs


def test_a_recipe_with_make_variables_is_followed_and_an_sdk_gets_its_key(tmp_path):
    env = {name: f"${{{{ secrets.{name} }}}}" for name in ("TAVILY_API_KEY", "STRIPE_API_KEY")}
    files = {
        "Makefile": "RUN ?= uv run\ncheck:\n\t@$(RUN) python -m pytest evals/$(ONLY)\n",
        "evals/test_a.py": "from tavily import Client\ndef test_a(): pass",
        "tests/test_settings.py": 'KEYS = ("TAVILY_API_KEY", "STRIPE_API_KEY")',
    }
    suite = adopt(tmp_path, files | workflow({"run": "make check", "env": env}, name="ci")).suite
    assert (suite.command, suite.secrets) == ("uv run python -m pytest", ("TAVILY_API_KEY",))


def test_the_job_s_services_are_kept_unless_they_take_a_secret(tmp_path):
    redis = {"image": "redis:7", "ports": ["6379:6379"]}
    services = {"redis": redis, "db": {"image": "postgres", "env": {"PW": "${{ secrets.PW }}"}}}
    found = adopt(tmp_path, PYTEST | workflow({"run": "pytest evals"}, services=services))
    assert (found.plan.services, found.plan.on_host) == ({"redis": redis}, True)
    assert found.learnt.prepared.left_out == ["db"]


def test_a_job_that_starts_deepeval_s_tests_with_pytest_is_followed(tmp_path):
    job = workflow({"run": "uv run --group judges pytest tests/evals -v", "env": KEY})
    found = adopt(tmp_path, job | {"tests/evals/test_a.py": "import deepeval\ndef test_a(): pass"})
    assert found.suite.command == "uv run --group judges deepeval"
    assert found.suite.secrets == ("OPENAI_API_KEY",)


def secrets(*names):
    return {name: f"${{{{ secrets.{name} }}}}" for name in names}


def test_secrets_for_shipping_are_withheld_though_the_suite_s_step_has_them(tmp_path):
    step = {"run": "pytest evals\n./ship.sh", "env": KEY | secrets("NPM_TOKEN", "FLY_API_TOKEN")}
    job = workflow(step, env=secrets("AZURE_CLIENT_SECRET"))
    found = adopt(tmp_path, PYTEST | job | {"ship.sh": "fly deploy -t $FLY_API_TOKEN"})
    assert found.suite.secrets == ("OPENAI_API_KEY",)


def test_an_optional_secret_is_passed_only_for_a_service_that_the_evals_use(tmp_path):
    optional = ("OPENAI_API_KEY", "SEARCH_API_KEY", "VIDEO_TOKEN", "VOICE_API_KEY")
    schema = "".join(f"{name}: z.string().optional(),\n" for name in optional)
    files = VITEST | {
        "evals/a.eval.ts": f'{EVAL}import "../env";\nrun({{ tool: "search" }});',
        "env.ts": f'import "@video/sdk";\n{schema}CRM_TOKEN: z.string(),',
    }
    job = workflow({"run": "vitest run evals", "env": secrets(*optional, "CRM_TOKEN")})
    found = adopt(tmp_path, files | job)
    assert found.suite.secrets == ("CRM_TOKEN", *optional[:3])
    assert "declares it optional" in found.learnt.needs.withheld["VOICE_API_KEY"]


@pytest.mark.parametrize(
    "command", ["npm publish", "./deploy_staging.sh", "git push", "npx semantic-release"]
)
def test_a_step_that_ships_is_named_and_never_run(tmp_path, command):
    build = {"run": "cargo build --release"}
    job = workflow({"run": "npm ci"}, build, {"run": command}, {"run": "npm run eval"})
    manifest = {"scripts": {"eval": f"{command} && vitest run"}, "dependencies": {"vitest": "4"}}
    found = adopt(tmp_path, VITEST | job | {"package.json": manifest})
    assert found.suite.setup == "npm ci && cargo build --release"
    assert (found.plan.steps, found.learnt.prepared.left_out) == ([], [command])


def test_a_secret_may_be_named_in_brackets(tmp_path):
    env = {"OPENAI_API_KEY": "${{ secrets['EVAL_KEY'] }}"}
    found = adopt(tmp_path, PYTEST | workflow(RUN | {"env": env}))
    assert found.plan.secrets == {"OPENAI_API_KEY": "EVAL_KEY"}
