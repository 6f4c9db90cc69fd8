"""The peak memory of the API and of a worker, for the largest spec of each part that is accepted.

python -m benchmarks.memory [--gb 1] [PART ...]

One parameter of each part is raised until `validate` refuses it. The largest accepted spec then
runs, and all its downloads are fetched. The processes live on from part to part, as in a service,
so a peak includes what they have kept. It needs Linux, `redis-server` and PostgreSQL.
"""

import argparse
import signal
import sys
import time
from bisect import bisect_left
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from benchmarks.measuring import children, peak_megabytes
from tests.servers import Deployment

DATASETS = {
    "small": (943, 1682, 100),
    "tall": (40_000, 2000, 15),
    "wide": (5000, 100_000, 100),
    "square": (3000, 7000, 100),
    "large": (25_000, 3000, 90),
}
"""Users, items, and about how many ratings each user has."""
DOWNLOADS = ("results", "results.csv", "report.html", "report.md", "junit.xml", "audit/0.zip")
PLAIN = ("helf", "entropy", "entropy0", "variance", "log_pop_entropy", "partially_random")
PERSONAL = ("highest_predicted", "lowest_predicted", "by_profile_size", "switching")


def spec(data, *strategies, **more):
    given = {"dataset": data, "repeats": 1, "strategies": strategies or ["popularity"]}
    return given | {"recommender": "popular", "metrics": ["ndcg"]} | more


def signup(data, *strategies, **more):
    protocol = {"type": "signup", "split": "time"}
    return spec(data, *strategies, **{"protocol": protocol, "recommender": "linear"} | more)


def part(type, **parameters):
    return {"type": type, **parameters}


def grid(kind, n):
    return part("popularity", ask={"kind": kind, "shown": n}, questions=2)


def many(n):
    return [part("popularity", name=f"arm {arm}") for arm in range(n)]


def rounds(n):
    return part("holdout", rounds=n)


# The part, the parameter, its highest value, and the spec for a value.
CASES = [
    ("holdout", "rounds", 1000, lambda n: spec("small", protocol=rounds(n), cutoff=100)),
    ("temporal", "cutoff", 1000, lambda n: spec("tall", protocol=part("temporal"), cutoff=n)),
    ("signup", "questions", 200, lambda n: signup("tall", questions=n)),
    ("new_items", "questions", 60, lambda n: spec("wide", protocol="new_items", questions=n)),
    ("all metrics", "cutoff", 1000, lambda n: spec("tall", metrics=[], cutoff=n)),
    ("results", "strategies", 100, lambda n: spec("small", *many(n), protocol=rounds(30), metrics=[])),
    ("als", "factors", 512, lambda n: spec("wide", recommender=part("als", factors=n, iterations=1))),
    ("sgd", "factors", 512, lambda n: spec("wide", recommender=part("sgd", factors=n, epochs=1))),
    ("item_knn", "neighbours", 1000, lambda n: spec("wide", recommender=part("item_knn", neighbours=n))),
    ("ease", "cutoff", 100, lambda n: spec("square", recommender="ease", cutoff=n)),
    ("linear", "items", 10_000, lambda n: signup("wide", recommender=part("linear", items=n))),
    ("rate", "questions", 2000, lambda n: spec("tall", "random", questions=n)),
    ("pick", "shown", 200, lambda n: signup("tall", grid("pick", n))),
    ("tags", "shown", 200, lambda n: signup("tall", grid("tags", n))),
    ("pair", "questions", 200, lambda n: signup("tall", part("popularity", ask="pair"), questions=n)),
    ("random", "questions", 200, lambda n: signup("tall", "random", questions=n)),
    ("informative", "candidates", 2000, lambda n: signup("square", part("informative", candidates=n))),
    ("adaptive", "paths", 2000, lambda n: signup("square", part("adaptive", paths=n), questions=10)),
    ("decision_tree", "depth", 20, lambda n: spec("wide", part("decision_tree", depth=n, min_users=2))),
    ("voting", "depth", 1000, lambda n: spec("tall", part("voting", depth=n))),
    ("item_item", "neighbours", 1000, lambda n: spec("wide", part("item_item", neighbours=n))),
    ("binary_predicted", "factors", 512, lambda n: spec("wide", part("binary_predicted", factors=n))),
    ("representative", "factors", 512, lambda n: spec("wide", part("representative", factors=n))),
    ("steering", "factors", 512, lambda n: spec("wide", part("steering", factors=n))),
    ("other strategies", "questions", 2000, lambda n: spec("large", *PLAIN, *PERSONAL, questions=n)),
]  # fmt: skip


def largest(http, most, spec_of):
    def is_refused(n):
        reply = http.post("/v1/experiments/validate", json=spec_of(n))
        assert reply.is_success or "the limit on" in reply.text, reply.text
        return not reply.is_success

    return bisect_left(range(1, most + 1), True, key=is_refused)


def run_and_download(http, spec):
    """Returns the experiment's estimated seconds and those that it took."""
    started, accepted = time.monotonic(), http.json("POST", "/experiments", json=spec)
    while (ended := http.status(id := accepted["id"], wait=60))["status"] in ("queued", "running"):
        pass
    assert ended["status"] == "succeeded", ended["error"]
    seconds = time.monotonic() - started
    arm = http.json("GET", f"/experiments/{id}/results?round=0&segment=null")["arms"][0]
    for name in (*DOWNLOADS, *[f"questionnaires/{quote(arm['name'])}.json"] * arm["exportable"]):
        with http.stream("GET", f"/v1/experiments/{id}/{name}", timeout=None) as reply:
            assert reply.is_success or name.startswith("questionnaires"), reply.read()
            sum(map(len, reply.iter_bytes()))
    http.json("DELETE", f"/experiments/{id}")
    return accepted["estimated_seconds"], seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--gb", type=float, default=1)
    asked = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    cases, highest = [case for case in CASES if case[0] in asked.parts or not asked.parts], 0
    with (
        TemporaryDirectory() as folder,
        Deployment(Path(folder), workers=1, max_memory_gb=asked.gb) as site,
    ):
        for name in {spec_of(1)["dataset"] for *_, spec_of in cases}:
            site.http.upload(name, DATASETS[name])
        processes = site.api.child.pid, *children(site.workers[0].child.pid)
        print("| part | data | largest accepted | API, MB | worker, MB | estimated s | took s |")
        print("| --- | --- | --- | --: | --: | --: | --: |")
        for name, parameter, most, spec_of in cases:
            for pid in processes:
                Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets its peak
            if not (n := largest(site.http, most, spec_of)):
                print(f"| {name} | {spec_of(1)['dataset']} | none | | | | |")
                continue
            estimated, took = run_and_download(site.http, spec_of(n))
            api, *workers = map(peak_megabytes, processes)
            highest = max(highest, api, *workers)
            figures = f"{api:.0f} | {max(workers):.0f} | {estimated:g} | {took:.1f}"
            print(
                f"| {name} | {spec_of(n)['dataset']} | {parameter} {n:,} | {figures} |", flush=True
            )
    print(f"The highest peak is {highest / 1024 / asked.gb:.2f} times the limit.")
    sys.exit(highest > 1.5 * 1024 * asked.gb)


if __name__ == "__main__":
    main()
