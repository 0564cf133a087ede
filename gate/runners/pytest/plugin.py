"""A pytest plugin that selects a launch's tests, and records what JUnit XML leaves out.

A copy runs in the suite's own Python, which may be 3.9. It selects by id and not on the command
line, so that no name needs quoting and no list is too long.
"""

from __future__ import annotations

import json
import re
import signal
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import tostring

import pytest

OUT = Path(__file__).parent
PLAN = json.loads((OUT / "casegate-plan.json").read_text(encoding="utf-8"))
# Markers by which a test relies on others in its file.
ORDERING_MARKERS = {"dependency", "depends", "incremental", "order"}
# Markers that say how to run a test, and not what it is about.
RUNNING_MARKERS = {
    *ORDERING_MARKERS,
    *("anyio", "asyncio", "filterwarnings", "flaky", "parametrize", "repeat", "skip", "skipif"),
    *("timeout", "trio", "usefixtures", "xdist_group", "xfail"),
}


class Progress:
    """Writes each finished test's JUnit entry at once. pytest keeps them until it ends.

    So a budget can act during the run, and a kill loses only the tests that were running.
    """

    def __init__(self, config: pytest.Config) -> None:
        self.plugins = config.pluginmanager
        self.taken = 0
        self.open: list[Any] = []

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when != "teardown":
            return
        cost = str(dict(report.user_properties).get("cost_usd", ""))
        line = json.dumps({"id": report.nodeid, "cost_usd": cost, "xml": self.closed_entries()})
        with (OUT / "casegate-progress.jsonl").open("a", encoding="utf-8") as stream:
            stream.write(line + "\n")

    @cached_property
    def entries(self) -> list[Any]:
        """Return the list that pytest's JUnit plugin adds to. It is not a public interface."""
        plugins = (each for each in self.plugins.get_plugins() if type(each).__name__ == "LogXML")
        return getattr(next(plugins, None), "node_reporters_ordered", [])

    def closed_entries(self) -> str:
        self.open += self.entries[self.taken :]
        self.taken = len(self.entries)
        closed = [entry for entry in self.open if "to_xml" in vars(entry)]
        self.open = [entry for entry in self.open if entry not in closed]
        return "".join(tostring(entry.to_xml(), encoding="unicode") for entry in closed)


def pytest_configure(config: pytest.Config) -> None:
    # After an interrupt pytest still reports the tests that finished.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    # pytest-rerunfailures would hide the attempt that failed.
    config.option.force_reruns = 0
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Progress(config))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    ids = {item: junit_id(item) for item in items}
    namesakes = Counter(id.partition("::")[2] for id in set(ids.values()))
    for item, id in ids.items():
        describe(item)
        if namesakes[id.partition("::")[2]] > 1:
            item.user_properties.append(("casegate_namesake", True))
        if config.pluginmanager.hasplugin("rerunfailures"):  # versions that lack `force_reruns`
            item.add_marker(pytest.mark.flaky(reruns=0), append=False)
    chosen = choose(ids)
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = [item for item in items if item in chosen]


def pytest_collection_finish(session: pytest.Session) -> None:
    """List the tests that will run, so that any that do not are noticed."""
    planned = {junit_id(item): group_of(item) for item in session.items}
    (OUT / "casegate-collected.json").write_text(json.dumps(planned), encoding="utf-8")


def junit_id(item: pytest.Item) -> str:
    """Return the test's id as its JUnit entry spells it, without pytest-repeat's suffix."""
    address, bracket, parameters = item.nodeid.partition("[")
    file, *names = address.split("::")
    group = ".".join([re.sub(r"\.py$", "", file).replace("/", "."), *names[:-1]])
    id = f"{group}::{''.join(names[-1:])}{bracket}{parameters}"
    count = item.config.getoption("count", 1)
    return re.sub(rf"\[\d+-{count}\]$|-\d+-{count}(?=\]$)", "", id) if count != 1 else id


def choose(ids: dict[pytest.Item, str]) -> set[pytest.Item]:
    """Return the tests of this launch. A group is always run whole."""
    units = {item: group_of(item) or id for item, id in ids.items()}
    chosen = set(units.values())
    if "wanted" in PLAN:
        wanted = set(PLAN["wanted"])
        chosen = {units[item] for item, id in ids.items() if wanted & {id, id.partition("::")[2]}}
    elif "shard" in PLAN:
        (OUT / "casegate-size").write_text(str(len(set(ids.values()))), encoding="utf-8")
        index, count = PLAN["shard"]
        chosen = set(sorted(chosen)[index - 1 :: count])
    return {item for item, unit in units.items() if unit in chosen}


def group_of(item: pytest.Item) -> str | None:
    """Return a name shared by the tests that are marked as depending on each other."""
    marker = item.get_closest_marker("xdist_group")
    if marker:
        return str(marker.args[0] if marker.args else marker.kwargs.get("name", "default"))
    if any(marker.name in ORDERING_MARKERS for marker in item.iter_markers()):
        return item.nodeid.partition("::")[0]
    return None


def describe(item: pytest.Item) -> None:
    """Record the test's markers, group and parameters as properties."""
    tags = {marker.name for marker in item.iter_markers()} - RUNNING_MARKERS
    item.user_properties.extend(("tag", tag) for tag in sorted(tags))
    group = group_of(item)
    if group:
        item.user_properties.append(("casegate_group", group))
    parameters = {}
    for name, value in getattr(getattr(item, "callspec", None), "params", {}).items():
        if not name.startswith("__") and is_plain_data(value):
            parameters[name] = value
    if parameters:
        item.user_properties.append(("casegate_parameters", json.dumps(parameters)))


def is_plain_data(value: object) -> bool:
    try:
        json.dumps(value)
    except (TypeError, ValueError, RecursionError):
        return False
    return True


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
