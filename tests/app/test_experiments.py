import csv
import io
import time
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import polars as pl
import pytest

from elicitlab_app.routes.experiments import EXAMPLES
from elicitlab_worker import work
from tests.api import SPEC, local_results
from tests.servers import wait_until

TEMPORAL = {
    "protocol": {"type": "temporal", "periods": 7},
    "recommender": {"type": "sgd", "factors": 4},
    "metrics": [],
}
TUNED = {
    "recommender": {"type": "als", "factors": {"tune": [2, 4]}},
    "strategies": [{"type": "binary_predicted", "factors": {"tune": [2, 4]}}],
    "tuning": {"repeats": 1},
}
UNDECIDED = {"gates": [{"strategy": "popularity", "against": "random", "min_gain_pct": 0}]}
MINE = [{"type": "external", "name": "mine"}]


@pytest.fixture
def units_run(monkeypatch):
    ran, run_unit = [], work.units.run_unit
    monkeypatch.setattr(
        work.units, "run_unit", lambda u, *a, **k: ran.append(u) or run_unit(u, *a, **k)
    )
    return ran


@pytest.mark.parametrize("spec", [{}, TUNED, UNDECIDED, {"questions": {"sweep": [1, 3]}}])
def test_results_are_those_of_the_bare_engine(team, spec):
    id = team.run(**spec)
    assert team.results(id) == local_results(**spec)
    status = team.status(id)
    assert (status["progress"], status["units_done"]) == (1, status["units_total"])


def test_a_unit_that_pauses_each_round_ends_the_same(team, monkeypatch, units_run, stored_files):
    monkeypatch.setattr(work.units, "SLICE_SECONDS", 0)
    assert team.results(team.run(**TEMPORAL)) == local_results(**TEMPORAL)
    assert len(units_run) > len(stored_files(team, "traces")) == 6


def test_only_the_arm_that_changed_runs_again(team, units_run):
    first = team.run()
    units_run.clear()
    changed = {"strategies": ["popularity", "highest_predicted"]}
    second = team.run(**changed)
    assert [unit.strategy.kind for unit in units_run] == ["highest_predicted"] * 2
    team.json("DELETE", f"/experiments/{first}")
    assert team.results(second) == local_results(**changed)
    assert team.get(f"/v1/experiments/{second}/audit/1.zip").status_code == 200


def test_another_project_reuses_nothing(team, admin, units_run):
    team.run()
    other = admin.as_member(admin.new_project())
    other.upload()
    other.run()
    assert len(units_run) == 12


def test_files_go_with_the_last_experiment_that_needs_them(team, stored_files):
    first, second = team.run(), team.run()
    team.json("DELETE", f"/experiments/{first}")
    assert len(stored_files(team, "traces")) == 6
    team.json("DELETE", f"/experiments/{second}")
    assert stored_files(team, "traces") == []


@pytest.mark.parametrize(
    ("change", "field", "said"),
    [
        ({"strategies": ["popularty"]}, "strategies.0", "did you mean 'popularity'"),
        ({"dataset": "rating"}, "dataset", "did you mean 'ratings'"),
        ({"repeats": 0}, "repeats", "give 1 or more"),
        ({"relevant_above": 5}, "relevant_above", "nothing would be relevant"),
        ({"repeats": 2000}, None, "limit on repeats"),
    ],
)
@pytest.mark.parametrize("path", ["/v1/experiments", "/v1/experiments/validate"])
def test_a_bad_spec_is_refused_at_once(team, path, change, field, said):
    reply = team.post(path, json=SPEC | change)
    assert (reply.status_code, reply.json().get("field")) == (422, field)
    assert reply.headers["content-type"] == "application/problem+json"
    assert said in reply.json()["detail"]
    assert team.json("GET", "/experiments")["items"] == []


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b'{"seed": NaN}', b'{"dataset": "\\ud800"}', b"[" * 100_000, b"\xff"]
)
def test_a_body_that_is_no_spec_is_refused(admin, body):
    reply = admin.post("/v1/experiments", content=body, headers={"Idempotency-Key": "k"})
    assert reply.status_code == 422


@pytest.mark.parametrize(
    ("time_of", "field", "said"),
    [
        (lambda n: 1_700_000_000, "protocol.period_days", "use `holdout`, which needs no times"),
        (
            lambda n: 1_700_000_000 + n,
            "protocol.period_days",
            "use `holdout`, which needs no times",
        ),
        (lambda n: 1_700_000_000 * (n > 9) + n, "protocol.window", "from 1970-01-01 to 1970-02-11"),
    ],
    ids=["equal times", "within minutes", "placeholders at the start"],
)
def test_times_that_cannot_be_replayed_are_refused_at_once(team, time_of, field, said):
    lines = "".join(f"u{n % 20},i{n // 20},{1 + n % 5},{time_of(n)}\n" for n in range(200))
    files = {"ratings": f"user,item,rating,timestamp\n{lines}".encode()}
    team.json("POST", "/datasets", files=files, data={"name": "odd"})
    protocol = {"type": "temporal", "window": "first", "periods": 6, "warmup_periods": 2}
    reply = team.post("/v1/experiments", json=SPEC | {"dataset": "odd", "protocol": protocol})
    assert (reply.status_code, reply.json()["field"]) == (422, field)
    assert said in reply.json()["detail"]


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_documented_examples_are_accepted(team, example):
    assert team.json("POST", "/experiments/validate", json=EXAMPLES[example]["value"])["units"]


