"""How often a sign-up's 95% interval covers the true gain.

python -m benchmarks.coverage [USERS in each draw]

Each draw is a dataset of other users from one generated population. The true gain is that of all
draws together, whose own error is a seventeenth of one draw's.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from benchmarks.measuring import gain
from elicitlab.data.dataset import Dataset
from elicitlab.data.sample import sample_frames
from elicitlab.experiment import run_locally

DRAWS, USERS = 300, int(sys.argv[1]) if sys.argv[1:] else 2000
SPEC = {
    "protocol": "signup",
    "strategies": ["popularity"],
    "metrics": ["ndcg"],
    "segments": {"profile_size": False},
}


def population():
    ratings, _ = sample_frames(users=DRAWS * USERS, items=150, per_user=40)
    return ratings.with_columns(draw=pl.col("user").cast(int) // USERS).partition_by(
        "draw", include_key=False
    )


def draw(number, ratings):
    results = run_locally(SPEC | {"seed": number}, Dataset.from_frames(ratings, scale=(1, 5)))
    rows = (gain(results, "popularity", length) for length in (2, 5))
    return [(row.value, row.baseline, row.ci_low, row.ci_high) for row in rows]


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        found = np.array(list(pool.map(draw, range(DRAWS), population())))
    for length, (value, baseline, low, high) in zip((2, 5), found.transpose(1, 2, 0), strict=True):
        truth = 100 * (value.mean() / baseline.mean() - 1)
        covered = np.mean((low <= truth) & (truth <= high))
        print(f"{length} questions: {truth:.2f}% is covered in {covered:.1%} of {DRAWS} draws")
