import pytest
from agent import answer

CASES = {
    "refund": ("Can I get a refund?", ["30 days"]),
    "shipping": ("How long does shipping take?", ["2 days", "tracking"]),
    "warranty": ("Is there a warranty?", ["12 months"]),
}


@pytest.mark.parametrize("name", CASES)
def test_support(name, record_property):
    question, facts = CASES[name]
    reply = answer(question)
    missing = [fact for fact in facts if fact not in reply]
    # Optional: without these, a test scores 1 when it passes and 0 when an assertion fails.
    record_property("score", 1 - len(missing) / len(facts))
    record_property("output", reply)
    assert not missing, f"The reply leaves out: {', '.join(missing)}."
