"""`casegate doctor`."""

import json
import tomllib
from contextlib import suppress

import psutil
import pytest
import yaml

from tests.toy import GOOD, SUITE, priced

WORKFLOW = ".github/workflows/casegate.yml"
MANY = {f"case-{number:02}": 1 for number in range(40)}


def adopted(repo, files):
    """Commits the files, and lets init write the workflow."""
    repo.commit(files)
    repo("init", "--yes", "--action", "o/casegate@v1")
    return repo


def starting_with(code):
    return {"evals/support/run.py": f"import os\n{code}\n{SUITE}"}


def table(repo):
    return tomllib.loads(repo.read("casegate.toml"))["suites"]["support"]


def passed(repo):
    steps = yaml.safe_load(repo.read(WORKFLOW))["jobs"]["casegate"]["steps"]
    return next(step for step in steps if step.get("id") == "casegate")["env"]


def add_step(repo, step):
    old = "      - id: casegate\n"
    repo.write({WORKFLOW: repo.read(WORKFLOW).replace(old, f"      - {json.dumps(step)}\n{old}")})


def test_it_runs_a_few_cases_prices_a_check_and_leaves_nothing_behind(repo, toy):
    adopted(repo, toy.files(priced(MANY, 0.25), 'setup = "touch installed"'))
    before = repo.git("status", "--porcelain", "--ignored")
    done = repo("doctor")
    assert done.err.startswith("support: doctor will install, then run about 3 cases")
    assert len(toy.executed) == len(set(toy.executed)) == 5
    assert "support: ready\n  Ran 5 cases for $1.25" in done.out
    assert "A check runs about 40 cases, for about $10.00." in done.out
    assert repo.git("status", "--porcelain", "--ignored") == before


def test_a_baseline_gives_the_price_before_anything_runs(repo, toy):
    repo.gated(priced(MANY, 0.25))
    done = repo("doctor")
    assert "about 3 cases, for about $0.75." in done.err.splitlines()[0]
    assert len(toy.executed) == 3
    assert "A check runs 40 cases, for about $10.00." in done.out


@pytest.mark.parametrize(
    ("start", "options"), [("os.environ.pop('CASEGATE_SHARD')", []), ("", ["--all"])]
)
def test_a_whole_run_is_paid_for_once(repo, toy, start, options):
    adopted(repo, toy.files(MANY) | starting_with(start))
    assert "A check runs 40 cases." in repo("doctor", *options).out
    assert toy.executed == list(MANY)


def test_the_budget_holds_and_one_too_small_for_a_check_is_a_problem(repo, toy):
    repo.gated(priced(MANY, 0.25))
    repo.write({"casegate.toml": toy.config("max_cost_usd = 0.5")})
    assert "Not started. max_cost_usd = 0.5" in repo("doctor", code=1).out
    assert toy.executed == []
    repo.write({"casegate.toml": toy.config("max_cost_usd = 2")})
    assert "max_cost_usd = 2 does not pay for one run" in repo("doctor", code=1).out


def test_a_wrong_install_step_is_found_before_any_case_runs(repo, toy):
    adopted(repo, toy.files(GOOD, 'setup = "echo no such package; exit 3"'))
    out = repo("doctor", code=1).out
    assert "`setup` in casegate.toml exited with 3" in out and "\n    no such package" in out
    assert toy.launches == 0


def test_the_workflow_s_install_steps_are_run_and_those_that_change_a_machine_are_not(repo, toy):
    adopted(repo, toy.files() | starting_with("open('built')") | {"build.sh": "touch built"})
    assert "'built'" in repo("doctor", code=1).out
    add_step(repo, {"run": "sh build.sh"})
    add_step(repo, {"run": f"export A=1; touch {repo.path}/changed"})
    assert "were not tried:\n  export A=1" in repo("doctor").out
    assert not (repo.path / "changed").exists()


