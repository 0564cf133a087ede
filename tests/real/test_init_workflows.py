"""What `casegate init` writes passes the workflow linters."""

import subprocess

import pytest

from tests.hosted import ACTION


@pytest.mark.parametrize(
    "options", [[], ["--action", ACTION, "--shards", "3", "--report-only"]], ids=["plain", "full"]
)
@pytest.mark.parametrize(
    "other_files", [{}, {"go.mod": "", "package.json": "{}"}], ids=["container", "host"]
)
def test_actionlint_and_zizmor_find_nothing(repo, toy, options, other_files):
    settings = (
        ['env = ["MODEL"]', 'secrets = ["OPENAI_API_KEY"]', "require_review = true"]
        if options
        else []
    )
    repo.commit(toy.files({"a": 1}, *settings) | other_files)
    repo("init", "--yes", *options)
    assert len(list(repo.path.glob(".github/workflows/*"))) == 4
    for linter in (["actionlint"], ["zizmor", "--offline", "."]):
        done = subprocess.run(linter, cwd=repo.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
