"""`{strategy, against}` alone, on MovieLens 100K: changes that thresholds easily misjudge."""

import polars as pl
import pytest

from elicitlab.data.reading import read_dataset
from elicitlab.report import to_markdown
from elicitlab.turns import Answer
from tests.cases import run

MATURE = {"protocol": {"type": "holdout", "active_fraction": 1}, "update": "fold_in"}
NEW = {"protocol": "signup"}


@pytest.fixture(scope="module")
def gated(real_data):
    dataset, _ = read_dataset(real_data / "ml-100k/u.data")

    def judge(change, reference, **spec):
        gate = {"strategy": "change", "against": reference}
        strategies = [change | {"name": "change"}, reference]
        spec = {"metrics": ["ndcg"], "repeats": 4} | spec
        return run(dataset, strategies=strategies, gates=[gate], **spec)

    judge.dataset = dataset
    return judge


def test_a_strategy_that_teaches_more_passes_though_its_total_effect_is_lower(gated):
    results = gated({"type": "item_item"}, "highest_predicted", **MATURE)
    (total,) = (c for c in results.comparisons if (c.group, c.effect) == ("active", "total"))
    assert (results.verdict, total.winner) == ("pass", "highest_predicted")


@pytest.mark.parametrize("users", [NEW, MATURE], ids=["new", "mature"])
def test_a_half_broken_strategy_fails(gated, users):
    broken = {"type": "partially_random", "member": "popularity", "share": 0.6}
    (gate,) = gated(broken, "popularity", **users).gates
    assert gate.outcome == "fail" and gate.value < gate.reference_value
    assert gate.keep == 0.9 and gate.ci_high < gate.min_gain_pct < 0


def test_a_strategy_that_asks_new_users_nothing_fails(gated):
    def by_profile(turn):
        with_ratings = turn.tables["users"].join(turn.known, on="user", how="semi")
        return Answer(questions={user: ["50"] for user in with_ratings["user"]})

    (gate,) = gated({"type": "external"}, "popularity", **NEW, repeats=1, answer=by_profile).gates
    assert gate.outcome == "fail" and gate.gain_pct < -10


def test_an_all_zero_recommender_fails_and_the_report_says_for_whom(gated):
    def zeros(turn):
        ids = (turn.known.select(pl.col(name).unique())[name] for name in ("user", "item"))
        users, items = ({id: [0.0] for id in each} for each in ids)
        return Answer(user_factors=users, item_factors=items)

    spec = NEW | {"metrics": ["ndcg"], "repeats": 1}
    earlier = run(gated.dataset, **spec).model_dump(mode="json")
    gate = {"strategy": "popularity", "against": {"results": earlier}}
    results = run(gated.dataset, **spec, recommender="external", gates=[gate], answer=zeros)
    (judged,) = results.gates
    assert judged.outcome == "fail" and judged.gain_pct < -80
    assert len(judged.worse_segments) >= 3
    assert judged.worse_segments[0].segment in to_markdown(results)
