"""Stored work that cannot be read is computed again. `test_datasets.py` has damaged datasets."""

import io
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest
from sqlalchemy import update

from elicitlab.simulation.records import Trace, is_intact, pack
from elicitlab_worker.store.tables import OutcomeRecord
from tests.api import local_results
from tests.damage import CORRUPTIONS, DAMAGES

MORE = {"strategies": ["popularity", "highest_predicted"]}


def audit(http, id):
    archive = ZipFile(io.BytesIO(http.get(f"/v1/experiments/{id}/audit/1.zip").content))
    return {name: pl.read_parquet(archive.read(name)).rows() for name in archive.namelist()}


def test_damaged_traces_are_computed_again_for_an_arm_and_for_an_audit(team, stored_files):
    sound, same = team.run(), team.run()
    expected = audit(team, sound)
    for n, trace in enumerate(stored_files(team, "traces")):
        DAMAGES[n % len(DAMAGES)](trace)
    assert audit(team, same) == expected
    assert team.results(team.run(**MORE)) == local_results(**MORE)


@pytest.mark.parametrize("damage", CORRUPTIONS)
def test_no_damage_passes_for_intact(tmp_path, damage):
    (file := tmp_path / "trace").write_bytes(pack(Trace(models={0: [np.arange(1000.0) ** 0.5]})))
    assert is_intact(file.read_bytes())
    damage(file)
    assert not is_intact(file.read_bytes())


def test_a_damaged_download_is_made_again(team, stored_files):
    path = f"/v1/experiments/{team.run(repeats=1)}/report.md"
    expected = team.get(path).text
    for damage in DAMAGES:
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
