"""Files as people really save them, and input that is bad or too large."""

import json
import random
import resource
from pathlib import Path

import pytest

from gate.model.acceptance import load_acceptances
from gate.model.baseline import load_baseline
from gate.model.config import POLICY_KEYS, RUN_KEYS, TOP_KEYS, parse_config
from gate.support.errors import Refusal
from tests.toy import BASELINE, GOOD, agent

RELEASED = Path(__file__).parents[1] / "formats"


def as_windows_saves_it(text):
    return ("\ufeff\n" + text + "\n\n").replace("\n", "\r\n")


def test_a_bom_crlf_and_blank_lines_change_nothing(repo, tmp_path):
    repo.gated(GOOD | {"退款": 1}).commit(agent(GOOD | {"退款": 0}))
    repo("accept", "退款", "--to", "0", "--reason", "überlegt")
    clean = repo.check(0)
    for file in (
        repo.path / "casegate.toml",
        repo.path / BASELINE,
        *repo.path.glob(".casegate/accepted/*"),
    ):
        file.write_bytes(as_windows_saves_it(file.read_text()).encode())
    lines = "\n\n".join(
        json.dumps({"id": name, "score": score}) for name, score in (GOOD | {"退款": 0}).items()
    )
    (tmp_path / "results").write_bytes(as_windows_saves_it(lines).encode())
    saved = repo.check(0, "--run", tmp_path / "results")
    assert (saved.cases, saved.json["gate_changes"]) == (clean.cases, [])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tolerence = 0.1", "Did you mean `tolerance`"),
        ("tolerance = 2", "suites.a.tolerance"),
        ("tolerance = nan", "suites.a.tolerance"),
        ("tolerance = true", "suites.a.tolerance"),
        ('must_pass = "safety-*"', "suites.a.must_pass"),
        ('baseline = "../up.json"', "outside the repository"),
        ('baseline = "/etc/passwd"', "outside the repository"),
        ('[suites.b]\npath = "./evals/"', "share evals/baseline.json"),
        ("[suites.b]", "suites.b.path"),
        ("= =", "not valid TOML"),
    ],
)
def test_a_bad_config_names_the_cause(line, message):
    with pytest.raises(Refusal, match=message):
        parse_config(f'[suites.a]\npath = "evals"\n{line}'.encode())


def test_an_unknown_runner_is_refused_with_the_known_ones(repo):
    repo.write({"casegate.toml": '[suites.a]\npath = "evals"\nrunner = "vitset"'})
    assert "Choose one of" in repo("run", code=2).err


def test_the_docs_name_every_config_key():
    page = (Path(__file__).parents[2] / "docs/config.md").read_text()
    assert [key for key in (*POLICY_KEYS, *RUN_KEYS, *TOP_KEYS) if f"`{key}`" not in page] == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: None, "larger than the limit"),
        (lambda: "[" * 100_000, "recursion limit"),
        (lambda: '{"id":1,"score":1}\n' * 2_000_001, "limit of 1,000,000 cases"),
        (
            lambda: '{"schema_version":10,"result":{"cases":[' + "0," * 21_000_000 + "0]}}",
            "20,000,000 values",
        ),
        (lambda: "a,b\n1,2", "no format that casegate knows"),
        (lambda: "{}".encode("utf-16"), "UTF-8"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(repo, content, message):
    if (text := content()) is None:
        with (repo.path / "big").open("wb") as sparse:
            sparse.truncate(2**31)
    else:
        repo.write({"big": text})
    cap = 400 * 2**20
    done = repo(
        "compare",
        "big",
        "big",
        code=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    )
    assert message in done.err


READERS = {
    "baseline.json": load_baseline,
    "acceptance.json": load_acceptances,
    "casegate.toml": parse_config,
}
SPLICES = [b"null", b"[]", b"{}", b"-1", b"1e999", b'"x"', b"true", b"\xff", b"", b"[[0]]"]


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_refused(name):
    whole, chance, outcomes = (RELEASED / "1" / name).read_bytes(), random.Random(1), set()
    starts = [index + 1 for index, byte in enumerate(whole) if byte in b":=["]
    for _ in range(400):
        start = chance.choice(starts)
        end = next(
            (index for index in range(start, len(whole)) if whole[index] in b",\n}"), len(whole)
        )
        try:
            READERS[name](whole[:start] + chance.choice(SPLICES) + whole[end:], name)
            outcomes.add("read")
        except Refusal:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
