"""What holds for every runner's results."""

import json
import random
import shutil
import subprocess
import sys

import pytest

from gate import runners
from gate.model.failures import is_transient
from gate.runners import reading as results
from gate.runners.protocol import Source
from gate.support.errors import Refusal
from tests.unit.runners.support import (
    ELSEWHERE,
    EXAMPLES,
    SAMPLES,
    by_id,
    copy_sample,
    new_launch,
    outcomes,
    read,
    write,
)

PAIRS = [
    ("vitest/base.json", "vitest/head.json"),
    ("vitest/base.json", "vitest/head-vitest5.json"),
    ("harbor/base", "harbor/head"),
    ("harbor/base/result.json", "harbor/head-0.24"),
    ("promptfoo/base.json", "promptfoo/head.json"),
    ("inspect/base.json", "inspect/head.json"),
    ("inspect/base.eval", "inspect/head.eval"),
    ("inspect/base.eval", "inspect/head.json"),
    ("pydantic-evals/base.json", "pydantic-evals/head.json"),
    ("deepeval/base.json", "deepeval/head.json"),
    ("deepeval/base.json", "deepeval/head-no-ignore-errors.json"),
    ("pytest/base.xml", "pytest/head.xml"),
    ("pytest/base.xml", "pytest/head-xunit1.xml"),
]
RESULTS = sorted(path for path in SAMPLES.glob("*/*") if path.name != "expected.json")
HEADS = ["vitest/head.junit.xml", *dict.fromkeys(head for _, head in PAIRS)]


def claimants(path):
    return [
        name for name in runners.READERS if runners.reader(name).claims(Source(path, ELSEWHERE))
    ]


def score_or_state(case):
    if case is None:
        return None
    return case["score"] if case["complete"] else "incomplete"


@pytest.mark.parametrize(("base", "head"), PAIRS)
def test_the_samples_give_their_expected_scores(base, head):
    expected = json.loads((SAMPLES / base.split("/")[0] / "expected.json").read_text())["cases"]
    before, after = by_id(read(base)), by_id(read(head))
    assert len(before.keys() | after.keys()) == len(expected)
    for row in expected:
        (id,) = [
            id
            for id in before.keys() | after.keys()
            if id.replace(" > ", " ").endswith(row["name"])
        ]
        for side, score in ((before, row["base_score"]), (after, row["score"])):
            assert score_or_state(side.get(id)) == score, id
        if row["change"] in ("unchanged", "improved", "regressed"):
            assert before[id].get("fingerprint") == after[id].get("fingerprint")
    assert not read(head).casegate.problems
    assert not read(head).casegate.crashed


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_one_runner_claims_each_sample(path):
    other_xml = {"vitest": "junit", "deepeval": "pytest"} if path.suffix == ".xml" else {}
    assert claimants(path) == [other_xml.get(path.parent.name, path.parent.name)]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff\xfe\x00",
        b"[]",
        b"<html>",
        b"PK\x03\x04",
        b'{"results": 1, "eval": [], "cases": 2, "name": 3}',
    ],
)
def test_no_runner_claims_a_foreign_file_or_its_folder(tmp_path, content):
    (tmp_path / "result.json").write_bytes(content)
    assert (
        claimants(tmp_path / "result.json")
        == claimants(tmp_path)
        == claimants(tmp_path / "absent")
        == []
    )


@pytest.mark.parametrize("sample", [head for head in HEADS if not head.endswith(".eval")])
def test_a_byte_order_mark_and_blank_lines_change_nothing(tmp_path, sample):
    runner, name = sample.split("/")
    folder = copy_sample(runner, tmp_path)
    for path in [*folder.rglob("*.json"), *folder.rglob("*.xml")]:
        path.write_bytes(
            b"\xef\xbb\xbf\r\n\r\n" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n\r\n"
        )
    assert read(folder / name).cases == read(sample).cases