def test_a_key_makes_one_experiment_however_it_is_raced(team):
    def post(spec):
        return team.post("/v1/experiments", json=spec, headers={"Idempotency-Key": "k"})

    with ThreadPoolExecutor(4) as pool:
        assert len({reply.json()["id"] for reply in pool.map(post, [SPEC] * 4)}) == 1
    assert post(SPEC | {"seed": 1}).status_code == 422


def test_lists_are_paged_and_filtered(team):
    ids = [team.run(labels={"branch": branch}) for branch in ("main", "a=b", "main")]

    def page(**query):
        found = team.json("GET", "/experiments", params=query)
        return [one["id"] for one in found["items"]], found["next"]

    assert page(limit=2) == ([ids[2], ids[1]], ids[1])
    assert page(limit=2, cursor=ids[1]) == ([ids[0]], None)
    assert page(label="branch=main")[0] == [ids[2], ids[0]]
    assert page(label="branch=a=b")[0] == [ids[1]]
    assert page(status="failed")[0] == []


def test_cancelling_ends_a_long_poll_and_the_work(team, units_run):
    id = team.submit(repeats=1000)
    wait_until(lambda: team.status(id)["seconds_left"])
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(team.status, id, wait=60)
        team.json("POST", f"/experiments/{id}/cancel")
        assert poll.result(10)["status"] == "cancelled"
    time.sleep(0.1)
    units_run.clear()
    team.run(seed=1)
    assert {unit.seed for unit in units_run} == {1}
    assert "was cancelled" in team.get(f"/v1/experiments/{id}/results").json()["detail"]


def test_a_small_experiment_overtakes_a_large_one(team):
    large = team.submit(repeats=1000)
    wait_until(lambda: team.status(large)["units_done"])
    before = team.status(large)["units_done"]
    team.run(seed=1)
    assert team.status(large)["units_done"] < before + 200


def test_rows_are_filtered_in_json_and_csv(team):
    id, query = team.run(), "?strategy=random&metric=ndcg&segment=null&round=null&effect=total"
    rows = team.json("GET", f"/experiments/{id}/results{query}")["rows"]
    wanted = {"strategy": "random", "metric": "ndcg", "segment": None, "effect": "total"}
    assert rows == [row for row in team.results(id)["rows"] if wanted.items() <= row.items()]
    table = csv.DictReader(io.StringIO(team.get(f"/v1/experiments/{id}/results.csv{query}").text))
    assert [float(row["users"]) for row in table] == [row["users"] for row in rows] != []
    typo = team.get(f"/v1/experiments/{id}/results?metric=ndgc")
    assert "did you mean 'ndcg'" in typo.json()["detail"]


def test_the_audit_gives_the_figures_again(team):
    id = team.run(repeats=1, **TUNED)
    archive = ZipFile(io.BytesIO(team.get(f"/v1/experiments/{id}/audit/0.zip").content))
    values = pl.read_parquet(archive.read("values.parquet"))
    mean = values.filter(strategy="binary_predicted", effect="total")["ndcg"].mean()
    query = "group=all&metric=ndcg&segment=null&effect=total"
    (row,) = team.json("GET", f"/experiments/{id}/results?{query}")["rows"]
    assert mean == pytest.approx(row["value"])
    assert team.get(f"/v1/experiments/{id}/audit/1.zip").status_code == 404


def test_reports_are_served_once_it_has_succeeded(team):
    done, waiting = team.run(**UNDECIDED), team.submit(strategies=MINE)
    for name in "report.html", "report.md", "junit.xml":
        assert "popularity" in team.get(f"/v1/experiments/{done}/{name}").text
        assert team.get(f"/v1/experiments/{waiting}/{name}").status_code == 409


def test_embedded_workers_wake_long_polls(service, team, monkeypatch):
    """With queries an hour apart, a poll that nobody woke would outlast the client's patience."""
    for name in "experiments", "datasets", "downloads":
        monkeypatch.setattr(getattr(service.service, name), "_longer_pause", 3600)
    monkeypatch.setattr("elicitlab_app.actions.datasets.READING_SECONDS", 3600)
    monkeypatch.setattr("elicitlab_app.actions.downloads.CHECK_WORKERS_SECONDS", 3600)
    team.timeout = 55
    team.upload("other", size=(2000, 100, 30))
    id = team.submit(strategies=[{"type": "external", "name": "mine"}], seed=17)
    assert team.status(id, wait=60)["status"] == "waiting"
    id = team.run(seed=18)
    assert team.get(f"/v1/experiments/{id}/report.html").status_code == 200
