"""The sign-up protocol from spec to results, with its controls."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from pytest import approx

from elicitlab.data.sample import sample
from elicitlab.errors import Refusal
from elicitlab.questions import SimulatedUsers
from elicitlab.turns import Answer
from tests.cases import HOLDOUT, SIGNUP, audited, frames, plays, prepared, row, rows, run, small

PAIR = ["user", "item"]


@cache
def larger():
    return sample(900, 200, 60)


def signup(dataset=None, **spec):
    return run(dataset or larger(), **{"protocol": SIGNUP, "metrics": ["ndcg"], **spec})


def test_the_defaults():
    spec = prepared(protocol=SIGNUP, repeats=4)
    assert (spec.recommender.first.kind, spec.update, spec.lead_metric) == (
        "linear",
        "fold_in",
        "ndcg",
    )
    assert (prepared().update, prepared(protocol=HOLDOUT | {"known_count": 0}).update) == (
        "retrain",
        "fold_in",
    )


def test_each_user_is_new_once_and_then_none_of_their_ratings_is_known():
    split = audited(protocol=SIGNUP)[1]["split"]
    new = split.filter(user_active_from=1)
    assert sorted(new.unique(["fold", "user"])["user"]) == sorted(split["user"].unique())
    assert set(new["set"]) == {"hidden", "test"}
    assert set(split.filter(pl.col("user_active_from").is_null())["set"]) == {"known"}


def test_by_time_the_last_to_join_are_new_and_the_model_knows_only_the_time_before():
    split = audited(protocol=SIGNUP | {"split": "time"})[1]["split"].join(frames()[0], on=PAIR)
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


def test_holdout_from_nothing_agrees_in_sign_and_order():
    results = signup(
        protocol=HOLDOUT | {"known_count": 0}, strategies=["random", "popularity"], repeats=4
    )
    assert (
        0
        < row(results, strategy="random").change_pct
        < row(results, strategy="popularity").change_pct
    )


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
    asked = audited(larger(), protocol=SIGNUP, strategies=names, questions=3)[1][
        "questions"
    ].filter(fold=0)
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


class TestKinds:
    def test_each_has_its_own_budget_and_seconds(self):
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

    def test_a_later_screen_follows_the_taps_and_the_tags(self):
        tags, grid = {"kind": "tags", "noise": 0}, {"kind": "pick", "shown": 8}
        members = [{"type": "popularity", "ask": tags}, {"type": "adaptive", "ask": grid}]
        strategies = [
            {"type": "chain", "members": members},
            {"type": "adaptive", "ask": grid, "questions": 2},
        ]
        asked = audited(larger(), protocol=SIGNUP, strategies=strategies)[1]["questions"].filter(
            fold=0
        )
        screens = (
            asked.group_by("strategy", "round", "user")
            .agg("item")
            .unique(["strategy", "round", "item"])
        )
        counts = screens.group_by("round", "strategy").len()
        assert set(counts.filter(round=1)["len"]) == {1} and counts.filter(round=2)["len"].min() > 2

    def test_tags_are_run_again_at_each_end_of_the_plausible_noise(self):
        results = signup(strategies=[{"type": "popularity", "ask": "tags"}, "random"], questions=1)
        low, high = results.sensitivity
        tags, rival = (row(results, strategy=s).change_pct for s in ("popularity", "random"))
        assert low.gain_pct > rival > tags > high.gain_pct
        assert (low.same_ranking, high.same_ranking) == (False, True)

    @pytest.mark.parametrize(
        ("spec", "words"),
        [
            (
                {"strategies": [{"type": "decision_tree", "ask": "pick"}]},
                "cannot choose `pick`.*informative",
            ),
            ({"strategies": [{"type": "helf", "ask": "tags"}]}, "cannot choose `tags`"),
            (
                {"strategies": [{"type": "random", "ask": "pair"}], "update": "retrain"},
                "`update: fold_in`",
            ),
            (
                {
                    "strategies": [{"type": "random", "ask": "pair"}],
                    "protocol": HOLDOUT,
                    "update": "fold_in",
                },
                "`protocol: signup`",
            ),
            (
                {"strategies": [{"type": "random", "ask": "pair"}], "recommender": "popular"},
                "such as `linear`",
            ),
            (
                {
                    "strategies": [
                        {"type": "voting", "members": [{"type": "random", "ask": "pair"}]}
                    ]
                },
                "`chain`",
            ),
            (
                {"strategies": [{"type": "fixed", "items": ["1", "nine", 700]}]},
                r"'nine' \(and 1 more\)",
            ),
            ({"behaviour": {"patience": 5}, "protocol": HOLDOUT}, "only a `signup`"),
        ],
    )
    def test_what_cannot_be_served_is_refused_at_submission(self, spec, words):
        with pytest.raises(Refusal, match=words):
            prepared(**{"protocol": SIGNUP, **spec})


class TestPatience:
    def test_the_same_users_leave_in_every_arm_and_keep_what_they_answered(self):
        results, tables = audited(
            protocol=SIGNUP, strategies=["popularity", "random"], behaviour={"patience": 12}
        )
        lengths = tables["questions"].group_by("strategy", "user").len()
        assert lengths.group_by("user").agg(pl.col("len").n_unique())["len"].max() == 1
        finished = len(lengths.filter(strategy="random", len=5)) / results.data.users
        assert [cost.finish_rate for cost in results.costs] == approx([finished] * 2)
        assert 0.15 < finished < 0.45

    def test_with_short_patience_and_lost_leavers_the_best_length_is_below_the_budget(self):
        behaviour = {"patience": 70, "leavers": "lost"}
        results = signup(strategies=["informative"], questions=20, behaviour=behaviour)
        (cost,) = results.costs
        assert 0 < cost.best_length < 20
        assert {harm.group for harm in results.harms} == {"active"}
        assert row(results).change_pct < 0 < row(results, round=cost.best_length).change_pct
        assert (results.recommendation.strategy, results.recommendation.length) == (
            "informative",
            cost.best_length,
        )

    def test_the_share_who_finish_and_the_answer_rate_can_be_gated(self):
        long = {"type": "random", "name": "long", "questions": 15}
        gates = [
            {"strategy": "long", "against": "popularity", "metric": m}
            for m in ("finish_rate", "answer_rate")
        ]
        results = signup(strategies=["popularity", long], behaviour={"patience": 60}, gates=gates)
        assert [gate.outcome for gate in results.gates] == ["fail", "fail"]
        assert results.gates[0].value == approx(results.costs[1].finish_rate, rel=1e-3)
        assert results.gates[1].reference_value == approx(results.costs[0].answer_rate, rel=1e-3)


class TestAttributes:
    @staticmethod
    @cache
    def dataset():
        """`genre` is the one that the user rated most. A few users have none, or a rare one."""
        genres = larger().items["features"].list.first().gather(larger().ratings["item"])
        rated = (
            larger()
            .ratings.with_columns(genre=genres)
            .group_by("user")
            .agg(pl.col("genre").mode().min())
        )
        place = pl.int_range(pl.len())
        genre = pl.when(place < 3).then(pl.lit("rare")).when(place > 20).then("genre")
        users = (
            larger()
            .users.with_columns(rated.sort("user")["genre"])
            .with_columns(genre=genre, age=place % 60 + 0.0, secret=place * 1.0)
        )
        return replace(larger(), users=users)

    @pytest.mark.parametrize("protocol", [SIGNUP, HOLDOUT])
    def test_segments_add_up_to_the_group_and_equal_the_audits_figures(self, protocol):
        segments = {"attributes": ["genre", "age"]}
        results, tables = audited(
            self.dataset(), protocol=protocol, segments=segments, metrics=["ndcg"], questions=1
        )
        by_name = {segment.name: segment for segment in results.segments}
        for name in "genre", "age":
            own = [r for r in results.rows if r.segment and by_name[r.segment].dimension == name]
            own = [r for r in own if (r.group, r.effect) == ("all", "learning")]
            assert sum(r.users for r in own) == row(results, group="all").users
            assert min(r.users for r in own) >= 5
        assert "genre=rare" not in by_name and "genre=(other)" in by_name
        values = (
            tables["values"]
            .filter(strategy="popularity", effect="learning")
            .join(self.dataset().users, on="user")
        )
        assert row(results, group="all", segment="genre=Drama").value == approx(
            values.filter(genre="Drama")["ndcg"].mean()
        )

    def test_a_sweep_shows_the_gain_of_attributes_alone(self):
        knowing = {"type": "linear", "name": "knowing", "attributes": ["genre"]}
        results = signup(self.dataset(), recommender={"sweep": ["linear", knowing]})
        assert results.recommenders[1].ci_low > 0

    def test_only_those_that_the_spec_names_reach_a_turn(self):
        seen = []

        def answer(turn):
            seen.append(turn.attributes.columns)
            return Answer(questions={})

        signup(
            self.dataset(),
            strategies=[{"type": "external", "attributes": ["age"]}],
            answer=answer,
            repeats=1,
        )
        assert seen == [["user", "age"]] * 3

    def test_an_unknown_one_is_refused_with_the_nearest(self):
        with pytest.raises(Refusal, match="did you mean 'genre'"):
            prepared(self.dataset(), segments={"attributes": ["genres"]})


class TestNewItems:
    @pytest.mark.parametrize("cap", [1, 5, 1000])
    def test_no_user_is_asked_more_often_than_the_cap(self, cap):
        names = ["popularity", "informative", "adaptive", "random", "highest_predicted"]
        results, tables = audited(
            protocol={"type": "new_items", "max_per_user": cap}, strategies=names, questions=3
        )
        loads = tables["questions"].group_by("strategy", "fold", "item").len()["len"]
        assert (
            loads.max() == cap
            or (cap == 1000 and loads.max() > 20)
            or (cap == 5 and loads.max() == 4)
        )
        assert {cost.questions for cost in results.costs} == {3 * results.data.users}

    def test_an_item_finds_its_users_better_with_its_features_and_with_answers(self):
        spec = {"protocol": "new_items", "questions": 10}
        results = signup(**spec, strategies=["informative", "random"])
        assert results.spec["recommender"]["attributes"] == ["features"]
        assert results.data.users == len(larger().items)
        assert (
            row(results, strategy="random").baseline
            > row(signup(**spec, recommender="linear")).baseline
        )
