"""What an agent said and did, as text, and how two such texts differ.

Mask secrets before marking: one that is split into pieces is no longer found.
"""

import json
import re
from difflib import SequenceMatcher
from itertools import groupby
from operator import itemgetter

from pydantic_core import from_json

from gate.model.case import Case
from gate.support.text import printable

Piece = tuple[str, bool]  # some text, and whether the other side lacks it

_MOST_COMPARED = 1500  # words or lines on one side; the time grows with their square
_LEAST_SHARED = 0.3  # with less in common, marks would only cover both texts
_JSON_TOKEN = r'"(?:[^"\\]|\\.)*"|\{\}|\[\]|[][{},:]|[^][{},:"\s]+'
_WITHOUT_SPACES = "\u3040-\u30ff\u3400-\u9fff"  # in Chinese and Japanese, a character is a word
_WORD = rf"(?:[^\W{_WITHOUT_SPACES}]+|\S)\s*|\s+"


def as_text(value: object) -> str:
    """Return an input or an output for reading: structure laid out, colour codes removed."""
    if value is None:
        return ""
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False, indent=2)
    elif _is_a_line_of_json(value):
        value = _indented(value)
    return printable(value)


def _is_a_line_of_json(text: str) -> bool:
    if not text.startswith(('{"', '[{"')) or "\n" in text.rstrip():
        return False
    try:
        from_json(text)
    except ValueError:
        return False
    return True


def _indented(document: str) -> str:
    """Lay JSON text out by its spaces alone. Decoding it could unescape a secret."""
    parts, depth = [], 0
    for token in re.findall(_JSON_TOKEN, document):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        line = "\n" + "  " * depth
        if token in ("{", "[", ","):
            parts.append(token + line)
        elif token in ("}", "]"):
            parts.append(line + token)
        else:
            parts.append(": " if token == ":" else token)
    return "".join(parts)


def holds_outputs(case: Case | None) -> bool:
    """Return False for a trial stored without its answer, and so without its tool calls."""
    return case is not None and (case.get("output") is not None or "tool_calls" in case)


def tool_call_lines(case: Case | None) -> list[str]:
    """Return a line for each tool call, such as `refund(order=12, note="late")`."""
    calls = (case.get("tool_calls") if case else None) or []
    lines = (f"{call.get('name', '')}({_arguments(call.get('arguments'))})" for call in calls)
    return [printable(line).replace("\n", " ") for line in lines]


def _arguments(arguments: object) -> str:
    if isinstance(arguments, dict):
        # Sorted, so that their order is never shown as a difference.
        return ", ".join(f"{key}={_as_json(arguments[key])}" for key in sorted(arguments))
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return _as_json(arguments)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def marked(before: str, after: str) -> tuple[list[Piece], list[Piece]]:
    """Split each text into pieces, marking the words that the other lacks.

    A side's pieces join up to its text. Where very much differs, whole lines are marked.
    """
    old, new = _marked(re.findall(_WORD, before), re.findall(_WORD, after), are_lines=False)
    return _joined(old), _joined(new)


def marked_if_alike(before: str, after: str) -> tuple[list[Piece], list[Piece]]:
    """Mark two texts, unless they have too little in common for marks to help."""
    old, new = marked(before, after)
    shared = sum(len(text) for text, is_changed in new if not is_changed)
    if shared < _LEAST_SHARED * min(len(before), len(after)):
        return [(before, False)], [(after, False)]
    return old, new


def _marked(old: list[str], new: list[str], are_lines: bool) -> tuple[list[Piece], list[Piece]]:
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    head, tail = ("".join(old[:start]), False), ("".join(old[len(old) - end :]), False)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(old), len(new)) <= _MOST_COMPARED:
        was, now = _matched(old, new)
    elif are_lines:
        was, now = [("".join(old), True)], [("".join(new), True)]
    else:
        was, now = _marked(_lines(old), _lines(new), are_lines=True)
    return [head, *was, tail], [head, *now, tail]


def _lines(words: list[str]) -> list[str]:
    return "".join(words).splitlines(keepends=True)


def _shared_start(old: list[str], new: list[str]) -> int:
    for index, (was, now) in enumerate(zip(old, new, strict=False)):
        if was != now:
            return index
    return min(len(old), len(new))


def _matched(old: list[str], new: list[str]) -> tuple[list[Piece], list[Piece]]:
    matcher = SequenceMatcher(None, [one.rstrip() for one in old], [one.rstrip() for one in new])
    was, now = [], []
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        was.append(("".join(old[old_start:old_end]), operation != "equal"))
        now.append(("".join(new[new_start:new_end]), operation != "equal"))
    return was, now


def _joined(pieces: list[Piece]) -> list[Piece]:
    """Join neighbours that are marked alike, and leave the space after a change unmarked."""
    parts = []
    for is_changed, alike in groupby((one for one in pieces if one[0]), key=itemgetter(1)):
        text = "".join(text for text, _ in alike)
        words = text.rstrip()
        parts += [(words, is_changed), (text[len(words) :], False)]
    runs = groupby((part for part in parts if part[0]), key=itemgetter(1))
    return [("".join(text for text, _ in alike), is_changed) for is_changed, alike in runs]
