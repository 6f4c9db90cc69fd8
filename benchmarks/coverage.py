"""How often a sign-up's 95% interval covers the true gain.

python -m benchmarks.coverage [USERS in each draw]

Each draw is a dataset of other users from one generated population. The true gain is that of all
draws together, whose own error is a seventeenth of one draw's.

`fixed` asks the population's five most rated items in every draw. `popularity` chooses anew from
each draw. Where two items nearly tie, its draws ask different questions with different true gains.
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

DRAWS, USERS = 300, int(sys.argv[1]) if sys.argv[1:] else 2000
CASES = [(strategy, length) for strategy in ("fixed", "popularity") for length in (2, 5)]
SPEC = {
    "protocol": "signup",
    "metrics": ["ndcg"],
    "segments": {"profile_size": False},
}


def draw(number, ratings, items):
    spec = SPEC | {"seed": number, "strategies": [{"type": "fixed", "items": items}, "popularity"]}
    results = run_locally(spec, Dataset.from_frames(ratings, scale=(1, 5)))
    rows = (gain(results, *case) for case in CASES)
    return [(row.value, row.baseline, row.ci_low, row.ci_high) for row in rows]


if __name__ == "__main__":
    ratings, _ = sample_frames(users=DRAWS * USERS, items=150, per_user=40)
    most_rated = ratings["item"].value_counts(sort=True)["item"][:5].to_list()
    numbered = ratings.with_columns(draw=pl.col("user").cast(int) // USERS)
    draws = numbered.partition_by("draw", include_key=False)
    with ThreadPoolExecutor(2) as pool:
        found = np.array(list(pool.map(partial(draw, items=most_rated), range(DRAWS), draws)))
    for case, (value, baseline, low, high) in zip(CASES, found.transpose(1, 2, 0), strict=True):
        truth = 100 * (value.mean() / baseline.mean() - 1)
        covered = np.mean((low <= truth) & (truth <= high))
        print(*case, f"questions: {truth:.2f}% is covered in {covered:.1%} of {DRAWS} draws")
