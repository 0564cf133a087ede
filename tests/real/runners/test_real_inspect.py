"""Gates the example with the real Inspect."""

from tests.real.runners.common import ExampleTests, append, rerun
from tests.unit.runners.support import all_shards, by_id, outcomes

EXAMPLE = "inspect"


class TestExample(ExampleTests):
    judge_file = "evals/support.py"
    has_native_repeats = True
    test_a_case_named_with_half_an_emoji_can_be_rerun = None  # Inspect cannot log such an id


def test_inspect_tells_the_samples_of_two_tasks_apart(checkout):
    samples = "[Sample('refund', id='refund', target='x')]"
    task = f"Task({samples}, solver=support_agent(), scorer=states_facts())"
    other = f"@task\ndef other(): return {task}\n"
    append(checkout, "evals/support.py", other)
    (whole,) = checkout.launch()
    assert all_shards(2, lambda shard: checkout.launch(shard=shard)) == sorted(
        outcomes(whole).items()
    )
    assert rerun(checkout, whole, {"other > refund": 1})


def test_inspect_reruns_a_reduced_case_with_all_of_its_epochs(checkout):
    checkout.replace("evals/support.py", "import Task", "import Epochs, Task")
    checkout.replace("evals/support.py", "Task(dataset", "Task(epochs=Epochs(2, 'max'), dataset")
    (run,) = checkout.launch(wanted={"support > refund": 3})
    assert outcomes(run) == {"support > refund": 1}
    assert len(checkout.calls()) == 2


def test_inspect_reruns_a_sample_with_both_models(checkout):
    ids = [f"support [model=mockllm/{name}] > refund" for name in "ab"]
    (run,) = checkout.launch(args=["--model", "mockllm/a,mockllm/b"], wanted=dict.fromkeys(ids, 1))
    assert outcomes(run) == dict.fromkeys(ids, 1)
    assert len(checkout.calls()) == 2


GRADED_BY_THE_SAME_MODEL = """
from inspect_ai.model import ModelUsage, get_model
from inspect_ai.scorer import model_graded_qa

def reply(text, tokens):
    output = ModelOutput.from_content("mockllm/model", text)
    output.usage = ModelUsage(input_tokens=tokens, output_tokens=1, total_tokens=tokens + 1)
    return output

@task
def graded():
    model = get_model("mockllm/model", custom_outputs=[reply("Yes", 10), reply("GRADE: C", 200)])
    return Task([Sample("Refund?", id="a", target="Yes")], scorer=model_graded_qa(), model=model)
"""


def test_inspect_counts_a_grader_apart_from_the_agent_that_shares_its_model(checkout):
    append(checkout, "evals/support.py", GRADED_BY_THE_SAME_MODEL)
    case = by_id(checkout.launch()[0])["graded > a"]
    used = {role: (each["input_tokens"], each["model"]) for role, each in case["usage"].items()}
    assert used == {"agent": (10, "mockllm/model"), "verifier": (200, "mockllm/model")}
    assert (case["score"], case["input"], case["output"]) == (1, "Refund?", "Yes")


def test_inspect_keeps_the_samples_that_it_had_not_logged_when_it_was_killed(checkout):
    file, answer = "evals/support.py", "        state.output = "
    dies = "if state.sample_id == 'warranty': await asyncio.sleep(3); os._exit(9)"
    checkout.replace(file, answer, f"        {dies}\n{answer}")
    append(checkout, file, "import asyncio, os\n")
    (run,) = checkout.launch(args=[*checkout.suite["args"], "--log-buffer=10"])
    measured = {case["id"] for case in run.cases if case["complete"]}
    assert (measured, run.casegate.crashed) == ({"support > refund", "support > shipping"}, True)
