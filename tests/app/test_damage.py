"""Stored work that cannot be read is computed again. `test_datasets.py` has damaged datasets."""

import io
from zipfile import ZipFile

import polars as pl
import pytest
from sqlalchemy import update

from benchmarks.faults import DAMAGES
from elicitlab_worker.store.tables import OutcomeRecord
from tests.servers import local_results

each_damage = pytest.mark.parametrize("damage", DAMAGES)
MORE = {"strategies": ["popularity", "highest_predicted"]}


def audit(http, id):
    archive = ZipFile(io.BytesIO(http.get(f"/v1/experiments/{id}/audit/1.zip").content))
    return {name: pl.read_parquet(archive.read(name)).rows() for name in archive.namelist()}


@each_damage
def test_damaged_traces_are_computed_again_for_an_arm_and_for_an_audit(team, stored_files, damage):
    sound, same = team.run(), team.run()
    expected = audit(team, sound)
    for trace in stored_files(team, "traces"):
        damage(trace)
    assert audit(team, same) == expected
    assert team.results(team.run(**MORE)) == local_results(**MORE)


@each_damage
def test_a_damaged_download_is_made_again(team, stored_files, damage):
    path = f"/v1/experiments/{team.run(repeats=1)}/report.md"
    expected = team.get(path).text
    damage(*stored_files(team, "downloads"))
    assert team.get(path).text == expected
    assert [file.read_text() for file in stored_files(team, "downloads")] == [expected]


def test_damaged_outcomes_are_computed_again(team, service):
    team.run()
    with service.service.store.write() as db:
        db.execute(update(OutcomeRecord).filter_by(project_id=team.project).values(packed=b"x"))
    assert team.results(team.run()) == local_results()


def test_a_waiting_unit_starts_again_with_the_answers_that_it_has(team, stored_files):
    protocol = {"type": "holdout", "rounds": 2}
    id = team.submit(repeats=1, protocol=protocol, strategies=["external"])
    for _ in range(2):
        turn = team.next_turn(id)
        for trace in stored_files(team, "traces"):
            trace.write_bytes(b"")
        team.json("PUT", f"{turn}/answer", json={"questions": {}})
    assert team.status(id, wait=60)["status"] == "succeeded"


def test_what_a_teams_code_made_cannot_be_computed_again_and_says_so(team, stored_files):
    id = team.submit(repeats=1, strategies=["external"])
    team.json("PUT", f"{team.next_turn(id)}/answer", json={"questions": {}})
    team.status(id, wait=60)
    for trace in stored_files(team, "traces"):
        trace.unlink()
    reply = team.get(f"/v1/experiments/{id}/audit/0.zip")
    assert reply.status_code == 507 and "submit the experiment again" in reply.json()["detail"]
    assert team.get(f"/v1/experiments/{id}/report.md").is_success
