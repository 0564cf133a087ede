from ipaddress import ip_address
from socket import AF_INET

import psutil
import pytest

from tests.real.browser import chromium, visit  # noqa: F401
from tests.real.project import export


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    """A missing tool must not look like a pass."""
    report = yield
    if report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = (
            "failed",
            f"Nothing may be skipped here: {call.excinfo.value}",
        )
    return report


@pytest.fixture(scope="session")
def offline():
    """Proves that the test needs no network, and keeps act's own look-ups on this machine."""
    addresses = [
        each.address
        for many in psutil.net_if_addrs().values()
        for each in many
        if each.family == AF_INET
    ]
    assert all(ip_address(address).is_loopback for address in addresses), (
        "Run this with `make test-offline`."
    )


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    return export(tmp_path_factory.mktemp("project"))
