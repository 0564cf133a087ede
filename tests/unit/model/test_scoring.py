from hypothesis import given
from hypothesis import strategies as st

from gate.model.scoring import are_normal, normalize

CASE = st.fixed_dictionaries(
    {
        "id": st.sampled_from(["a", "a", "e\u0301"]),
        "complete": st.sampled_from([True, True, False, None]),
        "score": st.sampled_from([0.0, 0.5, 1.0, 1, True, 1.5, -0.5, float("nan"), None, "1"]),
    },
    optional={"error": st.just("Timeout")},
)


@given(st.lists(CASE, min_size=1, max_size=2))
def test_only_cases_that_need_no_scoring_skip_it(others):
    plain = {"id": "b", "complete": True, "score": 1.0}
    assert are_normal([plain], frozenset(plain))
    for cases in ([plain, other] for other in others):
        if are_normal(cases, frozenset().union(*cases)):
            assert repr([normalize(dict(case)) for case in cases]) == repr(cases)
