"""The results, recomputed from the audit tables as another tool would."""

from functools import cache

import polars as pl
import pytest
from pytest import approx

from elicitlab.results import EFFECTS, GROUPS
from tests.cases import HOLDOUT, audited, frames, row, rows, run

PAIR = ["user", "item"]
SEGMENTS = {"profile_size": [10, 20], "rating_variance": [0.6], "profile_diversity": [0.7]}


@cache
def study():
    return audited(strategies=["highest_predicted"], questions=2, segments=SEGMENTS)


def table(name, **where):
    return study()[1][name].filter(**where) if where else study()[1][name]


def members(group):
    everyone, solicitees, respondents = (
        set(table(n)["user"]) for n in ("split", "questions", "answers")
    )
    return {
        "all": everyone,
        "active": set(table("split", user_active_from=1)["user"]),
        "solicitees": solicitees,
        "respondents": respondents,
        "solicitees_less_respondents": solicitees - respondents,
        "all_less_respondents": everyone - respondents,
    }[group]


def precision(users, **lists):
    relevant = table("split", set="test").filter(pl.col("rating") > 3, pl.col("user").is_in(users))
    hits, counted = table("lists", **lists).join(relevant, on=PAIR), relevant["user"].n_unique()
    return counted, len(hits) / 10 / counted


@pytest.mark.parametrize("effect", EFFECTS)
@pytest.mark.parametrize("group", GROUPS)
def test_a_group_is_set_against_the_baseline_on_the_same_users(group, effect):
    found, users = row(study()[0], group=group, effect=effect, metric="precision"), members(group)
    counted, value = precision(users, strategy="highest_predicted", effect=effect)
    _, baseline = precision(users, strategy="baseline", effect=effect, round=1)
    assert (found.users, found.value, found.baseline) == approx((counted, value, baseline))
    assert found.change_pct == approx(100 * (value / baseline - 1))


def test_coverage_is_of_the_groups_lists():
    lists = table("lists", strategy="highest_predicted", effect="learning")
    distinct = lists.filter(pl.col("user").is_in(members("respondents")))["item"].n_unique()
    assert row(study()[0], group="respondents", metric="coverage").value == distinct / 70


def diversity(items):
    described = dict(frames()[1].select("item", "features").rows())
    sets = [set(described[item]) for item in items]
    apart = [1 - len(a & b) / len(a | b) for n, a in enumerate(sets) for b in sets[:n]]
    return sum(apart) / len(apart) if apart else -1


@pytest.mark.parametrize(
    ("segment", "belongs"),
    [
        ("1-10", lambda items, _: len(items) <= 10),
        ("11-20", lambda items, _: 10 < len(items) <= 20),
        ("variance 0.6+", lambda _, stars: pl.Series(stars).var(ddof=0) > 0.6),
        ("diversity 0.7+", lambda items, _: diversity(items) > 0.7),
    ],
)
def test_a_segment_goes_by_the_known_profile_at_the_start(segment, belongs):
    profiles = table("split", set="known").group_by("user").agg("item", "rating")
    users = [user for user, items, stars in profiles.rows() if belongs(items, stars)]
    found = row(study()[0], group="all", metric="precision", segment=segment)
    expected = precision(users, strategy="highest_predicted", effect="learning")
    assert (found.users, found.value) == approx(expected)


def test_total_lists_hold_hidden_items_and_learning_lists_never_do():
    def listed(effect, pairs):
        return len(table("lists", strategy="highest_predicted", effect=effect).join(pairs, on=PAIR))

    hidden = table("split", set="hidden")
    assert listed("total", hidden) > 0 == listed("learning", hidden)
    assert listed("total", table("answers")) == listed("total", table("split", set="known")) == 0


def test_the_answers_are_the_hidden_ratings_that_were_asked_for():
    hidden = table("questions").join(table("split", set="hidden"), on=PAIR)
    (whole,), (cost,) = study()[0].elicitation, study()[0].costs
    assert sorted(table("answers")[*PAIR, "rating"].rows()) == sorted(
        hidden[*PAIR, "rating"].rows()
    )
    assert (whole.asked, whole.elicited) == (len(table("questions")), len(hidden))
    assert (whole.solicitees, whole.respondents) == (
        len(members("active")),
        len(members("respondents")),
    )
    gain = row(study()[0], metric="ndcg").change_pct
    assert cost.gain_per_100_answers == approx(100 * gain / len(hidden))


@pytest.mark.parametrize(
    ("recommender", "counted"), [("linear", 3), ({"type": "als", "cold_start": "popular"}, 0)]
)
def test_the_model_says_what_a_user_with_no_known_rating_is_recommended(recommender, counted):
    _, tables = audited(protocol=HOLDOUT | {"known_count": 0}, recommender=recommender)
    newcomer = tables["questions"]["user"][0]
    popularity = dict(
        tables["split"]
        .filter(pl.col("rating") > counted, set="known")["item"]
        .value_counts()
        .rows()
    )
    listed = tables["lists"].filter(round=0, effect="total", user=newcomer)["item"]
    assert [popularity[item] for item in listed] == sorted(popularity.values())[:-11:-1]


def test_the_headline_of_several_rounds_is_the_last_and_the_curve_starts_at_0():
    results = run(protocol=HOLDOUT | {"rounds": 3}, metrics=["ndcg"])
    curve = [row(results, round=n).change_pct for n in range(4)]
    assert (curve[0], curve[3]) == (0, row(results).change_pct)
    assert curve[1] == row(run(metrics=["ndcg"])).change_pct != curve[2]
    assert [record.round for record in results.elicitation] == [None, 1, 2, 3]


def test_an_empty_group_is_null_and_one_repeat_gives_no_interval():
    results = run(protocol=HOLDOUT | {"known_count": 0}, questions=70, repeats=1)
    nobody = rows(results, group="solicitees_less_respondents")
    assert {(r.users, r.baseline, r.value, r.change_pct) for r in nobody} == {(0, None, None, None)}
    assert {(r.ci_low, r.ci_high, r.p_value) for r in results.rows} == {(None, None, None)}
