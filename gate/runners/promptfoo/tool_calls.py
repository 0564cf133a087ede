"""Finds the tool calls in a provider's response. promptfoo keeps each provider's own shape."""

from typing import Any

from gate.model.case import ToolCall
from gate.runners.promptfoo.output import Row
from gate.runners.shared.measures import tool_call

_CALL_TYPES = ("tool_use", "function_call")  # Anthropic, and OpenAI's Responses API


def tool_calls(response: Row) -> list[ToolCall]:
    metadata, output = response.get("metadata"), response.get("output")
    if isinstance(metadata, dict) and isinstance(metadata.get("toolCalls"), list):
        calls = metadata["toolCalls"]  # from the providers that run an agent
    else:
        if isinstance(output, dict):
            output = output.get("tool_calls") or [output]
        calls = [_call_in(part) for part in output] if isinstance(output, list) else []
    return [
        tool_call(call["name"], call.get("arguments") or call.get("input") or call.get("args"))
        for call in calls
        if isinstance(call, dict) and "name" in call
    ]


def _call_in(part: Any) -> Any:
    if not isinstance(part, dict):
        return None
    if part.get("type") in _CALL_TYPES:
        return part
    return part.get("function") or part.get("functionCall")  # OpenAI's chat API, and Gemini
