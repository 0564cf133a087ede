"""The tests that Braintrust's Python and TypeScript examples must both pass."""

import shlex
import sys
from pathlib import Path

from tests.real.runners.common import UNCHANGED, ExampleTests, append, rerun
from tests.unit.runners.support import all_shards, by_id, outcomes, write

ALL_PASS = {f"Support > {name}": 1 for name in UNCHANGED}
SPY = Path(__file__).with_name("spy.py")


class BraintrustTests(ExampleTests):
    """A subclass gives the commands, and the edits in its example's language."""

    has_native_repeats = True
    interpreter: str
    own_cli: str
    own_logger: str  # starts a logger
    three_trials: tuple[str, str]  # an edit: the task answers rightly in its second trial only
    kill: tuple[str, str]  # an edit to the agent
    one_at_a_time: tuple[str, str]
    more_files: dict[str, str]

    def test_nothing_is_sent_even_with_a_key_and_a_logger(self, checkout, tmp_path):
        append(checkout, self.judge_file, self.own_logger)
        requests = tmp_path / "requests"
        spy = [sys.executable, str(SPY), str(requests)]
        (run,) = checkout.launch(command=shlex.join([*spy, self.interpreter]))
        assert (outcomes(run), requests.read_text()) == (ALL_PASS, "")
        checkout.run(*spy, self.own_cli, "eval", "--no-send-logs", "evals")
        assert "login" in requests.read_text()

    def test_trials_know_their_index(self, checkout):
        checkout.replace(self.judge_file, *self.three_trials)
        assert [outcomes(run)["Support > refund"] for run in checkout.launch()] == [0, 1, 0]

    def test_a_kill_keeps_the_cases_that_finished(self, checkout):
        checkout.replace(self.judge_file, *self.one_at_a_time)
        checkout.replace(checkout.agent, *self.kill)
        (run,) = checkout.launch()
        assert outcomes(run) == ALL_PASS | {"Support > warranty": "NotRun"}
        assert run.casegate.lists_all
        assert "before it ran every case" in run.casegate.problems[0]

    def test_unnamed_rows_late_evals_and_a_broken_file(self, checkout):
        write(checkout.root, self.more_files)
        (whole,) = checkout.launch()
        (long,) = [id for id in by_id(whole) if "…" in id]
        assert long.startswith("Support > " + "long " * 10)
        namesake = f"Support > refund [{Path(next(iter(self.more_files))).name}]"
        assert outcomes(whole) == ALL_PASS | {
            "Support > Hello": 1,
            long: 1,
            namesake: 1,
            "Support > throws": "TypeError",
            "Support > unscored": "ScoreMissing",
        }
        (problem,) = whole.casegate.problems
        assert "broken" in problem
        assert "failed to load" in problem
        assert rerun(checkout, whole, {long: 2, namesake: 1}).total() == 3
        shards = all_shards(2, lambda shard: checkout.launch(shard=shard))
        assert shards == sorted(outcomes(whole).items())
