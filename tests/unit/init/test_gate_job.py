"""Adding a variable to a workflow that a person wrote."""

import pytest
import yaml

from gate.init.settings import write_settings
from gate.model.diagnosis import Diagnosis, GateJob

JOB = GateJob("ci.yml", "o/casegate@v1", {}, [], [], [], None)
START = "jobs:\n  evals:\n    steps:\n    - uses: o/casegate@v1\n"
PUBLISH = "    - uses: o/casegate@v1\n      with: {mode: publish}\n"


def with_a_key(root, text):
    (root / "casegate.toml").write_text('[suites.a]\npath = "evals"\n')
    (root / "ci.yml").write_bytes(text.encode())
    written = write_settings(root, JOB, [Diagnosis("a", to_pass={"KEY": "${{ secrets.KEY }}"})])
    return written, (root / "ci.yml").read_bytes().decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "rest", ["", "      with:\n        comment: false\n", "      env: # mine\n        A: b\n"]
)
def test_the_step_that_runs_suites_gets_it_and_nothing_else_changes(tmp_path, rest, newline):
    before = (START + rest + PUBLISH).replace("\n", newline)
    written, after = with_a_key(tmp_path, before)
    expected = yaml.safe_load(before)
    expected["jobs"]["evals"]["steps"][0].setdefault("env", {})["KEY"] = "${{ secrets.KEY }}"
    assert (written, yaml.safe_load(after)) == (["ci.yml"], expected)
    assert set(before.splitlines(keepends=True)) < set(after.splitlines(keepends=True))


def test_an_env_in_flow_style_is_left_for_a_person_to_edit(tmp_path):
    before = f"{START}      env: {{A: b}}\n"
    assert with_a_key(tmp_path, before) == ([], before)
