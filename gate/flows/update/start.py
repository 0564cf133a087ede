"""Finds the history that an update goes on from, after damage, a force push or a later job."""

from dataclasses import dataclass

from gate.flows.standing import Names, names_of
from gate.model.acceptance import Acceptance, unspent
from gate.model.baseline import Baseline
from gate.model.config import Suite
from gate.model.history import Facts, Move, SuiteHistory
from gate.repo.baselines import read_acceptances, read_baseline
from gate.repo.history import History
from gate.repo.project import Project
from gate.repo.trees import Commit
from gate.support.errors import Refusal
from gate.verdict.baseline_file import imported, is_proposed, with_file


@dataclass(frozen=True)
class Start:
    source: History  # the branch, at its last commit that can be read
    names: Names
    file: Baseline | None  # as it is committed
    acceptances: list[Acceptance]  # the unspent ones
    latest: SuiteHistory | None  # on the branch
    stored: SuiteHistory | None  # as of this commit
    history: SuiteHistory | None  # that, with the file worked in; or the file alone
    move: Move  # the way back to `stored`
    is_late: bool  # a later commit has been recorded
    needs_repair: bool  # the branch is damaged, or the default branch was rewritten

    @property
    def number(self) -> int:
        """Return the number of the latest update."""
        return self.latest.facts.number if self.latest else 0

    @property
    def dropped(self) -> list[int]:
        """Return the updates of commits that this one does not have."""
        kept = self.stored.facts.number if self.stored else 0
        earlier = self.latest.facts.dropped if self.latest else []
        return sorted({*earlier, *range(kept + 1, self.number + 1)})


def start_of(project: Project, head: Commit, suite: Suite, digest: str | None) -> Start:
    """Only what is committed counts, so that nothing unmerged gets into the history."""
    file, acceptances = read_baseline(head, suite.baseline), read_acceptances(head, head.files)
    names = names_of(project, suite, acceptances)
    source = project.history.readable(*names)
    latest = source.latest(*names)
    is_late = is_rewritten = False
    if latest and not source.is_ancestor(latest.facts.commit, head.commit):
        is_late = source.is_ancestor(latest.facts.commit, None)
        is_rewritten = not is_late
    if latest and is_rewritten and latest.facts.digest == digest:
        stored: SuiteHistory | None = latest
        place = source.commit  # the same files, in other commits
    else:
        stored, place = source.as_of(latest, head.commit)
    history = stored and with_file(stored, file, acceptances)
    if history is None and file is not None:
        history = imported(file, Facts(names.key, latest.facts.number if latest else 0))
    if not project.tracked_only:
        _require_committed(project, suite, file, acceptances, stored)
    is_damaged = source.branch is not None and source.commit != source.branch.tip()
    return Start(
        source,
        names,
        file,
        unspent(acceptances, suite.name, history.baseline.spent if history else []),
        latest,
        stored,
        history,
        Move(head.commit, place if stored else None, stored.folder if stored else ""),
        is_late,
        is_damaged or is_rewritten,
    )


def _require_committed(
    project: Project,
    suite: Suite,
    file: Baseline | None,
    acceptances: list[Acceptance],
    stored: SuiteHistory | None,
) -> None:
    edited = [*project.uncommitted(suite)]
    edited += [one.path for one in project.acceptances if one not in acceptances]
    own = project.baseline(suite)
    if own and own != file and not is_proposed(own, stored):
        edited.append(suite.baseline)
    if edited:
        raise Refusal(
            f"An update records a commit, and found uncommitted changes ({', '.join(edited[:3])}). "
            "Commit them, stash them or ignore them in git."
        )
