"""Reading ADK's Invocation objects, each of which is one turn of a conversation."""

from typing import Any

from gate.model.case import Tokens, ToolCall
from gate.runners.shared.measures import joined, object_at, objects, tokens

Turn = dict[str, Any]


def parts(content: dict[str, Any] | None) -> list[dict[str, Any]]:
    return (content or {}).get("parts") or []


def texts(conversation: list[Turn], key: str) -> str | list[str]:
    """Return what one side said: a text, or a list of them if there are several turns."""
    said = [
        "\n".join(
            part["text"]
            for part in parts(turn.get(key))
            if part.get("text") and not part.get("thought")
        )
        for turn in conversation
    ]
    return said[0] if len(said) == 1 else said


def _events(turn: Turn) -> list[dict[str, Any]]:
    return objects(object_at(turn, "intermediate_data").get("invocation_events"))


def tool_calls(turn: Turn) -> list[ToolCall]:
    calls = list((turn.get("intermediate_data") or {}).get("tool_uses") or ())
    calls += [
        part["function_call"]
        for event in _events(turn)
        for part in parts(event.get("content"))
        if part.get("function_call")
    ]
    return [{"name": call["name"], "arguments": call.get("args") or {}} for call in calls]


def model(conversation: list[Turn]) -> str | None:
    return joined(event.get("model_version") for turn in conversation for event in _events(turn))


def usage(conversation: list[Turn]) -> Tokens:
    """Add up the tokens. Gemini counts those of tool results and of thinking separately."""
    counts = []
    for turn in conversation:
        for used in objects([event.get("usage_metadata") for event in _events(turn)]):
            for key in ("prompt_token_count", "tool_use_prompt_token_count"):
                counts.append({"input": used.get(key)})
            for key in ("candidates_token_count", "thoughts_token_count"):
                counts.append({"output": used.get(key)})
    return tokens(counts, "input", "output", "cost")
