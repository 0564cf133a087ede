"""Plays one random story in a real repository, and holds each command to the model."""

import json
import random
import shlex
import sys
from collections import Counter
from pathlib import Path

from tests.cli.stories.model import Finding, Model, Outcome, Tree
from tests.toy import BASELINE, Repo, commands_in

SUITE = (Path(__file__).parent / "suite.py").read_text()
CASES = ("ant", "bee", "cat", "dog", "eel")
SCORES = (0, 0.5, 1, 1)
ENDINGS = ("exit", "raise", "die", "SIGTERM", "SIGINT", "SIGHUP", "SIGKILL", "SIGKILL")
STEPS = {
    "edit": 16,
    "undo": 5,
    "commit": 3,
    "switch": 5,
    "check": 12,
    "check_on_a_bad_day": 3,
    "check_old_run": 2,
    "run": 3,
    "accept": 3,
    "take_the_way_out": 6,
    "merge": 8,
    "promote": 5,
    "calibrate": 2,
    "remake_the_baseline": 1,
}


class Story:
    def __init__(self, seed, folder, casegate):
        self.random, self.folder, self._casegate = random.Random(seed), folder, casegate
        self.repo, self.model = Repo(folder / "repo", None), Model()
        self.has_inputs = self.random.random() < 0.75
        self.told, self.counts = [], Counter()
        self._commits, self._earlier = {}, []
        self._risk = 0.35
        self._last_case = CASES[0]  # edits come back to it, so that its acceptances are tried

    def play(self, steps):
        try:
            self.begin()
            for step in self.random.choices(list(STEPS), list(STEPS.values()), k=steps):
                self.counts["steps"] += 1
                getattr(self, step)()
        except Finding as finding:
            output = (self.folder / "output").read_text()
            raise Finding("\n".join([str(finding), *self.told, output])) from None

    def begin(self):
        config = [
            "[suites.support]",
            'path = "evals/support"',
            f"command = '{sys.executable} -I -S evals/support/run.py'",
            f"retry_errors = {self.random.choice([0, 1])}",
            'inputs = ["agent/**"]' if self.has_inputs else "",
        ]
        files = {"casegate.toml": "\n".join(config), "evals/support/run.py": SUITE}
        files |= {f"agent/cases/{case}": "1 v1" for case in CASES[:3]}
        self.repo.commit(files | {"agent/prompt": "0", "README.md": "0"})
        self.told.append(f"{', '.join(CASES[:3])} score 1; {', '.join(config[3:])}")
        if self.random.random() < 0.25:
            self.calibrate(may_fail=False)
        else:
            self.promote(may_fail=False)

    # What a person does.

    def edit(self):
        self._leave_main()
        cases, pick = self.tree().cases, self.random.choice
        case = self._last_case = pick([pick(CASES), pick(sorted(cases)), self._last_case])
        score, definition = cases.get(case, Outcome(1, "v1"))
        file = f"agent/cases/{case}"
        edits = [(file, f"{pick(SCORES)} {definition}")] * 3 + [
            (file, f"{score / 2} {definition}"),
            (file, f"{pick([score, score, 0])} {pick(['v1', 'v2', 'v3'])}"),
            (pick(["agent/prompt", "README.md"]), pick("012")),
        ]
        if case in cases and len(cases) > 2:
            edits.append((file, None))
        self._write(*pick(edits))

    def undo(self):
        """Put back what a case was before some earlier edit, on whichever branch."""
        if self._earlier:
            self._leave_main()
            self._write(*self.random.choice(self._earlier[-4:]))

    def commit(self):
        if self.repo.git("status", "--porcelain"):
            self.told.append("commit")
            self.repo.commit()

    def switch(self):
        self.commit()
        self._git("checkout", "-q", self.random.choice(self._branches()))

    def check(self, may_fail=True):
        tree, base = self.tree(), self.base()
        code, output, paid, fault = self._measure(["check"], may_fail)
        if fault != "edit":
            self.model.judge_price(tree, base, paid)
            self.model.record(tree, paid, fault == "SIGKILL")
        self.model.judge_check(tree, base, code, disturbed=bool(fault))
        if not fault:
            self.model.settle(tree, base)
        self.counts[f"checks with exit {code}" if code >= 0 else "checks killed"] += 1
        return code, output

    def check_on_a_bad_day(self):
        """Change the prompt, and check it through one fault after another."""
        self._leave_main()
        self._write("agent/prompt", f"step {self.counts['steps']}")
        usual, self._risk = self._risk, 1
        for _ in range(2):
            self.check()
        self._risk = usual
        self.check(may_fail=False)

    def check_old_run(self):
        runs = sorted(self.repo.path.glob("eval-runs/*/run.json"))
        run = runs[int(self.random.random() * len(runs))].parent.name
        code, *_ = self._record(["check", "--run", run], may_fail=False)
        self.model.judge_check(self.tree(), self.base(), code, disturbed=True)

    def run(self):
        if self.random.random() < 0.5:
            self._measure(["run", "--agent", "oracle"], may_fail=False)
        else:
            self._record(["run"], may_fail=True)

    def accept(self):
        self._leave_main()
        subjects = [["--all", kind] for kind in ("regressed", "removed", "redefined")]
        subject = self.random.choice([*subjects, *([case] for case in CASES[:3])])
        self._accept(["accept", *subject])

    def take_the_way_out(self):
        code, output = self.check(may_fail=False)
        if code != 1 or self._branch() == "main":
            return
        for command in commands_in(output):
            words = shlex.split(command.partition(" --reason")[0])[1:]
            if "--rename" not in words:
                self._accept(words)
        if self.check(may_fail=False)[0] != 0:
            raise Finding("no way out: it blocks after every printed command was pasted")

    def merge(self):
        """Bring the branch up to date, and merge it if the gate lets it through."""
        branch = self._branch()
        if branch == "main":
            return
        self.commit()
        self.model.touch_files()
        if self.repo.execute(["git", "merge", "-q", "-m", "Update", "main"], None).code:
            self.repo.git("merge", "--abort")
            return
        self.told.append("git merge main")
        if len(self.tree().cases) < 2:
            self._write(f"agent/cases/{self.random.choice(CASES)}", "1 v1")
        elif self.check()[0] == 0:
            self._git("checkout", "-q", "-B", "main")
            self.repo.git("branch", "-D", branch)
            self.counts["merges"] += 1
            if self.random.random() < 0.5:
                self.promote()

    def promote(self, may_fail=True):
        self.commit()
        is_sure = False
        if not may_fail or self.random.random() < 0.7:
            is_sure = not self._record(["run"], may_fail)[-1]
        self._new_baseline(["baseline", "promote"], may_fail=False, is_sure=is_sure)

    def calibrate(self, may_fail=True):
        self.commit()
        self._new_baseline(["baseline", "calibrate", "--trials", "4"], may_fail, is_sure=True)

    def remake_the_baseline(self):
        self._leave_main()
        self.commit()
        self._git("rm", "-q", BASELINE)
        self.promote(may_fail=False)
        if not self.tree().baseline:
            self._git("revert", "--no-edit", "HEAD")

    # What is there.

    def tree(self):
        root = self.repo.path
        found = [*root.glob("agent/**/*"), *root.glob(".casegate/accepted/*")]
        found += [root / "README.md", root / BASELINE]
        return self._as_tree(
            {
                file.relative_to(root).as_posix(): file.read_text()
                for file in found
                if file.is_file()
            }
        )

    def base(self):
        commit = self.repo.git("merge-base", "main", "HEAD")
        if commit not in self._commits:
            files = {}
            for line in self.repo.execute(["git", "grep", "-z", "", commit], 0).out.splitlines():
                name, _, text = line.removeprefix(f"{commit}:").partition("\0")
                files[name] = f"{files.get(name, '')}{text}\n"
            self._commits[commit] = self._as_tree(files)
        return self._commits[commit]

    def _as_tree(self, files):
        files = {name: text.strip() for name, text in sorted(files.items())}
        cases = {
            Path(name).name: Outcome(float(text.split()[0]), text.split()[1])
            for name, text in files.items()
            if name.startswith("agent/cases/")
        }
        inputs = ("agent/",) if self.has_inputs else ("agent/", "README.md")
        state = str([file for file in files.items() if file[0].startswith(inputs)])
        accepted = frozenset(name for name in files if name.startswith(".casegate/accepted/"))
        return Tree(cases, state, files.get(BASELINE, ""), accepted)

    def _branch(self):
        return self.repo.read(".git/HEAD").strip().removeprefix("ref: refs/heads/")

    def _branches(self):
        return self.repo.git("branch", "--format=%(refname:short)").split()

    # How it is done.

    def _git(self, *args):
        self.told.append(f"git {' '.join(args)}")
        self.repo.git(*args)
        self.model.touch_files()

    def _leave_main(self):
        if self._branch() == "main":
            self._git("checkout", "-q", "-b", f"change-{self.counts['steps']}")

    def _write(self, name, text):
        if (self.repo.path / name).exists():
            self._earlier.append((name, self.repo.read(name)))
        self.told.append(f"write {name}: {text}")
        self.repo.write({name: text})
        self.model.touch_files()
        if self.random.random() < 0.6:
            self.commit()

    def _fault(self):
        cases = sorted(self.tree().cases)
        kind = self.random.choice([*ENDINGS, "error", "error", "outage", "edit", "edit"])
        tracked = self.repo.git("ls-files", "agent/cases").split()
        editable = [name for name in tracked if Path(name).name in cases]
        if kind != "edit" or not editable:
            kind = kind.replace("edit", "error")
            return {"kind": kind, "cases": self.random.sample(cases, self.random.choice([1, 1, 2]))}
        file = self.random.choice(editable)
        text = self.repo.read(file)
        other = "0 v1" if text.startswith("1") else "1 v1"
        return {
            "kind": kind,
            "file": file,
            "text": other,
            "undo": self.random.choice([text, "", ""]),
        }

    def _measure(self, args, may_fail):
        """Return the exit code, the output, the cases paid for, and the fault that hit."""
        fault = self._fault() if may_fail and self.random.random() < self._risk else {}
        (self.folder / "fault.json").write_text(json.dumps(fault))
        (self.folder / "ledger").write_text("")
        before = {fault["file"]: self.repo.read(fault["file"])} if "file" in fault else {}
        code, output = self._casegate(args, self.repo.path, self.repo.env)
        ledger = (self.folder / "ledger").read_text().splitlines()
        paid = [line.split()[1] for line in ledger if line.startswith("paid")]
        hit = "fault" in ledger or (before and ledger)
        if hit and before:
            self.model.touch_files()
        if hit:
            self.repo.write(before)
            self.counts[f"faults: {fault['kind']}"] += 1
        self.counts["commands"] += 1
        self.told.append(
            f"casegate {shlex.join(args)} -> {code}, paid {paid} {(hit and fault) or ''}"
        )
        if "A fault in casegate" in output or "/gate/cli/main.py" in output:
            raise Finding("crash: casegate itself failed")
        return code, output, paid, fault["kind"] if hit else None

    def _record(self, args, may_fail):
        code, _, paid, fault = self._measure(args, may_fail)
        if args == ["run"] and fault != "edit" and self.model.unmeasured(self.tree()):
            self.model.judge_price(self.tree(), self.base(), paid)
        if fault != "edit":
            self.model.record(self.tree(), paid, fault == "SIGKILL")
        return code, fault

    def _accept(self, words):
        tree, base = self.tree(), self.base()
        self._measure([*words, "--reason", "The story says so"], may_fail=False)
        for name in self.tree().acceptances - tree.acceptances:
            text = self.repo.read(name)
            named = [case for case in CASES if f'"{case}"' in text]
            self.model.accept(name, named, tree, base)
            self.counts["acceptances"] += 1

    def _new_baseline(self, args, may_fail, is_sure):
        tree, base = self.tree(), self.base()
        code, fault = self._record(args, may_fail)
        text = self.tree().baseline
        if code and is_sure and not fault and self.model.must_pass(tree, base):
            raise Finding(f"refused: exit {code} for a whole run that is no worse, or accepted")
        if code == 0 or text != tree.baseline:
            entries = json.loads(text)["result"]["cases"]
            levels = {one["id"]: Outcome(one["score"], one["fingerprint"]) for one in entries}
            self.model.promote(tree, base, text, levels)
            self.counts[f"baseline {args[1]}"] += 1
            self.commit()
