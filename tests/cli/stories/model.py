"""What is true in a story, and so what casegate may say. It knows nothing of casegate's code.

The agent is deterministic, so a case's file is its truth.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple


class Finding(AssertionError):
    """casegate did what the model forbids."""


class Outcome(NamedTuple):
    score: float
    definition: str


class Shortfall(NamedTuple):
    """A case that is lower than in the baseline, redefined, or gone (`now` is None)."""

    case: str
    before: Outcome
    now: Outcome | None


@dataclass(frozen=True)
class Bar:
    """A baseline, with the acceptances that it has spent or may have."""

    levels: dict[str, Outcome] = field(default_factory=dict)
    spent: frozenset[str] = frozenset()
    maybe_spent: frozenset[str] = frozenset()
    state: str = ""  # that it was made on
    has_history: bool = False


@dataclass(frozen=True)
class Tree:
    """A commit, or the working tree."""

    cases: dict[str, Outcome]
    state: str  # the content of the suite's inputs
    baseline: str
    acceptances: frozenset[str]


def shortfalls(before, now):
    return {
        Shortfall(case, old, new)
        for case, old in before.items()
        if not (new := now.get(case)) or new.score < old.score or new.definition != old.definition
    }


def may_cover(accepted, shortfall):
    """An acceptance covers nothing but its case, and nothing below its floor."""
    if accepted.case != shortfall.case:
        return False
    if accepted.now is None or shortfall.now is None:
        return accepted.now == shortfall.now
    is_known = shortfall.now.definition in (accepted.now.definition, shortfall.before.definition)
    return is_known and shortfall.now.score >= accepted.now.score


class Model:
    def __init__(self):
        self.bars = {"": Bar()}  # by the text of baseline.json
        self.accepted = {}  # the shortfalls that each acceptance's file names
        self.measured = defaultdict(set)  # the cases with a result, by state
        self.unwatched = defaultdict(set)  # those of them that came in as casegate was killed
        self.unprovable = defaultdict(set)  # those whose files have been touched since
        self.settled = set()  # the trees, each with its base, whose check ran undisturbed

    def worse(self, tree, base):
        """Return where the agent, or an edit to the baseline, falls short of the base's."""
        bar = self.bars[base.baseline].levels
        return shortfalls(bar, tree.cases) | shortfalls(bar, self.bars[tree.baseline].levels)

    def unaccepted(self, tree, base):
        """Return the shortfalls that must block."""
        bar = self.bars[base.baseline]
        names = (tree.acceptances | base.acceptances) - bar.spent  # a promotion deletes the files
        live = [one for name in names for one in self.accepted[name]]
        worse = self.worse(tree, base)
        if tree.state == base.state:  # whatever the agent does, this change did not cause it
            worse = shortfalls(bar.levels, self.bars[tree.baseline].levels)
        return {one for one in worse if not any(may_cover(accepted, one) for accepted in live)}

    def must_pass(self, tree, base):
        """Return True if each shortfall was accepted as it is, and that is surely not spent."""
        bar = self.bars[base.baseline]
        live = (tree.acceptances | base.acceptances) - bar.spent - bar.maybe_spent
        return self.worse(tree, base) <= {one for name in live for one in self.accepted[name]}

    def _rewrites_history(self, tree, base):
        """Return True for a change to the noise that is allowed, which main did not measure."""
        if not self.bars[tree.baseline].has_history:
            return self.bars[base.baseline].has_history
        is_edited = tree.baseline != base.baseline
        return is_edited and {tree.state, self.bars[tree.baseline].state} != {base.state}

    def unmeasured(self, tree):
        return tree.cases.keys() - self.measured[tree.state]

    def judge_check(self, tree, base, code, disturbed):
        if code == 0 and (worse := self.unaccepted(tree, base)):
            raise Finding(f"wrong pass: nothing accepts {sorted(worse, key=str)}")
        if code == 0 and tree.state != base.state and (missing := self.unmeasured(tree)):
            raise Finding(f"unmeasured pass: {sorted(missing)} never ran on this state")
        may_block = disturbed or self._rewrites_history(tree, base)
        if code != 0 and not may_block and self.must_pass(tree, base):
            raise Finding(f"wrong block: exit {code} for a state that is no worse, or accepted")
        if code == 2 and not disturbed:
            raise Finding("no verdict: exit 2, though nothing went wrong")

    def judge_price(self, tree, base, paid):
        """Hold a check to paying only for what is missing. Call it before `record`."""
        again = sorted((self.measured[tree.state] - self.unprovable[tree.state]) & set(paid))
        occasion = (tree.state, base.baseline, tree.acceptances)
        # Against a history, more trials are evidence, until one check has had all that it wants.
        wants_trials = self.bars[base.baseline].has_history and occasion not in self.settled
        if again and not wants_trials:
            raise Finding(f"paid twice: {again} had run on this state")

    def record(self, tree, paid, was_killed):
        self.measured[tree.state] |= set(paid)
        if was_killed:
            self.unwatched[tree.state] |= set(paid)

    def touch_files(self):
        """After this, nothing shows that a killed launch saw no edit, so it may be paid again."""
        for state, cases in self.unwatched.items():
            self.unprovable[state] |= cases

    def settle(self, tree, base):
        self.settled.add((tree.state, base.baseline, tree.acceptances))

    def accept(self, name, cases, tree, base):
        """Note that a new acceptance names these cases, as they truly are now."""
        self.accepted[name] = {one for one in self.worse(tree, base) if one.case in cases}

    def promote(self, tree, base, text, levels):
        """Note a new baseline. Each entry is what this state does, or stays as it was."""
        old = self.bars[tree.baseline]
        if missing := self.unmeasured(tree):
            raise Finding(f"unmeasured baseline: {sorted(missing)} never ran on this state")
        for case in levels.keys() | tree.cases.keys():
            is_kept = case in levels and levels[case] == old.levels.get(case)
            if levels.get(case) != tree.cases.get(case) and not is_kept:
                raise Finding(f"wrong baseline: {case} is {tree.cases.get(case)} on this state")
        merged = tree.acceptances & base.acceptances
        self.bars[text] = Bar(
            levels,
            old.spent | merged,
            old.maybe_spent | tree.acceptances,
            tree.state,
            '"history"' in text,
        )
