"""The `world` fixture. Import it into a conftest.py."""

import pytest

from tests.rig.world import World


@pytest.fixture
def world(tmp_path):
    """An empty repository on the loopback GitHub, with GitHub's default settings."""
    with World(tmp_path / "world") as world:
        yield world
