"""What every strategy must do. A new one is tested here without being named."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elicitlab.errors import Refusal
from elicitlab.models import Factors
from elicitlab.strategies import STRATEGIES
from tests.cases import (
    BUILT_IN,
    HOLDOUT,
    MODELS,
    SIGNUP,
    TEMPORAL,
    audited,
    dense,
    plays,
    questions,
    random_ratings,
    ratings,
    run,
    view,
    with_peak_bytes,
)


def random_view(seed):
    rated, rng = random_ratings(seed, density=0.6), np.random.default_rng(seed)
    is_known = rng.random(len(rated)) < rng.random(30)[rated.users] * (rated.users > 0)
    scores = rng.uniform(1, 5, (30, 20))
    return view(rated.where(is_known), scores=scores, hidden=rated.where(~is_known))


@pytest.mark.parametrize("strategy", BUILT_IN)
class TestEveryStrategy:
    @settings(max_examples=8)
    @given(seed=st.integers(0, 999), count=st.integers(1, 20))
    def test_it_fills_its_budget_with_distinct_unknown_items(self, strategy, seed, count):
        seen, users = random_view(seed), list(range(0, 30, 2))
        unknown = dense(seen.known) == 0
        for user, asked in zip(users, questions(strategy, seen, count, users), strict=True):
            assert len(set(asked)) == len(asked) == min(count, unknown[user].sum())
            assert unknown[user, asked].all()
        assert not seen.responses.seen[1::2].any()

    def test_three_items_left_give_three_questions_of_five(self, strategy):
        seen = view(ratings([{0: 5, 3: 1}, {1: 2, 2: 4}], n_items=5), scores=np.ones((2, 5)))
        assert [sorted(asked) for asked in questions(strategy, seen, 5)] == [[1, 2, 4], [0, 3, 4]]

    def test_it_copes_with_nobody_to_ask(self, strategy):
        assert questions(strategy, random_view(0), 3, users=[]) == []

    def test_it_repeats_exactly(self, strategy):
        assert questions(strategy, random_view(0), 4) == questions(strategy, random_view(0), 4)

    def test_a_proposal_asks_nothing(self, strategy):
        seen = random_view(0)
        proposed = STRATEGIES.parse(strategy).propose(seen, np.arange(30, dtype=np.int32), 2)
        assert (proposed >= 0).all()
        assert not seen.responses.seen.any()

    @pytest.mark.filterwarnings("error")
    @pytest.mark.parametrize("others", [{}, {0: 5}])
    def test_it_asks_a_new_user_when_next_to_nothing_is_known(self, strategy, others):
        seen = view(ratings([{}, others], n_items=3), scores=np.ones((2, 3)))
        assert sorted(questions(strategy, seen, 3, users=[0])[0]) == [0, 1, 2]

    @pytest.mark.parametrize("committee", ["voting", "switching"])
    def test_it_serves_as_a_member(self, strategy, committee):
        members = [strategy, {"type": "random", "name": "other"}]
        asked = questions({"type": committee, "members": members}, random_view(0), 3)
        assert {len(set(row)) for row in asked} == {3}

    def test_it_holds_no_array_of_users_by_items(self, strategy):
        users, items = 3000, 40_000
        known = ratings([{u % 7: 1 + u % 5, 7 + u: 4} for u in range(users)], items)
        model = Factors(
            np.ones((users, 1), np.float32), np.arange(items, dtype=np.float32)[:, None]
        )
        seen = replace(view(known, screens=2), model_after=lambda _: model)
        questions(strategy, random_view(0), 2)  # compiling takes memory too
        assert with_peak_bytes(lambda: questions(strategy, seen, 2))[1] < users * items

    def test_it_runs_on_implicit_feedback_or_is_refused_with_the_reason(self, strategy):
        try:
            assert run(plays(), strategies=[strategy], repeats=1).costs[0].questions > 0
        except Refusal as refusal:
            assert "needs explicit ratings" in refusal.message


@pytest.mark.parametrize(
    "protocol", [HOLDOUT | {"rounds": 3}, TEMPORAL, SIGNUP | {"folds": 2}], ids=lambda p: p["type"]
)
@pytest.mark.parametrize("recommender", MODELS)
def test_every_strategy_runs_with_every_recommender(recommender, protocol):
    spec = {"protocol": protocol, "recommender": recommender, "metrics": ["ndcg"], "questions": 3}
    _, tables = audited(**spec, strategies=BUILT_IN)
    asked, known = tables["questions"], tables["split"].filter(pl.col("arrives_in").is_not_null())
    assert set(asked["strategy"]) == set(BUILT_IN)
    assert not asked.select("strategy", "user", "item").is_duplicated().any()
    both = asked.join(known, on=["user", "item", *["fold"] * ("fold" in asked.columns)])
    assert both.filter(pl.col("arrives_in") < pl.col("round")).is_empty()