def test_a_server_that_the_setup_starts_serves_the_cases_and_ends_with_doctor(repo, toy, tmp_path):
    pid = tmp_path / "pid"
    files = toy.files(GOOD, f'setup = "sleep 300 >/dev/null 2>&1 & echo $! >{pid}"')
    adopted(repo, files | starting_with(f"os.kill(int(open('{pid}').read()), 0)"))
    assert "support: ready" in repo("doctor").out
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int(pid.read_text())).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("ignore", ["data.txt", ""])
def test_a_file_that_only_this_checkout_has_is_missed(repo, toy, ignore):
    adopted(repo, toy.files() | starting_with("open('data.txt')") | {".gitignore": ignore})
    repo.write({"data.txt": "1"})
    repo("run")
    out = repo("doctor", code=1).out
    assert "No such file or directory: 'data.txt'" in out
    assert ("Not committed, and so not tried: data.txt" in out) == (not ignore)


def test_a_runner_that_only_this_machine_has_is_missed(repo):
    config = '[suites.support]\npath = "evals"\nrunner = "pytest"\n'
    adopted(repo, {"casegate.toml": config, "evals/test_a.py": "def test_a(): pass"})
    assert "Nothing installs pytest" in repo("doctor", code=1).out


def test_a_python_package_that_only_this_machine_has_is_missed(repo):
    config = '[suites.support]\npath = "evals"\n'
    suite = f"import yaml\n{SUITE}"
    adopted(repo, {"casegate.toml": config, "evals/run.py": suite})
    assert "No module named 'yaml'" in repo("doctor", code=1).out


def test_a_package_manager_that_the_workflow_lacks_is_missed(repo, toy):
    adopted(repo, toy.files())
    repo.write({"casegate.toml": toy.config('setup = "true || uv sync"')})
    assert f"needs uv, which {WORKFLOW} does not provide" in repo("doctor", code=1).out
    repo.write({WORKFLOW: None})
    repo("init", "--yes")
    assert "support: ready" in repo("doctor").out


@pytest.mark.parametrize(
    ("code", "name", "key"),
    [
        ("os.environ['SEARCH_TOKEN']", "SEARCH_TOKEN", "secrets"),
        ("os.environ['MODEL']", "MODEL", "env"),
        ("assert os.getenv('A_KEY'), 'Set A_KEY or B_KEY'", "A_KEY", "secrets"),
    ],
)
def test_a_variable_that_is_not_declared_is_withheld_found_and_written(repo, toy, code, name, key):
    adopted(repo, toy.files()).commit(starting_with(code))
    env = {name: "a-value-of-this-machine"}
    out = repo("doctor", code=1, env=env).out
    assert f"asks for {name}, which is not declared" in out and f'{key} = ["{name}"]' in out
    assert key not in table(repo)

    assert "Not ready" in repo("doctor", "--write", code=1, env=env).out
    assert table(repo)[key] == [name]
    context = "secrets" if key == "secrets" else "vars"
    assert passed(repo) == {name: "${{ " + f"{context}.{name}" + " }}"}
    assert "support: ready" in repo("doctor", env=env).out


def test_a_variable_that_a_case_s_error_asks_for_is_not_made_a_failing_error(repo, toy):
    failure = {"error": "KeyError", "error_message": "'SEARCH_URL'"}
    adopted(repo, toy.files({"a": failure, "b": 1}))
    out = repo("doctor", "--write", code=1).out
    assert "asks for SEARCH_URL" in out and "failing_errors" not in out


def test_a_variable_that_no_error_names_is_suspected_where_nothing_scores(repo, toy):
    adopted(repo, toy.files({"a": 0})).commit(starting_with("os.getenv('SEARCH_URL')"))
    out = repo("doctor", env={"SEARCH_URL": "here", "OTHER_URL": "there"}).out
    assert "but not declared: SEARCH_URL." in out and "Every case scored 0" in out


def test_without_its_secret_a_suite_is_installed_and_not_run(repo, toy):
    adopted(repo, toy.files(GOOD, 'secrets = ["A_KEY"]', 'setup = "echo in$((1+1))stalled"'))
    done = repo("doctor", code=1)
    assert "for want of A_KEY" in done.out and "in2stalled" in done.err
    assert toy.launches == 0


def test_a_secret_comes_from_the_env_file_and_is_not_shown(repo, toy):
    leak = "raise SystemExit('refused ' + os.environ['LOGIN'])"
    adopted(repo, toy.files(GOOD, 'secrets = ["LOGIN"]') | starting_with(leak))
    repo.write({".env": "\ufeffLOGIN=Open-Sesame-1\r\n"})
    done = repo("doctor", code=1)
    assert "refused [redacted]" in done.out and "Sesame" not in done.out + done.err


