"""Pull requests that get no secrets: from forks, and from Dependabot."""

import json
import re

import pytest

from tests.hosted import accepted, outcome, scores, with_workflows
from tests.toy import GOOD, INPUTS, Repo, agent

BETTER = GOOD | {"warranty": 1}
WORSE = GOOD | {"refund": 0}
KEY = "MODEL_API_KEY"


def with_a_key(world, toy, *settings, **plan):
    world.secrets[KEY] = "a-long-model-key"
    declared = f'secrets = ["{KEY}"]'
    with_workflows(world, toy, GOOD, INPUTS, declared, *settings, secrets={KEY: KEY}, **plan)
    world.protect("casegate")


def measure_command(pull):
    [command] = re.findall(r"(?m)^casegate measure .*$", pull.comment)
    return command


def measure(world, toy, pull):
    """Paste the comment's command in a maintainer's clone."""
    with world.git_pushes():
        Repo(world.clone(), toy).paste(measure_command(pull))


def test_the_comment_gives_the_cause_first_and_once(world, toy):
    with_a_key(world, toy)
    fork = world.open_pull_request(agent(BETTER), fork=True)
    assert (fork.checks["casegate"], toy.executed) == ("failure", [])
    assert "fork gets no secrets" in fork.comment.splitlines()[2]
    assert fork.comment.count("secret") == 1 and "Fix what broke" not in fork.comment
    assert measure_command(fork) == f"casegate measure {fork.number} {fork.head_sha}"
    assert measure_command(fork) in fork.event.gate.summary


def test_a_fork_s_docs_change_is_skipped_though_it_gets_no_variables(world, toy):
    world.variables["MODEL"] = "large"
    with_a_key(world, toy, 'env = ["MODEL"]', variables={"MODEL": "MODEL"})
    fork = world.open_pull_request({"README.md": "Typo"}, fork=True)
    assert (outcome(fork.event.gate), toy.executed) == ((0,), [])
    assert "Skipped" in fork.comment


def test_cases_that_all_fail_for_want_of_an_undeclared_key_are_not_listed(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    refused = {name: {"error": "AuthenticationError"} for name in GOOD}
    fork = world.open_pull_request(agent(refused), fork=True)
    assert "fork gets no secrets" in fork.comment.splitlines()[2]
    assert fork.comment.count("AuthenticationError") == 1 and "greeting" not in fork.comment


def test_a_regression_in_a_suite_that_needs_no_key_is_not_blamed_on_secrets(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    fork = world.open_pull_request(agent(WORSE), fork=True)
    assert outcome(fork.event.gate) == (1, "refund regressed")
    assert "secrets" not in fork.comment and "fork's own run" in fork.comment


@pytest.mark.parametrize("shards", [1, 2])
def test_one_command_measures_a_fork_and_its_merge_costs_nothing_more(world, toy, shards):
    with_a_key(world, toy, shards=shards)
    fork = world.open_pull_request(agent(BETTER), fork=True)
    world.commit({"agent/prompt.txt": "Be brief"}, "Meanwhile [skip ci]")
    measure(world, toy, fork)
    assert fork.checks["casegate"] == "success"
    assert "Passed" in fork.comment and "proves nothing" not in fork.comment
    assert len(world.pull_requests) == 1
    assert list(world.repository.branches()) == ["refs/heads/main"]
    fork.merge()
    assert scores(world, "casegate/promotion") == BETTER
    assert sorted(toy.executed) == sorted(GOOD)


def test_a_measured_regression_blocks_until_it_is_accepted_and_approved(world, toy):
    with_a_key(world, toy, "require_review = true", review=True)
    fork = world.open_pull_request(agent(WORSE), fork=True)
    measure(world, toy, fork)
    assert outcome(fork.event.gate) == (1, "refund regressed")
    fork.push(accepted(world, toy, fork.comment))
    with world.git_pushes():
        Repo(world.clone(), toy)("measure", str(fork.number), fork.head_sha)
    assert outcome(fork.event.gate) == (1, "review")
    fork.review()
    assert (fork.checks["casegate"], toy.launches) == ("success", 1)


def test_a_measurement_counts_only_for_the_commit_that_was_read(world, toy):
    with_a_key(world, toy)
    fork = world.open_pull_request(agent(BETTER), fork=True)
    command = measure_command(fork)
    measure(world, toy, fork)
    fork.push(agent(WORSE))
    assert fork.checks["casegate"] == "failure" and "gets no secrets" in fork.comment
    refused = Repo(world.clone(), toy)(*command.split()[1:], code=2)
    assert fork.head_sha[:7] in refused.err and "Read" in refused.err
    assert (list(world.repository.branches()), toy.launches) == (["refs/heads/main"], 1)


@pytest.mark.parametrize("change", ["retarget", "newer base"])
def test_a_measurement_counts_only_for_its_base(world, toy, change):
    with_a_key(world, toy)
    world.commit({"agent/prompt.txt": "Be brief"}, branch="lower")
    fork = world.open_pull_request(agent(BETTER), fork=True, base="lower")
    measure(world, toy, fork)
    assert fork.checks["casegate"] == "success"
    if change == "retarget":
        world.commit({"agent/tools.txt": "Search"}, "Meanwhile [skip ci]")
        fork.retarget("main")
    else:
        world.commit({"agent/prompt.txt": "Be kind"}, branch="lower")
        fork.label("any")
    assert fork.checks["casegate"] == "failure" and "gets no secrets" in fork.comment


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["1", "abc123"], "40"), (["7", "a" * 40], "pull request 7"), (["x", "a" * 40], "NUMBER")],
)
def test_the_command_refuses_what_names_no_commit_of_a_pull_request(world, toy, arguments, cause):
    world.commit({"README.md": "Empty"})
    assert cause in Repo(world.clone(), toy)("measure", *arguments, code=2).err


