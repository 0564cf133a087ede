"""The stories' suite. Each file in agent/cases holds a case's score and its definition.

../fault.json says what goes wrong, and ../ledger gets a line for each launch and paid execution.
"""

import json
import os
import signal
import sys
import time


def read(path):
    with open(path) as file:  # noqa: PTH123 (pathlib would double this script's start-up time)
        return file.read()


def write(path, text, mode="w"):
    with open(path, mode) as file:  # noqa: PTH123
        file.write(text)


fault = json.loads(read("../fault.json"))
kind = fault.get("kind")
if kind == "edit":  # someone changes a file just after the launch
    write(fault["file"], fault["text"])
agent = os.environ.get("CASEGATE_AGENT")
table = {name: read(f"agent/cases/{name}").split() for name in sorted(os.listdir("agent/cases"))}  # noqa: PTH208
if kind == "edit" and fault["undo"]:
    write("../ledger", "fault\n", "a")
    time.sleep(10)  # casegate should notice, and end this process, long before
    write(fault["file"], fault["undo"])
names = json.loads(read(os.environ["CASEGATE_CASES"])) if "CASEGATE_CASES" in os.environ else table
if "CASEGATE_FINISHED" in os.environ:
    names = [
        name for name in names if name not in json.loads(read(os.environ["CASEGATE_FINISHED"]))
    ]

write("../ledger", "launch\n", "a")
for name in names:
    if name not in table:
        continue
    score, definition = table[name]
    case = {"id": name, "score": 1 if agent else float(score), "fingerprint": definition}
    if name in fault.get("cases", ()):
        write("../ledger", "fault\n", "a")
        if kind == "exit":
            sys.exit(1)
        if kind == "raise":
            raise KeyError("The agent crashed")
        if kind == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if kind.startswith("SIG"):
            os.kill(int(os.environ["CASEGATE_PID"]), signal.Signals[kind])
            time.sleep(20)
            sys.exit(1)
        case = {"id": name, "error": "JSONDecodeError"}
        if kind == "outage":
            case = {"id": name, "error": "ConnectionError", "retryable": True}
    else:
        write("../ledger", f"paid {name}\n", "a")
    write(os.environ["CASEGATE_OUTPUT"], json.dumps(case) + "\n", "a")
