"""Installs each real runner under .tools/, at the versions that its example pins."""

import hashlib
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

from tests.unit.runners.support import EXAMPLES

TOOLS = EXAMPLES.parent / ".tools" / "runners"
# The runners get a network with nothing but loopback; promptfoo calls home even when told not to.
OFFLINE = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "sh",
]


@cache
def install(example: str) -> Path:
    """Return the folder with the example's packages. A change of pins makes a new one."""
    (pins,) = [
        path
        for name in ("package.json", "requirements.txt")
        if (path := EXAMPLES / example / name).exists()
    ]
    folder = TOOLS / f"{example}-{hashlib.sha256(pins.read_bytes()).hexdigest()[:8]}"
    if not (folder / "installed").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        shutil.copy(pins, folder)
        if pins.name == "package.json":
            steps = [["npm", "install", "--silent", "--ignore-scripts", "--no-package-lock"]]
        else:
            steps = [
                ["uv", "venv", "--quiet", "--no-project", "--python", "python3.12", "venv"],
                [
                    "uv",
                    "pip",
                    "install",
                    "--quiet",
                    "--compile-bytecode",
                    "--python",
                    "venv",
                    "-r",
                    pins.name,
                ],
            ]
        for step in steps:
            subprocess.run(step, cwd=folder, check=True)
        (folder / "installed").touch()
    return folder


def environment(example: str, home: Path) -> dict[str, str]:
    path = os.pathsep.join([str(install(example) / "venv" / "bin"), os.environ["PATH"]])
    return {"PATH": path, "HOME": str(home), "LANG": "C.UTF-8"}
