import pytest

from tests.real.runners.checkout import Checkout

pytest.register_assert_rewrite("tests.real.runners.common", "tests.real.runners.braintrust_common")


@pytest.fixture
def checkout(request, tmp_path):
    """A copy of the example that the test's module names in `EXAMPLE`."""
    return Checkout(request.module.EXAMPLE, tmp_path)
