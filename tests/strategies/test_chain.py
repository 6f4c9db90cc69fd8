import pytest

from tests.cases import SIGNUP, row, run

EVERY_ITEM = {"type": "popularity", "ask": {"kind": "pick", "shown": 200}}
EVERY_TAG = {"type": "popularity", "ask": "tags"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (EVERY_TAG, {"type": "informative", "ask": "tags"}),
        (EVERY_TAG, {"type": "adaptive", "ask": "tags"}),
        (EVERY_ITEM, {"type": "adaptive", "ask": "pair"}),
        (EVERY_ITEM, "switching"),
    ],
)
def test_a_stage_that_has_nothing_left_to_ask_changes_nothing(first, second):
    strategies = [first, {"type": "chain", "members": [first, second]}]
    results = run(protocol=SIGNUP, strategies=strategies, metrics=["ndcg"], repeats=1, questions=1)
    alone, chained = results.costs
    assert (chained.questions, chained.answers) == (alone.questions, alone.answers)
    assert row(results, strategy="chain").value == pytest.approx(
        row(results, strategy="popularity").value
    )


@pytest.mark.filterwarnings("error")
def test_pairs_are_asked_even_if_no_rating_is_known():
    everyone_new = {"type": "holdout", "known_count": 0, "active_fraction": 1}
    strategy = {"type": "informative", "ask": "pair"}
    results = run(protocol=everyone_new, strategies=[strategy], metrics=["ndcg"], repeats=1)
    assert results.costs[0].questions == 5 * results.data.users
