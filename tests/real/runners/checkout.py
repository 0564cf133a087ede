"""An example, copied out as a repository of its own, with an agent that counts its calls."""

import json
import shutil
import subprocess
import tomllib
from pathlib import Path

from tests.real.runners.tools import OFFLINE, environment, install
from tests.unit.runners.support import EXAMPLES, drive

# Put before the agent's first statement. A file named `outage` makes it fail once.
_PYTHON_PROBE = """\
with open({calls!r}, "a") as calls:
        print(question.strip(), file=calls)
    if "refund" in question and (outage := __import__("pathlib").Path({outage!r})).exists():
        outage.unlink()
        raise ConnectionError("Connection reset by peer")
    topics = """
_NODE_PROBE = """\
const fs = process.getBuiltinModule("fs");
  fs.appendFileSync({calls!r}, question + "\\n");
  if (question.includes("refund") && fs.existsSync({outage!r})) {{
    fs.unlinkSync({outage!r});
    throw new Error("socket hang up");
  }}
  const topic = """


class Checkout:
    def __init__(self, example: str, folder: Path) -> None:
        self.example = example
        self.root = Path(shutil.copytree(EXAMPLES / example, folder / "repo"))
        self.env = environment(example, folder)
        self.outage = folder / "outage"
        self._calls = folder / "calls"
        self._calls.touch()
        self.suite = tomllib.loads((self.root / "casegate.toml").read_text())["suites"]["support"]
        (self.agent,) = self.root.rglob("agent.*")
        start, probe = (
            ("topics = ", _PYTHON_PROBE)
            if self.agent.suffix == ".py"
            else ("const topic = ", _NODE_PROBE)
        )
        self.replace(
            self.agent, start, probe.format(calls=str(self._calls), outage=str(self.outage))
        )
        if (modules := install(example) / "node_modules").exists():
            (folder / "node_modules").symlink_to(modules)
        self.git("init", "--initial-branch=main")
        self.commit()

    def git(self, *args: str) -> None:
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(
            ["git", *identity, *args], cwd=self.root, env=self.env, check=True, capture_output=True
        )

    def commit(self) -> None:
        self.git("add", "--all")
        self.git("commit", "--message=Change the suite")

    def replace(self, file: Path | str, old: str, new: str) -> None:
        text = (self.root / file).read_text()
        assert old in text
        (self.root / file).write_text(text.replace(old, new))

    def calls(self) -> list[str]:
        """The questions that the agent was asked since the last look."""
        asked = self._calls.read_text().splitlines()
        self._calls.write_text("")
        return asked

    def run(self, *argv: str) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            [*OFFLINE, *argv],
            cwd=self.root,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=900,
        )
        print(done.stdout, done.stderr)
        return done

    def check(self, *args: str) -> tuple[int, dict[str, dict]]:
        """The exit code of `casegate check`, and its cases by id."""
        done = self.run("casegate", "check", "-o", "json", *args)
        (suite,) = json.loads(done.stdout)["suites"]
        return done.returncode, {case["id"]: case for case in suite["cases"]}

    def launch(self, **fields):
        """One start of the runner, without the gate around it."""
        configured = {"command": self.suite.get("command"), "args": self.suite.get("args", ())}
        runner, path = self.suite["runner"], self.suite["path"]
        return drive(runner, self.root, path, prefix=OFFLINE, env=self.env, **(configured | fields))
