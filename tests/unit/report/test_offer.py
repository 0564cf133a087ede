"""Following a report's one link, or its one command, never leaves the check blocked."""

import json
import shlex
from dataclasses import replace
from random import Random

import pytest

from gate.model.acceptance import load_acceptances, new_acceptances, parse_changes
from gate.model.evidence import Evidence
from gate.model.policy import Policy
from gate.model.report import Report
from gate.report import markdown
from gate.report.accept_link import AcceptAt
from gate.report.json import parse_report
from gate.report.json import render as as_json
from gate.report.next_steps import next_steps
from gate.support.secrets import Redactor
from gate.verdict.blocks_next import with_blocks_next
from gate.verdict.comparison import Comparison
from gate.verdict.confirmation import confirm
from gate.verdict.gate_edits import judge_edit
from gate.verdict.judge import report_on
from tests.records import baseline, run
from tests.toy import commands_in, new_file_in

AT = AcceptAt("https://github.example/acme/agent", "fix/tone")
REDACTOR = Redactor()


class RandomSuite:
    """A suite, steady or noisy, and a change that harms it in several ways at once."""

    def __init__(self, name, random):
        self.name, self.random = name, random
        self.is_noisy, self.is_graded = random.random() < 0.75, random.random() < 0.4
        size = random.choice([4, 12, 12, 30, 30, 30, 30, 260])
        rates = random.choice([[0.5, 0.8, 0.95, 1], [0.3, 0.3, 1]]) if self.is_noisy else [1]
        before = {f"{name} case {number}": random.choice(rates) for number in range(size)}
        broken, slip = random.choice([0.05, 0.2, 0.9]), random.choice([1, 0.9, 0.8])
        left = random.choice([[0, 0.3, 0.6], [0.6]])
        gone, redefined = random.choice([0, 0, 0.2]), random.choice([0, 0, 0.2])
        self.has_verdicts = random.random() < 0.4
        self.rates = {}
        for case, rate in before.items():
            is_broken = rate > 0.3 and random.random() < broken
            if not self.rates or random.random() >= gone:
                self.rates[case] = rate * (random.choice(left) if is_broken else slip)
        self.redefined = {case for case in self.rates if random.random() < redefined}
        self.cost = random.choice([0.01, 0.01, 1 / 30])
        self.policy = Policy(max_cost_increase=0.5, max_runs=random.choice([1.5, 4, 4]))
        entries = {case: self._entry(rate) for case, rate in before.items()}
        self.baseline = self.edited = baseline(entries, trials=10 if self.is_noisy else 1)
        if random.random() < 0.15:
            self.edited = self.baseline.with_entries(self.baseline.entries[size // 2 :])
        self.evidence = Evidence([run({case: self._trial(case) for case in self.rates})])

    def _score(self, rate):
        if not self.is_noisy:
            return rate / 3 * 2.9 if rate < 1 else 1
        if self.is_graded:
            return min(1, max(0, self.random.gauss(rate, 0.1)))
        return float(self.random.random() < rate)

    def _entry(self, rate):
        entry = {"score": rate, "fingerprint": "1", "usage": {"agent": {"cost_usd": 0.01}}}
        if self.is_noisy:
            history = [self._score(rate) for _ in range(10)]
            entry |= {"score": history[0], "history": history}
            if self.has_verdicts:
                entry["columns"] = {"passed": [score > 0.6 for score in history]}
        return entry | {"passed": entry["score"] > 0.6 if self.has_verdicts else None}

    def _trial(self, case):
        score = self._score(self.rates[case])
        return {
            "score": score,
            "passed": score > 0.6 if self.has_verdicts else None,
            "fingerprint": "2" if case in self.redefined else "1",
            "usage": {"agent": {"cost_usd": self.cost}},
        }

    def _run_more(self, wanted, _):
        facts = {"role": "confirmation", "launch": str(self.random.random())}
        return [
            run({case: self._trial(case) for case in wanted if wanted[case] > turn}, **facts)
            for turn in range(max(wanted.values()))
        ]

    def check(self, acceptances=()):
        """Judge as a check does: with the earlier trials, and any more that it calls for."""
        own = [one for one in acceptances if one.suite == self.name]
        comparison = Comparison(self.baseline, self.evidence, self.policy, own)
        comparison = confirm(comparison, self._run_more)
        self.evidence = self.evidence if acceptances else comparison.raw_evidence
        report = with_blocks_next(
            report_on(self.name, comparison),
            lambda more: report_on(self.name, replace(comparison, acceptances=[*own, more])),
        )
        return replace(report, baseline_edits=judge_edit(self.baseline, self.edited, own)[0])


def by_link(report, text):
    ((path, content),) = new_file_in(text)[1].items()
    return load_acceptances(content.encode(), path)


def by_command(report, text):
    (command,) = (one for one in commands_in(text) if "rename" not in one)
    words = shlex.split(command)
    if words[2] == "--changes":
        return new_acceptances(parse_changes(json.loads(words[3]), "it", ""), "why")
    # One change is spelled out in flags, which the command line's own tests paste.
    (offered,) = (step for step in next_steps(report) if step.around_link)
    return new_acceptances(offered.requests[0].wanted, "why")


def left_blocked(seed):
    """Return the blocked report of this seed, and the ways out that did not end its block."""
    random = Random(seed)
    suites = [RandomSuite(name, random) for name in "abc"[: random.choice([1, 1, 2, 3])]]
    report = Report([suite.check() for suite in suites])
    if report.verdict == "pass":
        return report, []
    report = parse_report(as_json(report, REDACTOR).encode(), "the artifact")
    text = markdown.render(report, REDACTOR, accept_at=AT)
    failed = []
    for follow in (by_link, by_command):
        acceptances = follow(report, text)
        if Report([suite.check(acceptances) for suite in suites]).verdict != "pass":
            failed.append(follow.__name__)
    return report, failed


def test_following_the_offer_passes_a_random_blocked_check():
    outcomes = {seed: left_blocked(seed) for seed in range(60)}
    assert {seed: failed for seed, (_, failed) in outcomes.items() if failed} == {}
    suites = [suite for report, _ in outcomes.values() for suite in report.suites]
    assert any(suite.blocks_next for suite in suites)
    assert any(len(suite.blocking) > 100 for suite in suites)
    assert {"cost", "suite-drop"} <= {one.kind for suite in suites for one in suite.findings}


@pytest.mark.parametrize("count", [40, 300, 3000])
def test_the_link_fits_however_many_cases_block(count):
    names = [f"returns/case-{number}" for number in range(count)]
    before, after = baseline(dict.fromkeys(names, 1)), Evidence([run(dict.fromkeys(names, 0))])
    report = Report([report_on("a", Comparison(before, after, Policy()))])
    acceptances = by_link(report, markdown.render(report, REDACTOR, accept_at=AT))
    assert report_on("a", Comparison(before, after, Policy(), acceptances)).verdict == "pass"
    assert len(acceptances[0].changes) == (count if count == 40 else 1)
