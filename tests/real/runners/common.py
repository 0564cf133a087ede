"""The tests that every runner's example must pass, and what the runners' own tests share."""

import shutil
from collections import Counter

from tests.unit.runners.support import AWKWARD_NAMES, by_id, outcomes

PYTHON_JUDGE = ("missing = [", "missing = 1 / 0 or [")
NODE_JUDGE = ("facts.filter(", "facts.nonsense(")
QUESTION = "Can I get a refund?"
UNCHANGED = {"refund": "unchanged", "shipping": "unchanged", "warranty": "unchanged"}


def changes(cases):
    topics = ("refund", "shipping", "warranty")
    return {topic: case["change"] for topic in topics for id, case in cases.items() if topic in id}


def append(checkout, file, text):
    with (checkout.root / file).open("a") as stream:
        stream.write(text)


def rerun(checkout, whole, wanted):
    """Launches the wanted cases, and checks that only they ran, with the same results."""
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


class ExampleTests:
    """Each runner's test file subclasses this, and names its example in `EXAMPLE`."""

    judge_file: str
    broken_judge = PYTHON_JUDGE  # An edit to that file that makes the judge throw.
    has_native_repeats = False
    half_an_emoji = r"\ud83d"  # as the agent's source spells it

    def add_cases(self, checkout, names):
        """Adds cases like `refund`, with these names."""
        cases = "".join(f"{name!r}: ({QUESTION!r}, ['30'])," for name in names)
        checkout.replace(self.judge_file, "CASES = {", f"CASES = {{{cases}")

    def test_an_unchanged_agent_passes_and_leaves_the_checkout_clean(self, checkout):
        code, cases = checkout.check()
        assert (code, changes(cases)) == (0, UNCHANGED)
        assert len(checkout.calls()) == 3
        assert checkout.run("git", "status", "--porcelain").stdout == ""

    def test_a_regression_blocks_whole_and_in_shards_alike(self, checkout):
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

    def test_a_broken_judge_blocks_as_incomplete(self, checkout):
        checkout.replace(self.judge_file, *self.broken_judge)
        code, cases = checkout.check()
        assert (code, changes(cases)["refund"]) == (1, "incomplete")
        assert len(checkout.calls()) == 3

    def test_an_outage_reruns_only_its_case(self, checkout):
        checkout.outage.touch()
        code, cases = checkout.check()
        assert (code, changes(cases)) == (0, UNCHANGED)
        calls = checkout.calls()
        assert (len(calls), sum(QUESTION in call for call in calls)) == (4, 2)

    def test_an_answer_with_half_an_emoji_costs_nothing(self, checkout):
        checkout.replace(checkout.agent, "30 days.", f"30 days. {self.half_an_emoji}")
        code, cases = checkout.check()
        assert (code, changes(cases)) == (0, UNCHANGED)
        assert len(checkout.calls()) == 3

    def test_doctor_counts_the_cases_and_runs_only_a_few(self, checkout):
        self.add_cases(checkout, [f"case{number}" for number in range(21)])
        checkout.replace("casegate.toml", "\nsetup = ", "\n# setup = ")
        for baseline in checkout.root.rglob("baseline.json"):
            baseline.unlink()
        checkout.commit()
        checkout.env["TMPDIR"] = str(checkout.root.parent)  # beside node_modules
        out = checkout.run("casegate", "doctor").stdout
        assert "support: ready" in out and "A check runs 24 cases" in out
        assert 3 <= len(checkout.calls()) <= 8

    def test_a_case_named_with_half_an_emoji_can_be_rerun(self, checkout):
        self.add_cases(checkout, ["cut \ud83d"])
        (whole,) = checkout.launch()
        assert list(outcomes(whole).values()) == [1] * 4
        (id,) = [id for id in by_id(whole) if "cut" in id]
        rerun(checkout, whole, {id: 1})

    def test_awkward_names_are_selected_exactly(self, checkout):
        self.add_cases(checkout, [*AWKWARD_NAMES, "decoy", "xab", "a-b"])
        (whole,) = checkout.launch()
        assert list(outcomes(whole).values()) == [1] * 12
        plain = ("decoy", "xab", "a-b", *UNCHANGED)
        wanted = {id: 2 for id in by_id(whole) if not any(name in id for name in plain)}
        assert len(wanted) == len(AWKWARD_NAMES)
        assert set(rerun(checkout, whole, wanted).values()) == {2 if self.has_native_repeats else 1}
