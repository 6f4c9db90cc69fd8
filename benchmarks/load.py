"""How the service answers while its workers are saturated.

python -m benchmarks.load [--embedded] [--seconds 15]

Each of 200 clients asks for the status once a second, while 200 more hold long polls. All is on
loopback, so the clients share the cores with the API and the workers.
"""

import argparse
import asyncio
import gc
import random
import time
from datetime import datetime
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import h11

from tests.servers import Deployment, wait_until

CLIENTS = 200
SIZE = (6040, 3700, 165)
LARGE = {"repeats": 500, "recommender": "als", "metrics": []}
SLOW = {"repeats": 4, "recommender": {"type": "als", "factors": 512, "iterations": 1000}}


async def poll(site, path, seconds, every):
    """One client on one connection. httpx would cost more than the server that it measures."""
    await asyncio.sleep(every * random.random())
    reader, writer = await asyncio.open_connection("127.0.0.1", site.port)
    http, delays, due = h11.Connection(h11.CLIENT), [], time.monotonic()
    headers, end = [("Host", "load"), ("Authorization", f"Bearer {site.token}")], due + seconds
    while due < end:
        request = h11.Request(method="GET", target=path, headers=headers)
        writer.write(http.send(request) + http.send(h11.EndOfMessage()))
        while not isinstance(event := http.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                http.receive_data(await reader.read(65536))
            assert getattr(event, "status_code", 200) == 200, event
        http.start_next_cycle()
        delays.append(time.monotonic() - due)  # from when it was due, so a stall counts in full
        await asyncio.sleep((due := due + every) - time.monotonic())
    writer.close()
    return delays


async def crowd(site, id, seconds):
    path = f"/v1/experiments/{id}"
    holding = [poll(site, f"{path}?wait=5", seconds, 5) for _ in range(CLIENTS)]
    asking = [poll(site, path, seconds, 1) for _ in range(CLIENTS)]
    return [delay for one in (await asyncio.gather(*asking, *holding))[:CLIENTS] for delay in one]


def logged(site, id, message):
    """The workers' log lines about an experiment's units."""
    wanted = {"experiment": id, "kind": "unit", "message": message}.items()
    processes = site.workers or [site.api]
    return [one for process in processes for one in process.records() if wanted <= one.items()]


def wait_of_a_small_one(site, seed):
    """The seconds from the submission until a worker begins its first unit."""
    time.sleep(random.random() / 2)
    submitted = time.time()
    ran = logged(site, site.http.run(dataset="small", seed=seed, repeats=1), "job ran")
    began = (datetime.fromisoformat(one["timestamp"]).timestamp() - one["seconds"] for one in ran)
    return min(began) - submitted


def small_job(admin):
    """The seconds that a new project takes to upload a file, and to run an experiment on it."""
    started = time.monotonic()
    with admin.as_member(admin.new_project()) as other:
        other.upload()
        other.results(other.run(repeats=10))
    return time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embedded", action="store_true")
    parser.add_argument("--seconds", type=float, default=15)
    asked = parser.parse_args()
    with (
        TemporaryDirectory() as folder,
        Deployment(Path(folder), workers=0 if asked.embedded else 2, concurrency=2) as site,
    ):
        # A project's token is looked up on each call, and the admin's is not.
        admin = site.http
        http = site.http = admin.as_member(admin.new_project())
        site.token = http.token
        http.upload(size=SIZE), http.upload("small")
        large = http.submit(**LARGE)
        wait_until(lambda: http.status(large)["units_done"] > 8)
        http.run(dataset="small")

        waits = [wait_of_a_small_one(site, seed) for seed in range(1, 9)]
        unit = median(one["seconds"] for one in logged(site, large, "job ran"))
        print(f"a small experiment begins after {median(waits) / unit:.1f} units' time", end=" ")
        print(f"(at most {max(waits) / unit:.1f}; a unit takes {unit:.2f} s)")

        gc.freeze()  # the clients' own pauses would count as the server's
        delays = asyncio.run(crowd(site, large, asked.seconds))
        assert http.status(large)["status"] == "running"
        p50, p99 = (1000 * quantiles(delays, n=100)[at] for at in (49, 98))
        print(f"{len(delays):,} status calls, none failed: median {p50:.0f} ms, p99 {p99:.0f} ms")
        http.json("POST", f"/experiments/{large}/cancel")

        slow = http.submit(**SLOW)
        time.sleep(3)
        print(f"behind one long fit on each worker, {small_job(admin):.1f} s", end=" ")
        print("for another project's upload and small experiment")
        assert http.status(slow)["units_done"] == 0
        cancelled = time.monotonic()
        http.json("POST", f"/experiments/{slow}/cancel")
        wait_until(lambda: len(logged(site, slow, "job was cancelled or reassigned")) == 2)
        print(f"a cancel frees both workers in {time.monotonic() - cancelled:.2f} s")


if __name__ == "__main__":
    main()
