import pytest

from elicitlab_worker.store.files import StorageError


def test_downloads_are_the_apis_files(writer, team):
    id = team.run()
    for name in "report.html", "report.md", "results.json", "results.csv", "junit.xml":
        expected = team.get(f"/v1/experiments/{id}/{name.removesuffix('.json')}")
        assert writer.get(f"/experiments/{id}/files/{name}").content == expected.content


def test_a_questionnaire_is_exported_under_a_name_of_its_own(writer, team):
    strategy = {"type": "popularity", "name": "../a b"}
    id = team.run(protocol="signup", recommender="linear", strategies=[strategy], repeats=1)
    link = f"/experiments/{id}/questionnaire?strategy=..%2Fa+b"
    assert link in writer.get(f"/experiments/{id}").text
    reply = writer.get(link)
    assert reply.json()["stages"]
    assert reply.headers["content-disposition"].endswith(f'{id}.a-b-questionnaire.json"')


def test_a_winner_that_failed_its_gate_gets_no_export_button(writer, team):
    team.upload(size=(400, 100, 40))  # enough users for questions to gain
    spec = {
        "metrics": ["ndcg"],
        "protocol": "signup",
        "recommender": "linear",
        "strategies": ["popularity"],
    }
    for least, is_offered in (0, True), (1000, False):
        id = team.run(**spec, repeats=4, gates=[{"strategy": "popularity", "min_gain_pct": least}])
        assert team.results(id)["recommendation"]["strategy"] == "popularity"
        assert (">Export popularity<" in writer.get(f"/experiments/{id}").text) == is_offered


def test_an_experiment_that_names_its_dataset_by_id_shows_the_name(writer, team):
    id = team.run(dataset=team.dataset)
    assert "<td>ratings</td>" in writer.get("/").text
    assert "Experiment on ratings" in writer.get(f"/experiments/{id}").text


@pytest.mark.parametrize(
    ("path", "status"),
    [("/experiments", 200), ("/?status=x", 422), ("/no", 404), ("/sign-out", 405)],
)
def test_a_browser_gets_no_json(writer, path, status):
    reply = writer.get(path, headers={"Accept": "text/html"})
    assert (reply.status_code, reply.text[:15]) == (status, "<!doctype html>")
    assert reply.headers["content-type"].startswith("text/html") and "x-request-id" in reply.headers


def test_the_api_answers_even_a_browser_in_json(writer):
    assert writer.get("/v1/datasets", headers={"Accept": "text/html"}).json()["status"] == 401


@pytest.mark.parametrize(("error", "status"), [(StorageError("full"), 507), (KeyError(), 500)])
def test_a_failure_is_a_page(writer, service, monkeypatch, error, status):
    def fail(*_):
        raise error

    with monkeypatch.context() as broken:
        broken.setattr(service.service.store.files, "exists", fail)
        reply = writer.get("/")
    assert reply.status_code == status and "That did not work" in reply.text
