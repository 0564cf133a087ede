"""Random stories through the command line and git, held to a model of the truth.

STORIES=500 plays more of them, and STORIES_SOURCE=PATH plays them against another checkout.
"""

import os

import pytest

from tests.cli.stories.forking import Casegate
from tests.cli.stories.model import Finding
from tests.cli.stories.story import Story
from tests.toy import SOURCE

STORIES = int(os.environ.get("STORIES", 8))
STEPS = 30

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the stories need fork and signals")


@pytest.fixture(scope="module")
def casegate():
    casegate = Casegate(os.environ.get("STORIES_SOURCE", SOURCE))
    yield casegate
    casegate.close()


@pytest.mark.parametrize("seed", range(STORIES))
def test_no_story_passes_wrongly_blocks_wrongly_or_pays_twice(seed, tmp_path, casegate):
    story = Story(seed, tmp_path, casegate)
    story.play(STEPS)
    assert story.counts["steps"] == STEPS


@pytest.mark.parametrize(
    ("finding", "exit_code"), [("wrong pass", 0), ("wrong block", 1), ("paid twice", None)]
)
def test_the_model_catches_a_gate_that_is_wrong(tmp_path, casegate, finding, exit_code):
    def wrong(args, folder, env):
        if args[0] == "check" and exit_code is None:
            (folder / "eval-runs").rename(tmp_path / os.urandom(4).hex())
        code, output = casegate(args, folder, env)
        return code if args[0] != "check" or exit_code is None else exit_code, output

    story = Story(0, tmp_path, wrong)
    story.begin()
    with pytest.raises(Finding, match=finding):
        for score in (1, 0, 0):
            story.repo.write({"agent/cases/ant": f"{score} v1"})
            story.check(may_fail=False)
