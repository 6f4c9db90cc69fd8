import re

import polars as pl
import pytest

from elicitlab.data.dataset import Dataset
from elicitlab.errors import Refusal
from elicitlab.experiment import SpecLimits
from tests.cases import HOLDOUT, TEMPORAL, frames, plays, prepared

LISTS = {"type": "external", "answers": "lists"}


def refusal(dataset=None, **spec):
    with pytest.raises(Refusal) as raised:
        prepared(dataset, **spec)
    return raised.value


def test_the_default_metrics_are_all_that_apply():
    assert prepared(protocol=TEMPORAL).metrics == ("mae", "rmse", "ndcg_rated")
    assert prepared(protocol=TEMPORAL, recommender="als").lead_metric == "ndcg"
    assert set(prepared(recommender="sgd").metrics) - set(prepared().metrics) == {
        "mae",
        "rmse",
        "ndcg_rated",
    }
    assert {"eild", "cbs_all", "err_ia"} < set(prepared().metrics) - set(prepared(plays()).metrics)


@pytest.mark.parametrize(
    ("spec", "field", "words"),
    [
        ({"metrics": ["mae"]}, "metrics", "`mae` needs predicted ratings"),
        (
            {"strategies": ["random", {"type": "switching", "target": "mae"}]},
            "strategies.1",
            "`target: ndcg`",
        ),
        (
            {"recommender": LISTS, "strategies": ["voting"]},
            "strategies.0",
            "`highest_predicted` needs a score",
        ),
        ({"relevant_above": 5}, "relevant_above", "set `relevant_above` to 4"),
        (
            {"protocol": HOLDOUT | {"known_fraction": 1}},
            "protocol.known_fraction",
            "nothing would be hidden",
        ),
        (
            {"protocol": TEMPORAL | {"window": "1999-01-01"}},
            "protocol.window",
            "no rating is known",
        ),
        (
            {"protocol": TEMPORAL | {"min_active_days": 999}},
            "protocol.min_active_days",
            "keeps 0 of 90",
        ),
        (
            {"gates": [{"strategy": "popular", "min_gain_pct": 0}]},
            "gates.0.strategy",
            "'popularity'",
        ),
        ({"dataset_hash": "other"}, "dataset_hash", "remove the key"),
    ],
)
def test_what_must_fail_is_refused_with_its_field_and_remedy(spec, field, words):
    found = refusal(**spec)
    assert found.field == field
    assert words in found.message


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"metrics": ["eild"]}, "needs item features"),
        ({"segments": {"profile_diversity": True}}, "needs item features"),
        ({"recommender": "sgd"}, "needs explicit ratings"),
        ({"relevant_above": 3}, "every test item is relevant"),
    ],
)
def test_what_plain_implicit_data_cannot_support(spec, words):
    assert words in refusal(plays(), **spec).message


def test_implicit_data_can_be_replayed_with_the_defaults():
    assert prepared(plays(), protocol=TEMPORAL).recommender.first.kind == "als"


def test_temporal_needs_timestamps():
    timeless = Dataset.from_frames(frames()[0].drop(pl.col("timestamp")), scale=(1, 5))
    assert "needs timestamps" in refusal(timeless, protocol="temporal").message


@pytest.mark.parametrize(
    ("protocol", "key", "pattern"),
    [
        (HOLDOUT | {"min_ratings": 500}, "min_ratings", r"`min_ratings` to (\d+)"),
        (HOLDOUT | {"known_count": 500}, "known_count", r"set it to (\d+)"),
        (TEMPORAL | {"period_days": 60}, "period_days", r"period_days: ([\d.]+)"),
        (TEMPORAL | {"min_active_days": 999}, "min_active_days", r"set it to (\d+)"),
    ],
)
def test_the_setting_that_a_refusal_offers_works(protocol, key, pattern):
    offered = float(re.search(pattern, refusal(protocol=protocol).message)[1])
    assert getattr(prepared(protocol=protocol | {key: offered}).protocol.first, key) == offered


@pytest.mark.parametrize("limit", SpecLimits.model_fields)
def test_each_limit_refuses(limit):
    spec = {"strategies": ["voting"], "recommender": {"type": "als", "factors": {"tune": [2, 4]}}}
    assert f"the limit on {limit}" in refusal(limits=SpecLimits(**{limit: 0}), **spec).message


def test_faults_that_need_the_data_are_named_together():
    unknown_item = {"type": "fixed", "items": ["none"]}
    with pytest.raises(Refusal) as raised:
        prepared(strategies=[unknown_item], metrics=["mae"], gates=[{"strategy": "mine"}])
    assert list(raised.value.faults) == ["strategies.0", "metrics", "gates.0.strategy"]