def test_dependabot_is_told_how_to_get_its_key_and_is_then_judged_as_anyone(world, toy):
    with_a_key(world, toy)
    pull = world.open_pull_request(agent(WORSE), by="dependabot[bot]")
    assert "Dependabot" in pull.comment.splitlines()[2]
    assert KEY in pull.comment.replace("\\", "")
    assert "gh secret set NAME --app dependabot" in pull.comment
    world.dependabot_secrets[KEY] = "a-long-model-key"
    assert outcome(pull.event.run.rerun().gate) == (1, "refund regressed")
    assert "secret" not in pull.comment


def test_a_fork_s_run_is_never_reused(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    world.open_pull_request(agent(BETTER), fork=True).merge()
    assert toy.launches == 2


def test_a_review_s_run_is_never_reused_though_it_names_this_repository(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    with world.hold():
        pull = world.open_pull_request(agent(BETTER))
        review = pull.review()
    world.action(review, upload=True)
    assert world.github.artifacts[-1].workflow_run["head_repository_id"] == 1000
    assert pull.event.play().gate.exit_code == 0 and toy.launches == 2


def test_a_report_that_differs_from_the_measurement_is_marked_as_the_fork_s_own(world, toy):
    with_a_key(world, toy)
    fork = world.open_pull_request(agent(WORSE), fork=True)
    measure(world, toy, fork)
    assert "refund" in fork.comment and "proves nothing" not in fork.comment
    files = fork.event.run.artifacts[-1].files
    report = json.loads(files["report.json"])
    report["suites"][0]["cases"] = []
    files["report.json"] = json.dumps(report).encode()
    world.fire(world.workflow_run(fork.event.run))
    assert "Passed" in fork.comment and "proves nothing" in fork.comment


def test_a_measuring_branch_that_holds_another_commit_is_refused(world, toy):
    with_a_key(world, toy)
    fork = world.open_pull_request(agent(WORSE), fork=True)
    push = world.commit(agent(BETTER), branch=f"casegate/measure/{fork.number}/{fork.head_sha}")
    assert push.gate.exit_code == 2 and "pushed it" in push.gate.summary
    assert (fork.checks["casegate"], fork.event.run.attempt, toy.executed) == ("failure", 1, [])


def test_a_suite_that_lacks_its_key_for_some_cases_shows_the_others(world, toy):
    with_workflows(world, toy, GOOD, INPUTS)
    partly = WORSE | {"billing": {"error": "AuthenticationError"}}
    fork = world.open_pull_request(agent(partly), fork=True)
    assert set(outcome(fork.event.gate)) == {1, "refund regressed", "billing incomplete"}
    assert "a fork gets no secrets" in fork.comment and measure_command(fork)
