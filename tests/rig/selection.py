"""A pytest plugin that keeps only the tests that use the loopback GitHub, for `make test-contract`."""

import os
from pathlib import Path

import pytest


def pytest_configure():
    if not Path(os.environ.get("GITHUB_OPENAPI", "")).is_file():
        raise pytest.UsageError("GITHUB_OPENAPI must name GitHub's OpenAPI description. Run `make test-contract`.")


def pytest_collection_modifyitems(config, items):
    def uses_the_rig(item) -> bool:
        return "world" in item.fixturenames or hasattr(item.module, "World")

    config.hook.pytest_deselected(items=[item for item in items if not uses_the_rig(item)])
    items[:] = filter(uses_the_rig, items)
