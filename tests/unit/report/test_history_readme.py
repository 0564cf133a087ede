"""The pages of the history branch."""

import random
import zlib
from xml.etree import ElementTree

import cmarkgfm

from gate.model.history_log import THE_SUITE, Observation, Update
from gate.report.history_readme import front_page, suite_pages
from gate.support.secret_variables import secret_values
from gate.support.secrets import Redactor

SVG = "{http://www.w3.org/2000/svg}"
MARKUP = '<img src=x onerror="1">|[a](http://e.test) `@octocat`\n# two'


def update(number, *runs, events=None, subject="A change"):
    observations = [Observation("run", role, "", scores) for role, scores in runs]
    commit = f"{random.Random(number).getrandbits(160):040x}"
    return Update(number, commit, "2027-01-04T10:00:00Z", subject, None, observations, events or {})


def pages(updates, name="support", redactor=None):
    made = suite_pages(name, "support", updates, redactor or Redactor())
    return made["support/README.md"], made["support/chart.svg"]


def test_the_mean_is_of_whole_runs_alone():
    whole, extra = ("trial", {"a": 1, "b": 0.5}), ("confirmation", {"b": 0})
    readme, chart = pages([update(1, whole), update(2, whole, extra), update(3, extra)])
    assert "**0.75**" in readme
    line = ElementTree.fromstring(chart).find(f"{SVG}polyline").get("points").split()
    assert len(line) == 2
    assert len({point.split(",")[1] for point in line}) == 1


def test_a_merge_where_a_level_moved_is_named_and_marked():
    events = {"refund": "regressed", THE_SUITE: "regressed"} | dict.fromkeys("abcd", "new")
    moved = update(2, ("trial", {"refund": 0}), events=events, subject="Shorten the prompt")
    readme, chart = pages([update(1, ("trial", {"refund": 1})), moved])
    assert f"`{moved.commit[:7]}` Shorten the prompt" in readme
    assert "the suite found regressed; found regressed: `refund`; 4 cases new" in readme
    assert f"<title>{moved.commit[:7]}: the suite found regressed" in chart


def test_a_suite_with_no_whole_run_has_pages():
    for updates in ([], [update(1)]):
        readme, chart = pages(updates)
        assert "mean score was" not in readme
        assert "Nothing was measured" in "".join(ElementTree.fromstring(chart).itertext())


def test_text_stays_text_and_secrets_stay_out():
    secret = "hunter2-Zq81xPw0"
    redactor = Redactor(secret_values({"API_KEY": secret}))
    text = MARKUP + secret
    hostile = update(1, ("trial", {text: 1}), events={text: "new"}, subject=text)
    readme, chart = pages([hostile], text, redactor)
    front = front_page({text: "a folder)"}, redactor)
    assert secret[:7] not in readme + chart + front
    assert not ElementTree.fromstring(chart).findall(f".//{SVG}img")
    html = cmarkgfm.github_flavored_markdown_to_html(readme + "\n" + front)
    assert [html.count(tag) for tag in ("<img", "<a ", "<td", "<h1")] == [2, 1, 4, 2]
    assert 'src="a%20folder%29/chart.svg"' in html


def test_the_pages_stay_small():
    chance = random.Random(0)
    updates = [
        update(
            number,
            ("trial", {"a": chance.random()}),
            events={f"case-{chance.random()}": "improved" for _ in range(3)},
        )
        for number in range(1000)
    ]
    assert sum(len(zlib.compress(page.encode())) for page in pages(updates)) < 3000
