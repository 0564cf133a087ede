"""Reads what a tree holds of the gate: its baselines and acceptances."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from gate.model.acceptance import Acceptance, former_names, load_acceptances
from gate.model.baseline import Baseline, load_baseline
from gate.model.config import Suite, parse_config
from gate.repo.trees import Tree
from gate.support.errors import Refusal
from gate.support.paths import ACCEPTED, CONFIG, is_under


def read_baseline(tree: Tree, path: str) -> Baseline | None:
    return load_baseline(tree.read(path), path)


def baseline_at(tree: Tree, suite: Suite, acceptances: Sequence[Acceptance]) -> Baseline | None:
    """Return the suite's baseline in another commit, under the path and name that it had there."""
    path = suite.baseline
    with suppress(Refusal):
        suites = parse_config(tree.read(CONFIG)).suites
        names = [suite.name, *former_names(acceptances, suite.name)]
        path = next((suites[name].baseline for name in names if name in suites), path)
    return load_baseline(tree.read(path), f"{path} at {(tree.commit or 'the working tree')[:7]}")


def read_acceptances(tree: Tree, paths: Iterable[str]) -> list[Acceptance]:
    chosen = sorted(path for path in paths if is_under(path, ACCEPTED) and path.endswith(".json"))
    return [one for path in chosen for one in load_acceptances(tree.read(path) or b"", path)]
