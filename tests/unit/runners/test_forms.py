"""Each form of results in forms/ can become a baseline, and is then judged rightly."""

import json
from pathlib import Path

import pytest

from tests.toy import Repo

FORMS = Path(__file__).parent / "forms"
ROWS = json.loads((FORMS / "expected.json").read_text())
SUITE = """[suites.s]\npath = "evals"\ncommand = 'cp -r "$RESULTS" "$CASEGATE_OUTPUT"'\n"""


def project(folder, config):
    repo = Repo(folder / "project", toy=None)
    repo.commit({"casegate.toml": f"{SUITE}{config}\n", "evals/keep": ""})
    return repo


def results(name):
    return {"RESULTS": str(FORMS / name)}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["head"])
def test_a_pair_gets_its_verdict(tmp_path, row):
    repo = project(tmp_path, row.get("config", ""))
    repo("run", env=results(row["base"]))
    repo("baseline", "promote")
    repo.commit()
    repo.git("checkout", "-q", "-b", "change")
    repo.commit({"changed": ""})
    changes = set(repo.check(row["exit"], env=results(row["head"])).changes.values())
    assert "incomplete" not in changes, row["why"]
    assert ("regressed" in changes) == bool(row["exit"]), row["why"]


@pytest.mark.parametrize(
    "row", [row for row in ROWS if "config" in row], ids=lambda row: row["base"]
)
def test_the_setting_that_a_form_needs_is_printed(tmp_path, row):
    (setting,) = [
        word for word in ("scale", "report_only", "optional", "assertions") if word in row["config"]
    ]
    assert f"{setting} = " in project(tmp_path, "")("run", env=results(row["base"])).out
