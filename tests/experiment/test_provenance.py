"""An export is never tested on the ratings that it was fitted on."""

import re

import polars as pl
import pytest
import yaml

from elicitlab.data.dataset import Dataset
from elicitlab.data.sample import sample_frames
from elicitlab.errors import Refusal
from elicitlab.experiment import export
from tests.cases import SIGNUP, first_unit, prepared

RATINGS = sample_frames(600, 40, 30)[0]
TIME = pl.col("timestamp")
EARLY = RATINGS.filter(TIME.quantile(0.3) > TIME)
USER = pl.col("user").cast(int)
IS_EVEN = USER % 2 == 0
PLACE = pl.int_range(pl.len()).over("user")
WEEKS = {"type": "temporal", "window": "first", "periods": 6, "min_active_days": 0}


def dataset(ratings):
    return Dataset.from_frames(ratings, scale=(1, 5))


def exported(ratings, strategy="popularity", protocol=SIGNUP):
    data, protocol = dataset(ratings), protocol | {"min_ratings": 2}
    unit = first_unit(prepared(data, protocol=protocol, strategies=[strategy]))
    return {"type": "fixed", "file": export("shipped", [unit], data).model_dump()}


def refusal(strategy, ratings, protocol=SIGNUP):
    try:
        prepared(dataset(ratings), protocol=protocol, strategies=[strategy])
    except Refusal as error:
        return error.message
    return None


@pytest.mark.parametrize("fitted_has_times", [True, False])
@pytest.mark.parametrize("tested_has_times", [True, False])
def test_the_same_users_are_refused_and_others_are_not(fitted_has_times, tested_has_times):
    fitted, tested = (
        RATINGS if has_times else RATINGS.drop("timestamp")
        for has_times in (fitted_has_times, tested_has_times)
    )
    file = exported(fitted.filter(IS_EVEN))
    assert "fitted on these same users" in refusal(file, tested)
    assert refusal(file, tested.filter(~IS_EVEN)) is None


@pytest.mark.parametrize("protocol", [SIGNUP, {"type": "holdout", "min_ratings": 10}, WEEKS])
def test_on_newer_data_the_refusal_gives_a_protocol_that_is_accepted(protocol):
    file, is_early = exported(EARLY), TIME.min().over("user") <= EARLY["timestamp"].max()
    for newer in RATINGS, RATINGS.filter(is_early | (USER % 3 == 0) | (PLACE < 5)):
        advice = re.search("`(protocol: .*?)`", refusal(file, newer, protocol))[1]
        assert refusal(file, newer, **yaml.safe_load(advice)) is None


def test_ratings_after_a_window_do_not_count_as_tested():
    assert "100.0% of the test ratings" in refusal(exported(EARLY), RATINGS, WEEKS)


def test_a_stray_date_does_not_make_later_users_old():
    stray = EARLY.with_columns(TIME + (pl.int_range(pl.len()) == 0) * 20 * 365 * 86_400)
    assert refusal(exported(stray), RATINGS, SIGNUP | {"split": "time", "folds": 5}) is None


def test_given_questions_are_not_fitted_on_the_data_that_they_are_exported_from():
    given = {"type": "fixed", "items": RATINGS["item"].unique(maintain_order=True)[:3].to_list()}
    assert exported(RATINGS, given)["file"]["fitted_on"] == []
    first = exported(RATINGS.filter(IS_EVEN))
    again = exported(RATINGS.filter(~IS_EVEN), first)
    assert again["file"]["fitted_on"] == first["file"]["fitted_on"]


def test_a_chain_that_chooses_some_questions_is_fitted_on_its_data():
    given = {"type": "fixed", "items": [RATINGS["item"][0]]}
    chain = {"type": "chain", "members": [given, "popularity"]}
    assert "very dataset" in refusal(exported(RATINGS, chain), RATINGS)


@pytest.mark.parametrize("last", ["popularity", "file"])
def test_a_chain_keeps_the_data_of_each_member(last):
    thirds = [RATINGS.filter(k == USER % 3) for k in range(3)]
    second = exported(thirds[1], "variance") if last == "file" else last
    chain = exported(thirds[2], {"type": "chain", "members": [exported(thirds[0]), second]})
    refused = [refusal(chain, each.slice(1)) is not None for each in thirds]
    assert refused == [True, last == "file", last != "file"]


def test_a_chains_member_from_other_users_does_not_decide_which_users_are_later():
    own, other, third = (RATINGS.filter(k == USER % 3) for k in range(3))
    members = [exported(EARLY.filter(USER % 3 == 0)), exported(other, "variance")]
    chain = exported(third, {"type": "chain", "members": members})
    advice = re.search("`(protocol: .*?)`", refusal(chain, own))[1]
    assert refusal(chain, own, **yaml.safe_load(advice)) is None


def test_its_own_data_is_refused_however_few_of_its_users_are_tested():
    ratings = sample_frames(10_000, 40, 30)[0].filter((USER % 300 == 0) | (PLACE < 12))
    file, few = exported(ratings), SIGNUP | {"min_ratings": 13}
    assert "very dataset" in refusal(file, ratings, few)
    assert "same users" in refusal(file, ratings.slice(1), few)


def test_a_sample_of_its_users_is_refused_and_so_is_an_overlap():
    ratings = sample_frames(3000, 40, 30)[0]
    file = exported(ratings)
    assert all("same users" in refusal(file, ratings.filter(k == USER % 20)) for k in range(20))
    file = exported(RATINGS.filter(USER <= 350))
    assert "same users" in refusal(file, RATINGS.filter(USER > 250))


def test_ids_of_items_are_not_taken_for_those_of_users():
    new_items = {"type": "new_items"}
    assert "is for new users" in refusal(exported(EARLY), RATINGS, new_items)
    assert "is for new items" in refusal(exported(EARLY, protocol=new_items), RATINGS)
