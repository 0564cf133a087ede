"""A toy project in a real git repository, driven through the real command line."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, unquote

SUITE = (Path(__file__).parent / "toy_suite.py").read_text()
SOURCE = str(Path(__file__).parent.parent)
BASELINE = "evals/support/baseline.json"
GOOD = {"greeting": 1, "refund": 1, "warranty": 0, "billing": 1}
INPUTS = 'inputs = ["agent/**"]'


def agent(table, name="support"):
    return {f"agent/{name}.json": json.dumps(table)}


def priced(table, cost):
    return {
        name: {"score": score, "usage": {"agent": {"cost_usd": cost}}}
        for name, score in table.items()
    }


def commands_in(text):
    """The casegate commands that a report offers."""
    return re.findall(r"(?m)^ *(casegate accept .*)$", text)


@dataclass
class Toy:
    log: Path

    def config(self, *settings, name="support", flags=""):
        command = f"{sys.executable} -I -S evals/{name}/run.py {name} {self.log} {flags}".strip()
        return "\n".join(
            [f"[suites.{name}]", f'path = "evals/{name}"', f"command = '{command}'", *settings, ""]
        )

    def files(self, table=GOOD, *settings, name="support", flags=""):
        config = self.config(*settings, name=name, flags=flags)
        return {
            "casegate.toml": config,
            f"evals/{name}/run.py": SUITE,
            "README.md": "A toy.",
            **agent(table, name),
        }

    def _lines(self):
        return (
            [json.loads(line) for line in self.log.read_text().splitlines()]
            if self.log.exists()
            else []
        )

    @property
    def executed(self):
        return [case for case in self._lines() if case is not None]

    @property
    def launches(self):
        return self._lines().count(None)

    def reset(self):
        self.log.unlink(missing_ok=True)


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def suite(self):
        return self.json["suites"][0] if "suites" in self.json else self.json

    @property
    def cases(self):
        return {case["id"]: case for case in self.suite["cases"]}

    @property
    def changes(self):
        return {
            name: case["change"]
            for name, case in self.cases.items()
            if case["change"] != "unchanged"
        }


class Repo:
    def __init__(self, path, toy):
        self.path, self.toy = path, toy
        self.env = {
            "GIT_CONFIG_GLOBAL": os.devnull,
            "PYTHONPATH": SOURCE,
            "CASEGATE_DEBUG": "1",
            "BROWSER": "true",
        }
        self.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "Tests", f"GIT_{role}_EMAIL": "tests@example.invalid"}
        if not path.exists():
            path.mkdir()
            self.git("init", "-q", "-b", "main")

    def start(self, argv, env=None, **options):
        pipes = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "stdin": subprocess.PIPE,
            "text": True,
        }
        return subprocess.Popen(argv, cwd=self.path, env=self.env | (env or {}), **pipes, **options)

    def execute(self, argv, code, env=None, stdin="", **options):
        process = self.start(argv, env, **options)
        out, err = process.communicate(stdin, timeout=120)
        assert f'File "{SOURCE}/gate' not in err, err
        assert code is None or process.returncode == code, (
            f"exit {process.returncode}\n{out[-3000:]}\n{err[-3000:]}"
        )
        return Done(process.returncode, out, err)

    def git(self, *args):
        return self.execute(["git", *args], 0).out.strip()

    def __call__(self, *args, code=0, **options):
        return self.execute([sys.executable, "-m", "gate", *map(str, args)], code, **options)

    def paste(self, command):
        """Runs a report's command, and gives an acceptance the reason that it asks for."""
        if command.startswith("casegate accept") and "--reason" not in command:
            command += " --reason 'intended change'"
        return self.execute(
            ["sh", "-c", f'casegate() {{ {sys.executable} -m gate "$@"; }}; {command}'], 0
        )

    def check(self, code, *args, **options):
        return self("check", "-o", "json", *args, code=code, **options)

    def blocked(self, *args, **options):
        """What a check blocks on: each case with its change, and each rule's kind."""
        done = self.check(1, *args, **options)
        causes = {finding["kind"] for finding in done.json["blocks"]}
        for suite in done.json["suites"]:
            causes |= {finding["kind"] for finding in suite["blocks"]}
            blocking = (
                case for case in suite["cases"] + suite["baseline_edits"] if case["blocking"]
            )
            causes |= {f"{case['id']} {case['change']}" for case in blocking}
        return causes

    def write(self, files):
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.path / name).read_text()

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")

    def promote(self):
        self("run")
        self("baseline", "promote")
        self.commit()

    def gated(self, table=GOOD, *settings, trials=None, flags=""):
        """A baseline on main, and a branch to work on."""
        self.commit(self.toy.files(table, *settings, flags=flags))
        if trials:
            self("baseline", "calibrate", "--trials", trials)
            self.commit()
        else:
            self.promote()
        self.git("checkout", "-q", "-b", "change")
        self.toy.reset()
        return self

    def merge(self):
        self.commit()
        self.git("branch", "-f", "main", "HEAD")

    def edit_baseline(self, edit):
        document = json.loads(self.read(BASELINE))
        cases = {case["id"]: case for case in document["result"]["cases"]}
        edit(cases)
        document["result"]["cases"] = list(cases.values())
        self.commit({BASELINE: json.dumps(document)})

    @property
    def baseline(self):
        return entries(self.read(BASELINE))

    @property
    def records(self):
        return [
            json.loads(path.read_text()) for path in sorted(self.path.glob("eval-runs/*/run.json"))
        ]

    def unblock(self):
        """Pastes what the blocked check offers, and expects a pass."""
        offered = [
            command
            for command in commands_in(self("check", code=1).out)
            if "--rename" not in command
        ]
        assert offered
        for command in offered:
            self.paste(command)
        self.commit()
        return self.check(0)


def entries(baseline_text):
    return {case["id"]: case for case in json.loads(baseline_text)["result"]["cases"]}


def new_file_in(text, reason="intended change"):
    """What GitHub's new-file page shows for a report's one link: where, and the file to commit."""
    (link,) = re.findall(r"\]\((\S+/new/\S+)\)", text)
    assert len(link) <= 8191
    place, _, query = link.partition("?")
    fields = dict(parse_qsl(query, strict_parsing=True))
    assert fields["value"].splitlines()[1] == ' "reason": "",'
    content = fields["value"].replace('"reason": ""', f'"reason": "{reason}"', 1)
    return unquote(place), {fields["filename"]: content}
