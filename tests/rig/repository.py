"""The bare git repository behind the loopback GitHub."""

import os
import subprocess
import tempfile
from pathlib import Path

Files = dict[str, str | bytes | None]
"""Paths and their new content; None deletes the file."""

NO_COMMIT = "0" * 40


class GitError(Exception):
    """A git command failed."""


def git(folder: Path, *arguments: str, stdin: bytes = b"", **env: str) -> bytes:
    """Run git, untouched by the developer's own configuration."""
    identity = {"NAME": "Test", "EMAIL": "test@example.com"}
    environment = {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        **{
            f"GIT_{role}_{key}": value
            for role in ("AUTHOR", "COMMITTER")
            for key, value in identity.items()
        },
        **env,
    }
    done = subprocess.run(
        ["git", *arguments], cwd=folder, input=stdin, capture_output=True, env=environment
    )
    if done.returncode:
        raise GitError(
            f"git {' '.join(arguments)}: {(done.stderr or done.stdout).decode(errors='replace')}"
        )
    return done.stdout


def files_in(folder: Path) -> Files:
    """A folder's files, ready to commit."""
    generated = {".git", "node_modules", "__pycache__", "eval-runs"}
    files: Files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - generated
        files |= {
            path.relative_to(folder).as_posix(): path.read_bytes()
            for path in map(Path(parent).joinpath, names)
        }
    return files


class Repository:
    """Objects and refs. It knows nothing of permissions or events."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--bare", "--template=", "--initial-branch=main")
        self.git("config", "uploadpack.allowAnySHA1InWant", "true")

    def git(self, *arguments: str, stdin: bytes = b"", **env: str) -> str:
        return git(self.path, *arguments, stdin=stdin, **env).decode().strip()

    def resolve(self, name: str, kind: str = "commit") -> str | None:
        """The object of that kind which a ref or sha leads to."""
        try:
            return self.git(
                "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{{kind}}}"
            )
        except GitError:
            return None

    def sha(self, name: str = "main") -> str:
        return self.git("rev-parse", "--verify", f"{name}^{{commit}}")

    def branches(self) -> dict[str, str]:
        """The commit of each branch, by ref."""
        listed = self.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads")
        return dict(line.split() for line in listed.splitlines())

    def read(self, ref: str, path: str) -> bytes | None:
        try:
            return git(self.path, "cat-file", "blob", f"{ref}:{path}")
        except GitError:
            return None

    def entries(self, tree: str, recursive: bool = False) -> list[dict]:
        """A tree's entries, as the API lists them."""
        entries = []
        for line in self.git("ls-tree", "-z", "-l", *["-r", "-t"] * recursive, tree).split("\0")[
            :-1
        ]:
            facts, path = line.split("\t", 1)
            mode, kind, sha, size = facts.split()
            entry = {"path": path, "mode": mode, "type": kind, "sha": sha}
            entries.append(entry | {"size": int(size)} if kind == "blob" else entry)
        return entries

    def changes(self, old: str, new: str) -> dict[str, str]:
        """Each changed path, as added, removed or modified."""
        fields = self.git("diff", "-z", "--name-status", "--no-renames", old, new).split("\0")[:-1]
        names = {"A": "added", "D": "removed"}
        return {
            path: names.get(letter, "modified")
            for letter, path in zip(fields[::2], fields[1::2], strict=True)
        }

    def is_ancestor(self, old: str, new: str) -> bool:
        return not self.git("rev-list", "-1", old, f"^{new}")

    def write_blob(self, content: str | bytes) -> str:
        return self.git(
            "hash-object",
            "-w",
            "--stdin",
            stdin=content.encode() if isinstance(content, str) else content,
        )

    def write_tree(self, base: str | None, entries: dict[str, tuple[str, str] | None]) -> str:
        """The base tree with each path set to a (mode, sha), or removed."""
        lines = [
            f"{' '.join(entry or ('0', NO_COMMIT))}\t{path}\0" for path, entry in entries.items()
        ]
        with tempfile.TemporaryDirectory() as scratch:
            index = f"{scratch}/index"
            self.git("read-tree", base or "--empty", GIT_INDEX_FILE=index)
            self.git(
                "update-index",
                "-z",
                "--index-info",
                stdin="".join(lines).encode(),
                GIT_INDEX_FILE=index,
            )
            return self.git("write-tree", GIT_INDEX_FILE=index)

    def write_commit(self, tree: str, parents: list[str], message: str, author: str) -> str:
        flags = [word for parent in parents for word in ("-p", parent)]
        return self.git("commit-tree", tree, *flags, stdin=message.encode(), GIT_AUTHOR_NAME=author)

    def commit_files(self, parent: str | None, files: Files, message: str, author: str) -> str:
        """Write a commit and move no ref. A file that starts with `#!` is executable."""
        entries = {
            path: None if content is None else (_mode(content), self.write_blob(content))
            for path, content in files.items()
        }
        return self.write_commit(
            self.write_tree(parent, entries), [parent] if parent else [], message, author
        )

    def merged_tree(self, base: str, head: str) -> str | None:
        """The tree of a merge, or None when it conflicts."""
        try:
            return self.git("merge-tree", "--write-tree", base, head)
        except GitError as error:
            if "CONFLICT" not in str(error):
                raise
            return None


def _mode(content: str | bytes) -> str:
    return "100755" if content[:2] in ("#!", b"#!") else "100644"
