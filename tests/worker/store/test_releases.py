"""What any release has stored still opens. `tests/fixtures/make.py` made the archives."""

import json
import subprocess
import tarfile
from pathlib import Path

import pytest
from sqlalchemy import select

from elicitlab import Client
from elicitlab.simulation import ENGINE_VERSION
from elicitlab_app.server import embedded_service
from elicitlab_worker.store.tables import ExperimentRecord
from tests.api import Http
from tests.fixtures.make import fingerprint
from tests.servers import program

ARCHIVES = sorted((Path(__file__).parents[2] / "fixtures").glob("*.tar.xz"))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name)
def opened(request, tmp_path_factory):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("release"), filter="data")
    expected = json.loads((folder / "expected.json").read_text())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ELICITLAB_DATA_DIR", str(folder))
        if (dump := folder / "dump.sql").exists():
            url = request.getfixturevalue("postgres").new_database()
            restore = [program("psql"), "--quiet", "--set=ON_ERROR_STOP=1", "--file", dump, url]
            subprocess.run(restore, check=True, capture_output=True)
            patch.setenv("ELICITLAB_DATABASE_URL", url)
        with embedded_service() as service, Http(service) as admin:
            patch.undo()
            yield admin.as_member(expected["project"]), expected


def test_results_and_reports_open_whole(opened):
    team, expected = opened
    for id, results in expected["results"].items():
        found = team.results(id)
        assert results.items() <= found.items()
        assert found["recommendation"]["why"] and found["segments"]
        assert team.json("GET", f"/experiments/{id}/results")["origin"]["id"] == id
        for name in "results.csv", "report.html", "report.md":
            assert results["arms"][0]["strategy"] in team.get(f"/v1/experiments/{id}/{name}").text
        assert team.get(f"/v1/experiments/{id}/junit.xml").is_success
        gate = {"strategy": results["arms"][0]["name"], "min_gain_pct": 0}
        assert team.json("POST", f"/experiments/{id}/gates", json={"gates": [gate]})["verdict"]


def test_audits_open_whole(opened):
    team, expected = opened
    with Client(team.server.url, team.token) as client:
        for id, results in expected["results"].items():
            last = client.audit(id, results["repeats"] - 1)
            assert set(last["questions"]["strategy"]) == {arm["name"] for arm in results["arms"]}
            if results["repeats"] == 1:
                assert len(last["answers"]) == results["costs"][0]["answers"]
            # The oldest archive was made without fingerprints.
            for name, stored in (expected["audits"][id] if "audits" in expected else {}).items():
                assert fingerprint(last[name]) == stored | {"sums": pytest.approx(stored["sums"])}


def test_its_datasets_keep_their_hashes_and_take_new_experiments(opened):
    team, expected = opened
    gate = {"strategy": "popularity", "against": {"labels": {"branch": "main"}}, "min_gain_pct": 0}
    results = team.results(team.run(max_repeats=2, gates=[gate]))
    hashes = {each["spec"]["dataset_hash"] for each in expected["results"].values()}
    assert hashes == {results["spec"]["dataset_hash"]}
    (ruling,) = results["gates"]
    assert ruling["gain_pct"] is not None or "engine_version" in ruling["message"]
    assert team.results(team.run(protocol="signup", recommender="linear"))["rows"]


def test_its_runs_are_numbered_in_order_and_new_ones_follow(opened):
    team, expected = opened
    team.run(repeats=1)
    query = select(ExperimentRecord.number).filter_by(project_id=expected["project"])
    with team.server.service.store.read() as db:
        numbers = db.scalars(query.order_by(ExperimentRecord.id)).all()
    assert len(numbers) > 2 and numbers == list(range(1, len(numbers) + 1))


def test_the_same_files_are_read_as_they_were(opened):
    team, _ = opened
    (stored,) = team.json("GET", "/datasets")["items"]
    again = team.upload(name="again", size=(60, 40, 30))
    assert (again["hash"], again["reading"]) == (stored["hash"], stored["reading"])


def test_a_waiting_experiment_goes_on_or_says_that_the_engine_has_changed(opened):
    team, expected = opened
    if turn := team.next_turn(expected["waiting"]):
        team.json("PUT", f"{turn}/answer", json={"questions": {}})
    ended = team.status(expected["waiting"], wait=60)
    if ended["spec"]["engine_version"] == ENGINE_VERSION:
        assert ended["status"] == "succeeded"
    else:
        assert (ended["status"], ended["error"][-15:]) == ("failed", "submit it again")
