"""Pooling the runs of one state."""

from dataclasses import replace

from gate.model.evidence import pool
from tests.records import run


def made(minute, launch, **info):
    started = f"2027-01-01T00:{minute:02}:00+00:00"
    name = f"{launch}.{info.get('revision', 0)}"
    return replace(run({"a": 1}, launch=launch, **info), id=name, started_at=started)


def ids(*runs):
    evidence = pool(reversed(runs))
    return [one.id for one in evidence.first], [one.id for one in evidence.later]


def test_the_earliest_whole_launch_leads_so_that_no_rerun_replaces_it():
    runs = made(1, "a"), made(2, "b", role="confirmation"), made(3, "c")
    assert ids(*runs) == (["a.0"], ["b.0", "c.0"])


def test_a_fresh_launch_sets_everything_before_it_aside():
    runs = (
        made(1, "a"),
        made(2, "b", role="confirmation"),
        made(3, "c", fresh="drift"),
        made(4, "d"),
    )
    assert ids(*runs) == (["c.0"], ["d.0"])


def test_only_a_launch_s_last_revision_counts():
    assert ids(made(1, "a"), made(1, "a", revision=2), made(1, "a", revision=1)) == (["a.2"], [])


def test_extra_trials_alone_are_no_evidence():
    assert pool([made(1, "a", role="confirmation")]) is None
