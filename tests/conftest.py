import os

import pytest
from hypothesis import settings

from tests.rig.fixtures import world  # noqa: F401
from tests.toy import Repo, Toy

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def outside_any_workflow(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "INPUT_", "CASEGATE_")):
            monkeypatch.delenv(name)


@pytest.fixture
def toy(tmp_path):
    return Toy(tmp_path / "executions.log")


@pytest.fixture
def repo(tmp_path, toy):
    """An empty repository on main."""
    return Repo(tmp_path / "repo", toy)
