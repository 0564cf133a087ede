"""Gates the example with the real Harbor."""

import shutil

from tests.real.runners.common import ExampleTests, append, rerun
from tests.unit.runners.support import by_id, outcomes, write

EXAMPLE = "harbor"


class TestExample(ExampleTests):
    judge_file = "tasks/refund/tests/test.sh"
    broken_judge = ("reply=", "exit 1; reply=")
    has_native_repeats = True
    half_an_emoji = r"\udcf0\udc9f"  # its first two bytes, in the agent's log
    test_a_case_named_with_half_an_emoji_can_be_rerun = None  # no folder has such a name

    def add_cases(self, checkout, names):
        for name in names:
            shutil.copytree(checkout.root / "tasks/refund", checkout.root / "tasks" / name)


def test_harbor_tasks_that_are_dropped_are_incomplete(checkout):
    write(checkout.root, {"tasks/refund/task.toml": "["})
    (checkout.root / "tasks/shipping/tests/test.sh").unlink()
    append(checkout, "tasks/warranty/task.toml", '[task]\nname = "acme/cover"\n')
    (whole,) = checkout.launch()
    assert outcomes(whole) == {"refund": "TaskInvalid", "shipping": "TaskInvalid", "acme/cover": 1}
    rerun(checkout, whole, {"acme/cover": 1})


def test_harbor_reruns_a_task_with_both_models(checkout):
    args = [*checkout.suite["args"], "-m", "small", "-m", "large"]
    (whole,) = checkout.launch(args=args)
    ids = [f"refund [model={name}]" for name in ("large", "small")]
    (run,) = checkout.launch(args=args, wanted=dict.fromkeys(ids, 1), known=by_id(whole))
    assert outcomes(run) == dict.fromkeys(ids, 1)
    assert (len(whole.cases), len(checkout.calls())) == (6, 8)
    assert run.cases[0]["input"] == (checkout.root / "tasks/refund/instruction.md").read_text()
