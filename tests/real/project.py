"""This project as users get it, and what `make test-real` installed for it."""

import shutil
from pathlib import Path

from tests.rig.jobs import PROJECT
from tests.rig.repository import git

TOOLS = PROJECT / ".tools"
OFFLINE_PIP = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(TOOLS / "wheels")}


def export(folder: Path) -> Path:
    """Copy the working tree, without what git ignores, into a repository of its own."""
    listed = git(
        PROJECT, "-c", f"safe.directory={PROJECT}", "ls-files", "-z", "-co", "--exclude-standard"
    )
    for name in listed.decode().split("\0"):
        if (PROJECT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, folder / name)
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Export")
    return folder
