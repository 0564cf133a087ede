"""What is, and is not, a part of a suite's state."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.model.config import Suite
from gate.repo.listing import Listing, spec
from gate.repo.project import Project
from gate.repo.state import State, changed_files
from gate.support.log import Log
from gate.support.secrets import Redactor

PATHS = ("agent/a.py", "agent/deep/b.md", "evals/s/run.py", "README.md", "agent.py", "../lib/c.py")
FILES = {path: "100644 " + path for path in PATHS}
SUITE = Suite(
    name="s", path="evals/s", command="run", inputs=("agent/**",), env=("MODEL",)
).with_baseline()
WORDS = st.text("abc/ ", min_size=1, max_size=6).map(lambda text: f"x{text}x")
GLOBS = st.lists(
    st.sampled_from(
        [
            *("**", "*.py", "agent", "agent/", "/agent/**", "./agent/*.py", "agent/deep/b.md"),
            *("*/deep/**", "../lib/**", "!*.md", "!/README*", "!agent/deep/**", "!/evals/s/run.py"),
        ]
    ),
    max_size=4,
).map(tuple)


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    def make(files=FILES, suite=SUITE, agent=None, env=None):
        project = Project(tmp_path_factory.getbasetemp(), Log(Redactor()))
        project.tree.files = files
        return State(project, suite, agent, {"MODEL": "m"} | (env or {}))

    return make


@given(WORDS)
def test_changing_any_defining_input_forces_a_new_measurement(state, word):
    changed = [
        state(FILES | {"agent/deep/b.md": f"100644 {word}"}),
        state(FILES | {f"agent/{word}": "100644 1"}),
        state({path: blob for path, blob in FILES.items() if path != "agent/a.py"}),
        state(FILES | {"agent/a.py": "100755 agent/a.py"}),
        state(FILES | {f"evals/s/{word}": "100644 1"}),
        state(suite=replace(SUITE, command=word)),
        state(suite=replace(SUITE, runner=word)),
        state(suite=replace(SUITE, args=(word,))),
        state(agent=word),
        state(env={"MODEL": word}),
    ]
    assert state().digest not in {one.digest for one in changed}
    beside = dict.fromkeys(
        ["README.md", SUITE.baseline, f".casegate/accepted/{word}.json"], f"100644 {word}"
    )
    same = state(FILES | beside, replace(SUITE, tolerance=0.5), env={"OTHER": word})
    assert same.digest == state().digest


@given(GLOBS)
def test_the_quick_search_finds_what_trying_every_path_finds(globs):
    assert set(Listing(FILES).each_match(globs)) == set(filter(spec(globs).match_file, FILES))


@given(GLOBS, st.sampled_from(PATHS), st.sampled_from(["100644 edited", "160000 moved", None]))
def test_a_change_is_skipped_just_when_the_digest_stays(state, globs, path, content):
    after = {name: one for name, one in (FILES | {path: content}).items() if one}
    suite = replace(SUITE, inputs=globs)
    now = state(after, suite)
    skipped = not now.changed_inputs(changed_files(FILES, after))
    assert skipped == (now.digest == state(FILES, suite).digest)
