"""Gates the example with the real vitest."""

import json
import shutil

from tests.real.runners.common import NODE_JUDGE, QUESTION, UNCHANGED, ExampleTests, append, rerun
from tests.unit.runners.support import all_shards, outcomes, write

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
    kill = "await new Promise((go) => setTimeout(go, 2000)); process.kill(process.ppid, 9); process.kill(process.pid)"
    append(checkout, "evals/support.eval.ts", VITEST_EXTRAS % kill)
    (run,) = checkout.launch()
    assert outcomes(run) == {f"support.eval.ts > Support > {topic}": 1 for topic in UNCHANGED}
    assert run.casegate.crashed


def test_vitest_shards_keep_skips_failed_hooks_and_namesakes_apart(checkout):
    shutil.copy(checkout.root / "evals/support.eval.ts", checkout.root / "evals/copy.eval.ts")
    extra = """import { beforeAll, describe, it } from "vitest";
        it.skip("later", () => {});
        describe("db", () => { beforeAll(() => { throw new Error("down"); }); it("query", () => {}); });"""
    write(checkout.root, {"evals/extra.eval.ts": extra})
    (whole,) = checkout.launch()
    assert all_shards(3, lambda shard: checkout.launch(shard=shard)) == sorted(
        outcomes(whole).items()
    )
    assert outcomes(whole)["extra.eval.ts > db > query"] == "HookFailed"
    assert "db failed: down" in whole.casegate.problems
    rerun(checkout, whole, {"copy.eval.ts > Support > refund": 1})


def test_vitest_names_the_cure_for_cut_names_and_the_cure_works(checkout):
    TestExample().add_cases(checkout, [f"{'a long name ' * 4}{end}" for end in "12"])
    assert checkout.launch()[0].casegate.problems == []
    checkout.replace("vitest.config.ts", "chaiConfig: { truncateThreshold: 0 },", "")
    assert "chaiConfig: { truncateThreshold: 0 }" in checkout.launch()[0].casegate.problems[0]


def test_vitest_runs_every_case_though_its_config_bails(checkout):
    checkout.replace("vitest.config.ts", "include:", "bail: 1, include:")
    checkout.replace(checkout.agent, "30 days", "a while")
    assert [case["score"] for case in checkout.launch()[0].cases] == [0, 1, 1]
