"""Sign-ups with grids, pairs and tags, from spec to results."""

import polars as pl
import pytest

from elicitlab.errors import Refusal
from tests.cases import HOLDOUT, SIGNUP, audited, larger, prepared, row, run, signup

PAIRS = {"type": "random", "ask": "pair"}


def test_each_kind_has_its_own_budget_and_seconds():
    chain = {
        "type": "chain",
        "members": [{"type": "popularity", "ask": "tags"}, {"type": "adaptive", "ask": "pick"}],
    }
    pairs = {"type": "random", "ask": {"kind": "pair", "seconds": 7}, "questions": 2}
    results = signup(strategies=["popularity", pairs, chain], questions=3, repeats=1)
    assert [(cost.screens, cost.seconds) for cost in results.costs] == [
        (3, 12),
        (2, 14),
        (2, 13 + 18),
    ]
    assert [arm.kinds for arm in results.arms] == [["rate"], ["pair"], ["tags", "pick"]]
    assert sum(each.strategy == "chain" for each in results.most_asked) >= 30 + 8


def test_a_later_screen_follows_the_taps_and_the_tags():
    tags, grid = {"kind": "tags", "noise": 0}, {"kind": "pick", "shown": 8}
    members = [{"type": "popularity", "ask": tags}, {"type": "adaptive", "ask": grid}]
    strategies = [
        {"type": "chain", "members": members},
        {"type": "adaptive", "ask": grid, "questions": 2},
    ]
    _, tables = audited(larger(), protocol=SIGNUP, strategies=strategies)
    screens = tables["questions"].filter(fold=0).group_by("strategy", "round", "user").agg("item")
    distinct = screens.group_by("strategy", "round").agg(pl.col("item").n_unique())
    assert set(distinct.filter(round=1)["item"]) == {1}
    assert distinct.filter(round=2)["item"].min() > 2


def test_tags_are_run_again_at_each_end_of_the_plausible_noise():
    results = signup(strategies=[{"type": "popularity", "ask": "tags"}, "random"], questions=1)
    low, high = results.sensitivity
    tags, rival = (row(results, strategy=s).change_pct for s in ("popularity", "random"))
    assert low.gain_pct > rival > tags > high.gain_pct
    assert (low.same_ranking, high.same_ranking) == (False, True)


@pytest.mark.parametrize(
    ("strategy", "spec", "words"),
    [
        ({"type": "decision_tree", "ask": "pick"}, {}, "cannot choose `pick`.*informative"),
        ({"type": "helf", "ask": "tags"}, {}, "cannot choose `tags`"),
        (PAIRS, {"update": "retrain"}, "`update: fold_in`"),
        (PAIRS, {"protocol": HOLDOUT, "update": "fold_in"}, "`protocol: signup`"),
        (PAIRS, {"recommender": "popular"}, "such as `linear`"),
        ({"type": "voting", "members": [PAIRS]}, {}, "`chain`"),
        ({"type": "fixed", "items": ["1", "nine", 700]}, {}, r"'nine' \(and 1 more\)"),
        ("random", {"behaviour": {"patience": 5}, "protocol": HOLDOUT}, "only a `signup`"),
    ],
)
def test_what_cannot_be_served_is_refused_at_submission(strategy, spec, words):
    with pytest.raises(Refusal, match=words):
        prepared(**{"protocol": SIGNUP, "strategies": [strategy], **spec})


@pytest.mark.filterwarnings("error")
def test_pairs_are_asked_even_if_no_rating_is_known():
    everyone_new = {"type": "holdout", "known_count": 0, "active_fraction": 1}
    strategy = {"type": "informative", "ask": "pair"}
    results = run(protocol=everyone_new, strategies=[strategy], metrics=["ndcg"], repeats=1)
    assert results.costs[0].questions == 5 * results.data.users
