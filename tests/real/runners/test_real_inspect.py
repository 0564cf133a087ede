"""Gates the example with the real Inspect."""

from tests.real.runners.common import ExampleTests, append, rerun
from tests.unit.runners.support import all_shards, outcomes

EXAMPLE = "inspect"


class TestExample(ExampleTests):
    judge_file = "evals/support.py"
    has_native_repeats = True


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
