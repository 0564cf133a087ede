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
    checkout.run(
        "../node_modules/.bin/promptfoo",
        "eval",
        "-c",
        config,
        "--no-cache",
        "--no-write",
        "-o",
        "own.json",
    )
    handed_over = read(checkout.root / "own.json")
    assert {c["id"]: c["fingerprint"] for c in handed_over.cases} == {
        c["id"]: c["fingerprint"] for c in whole.cases
    }
