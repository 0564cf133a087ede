"""Puts simulated repositories through what befalls real ones, and records how the gate does."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from random import Random

from benchmarks.noise_agents import Agent, passing
from benchmarks.noise_life import Repository
from gate.model.history_log import THE_SUITE

AGES = (0, 25)  # pull requests since the first update
UNCHANGED_CHECKS, CHANGED_CHECKS = 20, 8  # of each repository, at each age
AFTERMATH = 5  # innocent pull requests after a swap or a drift
WATCHED = 10  # and after a half-broken case slipped in
CREEP, MOST_CREEPING = 0.99, 40
PLANTED = 2  # cases that pass 80% of the time, and as many that pass 95%

Seen = defaultdict[tuple[str, int], list[float]]  # by measure and age


@dataclass
class Study:
    agent: Agent
    rng: Random = field(default_factory=lambda: Random(0))
    seen: Seen = field(default_factory=lambda: defaultdict(list))

    def run(self, repositories: int) -> Seen:
        for number in range(repositories):
            self.as_it_is()
            if number % 2 == 0:
                self.with_planted_cases()
        return self.seen

    def as_it_is(self) -> None:
        repository = Repository(self.agent, self.rng)
        for age in AGES:
            self.grow(repository, age)
            self.unchanged(repository, age)
            self.regressions(repository, age)
            self.swap_and_drift(repository, age)
        self.creep(repository.fork())

    def with_planted_cases(self) -> None:
        names = self.rng.sample(sorted(self.agent.cases), 2 * PLANTED)
        shaky, reliable = names[:PLANTED], names[PLANTED:]
        planted = dict.fromkeys(shaky, passing(0.8)) | dict.fromkeys(reliable, passing(0.95))
        repository = Repository(
            replace(self.agent, cases={**self.agent.cases, **planted}), self.rng
        )
        for age in AGES:
            self.grow(repository, age)
            for sampled in self.samples(repository, age, CHANGED_CHECKS):
                for name in shaky:
                    self.seen["0.8 to 0", age].append(names_a_fall(sampled, name, 0))
                for name in reliable:
                    self.seen["0.95 to 0.5", age].append(names_a_fall(sampled, name, 0.5))
            for name in reliable:
                self.half_broken(repository.fork(), name, age)

    def samples(self, repository: Repository, age: int, count: int) -> list[Repository]:
        """Return a repository for each check. New ones are cheap, and differ most by their luck."""
        return [repository if age else Repository(repository.agent, self.rng) for _ in range(count)]

    def grow(self, repository: Repository, merges: int) -> None:
        for _ in range(merges):
            before, paid = repository.regressions, repository.executions
            repository.propose(repository.agent)
            self.seen["false alarm", merges].append(bool(repository.regressions - before))
            runs = (repository.executions - paid) / len(self.agent.cases)
            self.seen["runs on main", merges].append(runs)

    def unchanged(self, grown: Repository, age: int) -> None:
        for repository in self.samples(grown, age, UNCHANGED_CHECKS):
            check = repository.check(self.agent)
            self.seen["unchanged", age].append(check.blocked)
            self.seen["runs", age].append(check.suite_runs)
            self.seen["launches", age].append(check.launches)
            self.seen["asked", age].append(repository.fork().ask_main(self.agent, check).blocked)

    def regressions(self, grown: Repository, age: int) -> None:
        worse = self.agent.somewhat_worse()
        for turn, repository in enumerate(self.samples(grown, age, CHANGED_CHECKS)):
            name = self.rng.choice(self.agent.reliable_cases())
            self.seen["broken", age].append(names_a_fall(repository, name, 0))
            check = repository.check(worse)
            self.seen["all worse", age].append(check.blocked)
            self.seen["launches", age].append(check.launches)
            if check.blocked and turn % 2:  # asking main must not let a real regression through
                excused = not repository.fork().ask_main(worse, check).blocked
                self.seen["excused", age].append(excused)

    def swap_and_drift(self, repository: Repository, age: int) -> None:
        other = self.agent.swapped(self.rng)
        unnamed = replace(other, model=self.agent.model)  # its runner does not report the model
        for measure, agent in (("after a swap", other), ("after an unnamed swap", unnamed)):
            swapped = repository.fork()
            swapped.insist_on(agent)
            self.seen[measure, age] += still_blocked(swapped, AFTERMATH)
        broken = self.agent.with_case(self.rng.choice(self.agent.reliable_cases()), passing(0))
        lower = self.agent.with_each(lambda case: case.somewhat_worse(0.5))
        self.seen["after a break", age] += still_blocked(repository.fork(broken), AFTERMATH)
        self.seen["after a drift", age] += still_blocked(repository.fork(lower), AFTERMATH)

    def half_broken(self, repository: Repository, name: str, age: int) -> None:
        agent = repository.agent.with_case(name, passing(0.5))
        while (check := repository.check(agent)).blocked:
            pass  # only a change that slips past its check is of interest
        repository.merge(agent, check)
        self.seen["after a halving", age] += still_blocked(repository, WATCHED)
        events = (update.events.get(name) for update in repository.log)
        self.seen["watched", age].append("regressed" in events)

    def creep(self, repository: Repository) -> None:
        """Merge ever worse changes, until a check stays blocked or main reports a fall."""
        left = 1.0
        for _ in range(MOST_CREEPING):
            agent = repository.agent.with_each(lambda case: replace(case, level=CREEP * case.level))
            left *= CREEP
            if repository.propose(agent)[1].blocked or THE_SUITE in repository.regressions:
                break
        self.seen["lost", AGES[-1]].append(1 - left)


def names_a_fall(repository: Repository, name: str, rate: float) -> bool:
    return repository.check(repository.agent.with_case(name, passing(rate))).names(name)


def still_blocked(repository: Repository, pull_requests: int) -> list[bool]:
    """Return which of that many innocent changes stay blocked once main was asked."""
    return [repository.propose(repository.agent)[1].blocked for _ in range(pull_requests)]
