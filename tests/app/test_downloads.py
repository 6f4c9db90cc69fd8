"""Reports, audits and questionnaires, which workers make and the API passes on."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import Mock
from urllib.parse import quote

import pytest

from elicitlab import report
from elicitlab.analysis import elicitation
from elicitlab.data.sample import sample
from elicitlab.experiment import LocalRunner, export, prepare, run_experiment, units_by_arm
from elicitlab.questionnaire import Questionnaire
from elicitlab.results import Results
from elicitlab.spec import Spec
from elicitlab_app.actions import downloads as actions
from elicitlab_worker import work
from elicitlab_worker.store import downloads, removal
from elicitlab_worker.store import results as stored
from tests.api import SIZE, SPEC

ODD_NAME = "a/b ?#%41 é.json"
SIGNUP = {
    "protocol": {"type": "signup", "min_ratings": 5},
    "recommender": "linear",
    "repeats": 1,
    "strategies": [{"type": "popularity", "name": ODD_NAME}, "random"],
}


@pytest.fixture
def made(monkeypatch):
    """The kinds of file that workers have begun to make."""
    kinds, make = [], work.KINDS["download"]

    def counted(store, job):
        kinds.append(json.loads(job.payload)["kind"])
        make(store, job)

    monkeypatch.setitem(work.KINDS, "download", counted)
    return kinds


def questionnaire(http, id, name):
    return http.get(f"/v1/experiments/{id}/questionnaires/{quote(name, safe='')}.json")


@pytest.mark.parametrize("best", [None, 3])
def test_a_questionnaire_is_the_engines_at_its_best_length(team, monkeypatch, best):
    monkeypatch.setattr(elicitation, "_best_length", lambda *_: best)  # so few users show none
    spec, dataset = SIGNUP | {"behaviour": {"patience": 40}, "questions": 6}, sample(*SIZE)
    runner = LocalRunner(dataset)
    run_experiment(prepare(Spec.model_validate(SPEC | spec), dataset), dataset, runner)
    units = units_by_arm(runner.units.values(), None)[ODD_NAME]

    found = questionnaire(team, team.run(**spec), ODD_NAME).json()
    assert found == export(ODD_NAME, units, dataset, best).model_dump(mode="json")
    assert found["stages"][0]["screens"] == (best or 6)


def test_an_arm_that_is_unknown_or_no_list_is_refused(team):
    id = team.run(**SIGNUP | {"strategies": ["popularity", "highest_predicted"]})
    typo, personal = (questionnaire(team, id, name) for name in ("populrity", "highest_predicted"))
    assert (typo.status_code, personal.status_code) == (404, 422)
    assert "did you mean 'popularity'" in typo.json()["detail"]
    assert "not a list or a tree; these can: popularity" in personal.json()["detail"]


def test_an_export_past_the_memory_limit_is_refused_and_reports_do_without(
    team, limit, monkeypatch
):
    monkeypatch.setattr(report, "to_markdown", to_markdown := Mock(wraps=report.to_markdown))
    spec = SIGNUP | {"repeats": 4, "strategies": ["informative"], "dataset": "more"}
    team.upload("more", size=(600, 100, 40))
    first, second = team.run(**spec), team.run(**spec)
    assert team.get(f"/v1/experiments/{first}/report.md").is_success
    limit(memory_gb=0.1)
    assert team.get(f"/v1/experiments/{second}/report.md").is_success
    within, past = (call.args[1] for call in to_markdown.call_args_list)
    assert (within.strategy, past) == ("informative", None)
    assert "limit on memory_gb" in questionnaire(team, second, "informative").json()["detail"]


@pytest.mark.parametrize("protocol", [SIGNUP["protocol"], {"type": "holdout", "rounds": 3}])
def test_the_markdown_is_that_of_the_whole_results(team, protocol):
    """The worker loads only some of their rows for it."""
    team.upload(size=(600, 100, 40))  # enough users for there to be a winner
    id = team.run(**SIGNUP | {"protocol": protocol, "strategies": ["informative"], "repeats": 4})
    results = Results.model_validate(team.json("GET", f"/experiments/{id}/results"))
    assert results.recommendation.strategy == "informative"
    winner = Questionnaire.model_validate(questionnaire(team, id, "informative").json())
    assert team.get(f"/v1/experiments/{id}/report.md").text == report.to_markdown(results, winner)


def test_a_file_is_made_once_and_goes_with_its_experiment(team, made, stored_files):
    id = team.run()
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(team.get, [f"/v1/experiments/{id}/report.html"] * 8))
    assert (len({reply.content for reply in replies}), made) == (1, ["report.html"])
    assert replies[0].headers["content-disposition"].endswith(f'{id}.html"')
    assert len(stored_files(team, "downloads")) == 1
    team.json("DELETE", f"/experiments/{id}")
    assert stored_files(team, "downloads") == []


def test_another_release_makes_its_own_file(team, made, monkeypatch):
    team.get(path := f"/v1/experiments/{team.run()}/report.md")
    monkeypatch.setattr(downloads, "RELEASE", "next")
    assert team.get(path).is_success and len(made) == 2


def test_a_file_is_kept_until_it_is_old_and_is_then_made_again(team, service, stored_files):
    path, store = f"/v1/experiments/{team.run()}/report.md", service.service.store
    team.get(path)
    removal.remove_stray_files(store, timedelta(seconds=-1))
    removal.remove_old_downloads(store, timedelta(days=1))
    assert len(stored_files(team, "downloads")) == 1
    removal.remove_old_downloads(store, timedelta(0))
    assert stored_files(team, "downloads") == []
    assert team.get(path).is_success


def test_a_failure_is_told_and_not_kept(team, monkeypatch):
    def fail(*_):
        raise MemoryError

    id = team.run()
    with monkeypatch.context() as patch:
        patch.setattr(work.downloads, "write_archive", fail)
        reply = team.get(f"/v1/experiments/{id}/audit/0.zip")
    assert reply.status_code == 507 and "ran out of memory" in reply.json()["detail"]
    assert team.status(id)["status"] == "succeeded"
    assert team.get(f"/v1/experiments/{id}/audit/0.zip").is_success


def test_without_a_worker_a_request_is_told_to_come_back(team, service, monkeypatch):
    id = team.run()
    monkeypatch.setattr(actions, "CHECK_WORKERS_SECONDS", 0.05)
    monkeypatch.setattr(service.service, "has_worker", lambda: False)
    monkeypatch.setattr(service.service.broker, "send", lambda _: None)
    reply = team.get(f"/v1/experiments/{id}/junit.xml")
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "2")
    assert team.get(f"/v1/experiments/{id}/results").is_success


@pytest.mark.parametrize("name", ["results", "results.csv", "results?segment=none"])
def test_results_are_the_same_in_pieces_of_any_size(team, monkeypatch, name):
    path = f"/v1/experiments/{team.run(labels={'é': '😀'})}/{name}"
    whole = team.get(path).content
    monkeypatch.setattr(stored, "BATCH_ROWS", 8)
    monkeypatch.setattr(stored, "SUMMARY_PIECE", 1000)
    assert team.get(path).content == whole
