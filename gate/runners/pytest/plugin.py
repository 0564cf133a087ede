"""A pytest plugin that selects a launch's tests.

A copy runs in the suite's own Python, which may be 3.9. It selects by id and not on the command
line, so that no name needs quoting and no list is too long.
"""

from __future__ import annotations

import json
import re
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

PLAN = json.loads(Path(__file__).with_name("casegate-plan.json").read_text(encoding="utf-8"))


def pytest_configure() -> None:
    """Turn SIGTERM into an interrupt, after which pytest reports the tests that finished."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)


def junit_id(item: pytest.Item) -> str:
    """Return the test's id as its JUnit entry spells it, without pytest-repeat's suffix."""
    address, bracket, parameters = item.nodeid.partition("[")
    file, *names = address.split("::")
    group = ".".join([re.sub(r"\.py$", "", file).replace("/", "."), *names[:-1]])
    id = f"{group}::{''.join(names[-1:])}{bracket}{parameters}"
    count = item.config.getoption("count", 1)
    return re.sub(rf"\[\d+-{count}\]$|-\d+-{count}(?=\]$)", "", id) if count != 1 else id


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if config.pluginmanager.hasplugin("rerunfailures"):
        for item in items:  # a rerun would hide the attempt that failed
            item.add_marker(pytest.mark.flaky(reruns=0), append=False)
    ids = {item: junit_id(item) for item in items}
    if "wanted" in PLAN:
        wanted = set(PLAN["wanted"])
        chosen = {id for id in ids.values() if id in wanted or id.partition("::")[2] in wanted}
    elif "shard" in PLAN:
        index, count = PLAN["shard"]
        chosen = set(sorted(set(ids.values()))[index - 1 :: count])
    else:
        return
    config.hook.pytest_deselected(items=[item for item in items if ids[item] not in chosen])
    items[:] = [item for item in items if ids[item] in chosen]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Iterator[None]:
    """Note which DeepEval cases a test made, since a case with a name of its own does not say."""
    manager = getattr(sys.modules.get("deepeval.test_run"), "global_test_run_manager", None)
    update = getattr(manager, "update_test_run", None)
    with pytest.MonkeyPatch.context() as patch:
        if update:

            def note(api_test_case: Any, *args: Any, **kwargs: Any) -> Any:
                item.user_properties.append(("deepeval_case", api_test_case.name))
                return update(api_test_case, *args, **kwargs)

            patch.setattr(manager, "update_test_run", note)
        yield
