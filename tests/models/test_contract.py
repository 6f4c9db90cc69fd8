"""What every recommender must do. A new one is tested here without being named."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elicitlab.data.population import Population
from elicitlab.data.sample import sample
from elicitlab.kernels.ranking import Ranking
from elicitlab.models import RECOMMENDERS, Model
from elicitlab.questions import ResponseLog
from tests.cases import MODELS, log_of, random_ratings, ratings, training

EVERYONE = np.arange(30, dtype=np.int32)
PLAIN = [{"type": kind, "cold_start": "popular"} for kind in MODELS if kind != "popular"]


@pytest.fixture(params=[*MODELS, *PLAIN, "external"], ids=str, scope="module")
def fit(request):
    recommender = RECOMMENDERS.parse(request.param)
    if recommender.kind == "sgd":  # on so little data its defaults learn hardly more than biases
        recommender = recommender.model_copy(update={"factors": 4, "learning_rate": 0.03})
    if recommender.external:  # with factors of another scale than ours
        return lambda known: recommender.restore(training(known), _halved(known))
    return lambda known: recommender.fit(training(known))


def _halved(known):
    model = RECOMMENDERS.parse({"type": "als", "factors": 8}).factorise(known, 0)
    return [model.users / 2, model.items]


def test_the_same_ratings_give_the_same_scores(fit):
    assert np.array_equal(*(fit(random_ratings(0)).scores(EVERYONE) for _ in "12"))


def test_other_ratings_give_other_scores(fit):
    assert not np.array_equal(*(fit(random_ratings(seed)).scores(EVERYONE) for seed in (0, 1)))


def test_the_caller_may_write_to_the_scores(fit):
    model = fit(random_ratings(0))
    before = model.scores(EVERYONE).copy()
    model.scores(EVERYONE)[:] = -np.inf
    assert before.dtype == np.float32
    assert np.array_equal(model.scores(EVERYONE), before)


@pytest.mark.parametrize("profiles", [[{}, {}], [{0: 5}, {}], [{0: 5, 1: 5}, {0: 5, 1: 5}]])
def test_scores_are_finite_with_next_to_no_ratings(fit, profiles):
    assert np.isfinite(fit(ratings(profiles, n_items=3)).scores(EVERYONE[:2])).all()


def test_a_pair_has_the_score_that_it_has_in_its_row(fit):
    model, pairs = fit(random_ratings(0, density=0.5)), random_ratings(1, density=0.1)
    expected = model.scores(EVERYONE)[pairs.users, pairs.items]
    assert model.scores_of(pairs) == pytest.approx(expected, abs=1e-4)
    assert Model.scores_of(model, pairs) == pytest.approx(expected, abs=1e-4)


def test_the_lists_are_those_of_the_scores(fit):
    rated = random_ratings(0, items=300)
    known, hidden = rated.where(rated.users < 20), rated.where(rated.users >= 15)
    ties = np.arange(300, dtype=np.int32)
    ranking = Ranking(10, [known.profiles, hidden.profiles], ties % 7 > 0, ties)
    for model in fit(known), fit(known).fold_in(log_of(hidden)):
        assert np.array_equal(model.top(EVERYONE, ranking), ranking.top(model.scores, EVERYONE))


@settings(max_examples=5)
@given(seed=st.integers(0, 999))
def test_folding_in_nothing_changes_nothing_exactly(fit, seed):
    rated = random_ratings(seed)
    model = fit(known := rated.where(rated.users > 4))
    blank = log_of(known.where(known.users < 0), asked=np.full((30, 3), -1, np.int32))
    for log in ResponseLog(), blank:
        assert np.array_equal(model.fold_in(log).scores(EVERYONE), model.scores(EVERYONE))


@settings(max_examples=5)
@given(seed=st.integers(0, 999))
def test_folding_in_changes_only_those_who_responded(fit, seed):
    rated = random_ratings(seed)
    answers = (rated.users % 2 == 0) & ((rated.items % 2 == 0) | (rated.users < 5))
    model = fit(rated.where(~answers & (rated.users > 4)))
    folded = model.fold_in(log_of(rated.where(answers)))
    assert folded.scores(EVERYONE[1::2]) == pytest.approx(model.scores(EVERYONE[1::2]), abs=1e-6)


@settings(max_examples=3)
@given(seed=st.integers(0, 999))
def test_folding_in_a_whole_profile_comes_close_to_the_trained_scores(fit, seed):
    """Forty users have a twin with no known rating, who is asked about every item."""
    dataset = sample(400, 60, 40, seed=seed)
    rated = Population.of(dataset, np.ones(len(dataset.users), np.bool_)).ratings
    users, originals = rated.n_users, np.arange(40, dtype=np.int32)
    both = rated.of_users(np.append(np.arange(users, dtype=np.int32), originals))
    model, asked = (
        fit(both.where(both.users < users)),
        np.tile(np.arange(60, dtype=np.int32), (users + 40, 1)),
    )
    asked[:users] = -1
    twins = model.fold_in(log_of(both, asked)).scores(originals + users)
    trained, unasked = model.scores(originals), model.scores(originals + users)

    def agreement(scores):
        unrated = both.to_dense(originals, asked[-1]) == 0
        return np.mean(
            [
                np.corrcoef(a[u], b[u])[0, 1]
                for a, b, u in zip(scores, trained, unrated, strict=True)
            ]
        )

    assert agreement(twins) > 0.8
    assert 1 - agreement(twins) <= 0.7 * (1 - agreement(unasked)) + 1e-9
