"""Outputs and tool calls as text, and the words in which two texts differ."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.report.changes import as_text, marked, tool_call_lines


def changed(before, after):
    return [[text for text, is_changed in side if is_changed] for side in marked(before, after)]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("Refunds take 5 days.", "Refunds take 30 working days.", [["5"], ["30 working"]]),
        ("Yes", "Yes, by Friday", [[], [", by Friday"]]),
        ("one two", "one\ntwo", [[], []]),
        ("", "new", [[], ["new"]]),
        ("退款需要五天", "退款需要十天", [["五"], ["十"]]),
    ],
)
def test_only_the_words_that_differ_are_marked(before, after, expected):
    assert changed(before, after) == expected


@given(*[st.text("ab \n.é退", max_size=40)] * 2)
def test_the_pieces_join_up_and_what_is_unmarked_is_shared(before, after):
    sides = marked(before, after)
    assert ["".join(text for text, _ in side) for side in sides] == [before, after]
    old, new = ("".join(text for text, is_changed in side if not is_changed) for side in sides)
    assert "".join(old.split()) == "".join(new.split())


def test_huge_texts_are_marked_by_word_or_by_line():
    middle = "".join(f"line {number} {'word ' * 200}\n" for number in range(1000))
    assert changed(f"{middle}yes{middle}", f"{middle}no{middle}") == [["yesline"], ["noline"]]
    assert changed(f"a\n{middle}b", f"c\n{middle}d") == [["a", "b"], ["c", "d"]]
    assert changed("a " * 100_000, "b " * 100_000)[1] == [("b " * 100_000).strip()]


def test_outputs_and_tool_calls_are_laid_out():
    assert as_text({"é": [1]}) == '{\n  "é": [\n    1\n  ]\n}'
    assert [as_text(one) for one in ("\x1b[31mred\x1b[0m\r\nline", None, 0)] == [
        "red\nline",
        "",
        "0",
    ]
    calls = [{"name": "refund", "arguments": {"order": 12, "note": "a\nb"}}, {"name": "end"}]
    assert tool_call_lines({"id": "a", "tool_calls": calls}) == [
        'refund(note="a\\nb", order=12)',
        "end()",
    ]
