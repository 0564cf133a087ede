"""Plays 100 pull requests through `init`'s workflows: a noisy 40-case suite on a protected main.

python -m benchmarks.quarter [SEED]
"""

import io
import json
import random
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

from tests.hosted import WORKFLOW, accepted, initialised
from tests.rig.pull_request import PullRequest
from tests.rig.world import World
from tests.toy import INPUTS, Toy, agent

PLAN = {
    "docs": 30,
    "harmless": 52,
    "new case": 8,
    "fix": 3,
    "break": 4,
    "all worse": 1,
    "deliberate break": 2,
}
REGRESSIONS = ("break", "all worse", "deliberate break")
DRIFT_AT, PULLS_A_WEEK, INFRASTRUCTURE_ERRORS = 60, 8, 0.01


class Team:
    """Does what the reports say, and counts every step that a person has to take."""

    def __init__(self, world: World, toy: Toy, seed: int) -> None:
        self.world, self.toy, self.chance = world, toy, random.Random(seed)
        profile = json.loads(Path(__file__).with_name("profiles.json").read_text())[
            "terminal-agent"
        ]["cases"]
        self.rates = {
            f"case-{seed}-{index}": rate
            for index, rate in enumerate(self.chance.sample(profile, 40))
        }
        self.tally: Counter[str] = Counter()
        self.drifted: str | None = None

    def table(self, rates: dict[str, float]) -> dict[str, object]:
        return {name: {"p": rate, "outage": INFRASTRUCTURE_ERRORS} for name, rate in rates.items()}

    def adopt(self) -> None:
        self.world.github.actions_may_create_pull_requests = True
        self.world.commit({"README.md": "Start"})
        self.world.commit(initialised(self.world, self.toy, self.table(self.rates), INPUTS))
        self.world.protect("casegate")

    def reliable_case(self) -> str:
        return self.chance.choice(
            [name for name, rate in self.rates.items() if rate >= 0.95 and name != self.drifted]
        )

    def changed(self, kind: str, number: int) -> dict[str, float]:
        if kind == "new case":
            return self.rates | {f"added-{number}": self.chance.choice([1, 1, 0.9, 0.5])}
        if kind == "fix":
            return self.rates | {min(self.rates, key=self.rates.__getitem__): 1}
        if kind == "all worse":
            return {name: rate * 0.8 for name, rate in self.rates.items()}
        return self.rates | ({self.reliable_case(): 0} if kind in REGRESSIONS else {})

    def play(self, number: int, kind: str) -> None:
        if number == DRIFT_AT:
            self.drifted = self.reliable_case()
            self.toy.log.with_suffix(".drift").write_text(json.dumps({self.drifted: 0}))
        if number % PULLS_A_WEEK == 0:
            self.watch_main()
        rates = self.changed(kind, number)
        note = "README.md" if kind == "docs" else "agent/prompt.txt"
        pull = self.world.open_pull_request(agent(self.table(rates)) | {note: f"Change {number}"})
        if kind in REGRESSIONS:
            self.tally["regressions missed" if passes(pull) else "regressions caught"] += 1
            if not passes(pull) and kind != "deliberate break":
                pull.close()
                return
            if not passes(pull):
                self.step("accept a deliberate change")
                pull.push(accepted(self.world, self.toy, pull.comment))
        self.unblock(pull)
        self.rates = rates
        if pull.merge().gate.exit_code:
            self.tally["promotions that failed on main"] += 1
        self.merge_promotions()

    def unblock(self, pull: PullRequest) -> None:
        if (
            not passes(pull)
            and self.drifted
            and f"`{self.drifted}`" in pull.comment.partition("<details>")[0]
        ):
            self.tally[
                "blocked by the drift, told so"
                if "also fails on main" in pull.comment
                else "blocked by the drift"
            ] += 1
            self.rebaseline()
            pull.update_branch()
        if passes(pull):
            return
        self.tally["false blocks"] += 1
        print(pull.comment, file=sys.stderr)
        self.step("ask for more trials")
        pull.label("casegate: more trials")
        for attempt in range(5):
            if not passes(pull):
                self.step("push again")
                pull.push({"agent/retry.txt": f"{pull.number} {attempt}"})

    def watch_main(self) -> None:
        if self.world.schedule().gate.exit_code:
            self.tally["weekly alarms, true" if self.drifted else "weekly alarms, false"] += 1
            if self.drifted:
                self.rebaseline()

    def rebaseline(self) -> None:
        self.step("start a rebaseline")
        self.world.dispatch(WORKFLOW, {"mode": "rebaseline"})
        self.merge_promotions()
        self.rates[str(self.drifted)], self.drifted = 0, None

    def merge_promotions(self) -> None:
        self.world.approve_runs()
        for pull in self.world.pull_requests:
            if pull.state == "open" and pull.author.endswith("[bot]"):
                self.step("merge a baseline pull request")
                pull.merge()

    def step(self, what: str) -> None:
        self.tally[f"manual: {what}"] += 1


def passes(pull: PullRequest) -> bool:
    return pull.checks["casegate"] == "success"


def play_quarter(seed: int) -> Counter[str]:
    with tempfile.TemporaryDirectory() as scratch, World(Path(scratch, "world")) as world:
        team = Team(world, Toy(Path(scratch, "executions.log")), seed)
        team.adopt()
        first_baseline = len(team.toy.executed)
        kinds = list(Counter(PLAN).elements())
        team.chance.shuffle(kinds)
        paid = 0.0
        for number, kind in enumerate(kinds, 1):
            before = len(team.toy.executed)
            team.play(number, kind)
            paid += (len(team.toy.executed) - before) / len(team.rates)
            # The rig limits their number, to catch workflows that start each other.
            world.runs.clear()
    return team.tally + Counter(
        {"suite runs paid": round(paid), "suite runs, first baseline": round(first_baseline / 40)}
    )


if __name__ == "__main__":
    with redirect_stdout(io.StringIO()):  # the rig prints every job's log
        tally = play_quarter(int(sys.argv[1]) if sys.argv[1:] else 1)
    for what, count in sorted(tally.items()):
        print(f"{count:5} {what}")
