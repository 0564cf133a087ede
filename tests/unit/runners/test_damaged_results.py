"""What was paid for is kept: a bad character, byte or field costs one case at most."""

import json
import random
import re
import zipfile
from collections import Counter

import pytest

from gate.model.baseline import parse_baseline
from gate.runners.reading import read_path
from gate.support.errors import Refusal
from gate.support.files import decode_results, parse_json
from tests.unit.runners.support import ELSEWHERE, SAMPLES, copy_sample, outcomes, read, write

WHOLE = "\U0001f600"
# Where a scored case's record lies, and the fields in it that only describe it.
RECORDS = {
    "adk/traps.evalset_result.json": ("eval_case_results", "actual_invocation|details"),
    "braintrust/python.jsonl": ("", "tags|metrics|metadata|output"),
    "deepeval/base.json": ("testCases", "tags|toolsCalled|turns|Time|Cost|Model|reason|Output"),
    "evalite/0.19.json": ("evals.0.results", "traces|duration|output|metadata"),
    "inspect/base.json": ("samples", "metadata|messages|output|usage|total_time|explanation"),
    "promptfoo/base.json": ("results.results", "Usage|tokensUsed|latency|cost|testCase.metadata"),
    "pydantic-evals/base.json": ("cases", "metrics|metadata|duration|attributes|source|reason"),
    "vitest/base.json": ("testResults.0.assertionResults", "tags|duration|harness|toolCalls"),
}
JUNK = [None, 7, "x", [None], {"a": {}}]


def scores(path):
    runs = read_path(path, ELSEWHERE)
    return Counter((case["id"], case["score"]) for run in runs for case in run.cases)


@pytest.mark.parametrize(
    ("escaped", "text"),
    [
        (r"a \ud83d", "a \ufffd"),
        (r"\uDE00\ud83d\n", "\ufffd\ufffd\n"),
        (r"\ud83d\ud83d\ude00", "\ufffd" + WHOLE),
        (r"\\ud83d \\\ud83d", "\\ud83d \\\ufffd"),
    ],
)
def test_only_a_lone_surrogate_is_replaced(escaped, text):
    assert parse_json(f'{{"{escaped}": "{escaped}"}}', "A file") == {text: text}


def test_json_that_is_broken_beside_a_surrogate_is_still_refused():
    with pytest.raises(Refusal, match="not valid JSON"):
        parse_json(r'["\ud83d", "\ud8zz"]', "A file")


def test_a_raw_surrogate_reads_as_an_escaped_one():
    assert decode_results("a \ud83d".encode(errors="surrogatepass"), "A file") == "a \ufffd"


def test_utf_16_is_refused_by_name():
    with pytest.raises(Refusal, match="Save it as UTF-8"):
        decode_results('{"id": "a", "score": 1}'.encode("utf-16"), "A file")


@pytest.mark.parametrize("bad", [rb"\ud83d", b"\xed\xa0\xbd", b"\xff"])
@pytest.mark.parametrize("sample", [*RECORDS, "harbor/base"])
def test_half_an_emoji_or_a_bad_byte_costs_no_score(tmp_path, sample, bad):
    copy = copy_sample(sample, tmp_path)
    for file in copy.glob("*/result.json") if copy.is_dir() else [copy]:
        before, _, after = file.read_bytes().partition(b"{")
        file.write_bytes(b'%s{"note": "%s", %s' % (before, bad, after))
    assert scores(copy) == scores(SAMPLES / sample)


@pytest.mark.parametrize("bad", [rb"\ud83d", b"\xff"])
def test_the_same_holds_inside_an_inspect_archive(tmp_path, bad):
    log = json.loads((SAMPLES / "inspect/base.json").read_text())
    with zipfile.ZipFile(tmp_path / "log.eval", "w") as archive:
        for number, sample in enumerate(log.pop("samples")):
            data = json.dumps(sample | {"output": {"completion": "HERE"}}).encode()
            archive.writestr(f"samples/{number}.json", data.replace(b"HERE", bad))
        archive.writestr("header.json", json.dumps(log))
    assert scores(tmp_path / "log.eval") == scores(SAMPLES / "inspect/base.json")


@pytest.mark.parametrize("bad", [b"&#55357;", b"&#xD83D;", b"\x1b", b"&#0;", b"\xed\xa0\xbd"])
def test_a_character_that_xml_forbids_costs_nothing(tmp_path, bad):
    test = b'<testcase name="a%s&#x1F600;&#233;"><system-out>%s</system-out></testcase>' % (
        bad,
        bad,
    )
    (tmp_path / "junit.xml").write_bytes(b"<testsuite>%s</testsuite>" % test)
    assert outcomes(read(tmp_path / "junit.xml")) == {f"a\ufffd{WHOLE}é": 1}


