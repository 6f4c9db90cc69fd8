import stat
from concurrent.futures import ThreadPoolExecutor

from prometheus_client.parser import text_string_to_metric_families

from elicitlab.settings import Settings, admin_token, find_token
from elicitlab_app.actions import experiments
from elicitlab_app.server import embedded_service
from tests.api import Http, local_results
from tests.servers import wait_until


def test_the_first_start_makes_one_token_for_its_owner_alone(tmp_path):
    settings = Settings(data_dir=tmp_path / "data", token=None)
    assert find_token(settings) is None
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(admin_token, [settings] * 8)) == {find_token(settings)}
    assert stat.S_IMODE(settings.token_file.stat().st_mode) == 0o600


def test_metrics_count_requests_and_work(admin, team):
    team.run()
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(admin.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["elicitlab_requests_total", "POST /v1/experiments", "202"] >= 1
    assert samples["elicitlab_units_done", "succeeded"] >= 6


def test_a_bug_is_a_problem_document_that_names_the_request(admin, monkeypatch):
    monkeypatch.setattr(experiments, "newest", lambda *_, **__: 1 / 0)
    reply = admin.get("/v1/experiments", headers={"X-Request-ID": "mine-1"})
    assert (reply.status_code, reply.headers["X-Request-ID"]) == (500, "mine-1")
    assert reply.json()["detail"].endswith("request mine-1")


def test_readiness_fails_with_the_storage(tmp_path):
    with embedded_service(tmp_path) as service, Http(service) as http:
        (tmp_path / "files").rename(tmp_path / "elsewhere")
        (tmp_path / "files").touch()
        reply = http.get("/readyz")
        assert (reply.status_code, reply.json()["storage"], reply.json()["workers"]) == (
            503,
            False,
            True,
        )
        assert http.post("/v1/datasets", files={"ratings": b"a,b,1"}).status_code == 507


def test_a_service_finishes_what_one_beside_it_leaves(tmp_path, monkeypatch):
    monkeypatch.setenv("ELICITLAB_LEASE_SECONDS", "3")
    with embedded_service(tmp_path) as staying, Http(staying) as http:
        http.upload()
        with embedded_service(tmp_path) as leaving, Http(leaving) as other:
            id = other.submit(repeats=8)
            wait_until(lambda: other.status(id)["units_done"])
        http.status(id, wait=60)
        assert http.results(id) == local_results(repeats=8)
