"""The life of a job, step by step on both databases, with a list in the broker's place."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import update

from elicitlab.errors import Refusal
from elicitlab_app.actions import experiments
from elicitlab_worker import sweeper, work
from elicitlab_worker.store import jobs, removal
from elicitlab_worker.store.tables import DatasetRecord
from elicitlab_worker.tasks import run_job
from tests.worker.store.bench import Bench


@pytest.fixture
def bench(settings):
    with Bench(settings) as bench:
        yield bench


def test_of_simultaneous_deliveries_one_claims(bench):
    bench.submit()
    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda _: jobs.claim(bench.store, bench.sent[0]), range(6)))
    assert sum(claim is not None for claim in claims) == 1


def test_an_attempt_that_outlived_its_lease_writes_nothing(bench):
    id = bench.submit()
    bench.step()
    late = jobs.claim(bench.store, bench.sent.pop(0))
    sweeper.reclaim(bench.store, lease=-1)
    bench.finish()
    files = bench.files()
    assert not jobs.renew(bench.store, late)
    with pytest.raises(jobs.LeaseLost):
        work.advance_unit(bench.store, late)
    assert (bench.status(id).units_done, bench.files()) == (6, files)


def test_long_polls_are_told_of_an_experiment_s_end_once_it_is_stored_and_of_no_other_step(bench):
    id, heard = bench.submit(), []
    bench.store.on_news.add(lambda: heard.append(bench.status(id).status))
    bench.finish()
    assert heard == ["succeeded"]


def test_a_live_lease_is_left_alone(bench):
    bench.submit()
    job = jobs.claim(bench.store, bench.sent.pop())
    sweeper.reclaim(bench.store, lease=60)
    assert jobs.renew(bench.store, job)


def test_an_experiment_keeps_one_task_waiting(bench):
    bench.submit(repeats=50)
    bench.step()
    for _ in range(4):
        assert len(bench.sent) == 1
        jobs.claim(bench.store, bench.sent.pop())


@pytest.mark.parametrize(
    ("error", "runs", "said"),
    [(MemoryError(), 3, "ran out of memory"), (Refusal("your input"), 1, "your input")],
)
def test_a_fault_is_tried_three_times_and_a_refusal_once(bench, monkeypatch, error, runs, said):
    def fail(*_, **__):
        raise calls.append(1) or error

    calls, id = [], bench.submit(repeats=1)
    monkeypatch.setattr(work.units, "run_unit", fail)
    bench.finish()
    ended = bench.status(id)
    assert (ended.status, ended.refused, len(calls)) == ("failed", runs == 1, runs)
    assert said in ended.error


def test_a_worker_that_stops_hands_its_unit_back_at_no_cost(bench):
    id = bench.submit(repeats=1)
    bench.step()
    for _ in range(jobs.ATTEMPTS + 1):
        run_job(bench.store, bench.sent.pop(), iter([False, True]).__next__)
    assert bench.status(id).units_done == 0
    bench.finish()
    assert bench.status(id).status == "succeeded"


def test_a_worker_of_another_engine_version_computes_nothing(bench, monkeypatch):
    id = bench.submit()
    monkeypatch.setattr(work.units, "ENGINE_VERSION", "next")
    bench.finish()
    assert "the same release" in bench.status(id).error


def test_clean_up_takes_only_the_old_files_that_no_row_names(bench):
    bench.submit(strategies=["external", "random"])
    bench.finish()
    bench.store.files.put("prj_of_another_database/traces/t", b"")
    needed = bench.files()
    for stray in "traces/try_lost", "traces/try_half#1", "uploads/ds_lost.ratings":
        (bench.folder / bench.caller.project / stray).touch()
    assert removal.remove_stray_files(bench.store, timedelta(hours=1)) == 0
    assert removal.remove_stray_files(bench.store, timedelta(seconds=-1)) == 3
    assert bench.files() == needed


def test_clean_up_keeps_the_files_of_a_dataset_whose_repair_failed(bench):
    needed = bench.files()
    with bench.store.write() as db:
        db.execute(update(DatasetRecord).values(status="failed"))
    removal.remove_stray_files(bench.store, timedelta(seconds=-1))
    assert bench.files() == needed


def test_retention_takes_only_what_ended_long_enough_ago(bench):
    bench.submit()
    waiting = bench.submit(strategies=["external"])
    bench.finish()
    assert removal.remove_old_experiments(bench.store, timedelta(days=1)) == 0
    assert removal.remove_old_experiments(bench.store, timedelta(0)) == 1
    assert bench.status(waiting).status == "waiting"
    assert len(list(bench.folder.glob("*/traces/*"))) == 4


def test_retention_leaves_each_branch_its_newest_run_and_its_reference(bench):
    def run(**spec):
        id = bench.submit(**spec)
        bench.finish()
        return id

    failing = [{"strategy": "popularity", "min_gain_pct": 1e6}]
    _, reference = (run(labels={"branch": "main"}) for _ in range(2))
    _, newest = (run(labels={"branch": "main"}, gates=failing) for _ in range(2))
    other, _ = run(labels={"branch": "next"}), run(labels={"team": "a"})
    assert removal.remove_old_experiments(bench.store, timedelta(0)) == 3
    assert [one.id for one in experiments.newest(bench.caller).items] == [other, newest, reference]
