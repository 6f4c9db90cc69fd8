"""Users' attributes, as segments, for the recommender, and in turns."""

from dataclasses import replace
from functools import cache

import polars as pl
import pytest
from pytest import approx

from elicitlab.errors import Refusal
from elicitlab.turns import Answer
from tests.cases import HOLDOUT, SIGNUP, audited, larger, prepared, row, signup


@cache
def described():
    """`genre` is the one that the user rated most. A few users have none, or a rare one."""
    dataset, place = larger(), pl.int_range(pl.len())
    genres = dataset.items["features"].list.first().gather(dataset.ratings["item"])
    by_user = dataset.ratings.with_columns(genre=genres).group_by("user")
    favourites = by_user.agg(pl.col("genre").mode().min()).sort("user")["genre"]
    genre = pl.when(place < 3).then(pl.lit("rare")).when(place > 20).then(favourites)
    users = dataset.users.with_columns(genre=genre, age=place % 60 + 0.0, secret=place * 1.0)
    return replace(dataset, users=users)


@pytest.mark.parametrize("protocol", [SIGNUP, HOLDOUT])
def test_segments_add_up_to_the_group_and_equal_the_audits_figures(protocol):
    segments = {"attributes": ["genre", "age"]}
    results, tables = audited(
        described(), protocol=protocol, segments=segments, metrics=["ndcg"], questions=1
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
        .join(described().users, on="user")
    )
    assert row(results, group="all", segment="genre=Drama").value == approx(
        values.filter(genre="Drama")["ndcg"].mean()
    )


def test_a_sweep_shows_the_gain_of_attributes_alone():
    knowing = {"type": "linear", "name": "knowing", "attributes": ["genre"]}
    results = signup(described(), recommender={"sweep": ["linear", knowing]})
    assert results.recommenders[1].ci_low > 0


def test_only_those_that_the_spec_names_reach_a_turn():
    seen = []

    def answer(turn):
        seen.append(turn.attributes.columns)
        return Answer(questions={})

    signup(
        described(),
        strategies=[{"type": "external", "attributes": ["age"]}],
        answer=answer,
        repeats=1,
    )
    assert seen == [["user", "age"]] * 3


def test_an_unknown_one_is_refused_with_the_nearest():
    with pytest.raises(Refusal, match="did you mean 'genre'"):
        prepared(described(), segments={"attributes": ["genres"]})
