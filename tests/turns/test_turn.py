import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elicitlab.errors import Refusal
from elicitlab.turns import Turn, as_answer, check_answer
from tests.cases import with_peak_bytes


def test_the_matrix_has_a_row_for_a_user_without_ratings(make_turn):
    turn = make_turn()
    assert (turn.users, turn.user_ids) == (["ann", "bob"], ["ann", "bob", "cy"])
    assert turn.matrix.toarray().tolist() == [[5, 0, 0, 0, 0], [0] * 5, [3, 0, 0, 0, 0]]


def test_a_rating_of_zero_is_stored(make_turn):
    assert make_turn().matrix.getnnz(axis=0).tolist() == [2, 0, 1, 0, 0]


def test_a_turn_survives_its_files(make_turn):
    turn = make_turn()
    assert Turn.from_files(turn.info, turn.to_files()).item_ids == ["a", "b", "c", "d", "007"]


@pytest.mark.parametrize(
    "scores",
    [
        {"a": 5, "b": 4, "c": 3, "d": 2, "007": 1, "gone": 9},
        np.array([5, 4, 3, 2, 0], np.uint32),
        np.tile([5, 4, 3, 2, 1], (3, 1)),
        lambda rows: np.tile([5, 4, 3, 2, 1], (len(rows), 1)),
    ],
)
def test_best_leaves_out_what_is_known_or_asked(make_turn, scores):
    assert make_turn().best(scores) == {"ann": ["c", "d"], "bob": ["a", "b"]}


def test_best_gives_a_short_list_from_a_short_pool(make_turn):
    assert make_turn().best({"a": 1, "007": -3, "c": -np.inf}) == {
        "ann": ["007"],
        "bob": ["a", "007"],
    }


def test_lists_are_as_deep_as_each_user_needs(make_turn):
    turn = make_turn("lists", questions=None, users={"user": ["ann", "cy"], "depth": [1, 3]})
    assert turn.best([5, 4, 3, 2, 1]) == {"ann": ["c"], "cy": ["b", "d", "007"]}


def test_ties_break_by_the_seed(make_turn):
    def first(seed):
        return make_turn(seed=seed).best(np.ones(5))["bob"][0]

    assert len({first(seed) for seed in range(40)}) == 5
    assert len({first(7) for _ in range(5)}) == 1


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ([1, 2, 3, 4, np.nan], "NaN"),
        ([1, 2], r"\(2,\), and \(5,\) is needed"),
        (np.ones((2, 5)), r"\(3, 5\) is needed"),
        (lambda rows: np.ones((3, 5)), r"\(2, 5\) is needed"),
        ({7: 1.0}, "no score is for one of the turn's items"),
    ],
)
def test_best_refuses_scores_that_do_not_fit(make_turn, scores, cause):
    with pytest.raises(Refusal, match=cause):
        make_turn().best(scores)


@given(st.integers(0, 2**31 - 1), st.integers(1, 12))
def test_best_is_a_valid_answer_with_the_highest_scores(make_turn, seed, questions):
    rng, ids = np.random.default_rng(seed), list("0123456789")
    state, scores = rng.integers(4, size=(10, 10)), rng.integers(3, size=(10, 10))
    known, asked = (
        dict(zip(("user", "item"), np.nonzero(state == n), strict=True)) for n in (0, 1)
    )
    tables = {"known": known, "asked": asked, "items": {"item": ids}, "users": {"user": ids}}
    turn = make_turn(seed=seed, questions=questions, **tables)
    best = turn.best(scores)
    check_answer(turn, as_answer(turn, best))
    for user in range(10):
        highest = sorted(scores[user, state[user] > 1], reverse=True)[:questions]
        assert [scores[user, int(item)] for item in best[str(user)]] == highest


def test_best_never_holds_all_scores(make_turn):
    users, items = 1000, 30_000
    empty = {"user": [], "item": []}
    tables = {"users": {"user": range(users)}, "items": {"item": range(items)}}
    turn, row = make_turn(known=empty, asked=empty, **tables), np.arange(items, dtype=float)
    best, peak = with_peak_bytes(lambda: turn.best(lambda rows: np.tile(row, (len(rows), 1))))
    assert best["0"] == ["29999", "29998"]
    assert peak < users * items * 8 / 4
