"""Each fault once, on real processes. `python -m benchmarks.faults` is the long form."""

import operator
import time

import pytest
import redis

from benchmarks import faults
from tests.api import local_results
from tests.servers import PASSWORD, Deployment, wait_until
from tests.worker.troubled import BEGUN, DIES, FILLS_THE_DISK, NEVER_ENDS

OPTIONS = {"module": "tests.worker.troubled", "lease_seconds": 2, "log_level": "DEBUG"}
SPEC = {"repeats": 3}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("faults"), workers=2, **OPTIONS) as site:
        site.http.upload()
        yield site


@pytest.fixture(scope="module")
def expected():
    return local_results(**SPEC)


def in_a_unit(site, _, victim):
    def begun():
        return sum(one.log.read_text().count(BEGUN) for one in watched)

    watched = [victim] if victim else site.workers or [site.api]
    before = begun()
    wait_until(lambda: begun() > before)


def all_log(site, experiment, message):
    """Whether every worker has logged this."""
    wanted = {"experiment": experiment, "message": message}.items()
    return all(any(wanted <= line.items() for line in one.records()) for one in site.workers)


def lapses(site):
    return site.api.log.read_text().count("a lease ran out")


@pytest.mark.parametrize("fault", faults.DISTRIBUTED)
def test_a_fault_changes_no_result(site, expected, fault):
    wait_until(lambda: site.http.get("/readyz").is_success)
    before = lapses(site)
    assert faults.survive(site, fault, SPEC, expected, in_a_unit)[1]
    if fault in (faults.kill_worker, faults.freeze_worker):
        assert lapses(site) > before
    if fault is faults.stop_worker:
        assert lapses(site) == before


def test_an_embedded_server_goes_on_after_a_kill_or_a_stop(tmp_path, expected):
    with Deployment(tmp_path, **OPTIONS) as site:
        site.http.upload()
        turn = site.http.next_turn(
            waiting := site.http.submit(seed=1, repeats=1, strategies=["external"])
        )
        assert faults.survive(site, faults.stop_server, SPEC, expected, in_a_unit)[1]
        assert lapses(site) == 0
        assert faults.survive(site, faults.kill_server, SPEC, expected, in_a_unit)[1]
        assert lapses(site) > 0
        site.http.json("PUT", f"{turn}/answer", json={"questions": {}})
        assert site.http.status(waiting, wait=60)["status"] == "succeeded"


@pytest.mark.parametrize(
    ("seed", "reason"),
    [(DIES, "its worker died"), (FILLS_THE_DISK, "a file could not be written: File too large")],
)
def test_a_hopeless_unit_fails_its_own_experiment_alone(site, expected, seed, reason):
    doomed, sound = site.http.submit(seed=seed, repeats=1), site.http.submit(**SPEC)
    assert f"failed 3 times, at last because {reason}" in site.http.status(doomed, wait=60)["error"]
    site.http.status(sound, wait=60)
    assert site.http.results(sound) == expected
    site.http.json("DELETE", f"/experiments/{sound}")


def test_small_work_gets_past_units_that_hold_every_worker(site, expected):
    long = site.http.submit(seed=NEVER_ENDS)
    wait_until(lambda: all_log(site, long, BEGUN))
    with site.http.as_member(site.http.new_project()) as other:
        assert other.upload()["status"] == "ready"
        assert other.results(other.run(**SPEC)) == expected
    # Each process has used a second connection for its lease, and must not keep that one open.
    count = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'worker'"
    wait_until(lambda: site.postgres.execute(count) == [(len(site.workers),)])
    site.http.json("DELETE", f"/experiments/{long}")
    wait_until(lambda: all_log(site, long, "job was cancelled or reassigned"))


def test_workers_without_any_connection_say_so_and_are_not_ready(site):
    def complaints():
        return [worker.log.read_text().count("too many connections") for worker in site.workers]

    before = complaints()
    faults.limit_connections(site, 0)
    try:
        id = site.http.submit(seed=2, repeats=1)
        wait_until(lambda: all(map(operator.gt, complaints(), before)))
        redis.Redis.from_url(site.redis.url).flushall()  # their last announcement would last 10 s
        time.sleep(3)  # a sound worker announces itself every 2.5 s
        assert site.http.get("/readyz").json()["workers"] is False
    finally:
        faults.limit_connections(site, -1)  # the other tests share this database
    assert site.http.status(id, wait=60)["status"] == "succeeded"


def test_readiness_names_the_part_that_is_down(site):
    def down():
        return {part for part, up in site.http.get("/readyz").json().items() if not up}

    wait_until(lambda: not down())
    site.postgres.stop()
    assert (down(), site.http.get("/v1/datasets").status_code) == ({"database"}, 503)
    site.postgres.start()
    site.redis.kill()
    assert down() == {"broker", "workers"}
    for worker in site.workers:
        worker.freeze()
    site.redis.start()
    assert down() == {"workers"}
    for worker in site.workers:
        worker.resume()
    wait_until(lambda: not down())


def test_logs_are_json_and_carry_ids_and_no_secret(site):
    id = site.http.run(seed=1, repeats=1)
    site.http.get(f"/v1/experiments/{id}?token={site.token}", headers={"X-Request-ID": "mine"})
    wanted = {"request": "mine", "experiment": id}
    wait_until(lambda: any(wanted.items() <= one.items() for one in site.api.records()))
    lines = [line for worker in site.workers for line in worker.records()]
    assert any(line.get("experiment") == id for line in lines)
    logs = "".join(process.log.read_text() for process in (site.api, *site.workers))
    assert site.token not in logs and PASSWORD not in logs
