"""What any release has stored still opens. `tests/fixtures/make.py` made the folders."""

import io
import json
import tarfile
from pathlib import Path
from zipfile import ZipFile

import polars as pl
import pytest

from elicitlab.simulation import ENGINE_VERSION
from elicitlab_app.server import embedded_service
from tests.servers import Http

FOLDERS = sorted((Path(__file__).parents[2] / "fixtures").glob("data-*.tar.xz"))


@pytest.fixture(scope="module", params=FOLDERS, ids=lambda path: path.name)
def opened(request, tmp_path_factory):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("release"), filter="data")
    expected = json.loads((folder / "expected.json").read_text())
    with embedded_service(folder) as service, Http(service) as admin:
        yield admin.as_member(expected["project"]), expected


def test_results_reports_and_audits_open(opened):
    team, expected = opened
    for id, results in expected["results"].items():
        assert results.items() <= team.results(id).items()
        for name in "results.csv", "report.html", "report.md":
            assert results["arms"][0]["name"] in team.get(f"/v1/experiments/{id}/{name}").text
        assert team.get(f"/v1/experiments/{id}/junit.xml").is_success
        audit = ZipFile(io.BytesIO(team.get(f"/v1/experiments/{id}/audit/0.zip").content))
        answers = pl.read_parquet(audit.read("answers.parquet"))
        assert len(answers) and (
            results["repeats"] > 1 or len(answers) == results["costs"][0]["answers"]
        )


def test_its_datasets_take_new_experiments(opened):
    team, _ = opened
    gate = {"strategy": "popularity", "against": {"labels": {"branch": "main"}}, "min_gain_pct": 0}
    (ruling,) = team.results(team.run(max_repeats=2, gates=[gate]))["gates"]
    assert ruling["gain_pct"] is not None or "engine_version" in ruling["message"]


def test_a_waiting_experiment_goes_on_unless_the_engine_has_changed(opened):
    team, expected = opened
    team.json("PUT", f"{team.next_turn(expected['waiting'])}/answer", json={"questions": {}})
    ended = team.status(expected["waiting"], wait=60)
    same_engine = ended["spec"]["engine_version"] == ENGINE_VERSION
    assert ended["status"] == ("succeeded" if same_engine else "failed")
