"""The support-agent example, ready to commit to a world."""

from tests.rig.jobs import PROJECT
from tests.rig.repository import Files, files_in


def support_agent() -> Files:
    return files_in(PROJECT / "examples" / "support-agent")


def edited(files: Files, path: str, old: str, new: str) -> Files:
    text = files[path].decode()
    assert old in text, f"{path} no longer holds {old!r}"
    return {path: text.replace(old, new)}


def worse_agent() -> Files:
    """Regresses two cases. A judge says that the reply to `refund` leaves out "receipt"."""
    return edited(support_agent(), "agent.py", "MAX_SENTENCES = 2", "MAX_SENTENCES = 1")
