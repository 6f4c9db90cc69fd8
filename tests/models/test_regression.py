"""The regression on responses, against a slow and obvious twin."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elicitlab.data.attributes import Attribute
from elicitlab.kernels.ranking import Ranking
from elicitlab.models import RECOMMENDERS, regression
from elicitlab.models.ridge import RIDGES, choose_ridge
from elicitlab.questions import KINDS, ResponseLog, Responses, SimulatedUsers
from elicitlab.questions.panel import Panel, encode
from tests.cases import dense, log_of, random_ratings, ratings, training, with_peak_bytes

NEW, ITEMS, RIDGE = np.arange(6, dtype=np.int32), 12, 2
ASKS = ["rate", "pair", {"kind": "pick", "shown": 3, "at_most": 2}]


def interviewed(seed, ask, screens=3):
    """Six new users, each with screens of their own."""
    rated, kind, rng = (
        random_ratings(seed, 300, ITEMS, 0.6),
        KINDS.parse(ask),
        np.random.default_rng(seed),
    )
    data = training(rated.where(rated.users >= len(NEW)))
    orders = np.array([rng.permutation(ITEMS) for _ in NEW], np.int32)
    subjects = orders[:, : screens * kind.width].reshape(len(NEW), screens, kind.width)
    simulated = SimulatedUsers(rated, data, 0)
    values = kind.respond(simulated, NEW.repeat(screens), subjects.reshape(-1, kind.width))
    return data, ResponseLog((Responses(kind, NEW, subjects, values.reshape(subjects.shape)),))


def slow_scores(data, part, user, targets, *, ignores_unknown=False, given=None):
    """For each item, its own ridge regression on all questions that do not show it."""
    panel, kind = data.once(Panel.of), part.kind
    inputs = panel.ask(kind, part.subjects[user]).toarray().T.astype(float)
    own = encode(kind, part.values[user].ravel(), 3) * 1.0
    shown = (
        part.subjects[user]
        .reshape(-1, kind.linked)
        .repeat(kind.linked * len(kind.features), axis=0)
    )
    observed = ~np.isnan(part.values[user].ravel()).repeat(len(kind.features)) | (
        not ignores_unknown
    )
    targets, scores = np.tile(targets[panel.users], (panel.copies, 1)), []
    for item in range(ITEMS):
        used = observed & (shown != item).all(axis=1)
        x, response = inputs[:, used], own[used]
        if given is not None:
            x = np.hstack([x, given[:, np.tile(panel.users, panel.copies)].T])
            response = np.append(response, given[:, user])
        centred = x - x.mean(axis=0)
        gram = centred.T @ centred + RIDGE * panel.copies * np.eye(x.shape[1])
        slopes = np.linalg.solve(gram, centred.T @ targets[:, item])
        scores.append(targets[:, item].mean() + (response - x.mean(axis=0)) @ slopes)
    return scores


def linear(data, **options):
    return RECOMMENDERS.parse({"type": "linear", "ridge": RIDGE, **options}).fit(data)


@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from(ASKS), st.sampled_from(["use", "ignore"]))
def test_linear_regresses_each_items_likes_on_the_other_questions(seed, ask, dont_know):
    data, log = interviewed(seed, ask)
    model, likes = linear(data, dont_know=dont_know), (dense(data.known) > 3) * 1.0
    for screens in 1, 3, 2:
        (part,) = first = log.first(screens)
        slow = [
            slow_scores(data, part, user, likes, ignores_unknown=dont_know == "ignore")
            for user in NEW
        ]
        assert model.fold_in(first).scores(NEW) == pytest.approx(np.array(slow), abs=1e-5)


@pytest.mark.parametrize("ask", ASKS, ids=str)
def test_a_factor_model_regresses_the_users_factors(ask):
    data, log = interviewed(0, ask)
    model = RECOMMENDERS.parse({"type": "als", "factors": 4, "ridge": RIDGE}).fit(data)
    trained = model.trained.scores(np.arange(300, dtype=np.int32)).astype(float)
    slow = [slow_scores(data, log.parts[0], user, trained) for user in NEW]
    assert model.fold_in(log).scores(NEW) == pytest.approx(np.array(slow), abs=1e-4)


def test_attributes_are_responses_that_the_baseline_has_too():
    data, log = interviewed(0, "rate")
    bands = np.arange(300) % 3 == np.arange(3)[:, None]
    data = replace(data, attributes={"age": Attribute([None] * 3, bands)})
    model, likes = linear(data, attributes=["age"]), (dense(data.known) > 3) * 1.0
    for screens, folded in (3, model.fold_in(log)), (0, model):
        part = log.parts[0] if screens else log.parts[0].only(np.zeros((6, 3), np.bool_))
        slow = [slow_scores(data, part, user, likes, given=bands * 1.0) for user in NEW]
        assert folded.scores(NEW) == pytest.approx(np.array(slow), abs=1e-5)


def test_solving_a_few_users_at_a_time_changes_nothing(monkeypatch):
    data, log = interviewed(0, "rate")
    whole = linear(data).fold_in(log).scores(NEW)
    monkeypatch.setattr(regression, "_SOLUTION_BYTES", 600)
    assert np.array_equal(linear(data).fold_in(log).scores(NEW), whole)


def test_with_many_grids_a_tap_is_a_like_and_an_item_left_at_the_limit_says_nothing(monkeypatch):
    monkeypatch.setattr(regression, "MOST_GRIDS", 1)
    data, log = interviewed(0, ASKS[2])
    (grid,) = log
    at_limit = ((~np.isnan(grid.values)).sum(axis=2, keepdims=True) == 2) & np.isnan(grid.values)
    alone = Responses(
        KINDS.parse({"kind": "pick", "shown": 1}),
        NEW,
        grid.subjects.reshape(6, 9, 1),
        grid.values.reshape(6, 9, 1),
    )
    expected = linear(data).fold_in(ResponseLog((alone.only(~at_limit.reshape(6, 9)),))).scores(NEW)
    assert at_limit.any()
    assert linear(data).fold_in(log).scores(NEW) == pytest.approx(expected, abs=1e-6)


def test_the_ridge_is_light_where_tastes_differ_and_heavy_where_they_do_not():
    rng, shares = np.random.default_rng(0), np.linspace(0.7, 0.05, 80)

    def chosen(leanings):
        liked = rng.random((600, 80)) < shares * leanings
        return choose_ridge(
            training(ratings([dict.fromkeys(np.flatnonzero(row), 5) for row in liked], 80))
        )

    camps = np.where((np.arange(600)[:, None] + np.arange(80)) % 4 == 0, 1.4, 0.3)
    assert chosen(camps) < chosen(1) and chosen(1) >= RIDGES[-3]


def test_a_hundred_thousand_items_fit_in_little_memory():
    rng, users, items = np.random.default_rng(0), 4000, 100_000
    rated = ratings(
        [dict.fromkeys((items * rng.random(40) ** 3).astype(int), 5) for _ in range(users)], items
    )
    data, everyone = training(rated.where(rated.users >= 1000)), np.arange(1000, dtype=np.int32)
    asked = np.argsort(rng.random((users, 2000)), axis=1)[:, :10].astype(np.int32)
    asked[1000:] = -1
    log, ranking = log_of(rated, asked), Ranking(10, [rated.profiles], data.catalogue, data.ties)
    linear(interviewed(0, "rate")[0]).fold_in(interviewed(0, "rate")[1]).scores(NEW)  # compiles
    lists, peak = with_peak_bytes(lambda: linear(data).fold_in(log).top(everyone, ranking))
    assert (lists >= 0).all()
    assert peak < 200 << 20  # the new users' scores for all items would take 400 MB