@pytest.mark.parametrize(
    "sample", ["vitest/head.json", "promptfoo/cached.json", "promptfoo/traps.json"]
)
def test_another_checkout_gives_the_same_ids_and_fingerprints(tmp_path, sample):
    moved = tmp_path / "moved.json"
    moved.write_text((SAMPLES / sample).read_text().replace("/repo", "/home/me/work/agent"))

    def identities(path):
        return [
            (case["id"], case.get("fingerprint"))
            for run in results.read_path(path, tmp_path)
            for case in run.cases
        ]

    assert identities(moved) == identities(SAMPLES / sample)


@pytest.mark.parametrize(
    "sample",
    [
        "harbor/attempts",
        "promptfoo/repeat.json",
        "inspect/epochs.json",
        "pydantic-evals/repeat.json",
        "deepeval/repeat.json",
    ],
)
def test_native_repeats_become_trials_of_the_same_cases(sample):
    first, second = results.read_path(SAMPLES / sample, ELSEWHERE)
    head = read(
        sample.replace("attempts", "head").replace("repeat", "head").replace("epochs", "head")
    )
    assert outcomes(first) == outcomes(second)
    assert outcomes(first)
    assert outcomes(first).items() <= outcomes(head).items()


@pytest.mark.parametrize(
    ("sample", "trials"),
    [
        ("deepeval/2.5.0.json", [[0, 1, 1]]),
        ("inspect/0.3.60.eval", [[1, 1, 1]]),
        ("promptfoo/0.104.0.json", [[1, 1, 1]] * 2),
        ("pydantic-evals/0.2.0.json", [[1, 1, 1]]),
        ("vitest/3.0.json", [[1, 0]]),
    ],
)
def test_the_output_of_early_2025_is_read(sample, trials):
    runs = results.read_path(SAMPLES / sample, ELSEWHERE)
    assert [list(outcomes(run).values()) for run in runs] == trials
    assert not runs[0].casegate.problems


@pytest.mark.parametrize("sample", HEADS)
def test_an_agent_failure_or_a_low_score_is_never_retried(sample):
    assert all("judge-raises" in case["id"] for case in read(sample).cases if case.get("retryable"))


@pytest.mark.parametrize(
    ("kind", "message", "transient"),
    [
        ("RateLimitError", "slow down", True),
        ("Error", "503 Service Unavailable", True),
        ("TypeError", "fetch failed", True),
        ("RateLimitError", "429: insufficient_quota", False),
        ("AuthenticationError", "connection error: invalid key", False),
        ("AssertionError", "expected 'rate limit' in the reply", False),
        ("KeyError", "'answer'\n  at ratelimit.py", False),
    ],
)
def test_only_passing_infrastructure_failures_are_transient(kind, message, transient):
    assert is_transient(kind, message) is transient


@pytest.mark.parametrize(
    "name", ["vitest", "harbor", "promptfoo", "inspect", "pytest", "deepeval", "introspection"]
)
def test_a_launch_that_wrote_nothing_is_a_crash(repo, name):
    launch = new_launch(repo, "evals")
    reading = runners.load(name).read(Source(launch.out, repo, launch, 0))
    assert (reading.cases, reading.crashed) == ([], True)
    assert "wrote no results" in reading.problems[0]


@pytest.mark.parametrize(
    "name", ["vitest", "harbor", "promptfoo", "inspect", "pytest", "deepeval", "introspection"]
)
def test_the_chosen_agent_reaches_the_suite(repo, name):
    command = runners.load(name).command(new_launch(repo, "evals", agent="small"))
    assert "small" in [
        command.env.get("CASEGATE_AGENT"),
        *(arg.rpartition("=")[2] for arg in command.argv),
    ]


@pytest.mark.parametrize("name", ["junit"])
def test_a_format_with_nothing_to_run_points_to_the_command_runner(repo, name):
    with pytest.raises(Refusal, match='runner = "command"'):
        runners.load(name).command(new_launch(repo, "evals"))


