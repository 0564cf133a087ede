from tests.rig.fixtures import world  # noqa: F401