def test_a_key_is_never_used_without_the_address_that_it_has_here(repo, toy):
    files = toy.files(GOOD, 'secrets = ["OPENAI_API_KEY"]')
    adopted(repo, files).commit(starting_with("assert os.getenv('OPENAI_BASE_URL') == 'proxy'"))
    env = {"OPENAI_API_KEY": "for-the-proxy", "OPENAI_BASE_URL": "proxy"}
    out = repo("doctor", "--write", env=env).out
    assert "support: ready" in out and "gh variable set OPENAI_BASE_URL" in out
    assert table(repo)["env"] == ["OPENAI_BASE_URL"] and "OPENAI_BASE_URL" in passed(repo)


def test_each_job_that_runs_the_suite_gets_a_variable_that_the_workflow_lacks(repo, toy):
    repo.commit(toy.files())
    repo("init", "--yes", "--shards", "2")
    repo.write({"casegate.toml": toy.config('secrets = ["A_KEY"]')})
    assert f"{WORKFLOW} does not pass A_KEY" in repo("doctor", code=1, env={"A_KEY": "1"}).out
    repo("doctor", "--write", env={"A_KEY": "1"})
    jobs = yaml.safe_load(repo.read(WORKFLOW))["jobs"]
    given = {name for name in jobs if "secrets.A_KEY" in str(jobs[name])}
    assert given == {"measure", "casegate"}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_unreadable_score_gets_its_scale_and_the_config_keeps_the_rest(repo, toy, newline):
    def judged(stars, grade):
        return {"scores": [{"name": "stars", "score": stars}, {"name": "a b", "score": grade}]}

    other = toy.config("# mine", name="other")
    files = toy.files(name="other") | toy.files({"a": judged(5, "PASS"), "b": judged(3, "FAIL")})
    config = f"{files['casegate.toml']}\n{other}".replace("\n", newline)
    adopted(repo, files | {"casegate.toml": config})
    out = repo("doctor", "-p", "support", code=1).out
    assert "No score for" in out and "stars = { scale = [1, 5] }" in out

    assert "0.25  b" in repo("doctor", "-p", "support", "--write").out
    judges = {"stars": {"scale": [1, 5]}, "a b": {"scale": {"FAIL": 0, "PASS": 1}}}
    assert table(repo)["judges"] == judges
    written = (repo.path / "casegate.toml").read_bytes().decode()
    assert written.endswith(other.replace("\n", newline)) and "# worst, then best" in written
    assert written.count("\n") == written.count(newline)
    assert "0 incomplete" in repo("run", "-p", "support").out


def test_a_number_that_only_the_runner_s_verdict_scores_is_pointed_out(repo, toy):
    adopted(repo, toy.files({"a": {"scores": [{"name": "stars", "score": 4, "passed": True}]}}))
    assert "stars gave 4, so it counts only as pass or fail" in repo("doctor").out
    repo.write({"casegate.toml": toy.config("judges.stars = { scale = [1, 5] }")})
    assert "pass or fail" not in repo("doctor").out


def test_whether_an_error_is_the_agent_s_own_is_left_to_a_person(repo, toy):
    adopted(repo, toy.files({"a": {"error": "JSONDecodeError"}, "b": 1}))
    before = repo.read("casegate.toml")
    assert 'failing_errors = ["JSONDecodeError"]' in repo("doctor", "--write", code=1).out
    assert repo.read("casegate.toml") == before
    repo.write({"casegate.toml": toy.config('quarantine = { a = "Broken" }')})
    assert "support: ready" in repo("doctor").out


def test_it_needs_a_config_and_a_commit(repo, toy):
    assert "Run `casegate init`" in repo("doctor", code=2).err
    repo.write(toy.files())
    assert "Commit first" in repo("doctor", code=2).err


@pytest.mark.parametrize("text", ["", "jobs:\n\tcasegate: {}"])
def test_a_broken_workflow_is_not_taken_for_none(repo, toy, text):
    repo.commit(toy.files() | {WORKFLOW: text})
    assert f"Found no step that runs casegate in {WORKFLOW}" in repo("doctor", code=2).err
    assert toy.launches == 0
