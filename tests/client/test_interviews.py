"""External strategies at sign-up, over HTTP: adaptive ones, and each kind of question."""

from collections import Counter

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from elicitlab import Client
from tests.client.fixtures import ITEMS, RATINGS

SIGNUP = {"protocol": {"type": "signup", "folds": 2}, "repeats": 1, "metrics": ["ndcg"]}


@pytest.fixture(scope="module")
def with_users(client):
    users = RATINGS.select(pl.col("user").unique(), plan=pl.lit("paid"), age=30)
    return client.upload(RATINGS, ITEMS, users=users, name="with plans")


def spec(dataset, **strategy):
    return SIGNUP | {"dataset": dataset.id, "strategies": [{"type": "external", **strategy}]}


def commonest(turn):
    listed = turn.items["features"].explode() if turn.info.kind == "tags" else turn.known["item"]
    return turn.best(dict(listed.value_counts().rows()))


def responses_of(client, id):
    return client.audit(id, 0)["responses"].drop("strategy", "round")


def test_an_adaptive_strategy_sees_the_responses_and_fetches_its_data_once(service, with_users):
    turns, fetched = {}, Counter()

    def ask(turn):
        turns[turn.info.fold, turn.info.screen] = (
            turn.known.clone(),
            turn.responses,
            turn.attributes,
        )
        answer = commonest(turn)
        if turn.info.screen == 2:
            turn.known.drop_in_place("rating")  # which must not reach the next turn
        return answer

    with Client(service.url, service.token) as client:
        hooks = client._service._http.event_hooks["request"]
        hooks.append(lambda request: fetched.update([request.url.path.rsplit("/")[-1]]))
        id = client.run(
            spec(with_users, call=ask, adaptive=True, questions=3, attributes=["plan"])
        ).id
        assert not client._training_files
        responses = responses_of(client, id)

    assert (fetched["known.parquet"], fetched["responses.parquet"]) == (2, 6)
    assert not turns[0, 1][0].equals(turns[1, 1][0])
    assert set(responses["response"]) == {"liked", "disliked", "unknown"}
    for (fold, screen), (known, seen, attributes) in turns.items():
        assert_frame_equal(known, turns[fold, 1][0])
        earlier = responses.filter(pl.col("screen") < screen, fold=fold).drop("fold")
        assert_frame_equal(seen, earlier, check_row_order=False)
        assert attributes.columns == ["user", "plan"]
        assert set(attributes["user"]) >= set(seen["user"])
        assert set(attributes["plan"]) == {"paid"}


def test_another_client_can_take_over_in_mid_interview(service, client, with_users):
    def stop_after_a_turn(experiment):
        if answered:
            raise KeyboardInterrupt

    whole = client.run(given := spec(with_users, call=commonest, adaptive=True, questions=2)).id
    id, answered = client.submit(given).id, []
    with Client(service.url, service.token) as first, pytest.raises(KeyboardInterrupt):
        functions = {"external": lambda turn: answered.append(turn) or commonest(turn)}
        first.wait(id, functions, progress=stop_after_a_turn)
    client.wait(id, {"external": commonest})
    assert_frame_equal(client.rows(id), client.rows(whole))


@pytest.mark.parametrize("adaptive", [False, True], ids=["at once", "adaptive"])
@pytest.mark.parametrize(
    ("ask", "shown"),
    [({"kind": "pick", "shown": 6}, 6), ({"kind": "pair"}, 2), ({"kind": "tags", "shown": 3}, 3)],
    ids=["pick", "pair", "tags"],
)
def test_each_kind_shows_what_the_function_lists(client, with_users, ask, shown, adaptive):
    listed = []

    def call(turn):
        assert (turn.info.kind, turn.info.shown) == (ask["kind"], shown)
        assert turn.questions == (shown if adaptive else 2 * shown)
        assert turn.responses["rating"].is_null().all()  # a choice gives no rating away
        answer = commonest(turn)
        listed.extend(
            (user, (turn.info.screen or 1) + place // shown, item)
            for user, items in answer.items()
            for place, item in enumerate(items)
        )
        return answer

    id = client.run(spec(with_users, call=call, ask=ask, questions=2, adaptive=adaptive)).id
    responses = responses_of(client, id)
    assert set(responses.select("user", "screen", "item").rows()) == set(listed)
    assert set(responses["screen"]) == {1, 2}
    assert "liked" in responses["response"]
