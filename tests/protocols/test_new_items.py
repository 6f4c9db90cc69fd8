"""A sign-up with the roles swapped: in its tables, `item` is the user who is asked."""

import pytest

from elicitlab.errors import Refusal
from tests.cases import audited, larger, prepared, row, signup

CHAIN = {"type": "chain", "members": [{"type": "popularity", "questions": 1}] * 3}
STRATEGIES = ["popularity", "informative", "adaptive", "random", "highest_predicted", CHAIN]


def heaviest_load(cap):
    """The most questions that one user gets in a fold. Every new item must get all its three."""
    protocol = {"type": "new_items", "max_per_user": cap}
    results, tables = audited(protocol=protocol, strategies=STRATEGIES, questions=3)
    assert {cost.questions for cost in results.costs} == {3 * results.data.users}
    return tables["questions"].group_by("strategy", "fold", "item").len()["len"].max()


@pytest.mark.parametrize("cap", [1, 5])
def test_no_user_is_asked_more_often_than_the_cap(cap):
    assert cap // 2 < heaviest_load(cap) <= cap


def test_without_a_cap_the_items_ask_the_same_few_users():
    assert heaviest_load(1000) > 20


def test_an_item_finds_its_users_better_with_its_features_and_with_answers():
    spec = {"protocol": "new_items", "questions": 10, "strategies": ["informative"]}
    results, without_features = signup(**spec), signup(**spec, recommender="linear")
    assert results.spec["recommender"]["attributes"] == ["features"]
    assert results.data.users == len(larger().items)
    assert row(results).baseline > row(without_features).baseline
    assert row(results).ci_low > 0


@pytest.mark.parametrize(
    "given", [{"strategies": [{"type": "popularity", "ask": "tags"}]}, {"metrics": ["eild"]}]
)
def test_what_needs_features_is_not_told_to_upload_them(given):
    with pytest.raises(Refusal, match="`new_items` asks and lists users"):
        prepared(protocol="new_items", **given)
