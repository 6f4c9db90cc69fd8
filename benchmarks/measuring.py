"""What the benchmarks share: the public data, and ways to time things and weigh them."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from operator import attrgetter
from pathlib import Path
from timeit import repeat
from typing import NamedTuple

PUBLIC = {
    "ML 1M": ("ml-1m/ratings.dat", "ml-1m/movies.dat"),
    "ML 100K": ("ml-100k/u.data", "ml-100k/u.item"),
    "ML small": ("ml-latest-small/ratings.csv", "ml-latest-small/movies.csv"),
    "MovieTweetings": ("movietweetings/ratings.dat", "movietweetings/movies.dat"),
    "FilmTrust": ("filmtrust/ratings.txt",),
    "Last.fm": ("lastfm/user_artists.dat",),
}
FIRST_PAPER = {
    "protocol": {"type": "holdout", "min_ratings": 75},
    "strategies": ["popularity", "highest_predicted", "binary_predicted"],
}


class Timed(NamedTuple):
    seconds: float
    figure: float
    """Shows that both sides did the same work."""
    megabytes: float = 0

    def __str__(self):
        return f"{self.seconds:.3g} s, {self.megabytes:,.0f} MB"


def data(*path):
    if "ELICITLAB_TEST_DATA" not in os.environ:
        sys.exit("set ELICITLAB_TEST_DATA to a folder that holds ml-1m and the other datasets")
    return Path(os.environ["ELICITLAB_TEST_DATA"], *path)


@cache
def public(name):
    from elicitlab.data.reading import read_dataset

    return read_dataset(*map(data, PUBLIC[name]))[0]


def movielens():
    return public("ML 1M")


def gain(results, strategy, round=None):
    """The row that decides: the active users' `learning` effect on the lead metric."""
    wanted = strategy, round, "active", None, results.lead_metric, "learning"
    cell = attrgetter("strategy", "round", "group", "segment", "metric", "effect")
    return next(row for row in results.rows if cell(row) == wanted)


def fastest(work, times=3):
    return min(repeat(work, number=1, repeat=times))


def peak_megabytes(pid="self"):
    """Linux only. Unlike `getrusage`, it does not inherit the peak of the parent process."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def apart(measure, *arguments):
    """Take a measurement in a new process. Unless it weighs others, the memory is that one's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_weighed, measure, *arguments).result()


def _weighed(measure, *arguments):
    timed = measure(*arguments)
    return timed._replace(megabytes=timed.megabytes or peak_megabytes())
