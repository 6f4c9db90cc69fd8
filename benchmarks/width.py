"""Every part and every download, on data of several shapes, by each interface.

python -m benchmarks.width [DATASET ...]
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from benchmarks.league import ENTRANTS
from benchmarks.measuring import PUBLIC, data, fastest
from elicitlab import Client
from elicitlab.data.reading import read_dataset
from elicitlab.data.sample import sample_frames
from elicitlab.errors import Refusal
from elicitlab.experiment import prepare
from elicitlab.metrics import METRICS, Known, Lists, UserMetric
from elicitlab.models import RECOMMENDERS
from elicitlab.models.sgd import Sgd
from elicitlab.questions import KINDS
from elicitlab.simulation.evaluator import Evaluator
from elicitlab.simulation.unit import Unit
from elicitlab.spec import Spec
from elicitlab_app.server import embedded_service

REAL = "ML 100K", "Last.fm", "MovieTweetings"
FOLDS = 2
GENERATED = {"few users": (200, 60_000, 1000), "few items": (30_000, 150, 20)}
USUAL = {"strategies": ["popularity", "highest_predicted", "random"], "repeats": 3}
EXPORTS = ("results", "results.csv", "report.html", "report.md", "junit.xml", "audit/0.zip")
EXPORTS += ("questionnaires/popularity.json",)


def files(name, folder):
    if name in PUBLIC:
        return [data(path) for path in PUBLIC[name]]
    paths = [Path(folder, f"{name} {kind}.parquet") for kind in ("ratings", "items")]
    for frame, path in zip(sample_frames(*GENERATED[name]), paths, strict=True):
        frame.write_parquet(path)
    return paths


def components(client, dataset):
    """What the service reports as spent on retraining and on choosing, for all that it accepts."""
    spec = {"dataset": dataset, "strategies": ["popularity"], "metrics": ["ndcg"], "repeats": 1}

    def accepted(**part):
        with suppress(Refusal):
            return client.validate(spec | part)

    def timings(**part):
        return client.results(client.run(spec | part).id).timings

    for kind in sorted(RECOMMENDERS.classes.keys() - {"external"}):
        if accepted(recommender=kind):
            yield kind, timings(recommender=kind)[0].retraining_seconds
    for spent in timings(strategies=[kind for kind in ENTRANTS if accepted(strategies=[kind])]):
        yield spent.strategy, spent.choosing_seconds

    # For new users, the time is that of choosing and folding in, in one fold.
    new = {"protocol": {"type": "signup", "folds": FOLDS}, "questions": 5}
    others = [{"type": "informative", "name": kind, "ask": kind} for kind in KINDS.classes]
    others.append({"type": "chain", "members": ["popularity", "adaptive"]})
    asked = client.results(client.run(spec | new).id).most_asked
    others.append({"type": "fixed", "items": [each.item for each in asked]})
    allowed = [kind for kind in [*ENTRANTS, *others] if accepted(**new, strategies=[kind])]
    for protocol, strategies in ("signup", allowed), ("new_items", ["popularity", "informative"]):
        new["protocol"] = {"type": protocol, "folds": FOLDS}
        if accepted(**new, strategies=strategies):
            for spent in timings(**new, strategies=strategies):
                seconds = spent.choosing_seconds + spent.retraining_seconds
                yield f"{protocol}: {spent.strategy}", seconds / FOLDS


def metrics(dataset):
    """Each by itself, with all the parts that it would share with others."""
    recommender = "als" if dataset.feedback == "implicit" else "sgd"
    spec = prepare(Spec(dataset="any", strategies=["random"], recommender=recommender), dataset)
    shared = {
        name: value for name, value in spec if name in Unit.model_fields and name != "questions"
    }
    unit = Unit(**shared | {"protocol": "holdout", "recommender": recommender}, repeat=0)
    scenario = unit.scenario(dataset)
    known = scenario.population.ratings.where(scenario.arrives == 0)
    seen = Evaluator(scenario, unit, 0).observe(Sgd().factorise(known, seed=0), known.profiles)

    def measure(metric):
        test_set = Evaluator(scenario, unit, 0).test_set
        return metric.measure(
            Lists(test_set, seen.lists[0], lambda: Known.of(known), seen.predicted)
        )

    for name in spec.metrics:
        if isinstance(METRICS[name], UserMetric):
            yield name, fastest(partial(measure, METRICS[name]))


def interfaces(service, client, dataset, folder):
    """The same experiment through each. Each has its own seed, so that nothing is reused."""
    spec, headers = USUAL | {"dataset": dataset}, {"Authorization": f"Bearer {service.token}"}
    client.run(spec | {"seed": 9, "repeats": 1})
    with httpx.Client(
        base_url=f"{service.url}/v1/experiments", headers=headers, timeout=99
    ) as http:
        started = time.perf_counter()
        id = http.post(str(http.base_url).rstrip("/"), json=spec | {"seed": 3}).json()["id"]
        while not http.get(id, params={"wait": 30}).json()["finished_at"]:
            pass
        http.get(f"{id}/results").raise_for_status()
        yield "experiment over HTTP", time.perf_counter() - started
        for export in EXPORTS:  # once each, since a second request would get the stored file
            yield (
                export,
                fastest(lambda name=export: http.get(f"{id}/{name}").raise_for_status(), 1),
            )
    yield (
        "experiment by client",
        fastest(lambda: client.results(client.run(spec | {"seed": 4}).id), 1),
    )
    (path := Path(folder, "spec.json")).write_text(json.dumps(spec | {"seed": 5}))
    command = [sys.executable, "-m", "elicitlab_app", "run", path, "--out", folder]
    env = os.environ | {"ELICITLAB_URL": service.url, "ELICITLAB_TOKEN": service.token}
    yield (
        "experiment by command",
        fastest(lambda: subprocess.run(command, env=env, capture_output=True, check=True), 1),
    )


def main(names):
    seconds = {}
    with TemporaryDirectory() as folder, embedded_service(Path(folder, "data")) as service:
        client = Client(service.url, service.token)
        list(components(client, client.upload(*sample_frames(60, 40)).id))  # loads the kernels
        for name in names:
            print(name, file=sys.stderr)
            paths, started = files(name, folder), time.perf_counter()
            dataset = client.upload(*paths).id
            found = [("upload", time.perf_counter() - started)]
            found += interfaces(service, client, dataset, folder)
            found += [*components(client, dataset), *metrics(read_dataset(*paths)[0])]
            for work, value in found:
                seconds.setdefault(work, {})[name] = f"{1000 * value:,.0f}"
    print("| ms |", " | ".join(names), "|")
    for work, values in seconds.items():
        print(f"| {work} |", " | ".join(values.get(name, "") for name in names), "|")


if __name__ == "__main__":
    main(sys.argv[1:] or [*REAL, *GENERATED])
