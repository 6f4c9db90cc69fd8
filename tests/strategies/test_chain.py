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
