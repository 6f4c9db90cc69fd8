"""The sign-up protocol from spec to results, with its controls."""

import numpy as np
import polars as pl
from pytest import approx

from elicitlab.questions import SimulatedUsers
from elicitlab.turns import Answer
from tests.cases import (
    HOLDOUT,
    SIGNUP,
    audited,
    frames,
    larger,
    plays,
    prepared,
    row,
    rows,
    signup,
    small,
)


def test_new_users_are_folded_in_by_default_and_mature_ones_retrained():
    spec = prepared(protocol=SIGNUP)
    assert (spec.recommender.first.kind, spec.lead_metric) == ("linear", "ndcg")
    assert spec.update == prepared(protocol=HOLDOUT | {"known_count": 0}).update == "fold_in"
    assert prepared(protocol=HOLDOUT).update == "retrain"


def test_each_user_is_new_once_and_then_none_of_their_ratings_is_known():
    split = audited(protocol=SIGNUP)[1]["split"]
    new = split.filter(user_active_from=1)
    assert sorted(new.unique(["fold", "user"])["user"]) == sorted(split["user"].unique())
    assert set(new["set"]) == {"hidden", "test"}
    assert set(split.filter(pl.col("user_active_from").is_null())["set"]) == {"known"}


def test_by_time_the_last_to_join_are_new_and_the_model_knows_only_the_time_before():
    split = audited(protocol=SIGNUP | {"split": "time"})[1]["split"].join(
        frames()[0], on=["user", "item"]
    )
    new = split.filter(user_active_from=1)
    assert new["user"].n_unique() == split["user"].n_unique() // 3
    assert split.filter(set="known")["timestamp"].max() < new["timestamp"].min()


def test_the_curve_of_one_run_holds_each_shorter_interview():
    whole = signup(strategies=["popularity", "informative"], questions=4)
    short = signup(strategies=["popularity", "informative"], questions=2)
    for arm in "popularity", "informative":
        assert row(whole, strategy=arm, round=0).change_pct == 0
        assert row(whole, strategy=arm, round=2).value == approx(row(short, strategy=arm).value)
        assert row(whole, strategy=arm, round=4).value == approx(row(whole, strategy=arm).value)
    added = [step.added_pct for step in whole.elicitation if step.strategy == "popularity"]
    assert sum(added[1:]) == approx(row(whole, strategy="popularity").change_pct)
    assert [cost.best_length for cost in whole.costs] == [None, None]


def test_the_figures_are_the_means_of_the_audits_values():
    results, tables = audited(protocol=SIGNUP, questions=2)
    values = tables["values"].filter(effect="learning")
    for step in 1, 2:
        found = row(results, metric="ndcg", round=step)
        assert found.value == approx(
            values.filter(strategy="popularity", round=step)["ndcg"].mean()
        )
        assert found.baseline == approx(values.filter(strategy="baseline", round=0)["ndcg"].mean())
    assert set(tables["responses"]["response"]) == {"unknown", "disliked", "liked"}


def test_a_holdout_from_nothing_gives_gains_within_the_sign_ups_intervals():
    spec = {"strategies": ["random", "popularity"], "repeats": 4}
    new, holdout = signup(**spec), signup(**spec, protocol=HOLDOUT | {"known_count": 0})
    for name in spec["strategies"]:
        expected = row(new, strategy=name)
        assert 0 < expected.ci_low < row(holdout, strategy=name).change_pct < expected.ci_high


def test_another_users_responses_gain_nothing(monkeypatch):
    real = SimulatedUsers.ratings

    def of_the_next(simulated, users, items):
        if simulated.hidden.n_users <= len(larger().users):  # and not the panel
            new = np.flatnonzero(simulated.hidden.sizes).astype(np.int32)
            users = np.roll(new, 1)[new.searchsorted(users)]
        return real(simulated, users, items)

    monkeypatch.setattr(SimulatedUsers, "ratings", of_the_next)
    results = signup(strategies=["popularity", "informative", "adaptive"])
    assert all(each.change_pct < 0 for each in rows(results, group="active", effect="learning"))
    assert results.recommendation.strategy is None


def test_no_response_gives_exactly_the_baseline():
    results = signup(strategies=["external"], answer=lambda _: Answer(questions={}))
    assert {each.value == each.baseline for each in results.rows} == {True}
    assert results.recommendation.reason == "no_gain"


def test_one_repeat_gives_an_interval_and_more_repeats_do_not_shrink_it_to_nothing():
    one, many = (row(signup(small(), repeats=n)) for n in (1, 16))
    assert (one.ci_high - one.ci_low) / 4 < many.ci_high - many.ci_low < one.ci_high - one.ci_low


def test_those_that_ask_by_prediction_start_from_the_prior_and_follow_the_responses():
    names = ["highest_predicted", "lowest_predicted", "binary_predicted", "item_item"]
    _, tables = audited(larger(), protocol=SIGNUP, strategies=names, questions=3)
    asked = tables["questions"].filter(fold=0)
    first = {name: set(asked.filter(strategy=name, round=1)["item"]) for name in names}
    assert all(len(items) == 1 for items in first.values())
    assert first["highest_predicted"] != first["lowest_predicted"]
    assert all(asked.filter(strategy=name, round=3)["item"].n_unique() > 1 for name in names)


def test_implicit_feedback_serves_trees_and_grids():
    grid = {"type": "adaptive", "name": "grid", "ask": {"kind": "pick", "shown": 6}, "questions": 2}
    results = signup(plays(), strategies=["decision_tree", grid])
    assert all(cost.answers > 0 for cost in results.costs)


def test_a_sweep_shows_what_a_cold_start_costs():
    plain = {"type": "als", "name": "plain", "cold_start": "popular"}
    results = signup(recommender={"sweep": ["linear", "als", plain]}, questions=2)
    assert [arm.name for arm in results.arms] == [
        f"popularity@{m}" for m in ("linear", "als", "plain")
    ]
    assert results.recommenders[0].gain_pct == 0
    assert results.recommenders[2].value == row(results, strategy="popularity@plain").baseline
    assert (
        row(results, strategy="popularity@plain").value
        < row(results, strategy="popularity@als").value
    )
