"""Times each reader on a suite with long transcripts, and on one ten times its size.

python -m benchmarks.readers
"""

import json
import platform
import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gate.runners import reading as results

SAMPLES = Path(__file__).parents[1] / "tests" / "unit" / "runners" / "samples"
SIZES = (200, 2_000)
TURN = "The agent looks up the order, reads the policy and explains what it found. " * 7
TURNS = 40  # about 20 KB a case
MESSAGES = [{"role": "assistant", "content": TURN}] * TURNS
TEXT = "\n".join([TURN] * TURNS)


def sample(name: str) -> Any:
    return json.loads((SAMPLES / name).read_text(encoding="utf-8"))


def save(path: Path, document: object) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document), encoding="utf-8")
    return path


def command(folder: Path, names: list[str]) -> Path:
    lines = (json.dumps({"id": name, "score": 1, "output": TEXT}) + "\n" for name in names)
    (folder / "results.jsonl").write_text("".join(lines))
    return folder / "results.jsonl"


def vitest(folder: Path, names: list[str]) -> Path:
    report = sample("vitest/base.json")
    file = report["testResults"][0]
    test = file["assertionResults"][0]
    test["meta"]["harness"]["run"]["session"]["events"] = MESSAGES
    file["assertionResults"] = [test | {"title": name} for name in names]
    return save(folder / "vitest.json", report)


def harbor(folder: Path, names: list[str]) -> Path:
    (trial,) = SAMPLES.glob("harbor/special/rewardkit-judge__*")
    result = json.loads((trial / "result.json").read_text())
    for name in names:
        shutil.copytree(trial, folder / name)
        save(folder / name / "result.json", result | {"task_name": name, "task_id": {"path": name}})
        save(
            folder / name / "agent/trajectory.json",
            {"steps": [{"source": "agent", "message": TURN}] * TURNS},
        )
    return save(folder / "result.json", {"n_total_trials": len(names)}).parent


def promptfoo(folder: Path, names: list[str]) -> Path:
    output = sample("promptfoo/base.json")
    row = output["results"]["results"][0]
    row["response"]["output"] = TEXT
    output["results"]["results"] = [
        row | {"testCase": row["testCase"] | {"description": name}} for name in names
    ]
    return save(folder / "promptfoo.json", output)


def inspect_log(names: list[str]) -> Any:
    log = sample("inspect/base.json")
    log["eval"]["dataset"]["sample_ids"] = names
    return log | {
        "samples": [log["samples"][0] | {"id": name, "messages": MESSAGES} for name in names]
    }


def inspect_json(folder: Path, names: list[str]) -> Path:
    return save(folder / "log.json", inspect_log(names))


def inspect_eval(folder: Path, names: list[str]) -> Path:
    log = inspect_log(names)
    with zipfile.ZipFile(folder / "log.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        for each in log.pop("samples"):
            archive.writestr(f"samples/{each['id']}_epoch_1.json", json.dumps(each))
        archive.writestr("header.json", json.dumps(log))
    return folder / "log.eval"


def pydantic_evals(folder: Path, names: list[str]) -> Path:
    report = sample("pydantic-evals/base.json")
    report["cases"] = [report["cases"][0] | {"name": name, "output": TEXT} for name in names]
    return save(folder / "report.json", report)


def junit(folder: Path, names: list[str], suite: str = "evals", text: str = TEXT) -> Path:
    tests = (
        f'<testcase classname="a" name="{name}"><system-out>{text}</system-out></testcase>'
        for name in names
    )
    (folder / "run.xml").write_text(f'<testsuite name="{suite}">{"".join(tests)}</testsuite>')
    return folder / "run.xml"


def pytest(folder: Path, names: list[str]) -> Path:
    return junit(folder, names, "pytest")


def deepeval(folder: Path, names: list[str]) -> Path:
    junit(folder, names, "pytest", "")
    test_run = sample("deepeval/base.json")
    test_run["testCases"] = [
        test_run["testCases"][0] | {"name": name, "actualOutput": TEXT} for name in names
    ]
    return save(folder / "test_run.json", test_run)


def seconds(build: Callable[[Path, list[str]], Path], size: int) -> float:
    """Return the best time of three readings, each with validation and redaction."""
    with tempfile.TemporaryDirectory() as folder:
        path = build(Path(folder), [f"case-{number}" for number in range(size)])
        times = []
        for _ in range(3):
            start = time.perf_counter()
            (run,) = results.read_path(path, Path(folder))
            times.append(time.perf_counter() - start)
            assert sum(case["complete"] is True for case in run.cases) == size
    return min(times)


def main() -> None:
    machine = f"Python {platform.python_version()} on {platform.machine()}"
    print(f"{machine}, {len(TEXT) // 1000} KB of transcript a case.\n")
    print(f"| reader | {SIZES[0]:,} cases | {SIZES[1]:,} cases | growth |\n|---|--:|--:|--:|")
    builders = (
        command,
        vitest,
        harbor,
        promptfoo,
        inspect_json,
        inspect_eval,
        pytest,
        deepeval,
        pydantic_evals,
        junit,
    )
    for build in builders:
        small, large = (seconds(build, size) for size in SIZES)
        name = build.__name__.replace("inspect_", "inspect .").replace("_", "-")
        print(
            f"| {name} | {small * 1000:,.0f} ms | {large * 1000:,.0f} ms | {large / small:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
