"""Gives back the files that a container made as root."""

import os
from contextlib import suppress
from pathlib import Path

_MOUNTED = (Path("/github/home"), Path("/github/runner_temp"))


def return_files(workspace: Path, since: float) -> None:
    """Give root's new files to the workspace's owner. They would break its next checkout."""
    owner = workspace.stat()
    if not hasattr(os, "geteuid") or os.geteuid() != 0 or owner.st_uid == 0:
        return
    for folder in (workspace, *_MOUNTED):
        for parent, subfolders, files in os.walk(folder):
            for name in subfolders + files:
                path = Path(parent, name)
                with suppress(OSError):
                    facts = path.lstat()
                    if facts.st_uid == 0 and facts.st_ctime >= since:
                        os.lchown(path, owner.st_uid, owner.st_gid)
