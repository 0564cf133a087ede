"""Gates the example with the real vitest."""

import json
import shutil

from tests.real.runners.common import NODE_JUDGE, QUESTION, UNCHANGED, ExampleTests, append, rerun
from tests.unit.runners.support import all_shards, by_id, outcomes, read, write

EXAMPLE = "vitest"


class TestExample(ExampleTests):
    judge_file = "evals/support.eval.ts"
    broken_judge = NODE_JUDGE

    def add_cases(self, checkout, names):
        cases = "".join(
            f"{json.dumps({'name': name, 'question': QUESTION, 'facts': ['30']})},"
            for name in names
        )
        checkout.replace("evals/support.eval.ts", "const CASES = [", f"const CASES = [{cases}")


VITEST_EXTRAS = """
describeEval("Extra", { harness }, (it) => {
  it("stray", async ({ run }) => {
    %s;
    await expect(await run("hello")).toSatisfyJudge(StatesFacts, { facts: ["30 days"] });
  });
});
"""


def test_vitest_blocks_on_an_unhandled_rejection_that_a_low_score_hides(checkout):
    append(
        checkout, "evals/support.eval.ts", VITEST_EXTRAS % 'Promise.reject(new Error("lost write"))'
    )
    (run,) = checkout.launch()
    assert (outcomes(run)["support.eval.ts > Extra > stray"], run.casegate.problems) == (
        0,
        ["Unhandled error: lost write"],
    )


def test_vitest_keeps_the_finished_cases_when_it_is_killed(checkout):
    # The worker lets its earlier results through, then ends vitest and itself.
    kill = """await new Promise((go) => setTimeout(go, 1000));
        process.kill(process.ppid, 9); process.kill(process.pid)"""
    append(checkout, "evals/support.eval.ts", VITEST_EXTRAS % kill)
    (run,) = checkout.launch()
    finished = {f"support.eval.ts > Support > {topic}": 1 for topic in UNCHANGED}
    assert outcomes(run) == finished | {"support.eval.ts > Extra > stray": "Unfinished"}
    assert (run.casegate.crashed, run.casegate.lists_all) == (True, True)


def test_vitest_shards_keep_skips_failed_hooks_and_namesakes_apart(checkout):
    shutil.copy(checkout.root / "evals/support.eval.ts", checkout.root / "evals/copy.eval.ts")
    extra = """import { beforeAll, describe, it } from "vitest";
        it.skip("later", () => {});
        describe("db", () => {
          beforeAll(() => { throw new Error("down"); });
          it("query", () => {});
        });"""
    write(checkout.root, {"evals/extra.eval.ts": extra})
    (whole,) = checkout.launch()
    assert all_shards(3, lambda shard: checkout.launch(shard=shard)) == sorted(
        outcomes(whole).items()
    )
    assert outcomes(whole)["extra.eval.ts > db > query"] == "HookFailed"
    assert "db failed: down" in whole.casegate.problems
    rerun(checkout, whole, {"copy.eval.ts > Support > refund": 1})


def test_vitest_keeps_a_sequential_file_together(checkout):
    steps = """import { describe, it } from "vitest";
        describe.sequential("chat", () => { it("a", () => {}); it("b", () => {}); });"""
    write(checkout.root, {"evals/steps.eval.ts": steps})
    shards = [by_id(checkout.launch(shard=(index, 2))[0]) for index in (1, 2)]
    groups = [[c["group"] for c in shard.values() if c.get("group")] for shard in shards]
    assert sorted(groups) == [[], ["evals/steps.eval.ts"] * 2]


def test_vitest_keeps_long_titles_whole_and_knows_their_cut_form(checkout):
    twins = [f"{'a long name ' * 4}{end}" for end in "12"]
    TestExample().add_cases(checkout, [*twins, "another long name " * 3])
    (whole,) = checkout.launch()
    assert (whole.casegate.problems, len(by_id(whole))) == ([], 6)
    rerun(checkout, whole, {f"support.eval.ts > Support > {twins[1]}": 1})

    checkout.run("../node_modules/.bin/vitest", "run", "--reporter=json", "--outputFile=own.json")
    handed_over = read(checkout.root / "own.json")
    assert whole.cases[2]["legacy_id"] == handed_over.cases[2]["id"]
    assert "chaiConfig: { truncateThreshold: 0 }" in handed_over.casegate.problems[0]


def test_vitest_tells_two_files_of_one_name_apart(checkout):
    text = (checkout.root / "evals/support.eval.ts").read_text().replace("../", "../../")
    write(checkout.root, {"evals/eu/support.eval.ts": text})
    (whole,) = checkout.launch()
    assert list(outcomes(whole).values()) == [1] * 6
    rerun(checkout, whole, {"eu/support.eval.ts > Support > refund": 1})
    rerun(checkout, whole, {"evals/support.eval.ts > Support > refund": 1})


def test_vitest_shards_stay_within_the_suites_own_name_pattern(checkout):
    shards = all_shards(2, lambda shard: checkout.launch(shard=shard, args=["-t", "refund|ship"]))
    assert [outcome for _, outcome in shards] == [1, 1, "Skipped"]
    assert len(checkout.calls()) == 2


def test_vitest_runs_every_case_though_its_config_bails(checkout):
    checkout.replace("vitest.config.ts", "include:", "bail: 1, include:")
    checkout.replace(checkout.agent, "30 days", "a while")
    assert [case["score"] for case in checkout.launch()[0].cases] == [0, 1, 1]


def test_vitest_tells_the_projects_that_run_one_file_apart(checkout):
    projects = [
        {"extends": True, "test": {"name": name, "env": {"DAYS": days}}}
        for name, days in (("small", "a few"), ("large", "30"))
    ]
    checkout.replace("vitest.config.ts", "include:", f"projects: {json.dumps(projects)}, include:")
    checkout.replace(checkout.agent, '30 days."', '" + process.env.DAYS + " days."')
    (whole,) = checkout.launch()
    small, large = (f"[{name}] support.eval.ts > Support > refund" for name in ("small", "large"))
    assert (len(by_id(whole)), outcomes(whole)[small], outcomes(whole)[large]) == (6, 0, 1)
    assert by_id(whole)[small]["group"] == by_id(whole)[large]["group"]
    rerun(checkout, whole, {small: 1, large: 1})


def test_vitest_scores_a_test_that_must_fail_as_it_ran(checkout):
    extra = """
describeEval("Known", { harness }, (it) => {
  for (const question of ["hello", "refund"]) {
    it.fails(question, async ({ run }) => {
      await expect(await run(question)).toSatisfyJudge(StatesFacts, { facts: ["30 days"] });
    });
  }
});
"""
    append(checkout, "evals/support.eval.ts", extra)
    (run,) = checkout.launch()
    assert [(case["score"], case["passed"]) for case in run.cases[3:]] == [(0, False), (1, True)]


def test_doctor_writes_the_setting_that_scores_a_plain_expect(checkout):
    plain = 'import { it, expect } from "vitest";\nit("plain", () => expect(1).toBe(2));\n'
    write(checkout.root, {"evals/support.eval.ts": plain})
    (checkout.root / "evals/baseline.json").unlink()
    checkout.replace("casegate.toml", "\nsetup = ", "\n# setup = ")
    checkout.commit()
    checkout.env["TMPDIR"] = str(checkout.root.parent)  # beside node_modules
    before = checkout.run("casegate", "doctor")
    assert before.returncode == 1 and "No score for" in before.stdout
    assert "support: ready" in checkout.run("casegate", "doctor", "--write").stdout
    assert 'assertions = "score"' in (checkout.root / "casegate.toml").read_text()
