"""A Harbor agent and environment that need neither a model nor Docker."""

import asyncio
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from agent import answer
from harbor.agents.base import BaseAgent
from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

HARBOR_FOLDERS = re.compile(r"(?<![\w/.-])/(?:logs|tests|solution)\b")


class SupportAgent(BaseAgent):
    @staticmethod
    def name():
        return "support-agent"

    def version(self):
        return "1"

    async def setup(self, environment):
        pass

    async def run(self, instruction, environment, context):
        await environment.exec(f"echo {shlex.quote(answer(instruction))} > /logs/agent/reply.txt")


class FolderEnvironment(BaseEnvironment):
    """Runs commands on this machine, under a temporary folder. It isolates nothing."""

    sandbox = None

    @staticmethod
    def type():
        return "folder"

    @property
    def capabilities(self):
        return EnvironmentCapabilities()

    def _validate_definition(self):
        pass

    async def start(self, force_build):
        self.sandbox = tempfile.TemporaryDirectory()
        for name in ("agent", "verifier", "artifacts"):
            self.inside(f"/logs/{name}").mkdir(parents=True)

    async def stop(self, delete):
        if self.sandbox:
            self.sandbox.cleanup()

    def inside(self, path):
        return Path(f"{self.sandbox.name}/{path}")

    async def upload_file(self, source_path, target_path):
        copy(source_path, self.inside(target_path))

    async def download_file(self, source_path, target_path):
        copy(self.inside(source_path), target_path)

    async def upload_dir(self, source_dir, target_dir):
        copy(source_dir, self.inside(target_dir))

    async def download_dir(self, source_dir, target_dir):
        copy(self.inside(source_dir), target_dir)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        process = await asyncio.create_subprocess_shell(
            HARBOR_FOLDERS.sub(lambda folder: self.sandbox.name + folder[0], command),
            cwd=self.sandbox.name,
            env={"PATH": os.environ["PATH"], "SANDBOX": self.sandbox.name, **(env or {})},
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        stdout, stderr = await process.communicate()
        return ExecResult(
            stdout=stdout.decode(), stderr=stderr.decode(), return_code=process.returncode
        )


def copy(source, target):
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    if Path(source).is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)
    else:
        shutil.copy(source, target)