@pytest.mark.parametrize("name", ["vitest", "harbor", "promptfoo", "inspect", "pytest", "deepeval"])
def test_each_example_is_recognised_as_evals(name):
    path = "tasks" if name == "harbor" else "evals"
    assert runners.infer(EXAMPLES / name, path) == name
    assert runners.load(name).recognise(EXAMPLES / name, path) >= 10


@pytest.mark.parametrize(("name", "file"), [("pytest", "test_sum.py"), ("vitest", "sum.test.ts")])
def test_unit_tests_are_barely_recognised(repo, name, file):
    write(repo, {f"tests/{file}": f"import {name}"})
    assert runners.load(name).recognise(repo, "tests") == 1


def test_dependencies_are_not_taken_for_suites(repo):
    write(
        repo,
        {
            "node_modules/x/a.eval.ts": "",
            "env/pyvenv.cfg": "",
            "env/lib/test_a.py": "import deepeval",
        },
    )
    assert runners.infer(repo, ".") is None


def test_loading_the_runners_imports_no_decoder():
    code = "import sys, gate.runners as r; [r.load(n) for n in r.RUNNERS]; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "gate.runners.inspect" in modules
    assert not {"backports.zstd", "compression.zstd", "defusedxml", "pytest"} & set(modules)


JUNK = [
    None,
    True,
    -1,
    7,
    1e308,
    10**400,
    float("nan"),
    "",
    "x",
    "\0",
    "../..",
    "x" * 5000,
    [],
    [None],
    {},
    {"a": {}},
]


def places(value):
    """Every container in a document, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutate(data, rng):
    if data.startswith(b"{") and rng.random() < 0.85:
        document = json.loads(data)
        spots = list(places(document))
        for parent, key in rng.sample(spots, min(len(spots), rng.choice([1, 3, 10]))):
            parent[key] = rng.choice(JUNK)
            if isinstance(parent, dict) and rng.random() < 0.2:
                del parent[key]
        return json.dumps(document).encode()
    start = rng.randrange(len(data) + 1)
    return data[:start] + rng.choice(
        [b"", rng.randbytes(2) + data[start + 2 :], data[start + rng.randrange(80) :]]
    )


@pytest.mark.parametrize(
    "sample", [*HEADS, "harbor/special", "vitest/traps.json", "promptfoo/matrix.json"]
)
def test_a_damaged_file_gives_records_or_a_refusal(tmp_path, sample, rounds=60):
    rng = random.Random(sample)
    runner, name = sample.split("/")
    target = shutil.copytree(SAMPLES / runner, tmp_path / runner) / name
    files = sorted(target.rglob("*.json")) if target.is_dir() else [target]
    for _ in range(rounds):
        victim = rng.choice(files)
        intact = victim.read_bytes()
        victim.write_bytes(mutate(intact, rng))
        try:
            cases = [case for run in results.read_path(target, tmp_path) for case in run.cases]
        except Refusal:
            cases = []
        assert all(
            0 <= case["score"] <= 1 if case["complete"] else case["score"] is None for case in cases
        )
        victim.write_bytes(intact)


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        ("pytest", "PYTHONPATH"),
        ("harbor", "PYTHONPATH"),
        ("vitest", "PATH"),
        ("evalite", "NODE_OPTIONS"),
    ],
)
def test_a_search_path_extends_the_launchs_and_not_casegates_own(repo, monkeypatch, name, variable):
    monkeypatch.setenv(variable, "casegates-own")
    (write(repo, {"node_modules/.bin/vitest": ""}) / "node_modules/.bin/vitest").chmod(0o755)
    launch = new_launch(repo, "evals", environment={variable: "the-suites"})
    value = runners.load(name).command(launch).env[variable]
    assert "the-suites" in value
    assert "casegates-own" not in value
