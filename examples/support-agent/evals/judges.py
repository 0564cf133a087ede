"""Each judge scores a reply from 0 to 1 and says why. The gate quotes the reason."""


def states_the_facts(reply: str, facts: list[str]) -> dict[str, object]:
    missing = [fact for fact in facts if fact not in reply]
    reasoning = f'The reply leaves out "{", ".join(missing)}".' if missing else "It has every fact."
    return {
        "name": "states-the-facts",
        "score": 1 - len(missing) / len(facts),
        "reasoning": reasoning,
    }


def uses_the_right_source(source: str | None, topic: str | None) -> dict[str, object]:
    """With no topic, the policy does not cover the question, and the agent must hand over."""
    right = source is None if topic is None else (source or "").startswith(topic)
    did = f'answered from "{source}"' if source else "handed over"
    should = f'used "{topic}"' if topic else "handed over"
    reasoning = f"The agent {did}." if right else f"The agent {did}, but should have {should}."
    return {"name": "uses-the-right-source", "score": int(right), "reasoning": reasoning}
