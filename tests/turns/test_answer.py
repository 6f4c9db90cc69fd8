import pytest

from elicitlab.errors import Refusal
from elicitlab.turns import Answer, check_answer

USERS, ITEMS = {"ann": [1.0], "bob": [1.0]}, {"a": [1.0], "c": [1.0]}


@pytest.mark.parametrize(
    ("questions", "cause"),
    [
        ({"cy": []}, "user 'cy' is not among"),
        ({"ann": ["7"]}, "item '7' for user 'ann' is not among"),
        ({"bob": ["a", "a", "a"]}, "item 'a' for user 'bob' is listed more than once"),
        ({"ann": ["a"]}, "item 'a' for user 'ann' has a known rating"),
        ({"ann": ["b"]}, "item 'b' for user 'ann' was asked before"),
        ({"bob": ["a", "b", "c"]}, "user 'bob' has 3 questions, and the most is 2"),
        (None, "wants `questions`"),
    ],
)
def test_invalid_questions_are_refused_by_name(make_turn, questions, cause):
    with pytest.raises(Refusal, match=cause):
        check_answer(make_turn(), Answer(questions=questions))


def test_a_list_must_reach_its_depth(make_turn):
    turn = make_turn("lists", users={"user": ["ann"], "depth": [2]})
    check_answer(turn, Answer(lists={"ann": ["c", "d"]}))
    with pytest.raises(Refusal, match="has 1 items and a `depth` of 2"):
        check_answer(turn, Answer(lists={"ann": ["c"]}))


@pytest.mark.parametrize(
    ("users", "items", "cause"),
    [
        (USERS | {"bob": [float("nan")]}, ITEMS, "user 'bob' has a factor that is NaN"),
        (USERS | {"bob": [float("-inf")]}, ITEMS, "user 'bob' has a factor that is infinite"),
        (USERS, ITEMS | {"c": [1.0, 2.0]}, "item 'c' does not have 1 factors"),
        (USERS, {"a": [1.0]}, "item 'c' has known ratings but no factors"),
    ],
)
def test_invalid_factors_are_refused_by_name(make_turn, users, items, cause):
    with pytest.raises(Refusal, match=cause):
        check_answer(make_turn("factors"), Answer(user_factors=users, item_factors=items))
