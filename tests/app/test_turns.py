import io

import polars as pl
import pytest

from elicitlab.data.sample import sample
from elicitlab.experiment import run_locally
from elicitlab.turns import Answer
from elicitlab_worker.store import jobs
from elicitlab_worker.sweeper import expire
from tests.api import SIZE, SPEC
from tests.servers import wait_until

MINE = {"strategies": [{"type": "external", "name": "mine"}]}
NOTHING = {"questions": {}}


def first_items(tables):
    pairs = tables["users"].join(tables["items"].select("item"), how="cross")
    for excluded in "known", "asked":
        pairs = pairs.join(tables[excluded], on=["user", "item"], how="anti")
    by_user = pairs.group_by("user").agg(pl.col("item").sort().head(5))
    return {"questions": dict(by_user.rows())}


def table(http, turn, name):
    return pl.read_parquet(http.get(f"/v1{turn}/{name}.parquet").content)


def test_turns_over_rounds_give_the_bare_engines_results(team, stored_files):
    spec = MINE | {"protocol": {"type": "holdout", "rounds": 2}}
    id = team.submit(**spec)
    while turn := team.next_turn(id):
        tables = {name: table(team, turn, name) for name in ("known", "items", "asked", "users")}
        team.json("PUT", f"{turn}/answer", json=first_items(tables))
    local = run_locally(
        SPEC | spec, sample(*SIZE), answer=lambda t: Answer(**first_items(t.tables))
    )
    assert team.results(id)["rows"] == local.model_dump()["rows"]
    assert stored_files(team, "turns") == stored_files(team, "answers") == []


@pytest.mark.parametrize("name", ["known", "items"])
def test_a_table_is_the_same_in_each_format(team, name):
    turn = team.next_turn(team.submit(**MINE))
    expected = table(team, turn, name)
    assert team.json("GET", f"{turn}/{name}.json") == expected.to_dicts()
    as_csv = pl.read_csv(io.BytesIO(team.get(f"/v1{turn}/{name}.csv").content), infer_schema=False)
    assert as_csv["item"].equals(expected["item"])


def test_a_refused_answer_leaves_the_turn_open(team):
    turn = team.next_turn(id := team.submit(repeats=1, **MINE))
    user, item, *_ = table(team, turn, "known").join(table(team, turn, "users"), "user").row(0)
    reply = team.put(f"/v1{turn}/answer", json={"questions": {user: [item]}})
    assert reply.status_code == 422 and f"{item!r} for user {user!r}" in reply.json()["detail"]
    assert team.next_turn(id) == turn


def test_the_same_answer_again_is_harmless_and_another_is_not(team):
    turn = team.next_turn(id := team.submit(repeats=1, **MINE))
    other = {"questions": {table(team, turn, "users")["user"][0]: []}}

    def statuses():
        return [team.put(f"/v1{turn}/answer", json=one).status_code for one in (NOTHING, other)]

    assert statuses() == statuses() == [204, 409]
    assert team.status(id, wait=60)["status"] == "succeeded"
    assert statuses() == [204, 409]


def test_a_failure_ends_the_experiment_with_its_error(team, stored_files):
    turn = team.next_turn(id := team.submit(**MINE))

    def statuses(*errors):
        return [team.put(f"/v1{turn}/failure", json={"error": one}).status_code for one in errors]

    assert statuses("", "a\0b", "x" * 2001) == [422, 422, 422]
    assert statuses("no GPU", "no GPU", "other") == [204, 204, 409]
    ended = team.status(id)
    assert (ended["status"], ended["error"], ended["refused"]) == ("failed", "no GPU", True)
    wait_until(lambda: stored_files(team, "turns") == [])


def test_an_answered_turn_cannot_fail(team):
    turn = team.next_turn(id := team.submit(**MINE))
    team.json("PUT", f"{turn}/answer", json=NOTHING)
    assert team.put(f"/v1{turn}/failure", json={"error": "late"}).status_code == 409
    assert team.status(id)["error"] is None


def test_an_external_arm_is_never_reused(team):
    for _ in range(2):
        turn = team.next_turn(id := team.submit(repeats=1, **MINE))
        team.json("PUT", f"{turn}/answer", json=NOTHING)
        assert team.status(id, wait=60)["status"] == "succeeded"


def test_open_turns_are_bounded_and_hold_no_worker(team, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_OPEN_TURNS", 2)
    id = team.submit(repeats=12, strategies=[*MINE["strategies"], "random"])
    wait_until(lambda: team.status(id)["units_done"] == 24)
    assert 2 <= team.status(id)["open_turns"] < 12
    while turn := team.next_turn(id):
        team.json("PUT", f"{turn}/answer", json=NOTHING)
    assert team.status(id)["status"] == "succeeded"


def test_an_unanswered_turn_fails_the_experiment(team, service, limit, stored_files):
    limit(turn_seconds=0.5)
    turn = team.next_turn(id := team.submit(repeats=1, **MINE))
    wait_until(lambda: expire(service.service.store) or team.status(id)["error"])
    assert "no turn was answered for 0.5 s" in team.status(id)["error"]
    assert team.put(f"/v1{turn}/answer", json=NOTHING).status_code == 409
    assert stored_files(team, "turns") == []
