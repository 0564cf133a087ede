"""Gates each example with its real runner, and puts each runner through what only the real one can show."""

import json
import shutil
from collections import Counter

import pytest

from tests.real.runners.checkout import Checkout
from tests.unit.runners.support import AWKWARD_NAMES, all_shards, by_id, outcomes, read, write

PYTHON_JUDGE = ("missing = [", "missing = 1 / 0 or [")
NODE_JUDGE = ("facts.filter(", "facts.nonsense(")
# Where each example's judge is, and an edit that makes it throw.
BROKEN_JUDGES = {
    "vitest": ("evals/support.eval.ts", *NODE_JUDGE),
    "harbor": ("tasks/refund/tests/test.sh", "reply=", "exit 1; reply="),
    "promptfoo": ("evals/states-facts.mjs", *NODE_JUDGE),
    "inspect": ("evals/support.py", *PYTHON_JUDGE),
    "pytest": ("evals/test_support.py", *PYTHON_JUDGE),
    "deepeval": ("evals/test_support.py", *PYTHON_JUDGE),
    "pydantic-evals": ("evals/run.py", *PYTHON_JUDGE),
}
QUESTION = "Can I get a refund?"
each_example = pytest.mark.parametrize("checkout", BROKEN_JUDGES, indirect=True)


def only(example):
    return pytest.mark.parametrize("checkout", [example], indirect=True)


@pytest.fixture
def checkout(request, tmp_path):
    return Checkout(request.param, tmp_path)


def changes(cases):
    topics = ("refund", "shipping", "warranty")
    return {topic: case["change"] for topic in topics for id, case in cases.items() if topic in id}


UNCHANGED = {"refund": "unchanged", "shipping": "unchanged", "warranty": "unchanged"}


@each_example
def test_an_unchanged_agent_passes_and_leaves_the_checkout_clean(checkout):
    code, cases = checkout.check()
    assert (code, changes(cases)) == (0, UNCHANGED)
    assert len(checkout.calls()) == 3
    assert checkout.run("git", "status", "--porcelain").stdout == ""


@each_example
def test_a_regression_blocks_whole_and_in_shards_alike(checkout):
    checkout.replace(checkout.agent, "30 days", "a while")
    code, whole = checkout.check()
    assert (code, changes(whole)) == (1, UNCHANGED | {"refund": "regressed"})
    shutil.rmtree(checkout.root / "eval-runs")
    checkout.calls()

    for index in range(1, 5):
        assert checkout.run("casegate", "run", "--shard", f"{index}/4").returncode == 0
    records = [
        arg
        for record in checkout.root.glob("eval-runs/*/run.json")
        for arg in ("--run", str(record))
    ]
    code, joined = checkout.check(*records)
    assert (code, changes(joined), joined.keys()) == (1, changes(whole), whole.keys())
    assert len(checkout.calls()) == 3


@each_example
def test_a_broken_judge_blocks_as_incomplete(checkout):
    checkout.replace(*BROKEN_JUDGES[checkout.example])
    code, cases = checkout.check()
    assert (code, changes(cases)["refund"]) == (1, "incomplete")
    assert len(checkout.calls()) == 3


@each_example
def test_an_outage_reruns_only_its_case(checkout):
    checkout.outage.touch()
    code, cases = checkout.check()
    assert (code, changes(cases)) == (0, UNCHANGED)
    calls = checkout.calls()
    assert (len(calls), sum(QUESTION in call for call in calls)) == (4, 2)


def add_cases(checkout, names):
    """More cases like `refund`, with these names."""
    if checkout.example == "harbor":
        for name in names:
            shutil.copytree(checkout.root / "tasks/refund", checkout.root / "tasks" / name)
    elif checkout.example == "promptfoo":
        check = {"vars": {"question": QUESTION}, "assert": [{"type": "contains", "value": "30"}]}
        tests = "".join(f"  - {json.dumps({'description': name, **check})}\n" for name in names)
        checkout.replace("evals/promptfooconfig.yaml", "tests:\n", f"tests:\n{tests}")
    elif checkout.example == "vitest":
        cases = "".join(
            f"{json.dumps({'name': name, 'question': QUESTION, 'facts': ['30']})},"
            for name in names
        )
        checkout.replace("evals/support.eval.ts", "const CASES = [", f"const CASES = [{cases}")
    else:
        cases = "".join(f"{name!r}: ({QUESTION!r}, ['30'])," for name in names)
        checkout.replace(BROKEN_JUDGES[checkout.example][0], "CASES = {", f"CASES = {{{cases}")


