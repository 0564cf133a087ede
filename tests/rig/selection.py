"""A pytest plugin for `make test-contract`: it keeps the tests that use the loopback GitHub."""

from pathlib import Path

import pytest

from tests.rig.contract import DESCRIPTION_PATH


def pytest_configure():
    if not Path(DESCRIPTION_PATH).is_file():
        raise pytest.UsageError(
            "OPENAPI_DESCRIPTION must name GitHub's OpenAPI description. Run `make test-contract`."
        )


def pytest_collection_modifyitems(config, items):
    def uses_the_rig(item) -> bool:
        return "world" in item.fixturenames or hasattr(item.module, "World")

    config.hook.pytest_deselected(items=[item for item in items if not uses_the_rig(item)])
    items[:] = filter(uses_the_rig, items)
