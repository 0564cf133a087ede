"""The publishing job: what it may write, and what it takes on trust from the artifact."""

import json

import pytest
import yaml

from tests.hosted import (
    WORKFLOW,
    outcome,
    scores,
    seeded,
    with_workflows,
    workflows,
)
from tests.toy import BASELINE, GOOD, INPUTS, agent

MORE = GOOD | {"added": 1}
WORSE = GOOD | {"refund": 0}
STEPS = [
    {"uses": "pnpm/action-setup"},
    {"uses": "actions/setup-node", "with": {"node-version-file": ".nvmrc"}},
    {"uses": "astral-sh/setup-uv"},
    {"run": "pnpm install --frozen-lockfile"},
]


def rewrite_handover(world, **values):
    """Change the next artifact before it is published, as the suite's code could."""

    def rewrite():
        files = world.github.artifacts[-1].files
        files["handover.json"] = json.dumps(json.loads(files["handover.json"]) | values).encode()

    world.server.before("GET .*/runs/[0-9]+/artifacts", rewrite)


def test_the_workflows_for_one_suite_fit_in_100_lines():
    secrets = {name: name for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY")}
    written = workflows(steps=STEPS, secrets=secrets, environment="evals", review=True)
    assert len(written) == 2 and sum(text.count("\n") for text in written.values()) <= 100
    assert list(workflows(forks=False)) == [f".github/workflows/{WORKFLOW}"]


@pytest.mark.parametrize("shards", [1, 3])
def test_no_job_has_both_the_suite_s_code_and_a_write_token(shards):
    written = workflows(steps=STEPS, secrets={"KEY": "KEY"}, shards=shards, review=True)
    jobs = [job for text in written.values() for job in yaml.safe_load(text)["jobs"].values()]
    writers = [job for job in jobs if "write" in job["permissions"].values()]
    assert [[step["with"] for step in job["steps"]] for job in writers] == [
        [{"mode": "publish"}]
    ] * 2
    assert "secrets." not in json.dumps(writers)


@pytest.mark.parametrize(
    "files",
    [
        {".github/workflows/casegate.yml": "{}"},
        {"agent/support.json": "{}"},
        {"casegate.toml": None},
        {BASELINE: None},
        {BASELINE: "not a baseline"},
        {"tools/baseline.json": "THE BASELINE"},
        {"evals/../baseline.json": "THE BASELINE"},
        {".casegate/accepted/../../README.md": None},
        {".casegate/accepted/all.json": '{"suite": "support", "reason": "Mine"}'},
    ],
    ids=lambda files: next(iter(files)),
)
def test_an_artifact_can_write_nothing_but_a_baseline(world, toy, files):
    with_workflows(world, toy, GOOD, INPUTS)
    world.commit({"tools/baseline.json": '{"another": "tool"}'}, "[skip ci]")
    real = world.read(BASELINE)
    rewrite_handover(
        world,
        files={path: real if text == "THE BASELINE" else text for path, text in files.items()},
    )
    push = world.commit(agent(MORE))
    assert push.publisher.exit_code == 2 and "Nothing was written" in push.publisher.summary
    assert world.sha() == push.sha and not world.server.calls_to("POST .*/git/")


@pytest.mark.parametrize("source", ["pull request", "fork", "tag"])
def test_only_the_default_branch_s_own_run_writes_a_baseline(world, toy, source):
    with_workflows(world, toy, GOOD, INPUTS)
    main = world.sha()
    lowered = world.read(BASELINE).replace("1.0", "0.0")
    rewrite_handover(world, kind="promotion", files={BASELINE: lowered})
    if source == "tag":
        world.tag("v1")
    else:
        world.open_pull_request(agent(MORE), fork=source == "fork", branch="main-2")
    assert b"promotion" in world.github.artifacts[-1].files["handover.json"]
    assert world.sha() == main and not world.server.calls_to("POST .*/git/")


def test_a_release_s_verdict_is_recorded_on_the_tag_s_commit(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    toy.log.with_suffix(".drift").write_text('{"refund": 0}')
    assert outcome(world.tag("v1").gate) == (1, "refund regressed")
    [status] = world.github.statuses
    assert (status.sha, status.context, status.state) == (
        world.sha(),
        "casegate/release",
        "failure",
    )


def test_the_weekly_run_finds_drift_and_promotes_nothing(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    toy.log.with_suffix(".drift").write_text('{"refund": 0, "warranty": 1}')
    weekly = world.schedule()
    assert (outcome(weekly.gate), scores(world)) == ((1, "refund regressed"), GOOD)
    assert weekly.publisher.exit_code == 0


@pytest.mark.parametrize("jobs", [1, 2])
def test_on_block_speaks_only_once_something_blocks_and_then_says_that_it_passes(world, toy, jobs):
    seeded(world, toy, GOOD, INPUTS)
    if jobs == 2:
        quiet = "mode: publish, comment: on-block"
        written = {path: text.replace("mode: publish", quiet) for path, text in workflows().items()}
        world.commit(written, "[skip ci]")
    pull = world.open_pull_request({"README.md": "Typo"})

    def push(table):
        event = pull.push(agent(table))
        if jobs == 1:
            world.action(event, {"comment": "on-block"})

    push(MORE)
    assert pull.comments == []
    push(WORSE)
    assert "Blocked" in pull.comment
    push(MORE)
    assert "Passed" in pull.comment


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("handover.json", b"[1]", "handover.json"),
        ("handover.json", b'{"kind": "push"}', "kind"),
        ("report.json", b"\xff", "not UTF-8"),
    ],
)
def test_a_damaged_artifact_is_named_and_writes_nothing(world, toy, name, content, cause):
    with_workflows(world, toy, GOOD, INPUTS)

    def damage():
        world.github.artifacts[-1].files[name] = content

    world.server.before("GET .*/runs/[0-9]+/artifacts", damage)
    push = world.commit(agent(MORE))
    assert push.publisher.exit_code == 2 and cause in push.publisher.summary
    assert world.sha() == push.sha
