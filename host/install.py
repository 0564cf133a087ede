"""Installs casegate and its pinned dependencies in a private environment, and prints its Python.

Both actions use it. It runs on any Python 3.11+, so it imports only the standard library.
"""

import argparse
import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]

# pip keeps the job's index and certificates, but not its ideas on what to install and where.
PIP_OVERRIDES = {"PIP_USER": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_CONSTRAINT": os.devnull}
PIP_IGNORED = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PYTHONPATH", "PYTHONHOME")


def folder_of(environment: Path, kind: str) -> Path:
    return Path(
        sysconfig.get_path(kind, "venv", {"base": str(environment), "platbase": str(environment)})
    )


def python_of(environment: Path) -> Path:
    return folder_of(environment, "scripts") / ("python.exe" if os.name == "nt" else "python")


def pip_command(environment: Path) -> list[str]:
    """Return a command that runs pip for the environment: the machine's own pip, to save time."""
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-I", "-m", "pip", "--python", str(python_of(environment))]
    subprocess.run([python_of(environment), "-I", "-m", "ensurepip"], check=True, stdout=sys.stderr)
    return [str(python_of(environment)), "-I", "-m", "pip"]


def install(environment: Path, compile_bytecode: bool) -> None:
    venv.create(environment, clear=True, symlinks=os.name != "nt")
    options = [
        "--quiet",
        "--disable-pip-version-check",
        "--no-input",
        "--no-warn-script-location",
        "--no-compile",
    ]
    pinned = [
        "--no-deps",
        "--require-hashes",
        "--only-binary",
        ":all:",
        "-r",
        str(SOURCE / "requirements.txt"),
    ]
    variables = {
        name: value for name, value in os.environ.items() if name not in PIP_IGNORED
    } | PIP_OVERRIDES
    subprocess.run(
        [*pip_command(environment), "install", *options, *pinned],
        check=True,
        stdout=sys.stderr,
        env=variables,
    )
    packages = folder_of(environment, "purelib")
    shutil.copytree(
        SOURCE / "gate", packages / "gate", ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copytree(SOURCE / "templates", packages / "gate" / "templates")
    if compile_bytecode:
        # The official Python images have no bytecode for the standard library. An import writes it.
        subprocess.run(
            [python_of(environment), "-I", "-m", "compileall", "-q", "-j0", packages], check=True
        )
        subprocess.run(
            [python_of(environment), "-I", "-c", "import gate.action.main, gate.github.client"],
            check=True,
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path)
    parser.add_argument(
        "--compile",
        action="store_true",
        help="compile bytecode now, for an image that runs many times",
    )
    arguments = parser.parse_args()
    # A job that uses the action again, at the same version, finds it installed.
    receipt = arguments.environment / "installed-from"
    if not receipt.exists() or receipt.read_bytes() != bytes(SOURCE):
        try:
            install(arguments.environment, arguments.compile)
        except subprocess.CalledProcessError:
            print(
                "::error title=casegate::Could not install casegate's dependencies for "
                f"{sys.executable}. The reason is above. Check that pip can reach a package index, "
                "or add actions/setup-python first.",
                file=sys.stderr,
            )
            return 2
        receipt.write_bytes(bytes(SOURCE))
    print(python_of(arguments.environment).as_posix(), end="")
    return 0


if __name__ == "__main__":
    sys.exit(main())
