"""Times what each action costs a job that has nothing cached. Run it with `make cold-start`.

Each start gates the support-agent example against the loopback GitHub. The host action downloads
from the package index. The image's wheels and base images come from local disk, so a real job adds
their download.
"""

import contextlib
import io
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.real import host, image
from tests.real.example import support_agent, worse_agent
from tests.real.project import TOOLS, export
from tests.rig.jobs import PROJECT, Job, Launcher, launch_from_source
from tests.rig.world import World

REPEATS = 3


def seconds_to_build() -> float:
    start = time.perf_counter()
    image.build()
    return time.perf_counter() - start


def seconds_to_gate(launcher: Launcher) -> float:
    """From the start of the step's process, which leaves out buildah's slow copy of the image."""
    starts = []

    def timed(job: Job, variables: dict[str, str]) -> tuple[list[str], dict[str, str]]:
        launch = launcher(job, variables)
        starts.append(time.perf_counter())
        return launch

    with tempfile.TemporaryDirectory() as folder, World(Path(folder)) as world:
        world.launcher = timed
        world.commit(support_agent())
        event = world.open_pull_request(worse_agent()).event
        with contextlib.redirect_stdout(io.StringIO()):
            step = world.action(event)
        seconds = time.perf_counter() - starts[0]
    if step.outputs.get("verdict") != "block":
        raise SystemExit(f"The gate did not do its job:\n{step.log}")
    return seconds


def report(name: str, measure: Callable[[], float]) -> None:
    times = [measure() for _ in range(REPEATS)]
    print(
        f"| {name} | {statistics.median(times):.1f} | {min(times):.1f} to {max(times):.1f} |",
        flush=True,
    )


def report_host_action(project: Path, toolchain: Path) -> None:
    """Most of the time is pip's, and depends on its version."""
    version = subprocess.check_output(
        [toolchain / "python3", "-m", "pip", "--version"], text=True
    ).split()[1]
    settings = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
    launcher = host.step_of(
        project, settings | {"PATH": f"{toolchain}{os.pathsep}{os.environ['PATH']}"}
    )
    report(f"Host action: install and gate, pip {version}", lambda: seconds_to_gate(launcher))


def main() -> None:
    print(f"| Step | Median of {REPEATS}, s | Range, s |\n|---|--:|--:|")
    report("The gate alone, already installed", lambda: seconds_to_gate(launch_from_source))
    with tempfile.TemporaryDirectory() as folder:
        project = export(Path(folder))
        for toolchain in (TOOLS / "conda" / "bin", PROJECT / ".venv" / "bin"):
            report_host_action(project, toolchain)
    report("Container action: build the image", seconds_to_build)
    with image.Containers() as containers:
        report("Container action: gate", lambda: seconds_to_gate(containers))


if __name__ == "__main__":
    main()
