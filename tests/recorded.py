"""The toy project with a history on main, whose baseline.json nobody commits."""

import json

from tests.toy import INPUTS

BRANCH = "casegate/history"
STATE = "suites/support/state.json"
STEADY = dict.fromkeys(("greeting", "refund", "billing", "shipping", "tone", "limits"), 1)
TABLE = STEADY | {"warranty": 0}


def update(repo, code=0, *args):
    return repo("baseline", "update", "-o", "json", *args, code=code)


def start(repo, table=TABLE, *settings):
    """Main has a history, and nobody commits its baseline.json."""
    repo.commit(repo.toy.files(table, INPUTS, *settings))
    update(repo)
    forget_the_file(repo)
    repo.toy.reset()
    return repo


def forget_the_file(repo):
    repo.git("clean", "-fdq")
    repo.git("checkout", "-q", ".")


def merge(repo, files, code=0):
    repo.git("checkout", "-q", "main")
    repo.commit(files)
    done = update(repo, code)
    forget_the_file(repo)
    return done


def propose(repo, files, branch="change", base="main"):
    repo.git("checkout", "-q", "-B", branch, base)
    repo.commit(files)


def prompt(text):
    return {"agent/prompt.txt": text}


def drift(repo, table):
    repo.toy.log.with_suffix(".drift").write_text(json.dumps(table))


def ask(repo, code, *cases, controls=()):
    branch = repo.git("branch", "--show-current")
    repo.git("checkout", "-q", "main")
    done = update(repo, code, *controls, *(f"--case={name}" for name in cases))
    forget_the_file(repo)
    repo.git("checkout", "-q", branch)
    return done


def state(repo):
    return json.loads(repo.git("show", f"{BRANCH}:{STATE}"))


def histories(repo):
    return {case["id"]: case.get("history") for case in state(repo)["baseline"]["result"]["cases"]}


def edit_branch(repo, files):
    branch = repo.git("branch", "--show-current")
    repo.git("checkout", "-q", BRANCH)
    repo.write(files)
    repo.git("add", "--all", *files)
    repo.git("commit", "-qm", "Edit")
    repo.git("checkout", "-q", branch)


def age(repo, **facts):
    """Make the evidence of every known regression old."""
    document = state(repo)
    for known in document["facts"]["known"].values():
        known["measured_at"] = "2020-01-01T00:00:00+00:00"
    document["facts"] |= facts
    edit_branch(repo, {STATE: json.dumps(document)})