def rerun(checkout, whole, wanted):
    """Launches the wanted cases, and checks that they, and nothing else, were paid for and came back the same."""
    checkout.calls()
    runs = checkout.launch(wanted=wanted, known=by_id(whole))
    given = Counter(case["id"] for run in runs for case in run.cases)
    assert given.keys() == wanted.keys()
    assert given <= Counter(wanted)
    assert len(checkout.calls()) == given.total()
    for case in (case for run in runs for case in run.cases):
        before = by_id(whole)[case["id"]]
        assert (case["score"], case.get("fingerprint")) == (
            before["score"],
            before.get("fingerprint"),
        )
    return given


@each_example
def test_awkward_names_are_selected_exactly(checkout):
    add_cases(checkout, [*AWKWARD_NAMES, "decoy", "xab", "a-b"])
    (whole,) = checkout.launch()
    assert list(outcomes(whole).values()) == [1] * 12
    plain = ("decoy", "xab", "a-b", *UNCHANGED)
    wanted = {id: 2 for id in by_id(whole) if not any(name in id for name in plain)}
    assert len(wanted) == len(AWKWARD_NAMES)
    has_native_repeats = checkout.example in ("harbor", "promptfoo", "inspect", "deepeval")
    assert set(rerun(checkout, whole, wanted).values()) == {2 if has_native_repeats else 1}


VITEST_EXTRAS = """
describeEval("Extra", { harness }, (it) => {
  it("stray", async ({ run }) => {
    %s;
    await expect(await run("hello")).toSatisfyJudge(StatesFacts, { facts: ["30 days"] });
  });
});
"""


def append(checkout, file, text):
    with (checkout.root / file).open("a") as stream:
        stream.write(text)


@only("vitest")
def test_vitest_blocks_on_an_unhandled_rejection_that_a_low_score_hides(checkout):
    append(
        checkout, "evals/support.eval.ts", VITEST_EXTRAS % 'Promise.reject(new Error("lost write"))'
    )
    (run,) = checkout.launch()
    assert (outcomes(run)["support.eval.ts > Extra > stray"], run.casegate.problems) == (
        0,
        ["Unhandled error: lost write"],
    )


@only("vitest")
def test_vitest_keeps_the_finished_cases_when_it_is_killed(checkout):
    # The worker lets its earlier results through, then ends vitest and itself.
    kill = "await new Promise((go) => setTimeout(go, 2000)); process.kill(process.ppid, 9); process.kill(process.pid)"
    append(checkout, "evals/support.eval.ts", VITEST_EXTRAS % kill)
    (run,) = checkout.launch()
    assert outcomes(run) == {f"support.eval.ts > Support > {topic}": 1 for topic in UNCHANGED}
    assert run.casegate.crashed


@only("vitest")
def test_vitest_shards_keep_skips_failed_hooks_and_namesakes_apart(checkout):
    shutil.copy(checkout.root / "evals/support.eval.ts", checkout.root / "evals/copy.eval.ts")
    extra = """import { beforeAll, describe, it } from "vitest";
        it.skip("later", () => {});
        describe("db", () => { beforeAll(() => { throw new Error("down"); }); it("query", () => {}); });"""
    write(checkout.root, {"evals/extra.eval.ts": extra})
    (whole,) = checkout.launch()
    assert all_shards(3, lambda shard: checkout.launch(shard=shard)) == sorted(
        outcomes(whole).items()
    )
    assert outcomes(whole)["extra.eval.ts > db > query"] == "HookFailed"
    assert "db failed: down" in whole.casegate.problems
    rerun(checkout, whole, {"copy.eval.ts > Support > refund": 1})


@only("vitest")
def test_vitest_names_the_cure_for_cut_names_and_the_cure_works(checkout):
    add_cases(checkout, [f"{'a long name ' * 4}{end}" for end in "12"])
    assert checkout.launch()[0].casegate.problems == []
    checkout.replace("vitest.config.ts", "chaiConfig: { truncateThreshold: 0 },", "")
    assert "chaiConfig: { truncateThreshold: 0 }" in checkout.launch()[0].casegate.problems[0]


