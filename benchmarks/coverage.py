"""How often a sign-up's 95% interval covers the true gain.

python -m benchmarks.coverage [USERS in each draw]

Each draw is a dataset of other users from one generated population, and stands for one team's file.
Its true gain is what the same questions and models earn on later users, from twenty other draws.

It also counts how often the interval covers the mean gain of all draws. The interval makes no such
promise, since another file trains other models, and may have `popularity` ask other questions.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl

from benchmarks.measuring import gain
from elicitlab.data.dataset import Dataset
from elicitlab.data.sample import sample_frames
from elicitlab.experiment import run_locally
from elicitlab.protocols import PROTOCOLS
from elicitlab.protocols.signup import Signup

DRAWS, LATER_DRAWS, USERS = 300, 20, int(sys.argv[1]) if sys.argv[1:] else 400
CASES = [(strategy, length) for strategy in ("fixed", "popularity") for length in (2, 5)]


@PROTOCOLS.register("later_users")
class LaterUsers(Signup):
    """Each fold trains on the same users as in the draw's sign-up, and interviews later ones."""

    def scenario(self, population, seed, fold=0):
        is_later = population.user_ids.str.starts_with("later").to_numpy()
        trains = ~is_later
        trains[~is_later] = self.folds_of(np.count_nonzero(~is_later), seed) != fold
        new = is_later & (self.folds_of(len(is_later), seed) == fold)
        return self._split(population, new, trains.repeat(population.ratings.sizes), seed)


def measure(number, draws, items):
    """Cases × the value, baseline, interval's ends and true gain."""
    spec = {
        "seed": number,
        "strategies": [{"type": "fixed", "items": items}, "popularity"],
        "metrics": ["ndcg"],
        "segments": {"profile_size": False},
    }

    def rows(protocol, ratings):
        dataset = Dataset.from_frames(ratings, scale=(1, 5))
        results = run_locally(spec | {"protocol": protocol}, dataset)
        return [gain(results, *case) for case in CASES]

    later = pl.concat(draws[number - n] for n in range(1, LATER_DRAWS + 1))
    both = pl.concat([draws[number], later.with_columns(user="later " + pl.col("user"))])
    return [
        (row.value, row.baseline, row.ci_low, row.ci_high, true.change_pct)
        for row, true in zip(rows("signup", draws[number]), rows("later_users", both), strict=True)
    ]


if __name__ == "__main__":
    ratings, _ = sample_frames(users=DRAWS * USERS, items=150, per_user=40)
    most_rated = ratings["item"].value_counts(sort=True)["item"][:5].to_list()
    numbered = ratings.drop("timestamp").with_columns(draw=pl.col("user").cast(int) // USERS)
    draws = numbered.sort("draw").partition_by("draw", include_key=False)
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(partial(measure, draws=draws, items=most_rated), range(DRAWS)))
    print(f"{DRAWS} draws of {USERS} users")
    for case, columns in zip(CASES, np.transpose(found, (1, 2, 0)), strict=True):
        value, baseline, low, high, true = columns
        of_all = 100 * (value.mean() / baseline.mean() - 1)
        own, pooled = (np.mean((low <= each) & (each <= high)) for each in (true, of_all))
        print(*case, f"questions: the true gain {own:.1%}, all draws' {of_all:.1f}% {pooled:.1%}")
