"""Gates the example with the real Harbor."""

import shutil

from tests.real.runners.common import ExampleTests, append, rerun
from tests.unit.runners.support import outcomes, write

EXAMPLE = "harbor"


class TestExample(ExampleTests):
    judge_file = "tasks/refund/tests/test.sh"
    broken_judge = ("reply=", "exit 1; reply=")
    has_native_repeats = True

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