@only("vitest")
def test_vitest_runs_every_case_though_its_config_bails(checkout):
    checkout.replace("vitest.config.ts", "include:", "bail: 1, include:")
    checkout.replace(checkout.agent, "30 days", "a while")
    assert [case["score"] for case in checkout.launch()[0].cases] == [0, 1, 1]


@only("harbor")
def test_harbor_tasks_that_are_dropped_are_incomplete(checkout):
    write(checkout.root, {"tasks/refund/task.toml": "["})
    (checkout.root / "tasks/shipping/tests/test.sh").unlink()
    append(checkout, "tasks/warranty/task.toml", '[task]\nname = "acme/cover"\n')
    (whole,) = checkout.launch()
    assert outcomes(whole) == {"refund": "TaskInvalid", "shipping": "TaskInvalid", "acme/cover": 1}
    rerun(checkout, whole, {"acme/cover": 1})


PROMPTFOO_MATRIX = {
    "prompts": ["file://first.txt", "Please: {{question}}"],
    "providers": [{"id": "file://agent.mjs", "label": label} for label in ("small", "large")],
    "defaultTest": {"vars": {"tone": "warm"}, "assert": [{"type": "contains", "value": "30"}]},
    "tests": [
        {"vars": {"question": QUESTION}},
        {"vars": {"question": "file://question.txt"}},
        {"description": "list", "vars": {"question": ["refund?", "warranty?"]}},
    ],
    "scenarios": [
        {
            "config": [{"vars": {"question": f"refund {n}"}} for n in "12"],
            "tests": [{"description": "scene"}],
        }
    ],
}


@only("promptfoo")
def test_promptfoo_selects_single_cells_and_its_ids_survive_a_prompt_edit(checkout):
    config = "evals/promptfooconfig.yaml"
    files = {
        config: json.dumps(PROMPTFOO_MATRIX),
        "evals/first.txt": "Hi: {{question}}",
        "evals/question.txt": "shipping",
    }
    write(checkout.root, files)
    (whole,) = checkout.launch()
    ids = sorted(by_id(whole))
    assert len(ids) == 24
    assert all_shards(3, lambda shard: checkout.launch(shard=shard)) == sorted(
        outcomes(whole).items()
    )
    wanted = {id: 1 + position % 2 for position, id in enumerate(ids[::5] + ids[1:2])}
    assert rerun(checkout, whole, wanted) == wanted

    checkout.replace("evals/first.txt", "Hi:", "Hello,")
    checkout.replace(config, "Please:", "Kindly:")
    checkout.run(
        "../node_modules/.bin/promptfoo",
        "eval",
        "-c",
        config,
        "--no-cache",
        "--no-write",
        "-o",
        "own.json",
    )
    handed_over = read(checkout.root / "own.json")
    assert {c["id"]: c["fingerprint"] for c in handed_over.cases} == {
        c["id"]: c["fingerprint"] for c in whole.cases
    }


@only("inspect")
def test_inspect_tells_the_samples_of_two_tasks_apart(checkout):
    samples = "[Sample('refund', id='refund', target='x')]"
    other = f"@task\ndef other(): return Task({samples}, solver=support_agent(), scorer=states_facts())\n"
    append(checkout, "evals/support.py", other)
    (whole,) = checkout.launch()
    assert all_shards(2, lambda shard: checkout.launch(shard=shard)) == sorted(
        outcomes(whole).items()
    )
    assert rerun(checkout, whole, {"other > refund": 1})


@only("deepeval")
def test_deepeval_reruns_a_case_that_has_a_name_of_its_own(checkout):
    checkout.replace(
        "evals/test_support.py", "LLMTestCase(input", "LLMTestCase(name=name.title(), input"
    )
    (whole,) = checkout.launch()
    assert outcomes(whole) == {"Refund": 1, "Shipping": 1, "Warranty": 1}
    assert rerun(checkout, whole, {"Refund": 2}) == {"Refund": 2}


@only("deepeval")
def test_pytest_rerunfailures_does_not_get_a_second_try(checkout):
    checkout.replace(
        "evals/test_support.py",
        "def test_support",
        "@pytest.mark.flaky(reruns=2)\ndef test_support",
    )
    checkout.replace(checkout.agent, "30 days", "a while")
    assert [case["score"] for case in checkout.launch()[0].cases] == [0, 1, 1]
    assert len(checkout.calls()) == 3
