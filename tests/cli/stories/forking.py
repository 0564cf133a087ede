"""Runs casegate's command line in forks of a process that has imported it, which is far quicker."""

import gc
import json
import os
import pkgutil
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path


class Casegate:
    def __init__(self, source):
        self._server = subprocess.Popen(
            [sys.executable, "-P", __file__],
            env=os.environ | {"PYTHONPATH": str(source)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __call__(self, args, folder, env):
        """Return the exit code and all output. The command's process id is in CASEGATE_PID."""
        output = folder.parent / "output"
        output.unlink(missing_ok=True)
        request = {"args": args, "folder": str(folder), "env": env, "output": str(output)}
        print(json.dumps(request), file=self._server.stdin, flush=True)
        return int(self._server.stdout.readline()), output.read_text()

    def close(self):
        self._server.communicate()


def _serve():
    import gate
    from gate.cli.main import main

    for module in pkgutil.walk_packages(gate.__path__, "gate."):
        if not module.name.endswith(("__main__", "driver", "plugin")):
            with suppress(ImportError):
                import_module(module.name)
    # What casegate loads only when it needs it.
    for name in ("filelock", "hashlib", "pathspec", "tomllib"):
        import_module(name)
    import_module("pydantic").TypeAdapter(list[int])
    gc.freeze()
    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        else:
            _become(main, **json.loads(line))


def _become(main, args, folder, env, output):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env, CASEGATE_PID=str(os.getpid()))
    with Path(os.devnull).open() as nothing, Path(output).open("a") as log:
        for number, file in enumerate((nothing, log, log)):
            os.dup2(file.fileno(), number)
    sys.argv = ["casegate", *args]
    try:
        main()
    except SystemExit as exit:
        sys.stdout.flush()
        os._exit(exit.code or 0)  # Python's own clean-up takes longer than most commands


if __name__ == "__main__":
    _serve()
