"""A copy of the commit, as a job would check it out, with an environment to match."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gate.repo.git import Git
from gate.repo.project import Project
from gate.support.errors import Refusal
from gate.support.paths import CONFIG
from gate.support.secret_variables import is_secret

# What a machine needs in order to work and to install packages. No score should depend on it.
_OF_THE_MACHINE = re.compile(
    r"HOME|USER|LOGNAME|SHELL|LANG|LC_\w+|TERM|TZ|TMPDIR|TEMP|TMP|XDG_\w+|DO_NOT_TRACK"
    r"|SYSTEMROOT|COMSPEC|PATHEXT|USERPROFILE|APPDATA|LOCALAPPDATA|\w+_PROXY|SSL_CERT_\w+"
    r"|GIT_SSL_\w+|LD_LIBRARY_PATH"
    r"|\w+_CA_(?:BUNDLE|CERTS)|(?:PIP|UV|POETRY|NPM_CONFIG|PNPM|YARN|BUN|COREPACK|DOCKER)_\w+"
    r"|(?:PYENV|NVM|VOLTA|ASDF|MISE|CARGO|RUSTUP|JAVA)_\w+|GO(?:PATH|ROOT|PROXY)",
    re.IGNORECASE,
)
# These would send an install into the user's own environment.
_INSTALL_TARGETS = re.compile(r"UV_PROJECT\w*|PIP_(?:USER|TARGET|PREFIX)|\w+_PREFIX", re.IGNORECASE)
_PROGRAMS = "Scripts" if os.name == "nt" else "bin"


@dataclass(frozen=True)
class CleanCopy:
    root: Path
    scratch: Path  # holds the copy, and whatever is installed beside it

    def environment(self, machine: Mapping[str, str], original: Path) -> dict[str, str]:
        """Return the machine's own variables, with every install led into the scratch folder."""
        kept = {
            name: value
            for name, value in machine.items()
            if _OF_THE_MACHINE.fullmatch(name)
            and not _INSTALL_TARGETS.fullmatch(name)
            and not is_secret(name)
        }
        folders = machine.get("PATH", os.defpath).split(os.pathsep)
        outside = [folder for folder in folders if not Path(folder).is_relative_to(original)]
        tools = self.scratch / "tools"
        own = [self.scratch / "python" / _PROGRAMS, tools / "bin"]
        return kept | {
            "CI": "true",
            "PATH": os.pathsep.join([*map(str, own), *outside]),
            "NPM_CONFIG_PREFIX": str(tools),
            "PIPX_HOME": str(tools / "pipx"),
            "PIPX_BIN_DIR": str(tools / "bin"),
            "UV_TOOL_DIR": str(tools / "uv"),
            "UV_TOOL_BIN_DIR": str(tools / "bin"),
            "POETRY_VIRTUALENVS_CREATE": "true",
            "POETRY_VIRTUALENVS_PATH": str(tools / "poetry"),
        }

    def make_python(
        self, environment: Mapping[str, str], version: str | None, with_pip: bool
    ) -> None:
        """Make an empty Python environment, which stands for the job's own Python."""
        folder = self.scratch / "python"
        if (folder / _PROGRAMS / ("pip" if with_pip else "python")).exists():
            return
        outside = environment["PATH"].partition(os.pathsep)[2]
        names = [f"python{version}", "python3"] if version else ["python3"]
        found = (shutil.which(name, path=outside) for name in names)
        # A version manager has a program of each name, which fails for a version not in use.
        for python in (*filter(None, found), sys.executable):
            argv = [python, "-m", "venv", *([] if with_pip else ["--without-pip"]), str(folder)]
            done = subprocess.run(argv, cwd=self.root, env=environment, capture_output=True)
            if done.returncode == 0:
                return
        cause = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise Refusal(f"`python3 -m venv` failed, and doctor installs into one: {cause}")


@contextmanager
def clean_copy(project: Project) -> Iterator[CleanCopy]:
    """Yield a clone of the commit with the working tree's config, and delete it afterwards."""
    git, commit = project.git, project.tree.commit
    if git is None or commit is None:
        raise Refusal(
            "doctor tries a clean copy of the last commit, and there is none. Commit first."
        )
    top = git.line("rev-parse", "--show-toplevel") or str(project.root)
    with tempfile.TemporaryDirectory(prefix="casegate-doctor-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        clone = scratch / "repository"
        git.output("clone", "--quiet", "--shared", "--no-checkout", top, str(clone))
        Git(clone).output("checkout", "--quiet", "--detach", commit)
        root = clone / (git.line("rev-parse", "--show-prefix") or "")
        root.mkdir(parents=True, exist_ok=True)
        if config := project.tree.read(CONFIG):
            (root / CONFIG).write_bytes(config)
        yield CleanCopy(root, scratch)
