"""Small work beside units that never end. `test_faults.py` has the same on worker processes."""

import time
from collections import Counter

import pytest

from elicitlab.interrupts import checkpoint
from elicitlab_app.server import embedded_service
from elicitlab_worker import spare, work
from tests.api import Http, local_results
from tests.servers import wait_until

ENDLESS_SEEDS = range(100, 200)


@pytest.fixture
def http(tmp_path, monkeypatch):
    """Of a service with one slot. `began` and `running` count its endless units by seed."""
    began, running, run_unit = Counter(), Counter(), work.units.run_unit

    def maybe_endless(unit, *args, **options):
        if unit.seed not in ENDLESS_SEEDS:
            return run_unit(unit, *args, **options)
        running[unit.seed] += 1
        began[unit.seed] += 1  # last, since the test waits for it
        try:
            while True:
                checkpoint()
                time.sleep(0.01)
        finally:
            running[unit.seed] -= 1

    monkeypatch.setattr(work.units, "run_unit", maybe_endless)
    monkeypatch.setattr(spare, "LONG_SECONDS", 0.2)
    monkeypatch.setattr(spare, "_POLL_SECONDS", 0.05)
    monkeypatch.setattr(spare, "_WAITED_SECONDS", 0.1)
    monkeypatch.setenv("ELICITLAB_CONCURRENCY", "1")
    with embedded_service(tmp_path) as service, Http(service) as http:
        http.upload()
        http.began, http.running = began, running
        yield http


def test_small_work_gets_past_long_work_even_in_the_spare_slot(http, monkeypatch):
    expected = local_results()
    http.submit(seed=100)
    wait_until(lambda: http.began[100])
    time.sleep(0.4)  # several polls of the spare slot
    assert http.began == {100: 1}  # a lone experiment keeps to the concurrency

    long = [http.submit(seed=seed) for seed in (101, 102)]
    wait_until(lambda: http.began[101] and http.began[102])
    assert http.running.total() == 2
    monkeypatch.setattr(spare, "LONG_SECONDS", 60)
    with http.as_member(http.new_project()) as other:
        assert other.upload()["status"] == "ready"
        assert other.results(id := other.run()) == expected
        assert other.get(f"/v1/experiments/{id}/report.md").is_success
    time.sleep(0.3)
    assert http.began == {100: 1, 101: 1, 102: 1}  # the first lost no work, and none came back
    assert [http.status(id)["status"] for id in long] == ["running", "running"]
