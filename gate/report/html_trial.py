"""One execution of a case, as the page's script draws it. Mask its secrets before it comes here."""

from collections.abc import Sequence
from typing import Any

from gate.model.case import NOT_APPLICABLE, Case, Criterion, is_score, judge_name, total_cost
from gate.model.scoring import is_number
from gate.report import phrases
from gate.report.changes import as_text, holds_outputs, marked, marked_if_alike, tool_call_lines
from gate.report.json import as_json
from gate.support.secrets import Redactor

Data = dict[str, Any]

# Of a longer text the start is kept, and more of the end, which is where a failure's cause is.
KEPT_START, KEPT_END = 4_000, 16_000


def trial(case: Case) -> Data:
    judges = case.get("scores") or ()
    return stated(
        {
            "result": _result(case),
            "passed": case.get("passed"),
            "error": _text(case.get("error")),
            "message": _text(case.get("error_message")),
            "input": _text(case.get("input")),
            "output": _text(case.get("output")),
            "tools": _text("\n".join(tool_call_lines(case))),
            "verifier": _text(case.get("verifier_output")),
            "judges": [_judge(judge_name(judge) or "judge", judge) for judge in judges] or None,
            "spent": spent([case]),
        }
    )


def stated(facts: Data) -> Data:
    """Leave out what is not known, which keeps a page of many cases small."""
    return {key: value for key, value in facts.items() if value is not None and value != ""}


def sides(before: Case | None, after: Case | None, *, with_marks: bool) -> Data:
    """Return two trials to show side by side. A text that differs becomes its marked pieces."""
    old, new = trial(before) if before else {}, trial(after) if after else {}
    for key in ("input", "output", "tools") if with_marks else ():
        if key in old and key in new and old[key] != new[key]:
            mark = marked if key == "tools" else marked_if_alike
            old[key], new[key] = mark(old[key], new[key])
    if holds_outputs(before) and holds_outputs(after):
        for key in {"output", "tools"} & (old.keys() ^ new.keys()):
            (new if key in old else old)[key] = [("(none)", True)]
    return stated({"before": old or None, "after": new or None})


def embedded(data: object) -> str:
    """Return JSON that can stand inside a script element. It is not masked again."""
    return as_json(data, Redactor(shapes=()), None).replace("<", "\\u003c")


def spent(cases: Sequence[Case]) -> str:
    """Say what these executions took together: cost, tokens and time."""
    cost = total_cost(cases)
    parts = [] if cost is None else [phrases.money(cost)]
    usages: list[Any] = [case["usage"] for case in cases if case.get("usage")]
    for who in ("agent", "verifier") if usages else ():
        own = [usage[who] for usage in usages if usage.get(who)]
        read = sum(one.get("input_tokens") or 0 for one in own)
        written = sum(one.get("output_tokens") or 0 for one in own)
        if read or written:
            parts.append(f"{who} {read:,} tokens in, {written:,} out")
    if time := sum(case.get("duration_ms") or 0 for case in cases):
        parts.append(phrases.duration(time))
    return " · ".join(parts)


def _text(value: object) -> str:
    text = as_text(value)
    left_out = len(text) - KEPT_START - KEPT_END
    if left_out <= 0:
        return text
    gap = f"[… {phrases.plural(left_out, 'character')} left out …]"
    return f"{text[:KEPT_START]}\n\n{gap}\n\n{text[-KEPT_END:]}"


def _result(part: Case | Criterion) -> str:
    score = part.get("score")
    return phrases.number(score) if is_score(score) else "no score"


def _judge(name: str, judge: Any) -> Data:
    result = "not applicable" if judge.get("status") == NOT_APPLICABLE else _result(judge)
    if is_number(judge.get("raw")):
        result += f" (from {judge['raw']:g})"
    criteria = judge.get("criteria") or ()
    return stated(
        {
            "name": _text(name),
            "result": result,
            "passed": judge.get("passed"),
            "reasoning": _text(judge.get("reasoning")),
            "criteria": [_judge(one.get("name", ""), one) for one in criteria] or None,
        }
    )
