"""Each kind's responses, for one user who rated items 0 to 4 with 5, 4, 4, 2 and 5."""

import numpy as np
import pytest
from scipy.special import ndtr

from elicitlab.questions import KINDS, ResponseLog, Responses, SimulatedUsers
from elicitlab.questions.behaviour import STAYED, Behaviour
from elicitlab.questions.panel import Panel
from tests.cases import dense, random_ratings, ratings, training

PROFILE = {0: 5, 1: 4, 2: 4, 3: 2, 4: 5}
TAGS = [[0], [0], [1], [2], [0], [1], [2]]


def responses(ask, screens, *, profile=PROFILE, users=1, implicit=False):
    known = ratings([dict.fromkeys(range(7), 5)], 7, implicit)
    simulated = SimulatedUsers(
        ratings([profile] * users, 7, implicit), training(known, of_items=TAGS), 0
    )
    who = np.repeat(np.arange(users, dtype=np.int32), len(screens))
    values = KINDS.parse(ask).respond(simulated, who, np.array(screens * users, np.int32))
    return np.nan_to_num(values).tolist()


def test_rate_gives_the_rating_or_dont_know():
    assert responses("rate", [[0], [3], [5]]) == [[5], [2], [0]]


def test_pick_taps_all_that_is_liked_and_reveals_no_rating():
    assert responses("pick", [[1, 3, 5, 0, -1]]) == [[5, 0, 0, 5, 0]]


def test_pick_taps_the_best_rated_up_to_its_limit():
    assert responses({"kind": "pick", "at_most": 2}, [[1, 0, 2, 4]]) == [[0, 5, 0, 5]]


def test_equally_rated_items_are_tapped_equally_often_wherever_they_stand():
    taps = np.array(responses({"kind": "pick", "at_most": 1}, [[1, 2]], users=1000)) > 0
    assert (taps.sum(axis=1) == 1).all()
    assert 450 < taps[:, 0].sum() < 550


def test_in_implicit_data_the_most_used_items_are_tapped():
    counts = {0: 1, 1: 7, 2: 3}
    ask = {"kind": "pick", "at_most": 2}
    assert responses(ask, [[0, 1, 2, 3]], profile=counts, implicit=True) == [[0, 1, 1, 0]]


@pytest.mark.parametrize(
    ("pair", "expected"),
    [([1, 0], [0, 5]), ([3, 5], [5, 0]), ([1, 2], [0, 0]), ([5, 6], [0, 0])],
    ids=["the higher rated", "the known one", "neither of equals", "neither of unknowns"],
)
def test_pair(pair, expected):
    assert responses("pair", [pair]) == [expected]


def test_tags_are_those_over_represented_among_the_likes():
    # The user's likes have the tags in the shares 3/4, 1/4 and 0, and everyone's in 3/7, 2/7, 2/7.
    assert responses({"kind": "tags", "noise": 0}, [[2, 1, 0]]) == [[0, 0, 5]]
    leaning = {2: 5, 3: 5, 5: 5, 6: 4, 0: 1}
    assert responses({"kind": "tags", "noise": 0}, [[0, 1, 2]], profile=leaning) == [[0, 5, 5]]


def test_the_noise_of_tags_is_in_deviations_of_the_users_own_scores():
    scores = np.array([3 / 4 - 3 / 7, 1 / 4 - 2 / 7, -2 / 7])
    picked = np.array(responses({"kind": "tags", "noise": 2}, [[0]], users=4000)) > 0
    assert picked.mean() == pytest.approx(ndtr(scores[0] / scores.std() / 2), abs=0.02)


@pytest.mark.parametrize(
    "ask",
    ["rate", "pair", {"kind": "pick", "shown": 4, "at_most": 2}, {"kind": "tags", "shown": 2}],
)
def test_the_panel_responds_as_any_simulated_user_does(ask):
    kind, known = KINDS.parse(ask), random_ratings(0, items=7, density=0.5)
    panel = Panel.of(training(known, of_items=TAGS))
    screen, members = np.arange(kind.width, dtype=np.int32), np.arange(panel.size, dtype=np.int32)
    values = kind.respond(panel.simulated, members, np.tile(screen, (panel.size, 1)))
    answered = panel.ask(kind, screen[None]).toarray()[:: len(kind.features)]
    assert np.array_equal(answered.T > 0, ~np.isnan(values))
    assert np.array_equal(
        dense(panel.simulated.hidden), np.tile(dense(known)[panel.users], (panel.copies, 1))
    )


def test_a_user_leaves_at_the_screen_that_their_patience_does_not_cover():
    users = np.arange(2, dtype=np.int32)
    subjects = np.array([[[0], [1], [2]], [[0], [-1], [-1]]], np.int32)
    part = Responses(
        KINDS.parse({"kind": "rate", "seconds": 4}), users, subjects, np.ones((2, 3, 1), np.float32)
    )
    log, leaves_at = Behaviour(patience=17, spread=0).cut_short(ResponseLog((part, part)), 3, 0)
    assert leaves_at.tolist() == [5, STAYED, STAYED]
    assert [each.seen.sum(axis=1).tolist() for each in log] == [[3, 1], [1, 1]]