def fields(value, path=()):
    """The path of every field in a record, looking at the first item of each list."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value[:1])):
            yield (*path, key)
            yield from fields(value[key], (*path, key))


def at(value, path):
    for key in path:
        value = value[int(key) if isinstance(value, list) else key]
    return value


def load(sample):
    """A sample's document and its list of records. For JSON Lines they are one list."""
    place, text = RECORDS[sample][0], (SAMPLES / sample).read_text()
    if not place:
        return [[json.loads(line) for line in text.splitlines()]] * 2
    document = json.loads(text)
    return document, at(document, place.split("."))


def damaged(folder, sample, path, junk):
    document, records = load(sample)
    at(records, path[:-1])[path[-1]] = junk
    lines = document if document is records else [document]
    return write(folder, {"copy": "\n".join(map(json.dumps, lines))}) / "copy"


def first_scored(folder, sample):
    """The position of the first record that holds a score."""
    for index, record in enumerate(load(sample)[1]):
        if record.keys() & {"journal", "planned", "listed"}:
            continue
        lost = scores(SAMPLES / sample) - scores(damaged(folder, sample, [index], None))
        if any(score is not None for _, score in lost):
            return index
    raise AssertionError(sample)


@pytest.mark.parametrize("sample", RECORDS)
def test_a_bad_field_costs_one_case_at_most_and_a_bad_detail_none(tmp_path, sample):
    intact, rng = scores(SAMPLES / sample), random.Random(sample)
    index = first_scored(tmp_path, sample)
    for path in fields(load(sample)[1][index], (index,)):
        lost = intact - scores(damaged(tmp_path, sample, path, rng.choice(JUNK)))
        name = ".".join(map(str, path))
        assert lost.total() <= (0 if re.search(RECORDS[sample][1], name) else 1), name


@pytest.mark.parametrize("sample", RECORDS)
def test_a_record_too_damaged_to_name_never_passes_unseen(tmp_path, sample):
    index = first_scored(tmp_path, sample)
    runs = read_path(damaged(tmp_path, sample, [index], None), ELSEWHERE)
    errors = {case.get("error") for run in runs for case in run.cases}
    assert errors & {"NotRun", "Unfinished"} or "is damaged" in runs[0].casegate.problems[0]


def lines(tmp_path, **keys):
    cases = [{"id": "a", "score": 1} | keys, {"id": "b", "score": 1}]
    return read(write(tmp_path, {"r.jsonl": "\n".join(map(json.dumps, cases))}) / "r.jsonl")


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({"tags": [None, "safety", {}]}, {"tags": ["safety"]}),
        ({"tool_calls": ["search", {"name": "b"}]}, {"tool_calls": [{"name": "b"}]}),
        ({"duration_ms": "1.2 s"}, {}),
        (
            {"usage": {"agent": {"input_tokens": 1.5, "cost_usd": 2}}},
            {"usage": {"agent": {"cost_usd": 2}}},
        ),
        ({"scores": [{"score": 1, "reasoning": ["Good."]}]}, {"scores": [{"score": 1}]}),
    ],
)
def test_a_bad_detail_is_left_out(tmp_path, given, kept):
    assert lines(tmp_path, **given).cases[0] == {"id": "a", "score": 1, "complete": True} | kept


@pytest.mark.parametrize(
    "given",
    [
        {"passed": "maybe"},
        {"error": {"code": 500}},
        {"scores": {"tone": 0}},
        {"scores": [{"score": 1}, 0]},
        {"fingerprint": ["x"]},
    ],
)
def test_a_bad_field_that_the_verdict_needs_makes_its_case_incomplete(tmp_path, given):
    run = lines(tmp_path, **given)
    assert outcomes(run) == {"a": "Unreadable", "b": 1}
    assert next(iter(given)) in run.cases[0]["error_message"]


def test_a_run_record_is_kept_and_a_baseline_must_be_whole(tmp_path):
    cases = [{"id": "a", "score": 1, "tags": 3}, {"score": 1}, None]
    record = {"schema_version": 10, "result": {"cases": cases}}
    run = read(write(tmp_path, {"run.json": json.dumps(record)}) / "run.json")
    assert outcomes(run) == {"a": 1, "case 2": "Unreadable", "case 3": "Unreadable"}
    with pytest.raises(Refusal, match=r"result\.cases\.0\.tags"):
        parse_baseline(record, "baseline.json")
