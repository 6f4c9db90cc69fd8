"""The `noise` at which simulated users' picks of tags are as predictable as real users' answers.

python -m benchmarks.tags

MindReader (Aalborg University) asked the same people about films and about genres. The measure is
how well the scores from film likes tell a genre's fans from those who dislike it: the AUC. It is
taken within each genre, since a genre's general appeal says nothing about a user.
"""

from types import SimpleNamespace

import numpy as np
import polars as pl

from benchmarks.measuring import data
from elicitlab.data.population import Features
from elicitlab.data.ratings import Ratings
from elicitlab.kernels.ragged import Ragged
from elicitlab.questions import SimulatedUsers

NOISES = np.arange(0, 10.01, 0.25)


def answers():
    """One row for each answer about a genre."""
    films, likes, said = (
        pl.read_csv(data("mindreader", f"{name}.csv"), schema_overrides={"genres": pl.String})
        for name in ("movies", "movie_ratings", "genre_ratings")
    )
    genres = [
        [int(g) for g in each.split("|") if g.isdigit()] for each in films["genres"].fill_null("")
    ]
    features = Features(Ragged.of_rows(genres), [""] * (max(map(max, filter(None, genres))) + 1))
    likes = likes.filter(rate=1).unique()
    users = max(likes["u_idx"].max(), said["u_idx"].max()) + 1
    nothing = Ratings(*Ragged.empty(users), np.empty(0, np.float32), len(films))
    liked = nothing.of_entries(
        *likes.cast(pl.Int32).to_numpy().T[:2], np.ones(len(likes), np.float32)
    )
    training = SimpleNamespace(liked=liked, liked_above=0, features=features)
    user, tag, is_liked = said.to_numpy().T
    scores = SimulatedUsers(liked, training, seed=0).tag_scores(user, tag[:, None])[:, 0]
    columns = {"user": user, "tag": tag, "likes": liked.sizes[user], "score": scores}
    return pl.DataFrame(columns | {"liked": is_liked == 1})


def auc(table):
    """Mann and Whitney's, over all pairs of a like and a dislike of the same genre."""
    liked = pl.col("liked").sum().cast(pl.Float64)
    wins = pl.col("score").rank().filter("liked").sum() - liked * (liked + 1) / 2
    sums = table.group_by("tag").agg(wins=wins, pairs=liked * (pl.len() - liked))
    return sums["wins"].sum() / sums["pairs"].sum()


def simulated(table, noise, rng):
    """Each genre keeps its share of likes, which go to the highest noisy scores."""
    table = pl.concat([table] * 20)
    appeal = pl.col("score") + pl.Series(noise * rng.standard_normal(len(table)))
    table = table.with_columns(appeal=appeal)
    return table.with_columns(
        liked=(pl.col("appeal").rank(descending=True) <= pl.col("liked").sum()).over("tag")
    )


def resampled(table, rng):
    users = rng.choice(table["user"].unique().sort(), table["user"].n_unique())
    return pl.DataFrame({"user": users}).join(table, on="user")


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for fewest in 1, 10, 20:
        table = answers().filter(pl.col("likes") >= fewest)
        curve = [auc(simulated(table, noise, rng)) for noise in NOISES]
        high, low = np.quantile([auc(resampled(table, rng)) for _ in range(400)], [0.975, 0.025])
        noise, least, most = np.interp([auc(table), high, low], curve[::-1], NOISES[::-1])
        print(
            f"{table['user'].n_unique()} users with {fewest} likes or more: AUC {auc(table):.3f}, "
            f"noise {noise:.1f} ({least:.1f} to {most:.1f})"
        )
