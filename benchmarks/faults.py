"""Injects faults into real processes at random moments; the results must never change.

python -m benchmarks.faults [--faults 100] [--lease 15]

It needs `redis-server` and PostgreSQL. The tests inject each kind of fault once.
"""

import argparse
import itertools
import json
import random
import re
import signal
import time
from collections import defaultdict
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import psycopg
import redis

from elicitlab.settings import Settings
from elicitlab_worker.broker import Broker
from tests.api import SPEC, local_results
from tests.damage import DAMAGES
from tests.servers import Deployment, wait_until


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
    """Kills an `elicitlab run` that shares the server's data folder, in a very long experiment."""
    spec = SPEC | {"repeats": 1000, "recommender": {"type": "als", "factors": 4, "iterations": 999}}
    (file := site.folder / "orphan.json").write_text(json.dumps(spec))
    run = site.process("run", ["run", file, "--out", site.folder], "Experiment exp_").start()
    orphan = re.findall(r"Experiment (exp_\w+)", run.log.read_text())[-1]
    submit()
    run.kill()
    assert site.http.status(orphan, wait=60)["status"] == "cancelled"
    site.http.json("DELETE", f"/experiments/{orphan}")


def misconfigure_workers(site, submit):
    """Two more workers start, one on another database and one on another storage."""
    mistakes = {
        "database_url": site.postgres.new_database(),
        "storage_url": (site.folder / "elsewhere").as_uri(),
    }
    workers = [
        site.process(name, ["worker"], "waiting for the API", **{name: value}).launch()
        for name, value in mistakes.items()
    ]
    for worker in workers:
        worker.wait_ready()
    site.http.status(submit(), wait=60)
    for worker in workers:
        assert (worker.stop(), "worker ready" in worker.log.read_text()) == (0, False)


def limit_connections(site, most):
    """Limits the workers' connections in all, or lifts the limit with -1. Closes the open ones."""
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
    assert ended["status"] == "succeeded", (ended["status"], ended["error"])


def damage_files(site, kind):
    files = list(site.settings["data_dir"].glob(f"files/*/{kind}/*"))
    assert files
    for file in files:
        if "#" not in file.name:  # which marks a file that is still being written
            with suppress(FileNotFoundError):  # the running experiment has removed it since
                if file.stat().st_size:
                    random.choice(DAMAGES)(file)


def damage_traces(site, submit):
    """Damages the traces of the baselines that the experiment reuses, and its own so far."""
    earlier = site.http.run(strategies=["entropy"])
    id = submit()
    damage_files(site, "traces")
    site.http.status(id, wait=60)
    assert ZipFile(BytesIO(download(site, id, "audit/0.zip"))).testzip() is None
    site.http.json("DELETE", f"/experiments/{earlier}")


def damage_dataset(site, submit):
    """The API meets it after a restart, and an upload repairs it. The experiment then runs."""
    damage_files(site, "datasets")
    assert site.api.stop() == 0
    site.api.start()
    assert "upload the same files" in site.http.post("/v1/experiments", json=SPEC).text
    assert site.http.upload()["error"] is None
    submit(begun=False)


def damage_downloads(site, submit):
    """Damages an earlier experiment's downloads, and fetches them again while this one runs."""
    earlier, names = site.http.run(seed=1, repeats=1), ("report.html", "report.md", "junit.xml")
    before = [download(site, earlier, name) for name in names]
    submit()
    damage_files(site, "downloads")
    assert [download(site, earlier, name) for name in names] == before
    site.http.json("DELETE", f"/experiments/{earlier}")


def download(site, id, name):
    return site.http.get(f"/v1/experiments/{id}/{name}").raise_for_status().content


DAMAGED_FILES = (damage_traces, damage_dataset, damage_downloads)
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
    parser.add_argument("--faults", type=int, default=100)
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
        cases = [(one, fault) for fault in (*EMBEDDED, *DAMAGED_FILES)]
        cases += [(many, fault) for fault in (*DISTRIBUTED, *DAMAGED_FILES)]
        for site, fault in itertools.cycle(cases):
            seconds, hit = survive(site, fault, spec, expected, _any_moment)
            if hit:
                times[fault.__name__, "embedded" if site is one else "distributed"].append(seconds)
            if (count := sum(map(len, times.values()))) >= asked.faults:
                break
        lapses = sum(site.api.log.read_text().count("a lease ran out") for site in (one, many))
    print(f"{count} faults, {lapses} leases ran out; all results were identical")
    for (name, mode), seconds in times.items():
        print(f"{name:24}{mode:13}{len(seconds):3} times, finished within {max(seconds):4.1f} s")


if __name__ == "__main__":
    main()
