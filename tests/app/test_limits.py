import json

import pytest

from elicitlab.errors import Refusal
from elicitlab_app.limits import Limits
from elicitlab_worker.sweeper import expire
from tests.api import SPEC, sample_files
from tests.servers import wait_until


def test_limits_come_from_the_environment(monkeypatch):
    for name in "REPEATS", "ROWS", "BODY_BYTES":
        monkeypatch.setenv(f"ELICITLAB_MAX_{name}", "7")
    assert (Limits().repeats, Limits().rows, Limits().body_bytes) == (7, 7, 7)
    monkeypatch.setenv("ELICITLAB_MAX_ROWS", "many")
    with pytest.raises(Refusal, match="ELICITLAB_MAX_ROWS"):
        Limits()


@pytest.mark.parametrize("announced", [True, False])
def test_a_large_body_is_refused(team, limit, announced):
    limit(body_bytes=100)
    body = json.dumps(SPEC).encode()
    reply = team.post("/v1/experiments", content=body if announced else iter([body]))
    assert reply.status_code == 413 and "ELICITLAB_MAX_BODY_BYTES" in reply.json()["detail"]
    assert team.post("/v1/datasets", files=sample_files()).status_code == 200


def test_deep_nesting_is_refused(team, limit):
    limit(nesting=2)
    assert team.post("/v1/experiments/validate", json=SPEC).status_code == 200
    deeper = team.post("/v1/experiments", json=SPEC | {"strategies": [{"type": "random"}]})
    assert "nested more than 2 levels" in deeper.json()["detail"]


def test_too_much_memory_is_refused_at_submission(team, limit):
    limit(memory_gb=0.5)
    large = SPEC | {"cutoff": 1000, "protocol": {"type": "holdout", "rounds": 500}}
    assert "limit on memory_gb" in team.post("/v1/experiments", json=large).json()["detail"]
    assert team.post("/v1/experiments", json=SPEC).status_code == 202


def test_a_dataset_that_is_too_large_is_refused_before_it_is_loaded(
    team, service, limit, monkeypatch
):
    limit(memory_gb=0.1)
    monkeypatch.delattr(type(service.service.store), "dataset")  # so a load would give a 500
    assert "upload fewer ratings" in team.post("/v1/experiments", json=SPEC).json()["detail"]


def test_time_is_estimated_and_what_cannot_end_in_time_is_refused(team, limit):
    def validate(**change):
        return team.post("/v1/experiments/validate", json=SPEC | change).json()

    slow = {"recommender": {"type": "als", "factors": 512, "iterations": 1000}}
    quick = validate()["estimated_seconds"]
    assert validate(**slow)["estimated_seconds"] > 20 * quick
    assert validate(repeats=200)["estimated_seconds"] > 20 * quick
    assert team.json("POST", "/experiments", json=SPEC)["estimated_seconds"] == quick
    limit(run_seconds=1)
    assert "limit on run_seconds is 1," in validate(**slow)["detail"]
    assert team.post("/v1/experiments", json=SPEC | slow).status_code == 422
    assert validate()["units"]


def test_a_full_queue_is_a_429_until_there_is_room(team, limit):
    limit(queued_experiments=1)
    id = team.submit(strategies=["external"])
    reply = team.post("/v1/experiments", json=SPEC)
    assert (reply.status_code, reply.headers["Retry-After"]) == (429, "10")
    team.json("POST", f"/experiments/{id}/cancel")
    team.run()


def test_one_projects_rate_does_not_hold_up_another(admin, team, limit):
    other = admin.as_member(admin.new_project())
    limit(requests_per_minute=2)
    replies = [team.get("/v1/datasets") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429]
    assert 1 <= int(replies[2].headers["Retry-After"]) <= 60
    assert other.get("/v1/datasets").status_code == 200


def test_an_experiment_that_runs_too_long_fails(team, service, limit):
    limit(run_seconds=0.1)
    id = team.submit(repeats=1, strategies=["external"])
    error = wait_until(lambda: expire(service.service.store) or team.status(id)["error"])
    assert "past the limit of 0.1 s" in error
