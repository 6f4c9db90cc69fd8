"""Injects faults into real processes at random moments; the results must never change.

python -m benchmarks.faults [--faults 110] [--lease 15]

It needs `redis-server` and PostgreSQL. The tests inject each fault once, in the middle of a unit.
"""

import argparse
import itertools
import json
import random
import re
import signal
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import redis

from elicitlab.settings import Settings
from elicitlab_worker.broker import Broker
from tests.servers import SPEC, Deployment, local_results, wait_until


def kill_worker(site, submit):
    submit(worker := random.choice(site.workers))
    worker.kill()
    worker.start()


def stop_worker(site, submit):
    submit(worker := random.choice(site.workers))
    assert worker.stop() == 0
    worker.start()


def freeze_worker(site, submit):
    submit(worker := random.choice(site.workers))
    worker.freeze()
    time.sleep(1.5 * site.settings["lease_seconds"])
    worker.resume()


def kill_server(site, submit):
    submit()
    site.api.kill()
    site.api.start()


def stop_server(site, submit):
    submit()
    assert site.api.stop() == 0
    site.api.start()


def wipe_redis(site, submit):
    submit()
    redis.Redis.from_url(site.redis.url).flushall()


def restart_redis(site, submit):
    submit()
    site.redis.kill()
    site.redis.start()


def submit_without_redis(site, submit):
    site.redis.kill()
    submit(begun=False)
    site.redis.start()


def restart_postgres(site, submit):
    submit()
    site.postgres.stop()
    site.postgres.start()


def deliver_twice(site, submit):
    submit()
    with psycopg.connect(site.settings["database_url"]) as database:
        (service,) = database.execute("SELECT id FROM projects WHERE name = 'default'").fetchone()
        broker = Broker(Settings(broker_url=site.redis.url), service)
        wait_until(broker.has_worker)  # so it is the right queue
        for (job,) in 2 * database.execute("SELECT id FROM jobs").fetchall():
            broker.send(job)


def kill_run(site, submit):
    """An `elicitlab run` on the server's data folder, with a very long experiment."""
    spec = SPEC | {"repeats": 1000, "recommender": {"type": "als", "factors": 4, "iterations": 999}}
    (file := site.folder / "orphan.json").write_text(json.dumps(spec))
    run = site.process("run", ["run", file, "--out", site.folder], "Experiment exp_").start()
    orphan = re.findall(r"Experiment (exp_\w+)", run.log.read_text())[-1]
    submit()
    run.kill()
    assert site.http.status(orphan, wait=60)["status"] == "cancelled"
    site.http.json("DELETE", f"/experiments/{orphan}")


def misconfigure_workers(site, submit):
    """One has another database, and one another storage."""
    slips = {
        "database_url": site.postgres.new_database(),
        "storage_url": (site.folder / "elsewhere").as_uri(),
    }
    workers = [
        site.process(name, ["worker"], "waiting for the API", **{name: value}).launch()
        for name, value in slips.items()
    ]
    for worker in workers:
        worker.wait_ready()
    site.http.status(submit(), wait=60)
    for worker in workers:
        assert (worker.stop(), "worker ready" in worker.log.read_text()) == (0, False)


def limit_connections(site, most):
    """Of all workers together. Those that are open are closed."""
    site.postgres.execute(f"ALTER ROLE worker CONNECTION LIMIT {most}")
    site.postgres.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'worker'"
    )


def run_out_of_connections(site, submit):
    """The workers have one connection between them, until the experiment has ended."""
    id = submit()
    limit_connections(site, 1)
    ended = site.http.status(id, wait=60)
    site.postgres.execute("ALTER ROLE worker CONNECTION LIMIT -1")
    assert ended["status"] == "succeeded"


EMBEDDED = (kill_server, stop_server, kill_run)
DISTRIBUTED = (
    kill_worker,
    stop_worker,
    freeze_worker,
    kill_server,
    wipe_redis,
    restart_redis,
    submit_without_redis,
    restart_postgres,
    deliver_twice,
    misconfigure_workers,
    run_out_of_connections,
)


def survive(site, fault, spec, expected, await_moment):
    """The seconds from the fault to the experiment's end, and whether it hit in mid-run."""
    id = hit = struck = None

    def submit(victim=None, begun=True):
        nonlocal id, hit, struck
        id = site.http.submit(**spec)
        if begun:
            await_moment(site, id, victim)
        hit, struck = site.http.status(id)["status"] != "succeeded", time.monotonic()
        return id

    fault(site, submit)
    ended = site.http.status(id, wait=60)
    seconds = time.monotonic() - struck
    assert ended["status"] == "succeeded", (ended["status"], ended["error"])
    assert site.http.results(id) == expected
    site.http.json("DELETE", f"/experiments/{id}")  # or the next one would reuse its units
    return seconds, hit


def _any_moment(site, id, _):
    share = random.uniform(0, 0.8)
    wait_until(lambda: site.http.status(id)["progress"] >= share)
    time.sleep(random.uniform(0, 0.02))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=110)
    parser.add_argument("--lease", type=float, default=Settings().lease_seconds)
    asked = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    spec, times = {"repeats": 6}, defaultdict(list)
    expected = local_results(**spec)
    with (
        TemporaryDirectory() as folder,
        Deployment(Path(folder, "one"), lease_seconds=asked.lease) as one,
        Deployment(Path(folder, "many"), workers=2, lease_seconds=asked.lease) as many,
    ):
        for site in one, many:
            site.http.upload()
        cases = [(one, fault) for fault in EMBEDDED] + [(many, fault) for fault in DISTRIBUTED]
        for site, fault in itertools.cycle(cases):
            seconds, hit = survive(site, fault, spec, expected, _any_moment)
            if hit:
                times[fault.__name__, "embedded" if site is one else "distributed"].append(seconds)
            if (count := sum(map(len, times.values()))) >= asked.faults:
                break
        lapses = sum(site.api.log.read_text().count("a lease ran out") for site in (one, many))
    print(f"{count} faults in mid-run, {lapses} leases ran out; all results were identical")
    for (name, mode), seconds in times.items():
        print(f"{name:24}{mode:13}{len(seconds):3} times, finished within {max(seconds):4.1f} s")


if __name__ == "__main__":
    main()
