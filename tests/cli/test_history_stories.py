"""Seeded stories on a main with a history. The agent is deterministic, so the truth is known."""

import os
import random

import pytest

from tests.recorded import TABLE, ask, drift, forget_the_file, prompt, propose, start, update
from tests.toy import agent

STEPS = 9
SCORES = (0, 0.6, 0.8, 1)


class Story:
    def __init__(self, repo, seed):
        self.repo, self.chance = start(repo), random.Random(seed)
        self.table, self.drifted = dict(TABLE), {}
        self.levels = dict(TABLE)  # what main is held to
        self.earlier = []  # main's commits, each with its table and its levels
        self.steps = []

    def play(self):
        for number in range(STEPS):
            self.earlier.append((self.repo.git("rev-parse", "main"), self.table, self.levels))
            step = self.chance.choice([self.change] * 3 + [self.bypass, self.drift, self.rewind])
            self.steps.append(step.__name__)
            step(prompt(f"{number}"))
            self.try_a_break(prompt(f"break {number}"))

    def edited(self):
        name = self.chance.choice(sorted(self.table.keys() - self.drifted.keys()))
        if self.chance.random() < 0.2:
            return self.table | {f"added-{len(self.steps)}": self.chance.choice(SCORES)}
        return self.table | {name: self.chance.choice(SCORES)}

    @property
    def truth(self):
        return self.table | self.drifted

    def change(self, files):
        table = self.edited()
        worse = {name for name, score in table.items() if score < self.table.get(name, 0)}
        propose(self.repo, agent(table) | files)
        if worse:
            assert self.repo.blocked() == {f"{name} regressed" for name in worse}
            self.repo.unblock()
        else:
            self.repo.check(0)
        self.repo.git("branch", "-f", "main")
        self.levels = self.levels | {name: table[name] for name in worse}
        self.record(table)

    def bypass(self, files):
        """Someone pushes straight to main, and nothing is accepted."""
        table = self.edited()
        self.repo.git("checkout", "-q", "main")
        self.repo.commit(agent(table) | files)
        self.record(table)

    def drift(self, files):
        """The provider breaks a case, or mends the one that it broke."""
        steady = [name for name, score in self.table.items() if score == self.levels[name] == 1]
        names = list(self.drifted) or self.chance.sample(steady, min(1, len(steady)))
        self.drifted = {} if self.drifted else dict.fromkeys(names, 0.6)
        drift(self.repo, self.drifted)
        if names:
            ask(self.repo, int(self.truth != self.levels), *names)

    def rewind(self, files):
        if not self.drifted:
            commit, table, self.levels = self.chance.choice(self.earlier)
            self.earlier = self.earlier[: self.earlier.index((commit, table, self.levels))]
            self.repo.git("checkout", "-q", "-B", "main", commit)
            self.repo.commit(files)
            self.record(table)

    def record(self, table):
        self.table = table
        self.levels = {name: max(now, self.levels.get(name, 0)) for name, now in self.truth.items()}
        fallen = sorted(name for name, now in self.truth.items() if now < self.levels[name])
        self.repo.git("checkout", "-q", "main")
        done = update(self.repo, int(bool(fallen)))
        assert [one["id"] for one in done.suite["known"]] == fallen
        if self.chance.random() < 0.3:  # the promotion is merged, for once
            self.repo.commit()
        forget_the_file(self.repo)

    def try_a_break(self, files):
        """Whatever has happened, a case that gets worse than main is named, and no other."""
        name = self.chance.choice([n for n, s in self.table.items() if s and n not in self.drifted])
        propose(self.repo, agent(self.table | {name: self.table[name] - 0.1}) | files)
        assert self.repo.blocked() == {f"{name} regressed"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("STORIES", 8)) // 4))
def test_a_story(repo, seed):
    story = Story(repo, seed)
    try:
        story.play()
    except AssertionError as error:
        raise AssertionError(f"After {story.steps}, {story.truth}, {story.levels}") from error
