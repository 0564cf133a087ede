"""Gates the example with the real promptfoo."""

import json

from tests.real.runners.common import NODE_JUDGE, QUESTION, ExampleTests, rerun
from tests.unit.runners.support import all_shards, by_id, outcomes, read, write

EXAMPLE = "promptfoo"


class TestExample(ExampleTests):
    judge_file = "evals/states-facts.mjs"
    broken_judge = NODE_JUDGE
    has_native_repeats = True

    def add_cases(self, checkout, names):
        check = {"vars": {"question": QUESTION}, "assert": [{"type": "contains", "value": "30"}]}
        tests = "".join(f"  - {json.dumps({'description': name, **check})}\n" for name in names)
        checkout.replace("evals/promptfooconfig.yaml", "tests:\n", f"tests:\n{tests}")


PROMPTFOO_MATRIX = {
    "prompts": ["file://first.txt", "Please: {{question}}"],
    "providers": [{"id": "file://agent.mjs", "label": label} for label in ("small", "large")],
    "defaultTest": {"vars": {"tone": "warm"}, "assert": [{"type": "contains", "value": "30"}]},
    "tests": [
        {"vars": {"question": QUESTION}},
        {"vars": {"question": "file://question.txt"}},
        {"description": "list", "vars": {"question": ["refund?", "warranty?"]}},
    ],
    "scenarios": [
        {
            "config": [{"vars": {"question": f"refund {n}"}} for n in "12"],
            "tests": [{"description": "scene"}],
        }
    ],
}


def test_promptfoo_selects_single_cells_and_its_ids_survive_a_prompt_edit(checkout):
    config = "evals/promptfooconfig.yaml"
    files = {
        config: json.dumps(PROMPTFOO_MATRIX),
        "evals/first.txt": "Hi: {{question}}",
        "evals/question.txt": "shipping",
    }
    write(checkout.root, files)
    (whole,) = checkout.launch()
    ids = sorted(by_id(whole))
    assert len(ids) == 24
    assert all_shards(3, lambda shard: checkout.launch(shard=shard)) == sorted(
        outcomes(whole).items()
    )
    wanted = {id: 1 + position % 2 for position, id in enumerate(ids[::5] + ids[1:2])}
    assert rerun(checkout, whole, wanted) == wanted

    checkout.replace("evals/first.txt", "Hi:", "Hello,")
    checkout.replace(config, "Please:", "Kindly:")
    own = ["-c", config, "--no-cache", "--no-write", "-o", "own.json"]
    checkout.run("../node_modules/.bin/promptfoo", "eval", *own)
    assert identities(read(checkout.root / "own.json").cases) == identities(whole.cases)


def identities(cases):
    return {case["id"]: case["fingerprint"] for case in cases}


def configure(checkout, tests, prompts=("{{question}}",), **more):
    config = {"prompts": prompts, "providers": ["file://agent.mjs"], "tests": tests, **more}
    write(checkout.root, {"evals/promptfooconfig.yaml": json.dumps(config)})


def asking(description, question, expected="30", **more):
    checks = [{"type": "contains", "value": expected}]
    return {"description": description, "vars": {"question": question}, "assert": checks, **more}


def test_promptfoo_retries_a_turn_with_the_output_that_it_was_given(checkout):
    first = asking("first", "shipping", "2 days", options={"storeOutputAs": "answer"})
    configure(checkout, [first, asking("second", "refund")], ["{{question}} after {{answer}}"])
    (whole,) = checkout.launch()
    asked = checkout.calls()
    assert asked[1] == "refund after Orders ship in 2 days, with tracking."
    (run,) = checkout.launch(wanted={"second": 2}, known=by_id(whole))
    assert (checkout.calls(), outcomes(run)) == (asked, outcomes(whole))
    assert all_shards(2, lambda shard: checkout.launch(shard=shard)) == sorted(
        outcomes(whole).items()
    )
    assert checkout.calls() == asked


def test_promptfoo_reruns_one_conversation_whole_and_in_order(checkout):
    tests = [
        asking(f"{name}{turn}", f"refund {name}", metadata={"conversationId": name})
        for turn in "12"
        for name in "ab"
    ]
    configure(checkout, tests, ["{{question}} after {{_conversation | length}}"])
    (whole,) = checkout.launch()
    checkout.calls()
    (run,) = checkout.launch(wanted={"b2": 1, "b1": 1}, known=by_id(whole))
    assert checkout.calls() == ["refund b after 0", "refund b after 1"]
    assert [case["group"] for case in run.cases] == ["conversation b"] * 2
    checkout.launch(shard=(1, 2))
    assert checkout.calls() == ["refund a after 0", "refund a after 1"]


def test_promptfoo_reruns_twins_and_compared_answers_together(checkout):
    best = asking("best", "refund")
    best["assert"].append({"type": "max-score"})
    twins = [asking("twin", "refund"), asking("twin", "refund", "never")]
    configure(checkout, [best, *twins], ["{{question}}", "Hi"])
    (whole,) = checkout.launch()
    wanted = ["best [prompt]", "best [prompt 2]", "twin [prompt]", "twin [prompt] (2)"]
    assert [outcomes(whole)[id] for id in wanted] == [1, 0, 1, 0]
    rerun(checkout, whole, dict.fromkeys(wanted, 1))


KILL = """if (question.includes("stop")) {
      await new Promise((go) => setTimeout(go, 1000));
      process.kill(process.pid, 9);
    }
    const topic = """


def test_promptfoo_keeps_the_finished_cases_when_it_is_killed(checkout):
    tests = [asking(None, "refund"), asking("last", "stop")]
    configure(checkout, tests, defaultTest={"vars": {"tone": "warm"}})
    (whole,) = checkout.launch()
    checkout.replace(checkout.agent, "const topic = ", KILL)
    (run,) = checkout.launch()
    assert (identities(run.cases), run.casegate.crashed) == (identities(whole.cases[:1]), True)
    assert list(outcomes(run).values()) == [1]


def test_promptfoo_reruns_a_test_whose_variables_hold_a_new_uuid(checkout):
    options = {"transformVars": "{ ...vars, chat: context.uuid }"}
    config = "evals/promptfooconfig.yaml"
    checkout.replace(
        config, "tests:\n", f"defaultTest: {json.dumps({'options': options})}\ntests:\n"
    )
    checkout.replace(config, "- description: refund\n    vars:", "- vars:")
    (whole,) = checkout.launch()
    (id,) = [id for id in by_id(whole) if "#" in id]
    rerun(checkout, whole, {id: 1})
