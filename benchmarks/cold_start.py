"""Times what each action costs a job that has nothing cached. Run it with `make cold-start`.

Each start gates the support-agent example against the loopback GitHub. Wheels and base
images come from local disk, so a real job adds their download.
"""

import contextlib
import io
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.real import host, image
from tests.real.example import support_agent, worse_agent
from tests.real.project import export
from tests.rig.jobs import Job, Launcher, launch_from_source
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
    print(f"| {name} | {statistics.median(times):.1f} | {min(times):.1f} to {max(times):.1f} |", flush=True)


def main() -> None:
    print(f"| Step | Median of {REPEATS}, s | Range, s |\n|---|--:|--:|")
    report("The gate alone, already installed", lambda: seconds_to_gate(launch_from_source))
    with tempfile.TemporaryDirectory() as folder:
        launcher = host.step_of(export(Path(folder)))
        report("Host action: install and gate", lambda: seconds_to_gate(launcher))
    report("Container action: build the image", seconds_to_build)
    with image.Containers() as containers:
        report("Container action: gate", lambda: seconds_to_gate(containers))


if __name__ == "__main__":
    main()
