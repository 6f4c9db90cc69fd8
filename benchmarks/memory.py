"""The peak memory of the API and of a worker, for the largest spec of each part that is accepted.

python -m benchmarks.memory [--gb 1] [PART ...]

One parameter of each part is raised until `validate` refuses it. The largest accepted spec then
runs, and all its downloads are fetched. The processes live on from part to part, as in a service,
so a peak includes what they have kept. It fails if a peak is over 1.5 times the limit.
It needs Linux, `redis-server` and PostgreSQL.
"""

import argparse
import os
import signal
import sys
from bisect import bisect_left
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from benchmarks.measuring import peak_megabytes
from tests.servers import Deployment, children

DATASETS = {
    "small": (943, 1682, 100),
    "tall": (40_000, 2000, 15),
    "wide": (5000, 100_000, 100),
    "square": (3000, 7000, 100),
    "large": (25_000, 3000, 90),
}
"""Users, items, and about how many ratings each user has."""
DOWNLOADS = ("results", "results.csv", "report.html", "report.md", "junit.xml", "audit/0.zip")
ALLOWED_TIMES_THE_LIMIT = 1.5
OTHERS = (
    "helf",
    "entropy0",
    "partially_random",
    "highest_predicted",
    "by_profile_size",
    "switching",
)


def part(type, **parameters):
    return {"type": type, **parameters}


def spec(*strategies, **more):
    given = {"strategies": strategies or ["popularity"], "recommender": "popular"}
    return given | {"repeats": 1, "metrics": ["ndcg"]} | more


def signup(*strategies, **more):
    one_fold = part("signup", split="time")
    return spec(*strategies, **{"protocol": one_fold, "recommender": "linear"} | more)


def rounds(count):
    return part("holdout", rounds=count)


def model(type, **parameters):
    return spec(recommender=part(type, **parameters))


def informative(candidates):
    return signup(part("informative", candidates=candidates))


def own_model(type):
    return lambda factors: spec(part(type, factors=factors))


def grid(kind, shown):
    return signup(part("popularity", ask={"kind": kind, "shown": shown}, questions=2))


def arms(count):
    strategies = (part("popularity", name=f"arm {n}") for n in range(count))
    return spec(*strategies, protocol=rounds(30), metrics=[], cutoff=2)


# The part, its dataset, the parameter, its highest value, and the spec for a value.
CASES = [
    ("holdout", "small", "rounds", 1000, lambda n: spec(protocol=rounds(n), cutoff=100)),
    ("temporal", "tall", "cutoff", 1000, lambda n: spec(protocol="temporal", cutoff=n)),
    ("signup", "tall", "questions", 200, lambda n: signup(questions=n)),
    ("new_items", "wide", "questions", 10_000, lambda n: spec(protocol="new_items", questions=n)),
    ("all metrics", "tall", "cutoff", 1000, lambda n: spec(metrics=[], cutoff=n)),
    ("results", "small", "strategies", 100, arms),
    ("als", "wide", "factors", 512, lambda n: model("als", factors=n, iterations=1)),
    ("sgd", "wide", "factors", 512, lambda n: model("sgd", factors=n, epochs=1)),
    ("item_knn", "wide", "neighbours", 1000, lambda n: model("item_knn", neighbours=n)),
    ("ease", "square", "cutoff", 1000, lambda n: spec(recommender="ease", cutoff=n)),
    ("linear", "wide", "items", 10_000, lambda n: signup(recommender=part("linear", items=n))),
    ("rate", "tall", "questions", 2000, lambda n: spec("random", questions=n)),
    ("pick", "tall", "shown", 200, lambda n: grid("pick", n)),
    ("tags", "tall", "shown", 200, lambda n: grid("tags", n)),
    ("pair", "square", "questions", 200, lambda n: signup(part("random", ask="pair"), questions=n)),
    ("random", "tall", "questions", 200, lambda n: signup("random", questions=n)),
    ("informative", "square", "candidates", 2000, informative),
    ("adaptive", "square", "paths", 2000, lambda n: signup(part("adaptive", paths=n, questions=9))),
    ("decision_tree", "wide", "depth", 20, lambda n: spec(part("decision_tree", depth=n))),
    ("voting", "tall", "depth", 1000, lambda n: spec(part("voting", depth=n))),
    ("item_item", "wide", "neighbours", 1000, lambda n: spec(part("item_item", neighbours=n))),
    ("binary_predicted", "small", "factors", 512, own_model("binary_predicted")),
    ("representative", "small", "factors", 512, own_model("representative")),
    ("steering", "small", "factors", 512, own_model("steering")),
    ("other strategies", "large", "questions", 2000, lambda n: spec(*OTHERS, questions=n)),
]  # fmt: skip


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def largest(http, data, most, spec_of):
    def is_refused(n):
        reply = http.post("/v1/experiments/validate", json=spec_of(n) | {"dataset": data})
        assert reply.is_success or "the limit on" in reply.text, reply.text
        return not reply.is_success

    return bisect_left(range(1, most + 1), True, key=is_refused)


def run_and_download(http, worker, spec):
    """Returns the experiment's estimated seconds, and the worker's seconds of CPU for it."""
    started, accepted = cpu_seconds(worker), http.json("POST", "/experiments", json=spec)
    while (ended := http.status(id := accepted["id"], wait=60))["status"] in ("queued", "running"):
        pass
    assert ended["status"] == "succeeded", ended["error"]
    seconds = cpu_seconds(worker) - started
    arm = http.json("GET", f"/experiments/{id}/results?round=0&segment=null")["arms"][0]
    questionnaire = [f"questionnaires/{quote(arm['name'])}.json"] if arm["exportable"] else []
    for name in (*DOWNLOADS, *questionnaire):
        with http.stream("GET", f"/v1/experiments/{id}/{name}", timeout=None) as reply:
            too_large = name in questionnaire and reply.status_code == 422
            assert reply.is_success or too_large, reply.read()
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
        for data in {case[1] for case in cases}:
            site.http.upload(data, DATASETS[data])
        (worker,) = children(site.workers[0].child.pid)  # its one pool process
        processes = site.api.child.pid, worker
        print("| part | data | largest accepted | API, MB | worker, MB | estimated s | CPU s |")
        print("| --- | --- | --- | --: | --: | --: | --: |")
        for name, data, parameter, most, spec_of in cases:
            for pid in processes:
                Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets its peak
            if not (n := largest(site.http, data, most, spec_of)):
                print(f"| {name} | {data} | none | | | | |")
                continue
            estimated, took = run_and_download(site.http, worker, spec_of(n) | {"dataset": data})
            peaks = list(map(peak_megabytes, processes))
            highest = max(highest, *peaks)
            figures = f"{peaks[0]:.0f} | {peaks[1]:.0f} | {estimated:g} | {took:.1f}"
            print(f"| {name} | {data} | {parameter} {n:,} | {figures} |", flush=True)
    print(f"The highest peak is {highest / 1024 / asked.gb:.2f} times the limit.")
    sys.exit(highest > ALLOWED_TIMES_THE_LIMIT * 1024 * asked.gb)


if __name__ == "__main__":
    main()
