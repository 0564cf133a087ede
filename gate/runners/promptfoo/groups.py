"""Finds the tests that depend on each other. hook.mjs keeps the same ones together."""

from gate.model.case import Case
from gate.runners.promptfoo.checks import comparisons
from gate.runners.promptfoo.output import Output, Row
from gate.runners.shared.measures import object_at
from gate.runners.shared.node import digest


def add_groups(cases: list[Case], rows: list[Row], output: Output) -> None:
    tests = [row["testCase"] for row in rows]
    # A stored output reaches every later test and provider, and nothing shows which of them use it.
    stores = any(_options(test).get("storeOutputAs") for test in tests)
    remembers = any("_conversation" in str(each.get("raw")) for each in output.columns.values())
    for case, test in zip(cases, tests, strict=True):
        group = "storeOutputAs" if stores else _group(test, remembers)
        if group:
            case["group"] = group


def _group(test: Row, prompts_remember: bool) -> str | None:
    conversation = str(object_at(test, "metadata").get("conversationId") or "")
    # promptfoo gives every scenario an id, whether or not it is a conversation.
    is_declared = conversation and not conversation.startswith("__scenario_")
    if is_declared or (prompts_remember and not _options(test).get("disableConversationVar")):
        return f"conversation {conversation}".strip()
    if _options(test).get("runSerially"):
        return "runSerially"
    if comparisons(test):
        return f"comparison {digest([test.get('description'), test.get('vars')])}"
    return None


def _options(test: Row) -> Row:
    return object_at(test, "options")
