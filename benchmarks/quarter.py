"""Plays 100 pull requests through `init`'s workflows: a noisy 40-case suite on a protected main.

GitHub's settings are its defaults, so no promotion's pull request is ever opened, let alone merged.

python -m benchmarks.quarter [SEED]
"""

import io
import json
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

from benchmarks.quarter_plan import (
    DELIBERATE,
    DRIFT_AT,
    INFRASTRUCTURE_ERRORS,
    PULLS_A_WEEK,
    REGRESSIONS,
    Plan,
)
from tests.hosted import accepted, initialised
from tests.rig.pull_request import PullRequest
from tests.rig.world import World
from tests.toy import BASELINE, INPUTS, Toy, agent


class Team(Plan):
    """Does what the reports say, and counts every step that a person has to take."""

    def __init__(self, world: World, toy: Toy, seed: int) -> None:
        super().__init__(seed)
        self.world, self.toy = world, toy
        self.tally: Counter[str] = Counter()
        self.model = "first-model"

    def table(self, rates: dict[str, float]) -> dict[str, object]:
        case = {"outage": INFRASTRUCTURE_ERRORS, "usage": {"agent": {"model": self.model}}}
        return {name: case | {"p": rate} for name, rate in rates.items()}

    def adopt(self) -> None:
        self.world.commit({"README.md": "Start"})
        self.world.protect("casegate")
        self.world.commit(initialised(self.world, self.toy, self.table(self.rates), INPUTS))

    def play(self, number: int, kind: str) -> None:
        if number == DRIFT_AT:
            self.drifted = self.reliable_case()
            drifted = self.table({self.drifted: 0})
            self.toy.log.with_suffix(".drift").write_text(json.dumps(drifted))
        if number % PULLS_A_WEEK == 0:
            self.look_at_main()
        if kind == "model swap":
            self.model = "second-model"
        rates = self.changed(kind, number)
        note = "README.md" if kind == "docs" else "agent/prompt.txt"
        pull = self.world.open_pull_request(agent(self.table(rates)) | {note: f"Change {number}"})
        if kind in REGRESSIONS:
            self.tally["regressions missed" if passes(pull) else "regressions caught"] += 1
            if not passes(pull) and kind not in DELIBERATE:
                pull.close()
                return
            if not passes(pull):
                self.step("accept a deliberate change")
                pull.push(accepted(self.world, self.toy, pull.comment))
        elif pull.event.run.attempt > 1 and passes(pull):
            self.tally["innocent changes cleared by asking main"] += 1
        self.unblock(pull)
        self.rates = rates
        pull.merge()

    def unblock(self, pull: PullRequest) -> None:
        if passes(pull):
            return
        self.tally["innocent changes left blocked"] += 1
        print(pull.comment, file=sys.stderr)
        self.step("ask for more trials")
        pull.label("casegate: more trials")
        for attempt in range(5):
            if not passes(pull):
                self.step("push again")
                pull.push({"agent/retry.txt": f"{pull.number} {attempt}"})

    def look_at_main(self) -> None:
        """Once a week the schedule runs, and someone accepts what the issue lists."""
        self.world.schedule()
        for issue in self.world.github.issues:
            if issue["state"] == "open":
                print(issue["body"], file=sys.stderr)
                self.step("accept a known regression")
                pull = self.world.open_pull_request(accepted(self.world, self.toy, issue["body"]))
                self.unblock(pull)
                pull.merge()

    def step(self, what: str) -> None:
        self.tally[f"manual: {what}"] += 1


def passes(pull: PullRequest) -> bool:
    return pull.checks["casegate"] == "success"


def play_quarter(seed: int) -> Counter[str]:
    with tempfile.TemporaryDirectory() as scratch, World(Path(scratch, "world")) as world:
        team = Team(world, Toy(Path(scratch, "executions.log")), seed)
        team.adopt()
        paid = len(team.toy.executed) / len(team.rates)
        for number, kind in enumerate(team.kinds, 1):
            before = len(team.toy.executed)
            team.play(number, kind)
            paid += (len(team.toy.executed) - before) / len(team.rates)
            # The rig limits their number, to catch workflows that start each other.
            world.runs.clear()
        assert world.read(BASELINE) is None
    return team.tally + Counter({"suite runs paid, the first baseline included": round(paid)})


if __name__ == "__main__":
    with redirect_stdout(io.StringIO()):  # the rig prints every job's log
        tally = play_quarter(int(sys.argv[1]) if sys.argv[1:] else 1)
    for what, count in sorted(tally.items()):
        print(f"{count:5} {what}")
