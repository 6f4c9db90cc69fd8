"""Whole experiments on MovieLens 1M: over HTTP, on the bare engine, and as scripts on the peers."""

import itertools
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml

from benchmarks.measuring import FIRST_PAPER, Timed, data, movielens, peak_megabytes
from elicitlab import Client
from elicitlab.experiment import run_locally
from elicitlab.protocols import PROTOCOLS
from tests.servers import Deployment, children

SECOND_PAPER = yaml.safe_load((Path(__file__).parents[1] / "examples/elahi-2012.yaml").read_text())
SECOND_PAPER["repeats"] = 2
SIGNUP = {
    "protocol": {"type": "signup", "min_ratings": 20},
    "questions": 20,
    "repeats": 4,
    "metrics": ["ndcg"],
}


def questionnaires():
    """The 60 most rated items, dealt into three lists: their positions, and the spec."""
    population = PROTOCOLS.parse(SIGNUP["protocol"]).population(movielens())
    lists = np.argsort(-population.ratings.popularity)[:60].reshape(20, 3).T
    ids = (population.item_ids.gather(each).to_list() for each in lists)
    fixed = [{"type": "fixed", "name": f"list {n}", "items": each} for n, each in enumerate(ids)]
    return lists, SIGNUP | {"strategies": fixed}


def headline(results):
    """The figure that the scripts give too: a change in percent for one strategy."""
    wanted = {
        "holdout": ("highest_predicted", "respondents", "precision", "total"),
        "temporal": ("log_pop_entropy", "all", "mae", "total"),
        "signup": ("list 0", "active", "ndcg", "learning"),
    }[results.spec["protocol"]["type"]]
    cell = attrgetter("strategy", "group", "metric", "effect", "segment", "round")
    return next(row.change_pct for row in results.rows if cell(row) == (*wanted, None, None))


def warmed(spec):
    """Loads the kernels and the data. Its seed differs, so that no unit of it is reused."""
    protocol = spec["protocol"] | ({"periods": 6} if "periods" in spec["protocol"] else {})
    return spec | {"protocol": protocol, "repeats": 2, "seed": 999}


def medians(runs, spec, times):
    """Several ways to run a spec take turns, so that a slow minute of the machine hits them alike.

    Each turn has its own seed, so that nothing is reused. The figure is that of seed 0.
    """
    for run in runs:
        run(warmed(spec))
    seconds, figures = np.zeros((2, len(runs), times))
    for seed, (n, run) in itertools.product(range(times), enumerate(runs)):
        started = time.perf_counter()
        results = run(spec | {"seed": seed})
        seconds[n, seed], figures[n, seed] = time.perf_counter() - started, headline(results)
    return list(map(Timed, np.median(seconds, axis=1), figures[:, 0]))


@contextmanager
def service(workers=0):
    """Yields a way to run a spec, from the POST to the parsed results, and the service's memory.

    It is embedded, or has worker processes of one core each.
    """
    with (
        TemporaryDirectory() as folder,
        Deployment(Path(folder), workers) as site,
        Client(site.url, site.token) as client,
    ):
        dataset = client.upload(data("ml-1m/ratings.dat"), data("ml-1m/movies.dat")).id

        def megabytes():
            started = [process.child.pid for process in (site.api, *site.workers)]
            forked = [pid for parent in started for pid in children(parent)]
            return sum(map(peak_megabytes, started + forked))

        yield lambda spec: client.results(client.run(spec | {"dataset": dataset}).id), megabytes


def over_http(spec, workers=0):
    with service(workers) as (run, megabytes):
        (timed,) = medians([run], spec, times=3)
        return timed._replace(megabytes=megabytes())


def with_and_without_service(spec):
    bare = partial(run_locally, dataset=movielens(), threads=2)
    with service() as (run, megabytes):
        served, alone = medians([run, bare], spec, times=7)
        return served._replace(megabytes=megabytes()), alone._replace(megabytes=peak_megabytes())


def scripted(work, spec, tasks):
    """On two processes, which have started and have the filtered ratings before the clock does."""
    population = PROTOCOLS.parse(spec["protocol"]).population(movielens())
    columns = population.ratings.users, population.ratings.items, population.written
    columns += (population.times,) if spec == SECOND_PAPER else ()
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(_load, [work] * 2))
        started = time.perf_counter()
        futures = [pool.submit(work, *columns, *task) for task in tasks]
        results = [future.result() for future in futures]
        return time.perf_counter() - started, results, sum(pool.map(_load, [work] * 2))


def _load(_):
    time.sleep(1)  # so that each process gets one of the two calls
    return peak_megabytes()


def first_script():
    from benchmarks.scripts.holdout import repeat

    seconds, changes, megabytes = scripted(repeat, FIRST_PAPER, [(seed,) for seed in range(10)])
    return Timed(seconds, np.mean([each["highest_predicted"][0, 0] for each in changes]), megabytes)


def signup_script():
    from benchmarks.scripts.signup import FOLDS, fold

    tasks = itertools.product([questionnaires()[0]], range(SIGNUP["repeats"]), range(FOLDS))
    seconds, curves, megabytes = scripted(fold, SIGNUP, tasks)
    curve = np.mean(curves, axis=0)[0]
    return Timed(seconds, 100 * (curve[-1] / curve[0] - 1), megabytes)


def second_script():
    from benchmarks.scripts.temporal import ARMS, arm

    tasks = itertools.product(range(SECOND_PAPER["repeats"]), ARMS)
    seconds, errors, megabytes = scripted(arm, SECOND_PAPER, tasks)
    mae = dict(zip(ARMS, np.reshape(errors, (-1, len(ARMS))).T, strict=True))
    return Timed(seconds, np.mean(100 * (mae["log_pop_entropy"] / mae[None] - 1)), megabytes)
