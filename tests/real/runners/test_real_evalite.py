"""Gates the example with the real evalite."""

import json

from gate.runners.reading import read_path
from tests.real.runners.common import NODE_JUDGE, ExampleTests, append, rerun
from tests.unit.runners.support import AWKWARD_NAMES, all_shards, by_id, outcomes, write

EXAMPLE = "evalite"
FILE = "evals/support.eval.ts"


class TestExample(ExampleTests):
    judge_file = FILE
    broken_judge = NODE_JUDGE

    def add_cases(self, checkout, names):
        add_eval(checkout, "More", [{"input": f"refund {name}"} for name in names])

    def test_awkward_names_are_selected_exactly(self, checkout):
        """A row has no name, so the awkward text is in the names of evals and in their inputs."""
        for name in AWKWARD_NAMES:
            add_eval(checkout, name, [{"input": f"refund {name}"}, {"input": "refund decoy"}])
        (whole,) = checkout.launch()
        assert list(outcomes(whole).values()) == [1] * 15
        wanted = {id: 2 for id in by_id(whole) if "decoy" not in id and "Support" not in id}
        assert len(wanted) == len(AWKWARD_NAMES)
        assert rerun(checkout, whole, wanted) == wanted


def add_eval(checkout, name, data, task="answer", scorer="() => ({ name: 'ok', score: 1 })"):
    options = f"{{ data: {json.dumps(data)}, task: {task}, scorers: [{scorer}] }}"
    append(checkout, FILE, f"evalite({json.dumps(name)}, {options});\n")


def by_eval(run):
    return {id.partition(" > ")[0]: outcome for id, outcome in outcomes(run).items()}


def test_evalite_gives_variants_trials_and_twins_the_ids_of_its_own_export(checkout):
    append(
        checkout,
        FILE,
        """evalite.each([{ name: "small", input: 1 }, { name: "large", input: 2 }])("Models", {
          data: async () => [
            { input: [{ role: "user", content: "refund" }], expected: ["30 days"] },
            { input: [{ role: "user", content: "refund" }], expected: ["never"] },
          ],
          task: ([message]) => answer(message.content),
          scorers: [statesFacts],
          trialCount: 2,
        });""",
    )
    first, second = checkout.launch()
    assert (len(first.cases), list(outcomes(second).values())) == (7, [1, 0, 1, 0])
    wanted = {id: 1 for id in by_id(first) if "[large]" in id}
    assert rerun(checkout, first, wanted) == wanted

    checkout.run("../node_modules/.bin/evalite", "--outputPath", "own.json")
    exported = read_path(checkout.root / "own.json", checkout.root)
    assert [identities(run) for run in exported] == [identities(first), identities(second)]


def identities(run):
    return {case["id"]: (case["score"], case["fingerprint"], case["file"]) for case in run.cases}


def test_evalite_shards_shuffled_data_and_leaves_out_files_beside_the_suite(checkout):
    checkout.replace(FILE, "data: CASES", "data: () => CASES.sort(() => Math.random() - 0.5)")
    stray = (checkout.root / FILE).read_text().replace('"Support"', '"Stray"')
    write(checkout.root, {"evals-old/support.eval.ts": stray})
    (whole,) = checkout.launch()
    assert (by_eval(whole), whole.casegate.problems) == ({"Support": 1}, [])
    assert all_shards(2, lambda shard: checkout.launch(shard=shard)) == sorted(
        outcomes(whole).items()
    )


def test_evalite_does_not_measure_what_its_export_would_hide(checkout):
    checkout.replace("evalite.config.ts", "{ storage", "{ testTimeout: 1500, storage")
    add_eval(checkout, "Null", [{"input": "a"}], scorer="() => ({ name: 'ok', score: null })")
    add_eval(checkout, "Slow", [{"input": "a"}], task="() => new Promise(() => {})")
    add_eval(checkout, "Empty", [])
    append(checkout, FILE, 'evalite("Lost", { data: async () => JSON.parse("{"), task: answer });')
    write(checkout.root, {"evals/broken.eval.ts": 'import "./absent";'})
    (run,) = checkout.launch()
    assert by_eval(run) == {"Support": 1, "Null": "ScoreMissing", "Slow": "Error"}
    problems = " ".join(run.casegate.problems)
    for cause in ("broken.eval.ts failed", "Empty has no data", "eval Lost could not be read"):
        assert cause in problems


def test_evalite_keeps_the_finished_cases_when_it_is_killed(checkout):
    kill = """async () => {
        await new Promise((go) => setTimeout(go, 1000));
        process.kill(process.ppid, 9); process.kill(process.pid);
    }"""
    add_eval(checkout, "Last", [{"input": "a"}], task=kill)
    (run,) = checkout.launch()
    assert by_eval(run) == {"Support": 1, "Last": "Unfinished"}
    assert (run.casegate.crashed, run.casegate.lists_all) == (True, True)
