"""Secrets through the command line: none is shown or stored, and no case changes its identity."""

import json

import pytest

from tests.toy import BASELINE, GOOD, agent

KEY = "Zq81xW4tR7mK2pLb9Vn3cY6hJ0dS5fGa"
FORMS = ("table", "json", "markdown", "junit", "html")


def everything(repo, code):
    """Return every report and log of a check, and all that it stored."""
    shown = [repo("check", "-o", form, code=code) for form in FORMS]
    files = [*repo.path.glob("eval-runs/**/*"), repo.path / BASELINE]
    stored = [file.read_text() for file in files if file.is_file()]
    return "\n".join([*stored, *(done.out + done.err for done in shown)])


def leaking(text):
    return agent(GOOD | {"refund": {"error": "E", "error_message": f"got {text}", "say": text}})


def test_the_dotenv_files_that_a_suite_may_load_are_masked(repo):
    files = [".env", ".env.local", "evals/.env.test", "evals/support/keys.env", "agent/.env"]
    keys = {name: f"Fake{number}-pass-{number}word" for number, name in enumerate(files)}
    repo.gated(GOOD)
    repo.commit({".gitignore": "*.env*", **leaking(" ".join([*keys.values(), "your-key-1-here"]))})
    repo.write(
        {name: f'\ufeffexport A_TOKEN="{key}" # mine\r\nno = = line' for name, key in keys.items()}
    )
    repo.write({".env.example": "A_TOKEN=your-key-1-here", "evals/.env/pyvenv.cfg": ""})
    text = everything(repo, None)
    assert "-pass-" not in text and f"got {'[redacted] ' * 5}your-key-1-here" in text


def test_a_suite_in_no_config_has_its_dotenv_masked(repo):
    script = 'cat a/b/.env; echo "{\\"id\\": \\"a\\", \\"score\\": 1}" >"$CASEGATE_OUTPUT"'
    repo.commit({"a/b/run.sh": script, "a/b/.env": "DB_PWD=swordfish\n"})
    assert "DB_PWD=[redacted]" in repo("run", "-p", "a/b").err


def test_a_key_is_masked_in_the_log_however_it_is_printed(repo):
    lines = [
        "x" * (2**16 - 4) + KEY,
        f"\x1b[31m{KEY[:4]}\x1b[0m{KEY[4:]}",
        "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAAFAKE\nFAKE==",
        "-----END PRIVATE KEY-----\nand on",
    ]
    repo.commit(repo.toy.files({"a": {"score": 1, "say": "\n".join(lines)}}))
    log = repo("run", env={"MODEL_API_KEY": KEY}).err
    assert log.count("[redacted]") == 6 and "\nand on\n" in log
    assert not any(piece in log for piece in (KEY[:4], KEY[-4:], "FAKE"))


@pytest.mark.parametrize("value", ["SUPPORT", "SUPPORT-101"])
def test_a_harmless_variable_named_like_a_key_changes_no_id(repo, value):
    repo.gated({"SUPPORT-101": 1}, 'must_pass = ["SUPPORT-*"]')
    repo.env["JIRA_KEY"] = value
    repo.commit(agent({"SUPPORT-101": 0, "SUPPORT-1012": 0}))
    assert repo.check(1).changes == {"SUPPORT-101": "regressed", "SUPPORT-1012": "new"}
    for form in FORMS:
        assert "SUPPORT-1012" in repo("check", "-o", form, code=1).out


def test_ids_that_hold_secrets_are_hidden_kept_apart_and_survive_a_new_key(repo):
    def table(key, score):
        return {f"login {key}": score, f"login ghp_{KEY[::-1]}": 1}

    repo.env["API_KEY"] = KEY
    repo.gated(table(KEY, 1))
    repo.env["API_KEY"] = new_key = "n3wK3y-9f8e7d6c5b4a"
    repo.commit(agent(table(new_key, 0)))
    assert repo.check(1).changes == {"login [redacted API_KEY]": "regressed"}
    text = everything(repo, 1)
    assert not any(key in text for key in (KEY, KEY[::-1], new_key))
    repo("accept", f"login {new_key}", "--reason", f"{new_key} is refused on purpose")
    assert new_key not in next(repo.path.glob(".casegate/accepted/*")).read_text()
    repo.check(0)


def test_a_case_with_a_masked_id_can_be_run_alone(repo, toy):
    repo.env["API_KEY"] = KEY
    outage = {"error": "ConnectionError", "retryable": True}
    repo.commit(toy.files({"a": 1, KEY: {"series": [outage, 1]}}, "retry_errors = 1"))
    assert repo("run", "-o", "json").suite["incomplete"] == 0
    assert toy.executed == ["a", KEY, KEY]


def test_an_id_that_a_format_1_baseline_masked_is_the_same_case(repo):
    repo.gated({"login [redacted]": 1}).commit(agent({f"login ghp_{KEY}": 0}))
    assert list(repo.check(1).changes.values()) == ["regressed"]


def test_masked_native_results_still_read_as_the_same_run(repo):
    repo.env["API_KEY"] = KEY
    repo.commit(
        repo.toy.files({KEY: {"score": 1, "output": "-----BEGIN PRIVATE KEY-----"}, "b": 0})
    )
    run = repo("run", "-o", "json").suite["runs"][0]["id"]
    native = repo.path / "eval-runs" / run / "native" / "results"
    assert json.loads(native.read_text().splitlines()[0])["id"] == "[redacted API_KEY]"
    compared = repo("compare", native, run, "-o", "json")
    assert len(compared.cases) == 2 and compared.changes == {}
