"""Chooses how far responses may move a user from the prior, by cross-validation on training users.

Where tastes differ, a light ridge is best. Where they hardly do, it would only add noise.
"""

import numpy as np

from elicitlab.arrays import Float32Array, IndexArray
from elicitlab.data.training import TrainingData
from elicitlab.kernels.ragged import Ragged, starts_of
from elicitlab.kernels.ranking import Ranking
from elicitlab.questions import Rate
from elicitlab.questions.panel import Panel, encode
from elicitlab.seeds import stream

RIDGES = (30, 100, 300, 1000, 3000)
"""A ridge of n weighs as much as n more users whose responses say nothing of their likes."""
_ITEMS, _QUESTIONS, _CUTOFF, _TRIALS = 192, 20, 10, 4096
_HIDDEN_SHARE, _MOST_COPIES = 0.8, 12
_DISCOUNTS = 1 / np.log2(np.arange(_CUTOFF) + 2)


def choose_ridge(training: TrainingData) -> float:
    """The ridge with the best nDCG, when each half of the users is predicted from the other."""
    users, items = training.once(Panel.of).users, training.most_liked[:_ITEMS]
    rng = stream(training.seed, "ridge")
    halves = np.array_split(rng.permutation(users)[:_TRIALS], 2)
    if len(halves[1]) < _CUTOFF:
        return RIDGES[-1]
    # Every third of the best items is asked, which leaves the others to be recommended.
    asked = np.arange(len(items))[1::3][:_QUESTIONS]
    trials, copies = [], min(-(-_TRIALS // len(users)), _MOST_COPIES)
    for half in halves:
        ratings = np.tile(training.known.to_dense(half, items), (copies, 1))
        hidden = (ratings > 0) & (rng.random(ratings.shape, np.float32) < _HIDDEN_SHARE)
        answers = np.where(hidden[:, asked], ratings[:, asked], np.float32(np.nan))
        features = encode(Rate(), answers, training.liked_above).astype(np.float32)
        hidden[:, asked] = True
        trials.append((features, ratings > max(training.liked_above, 0), hidden))

    merits, columns = np.zeros(len(RIDGES)), np.arange(len(items), dtype=np.int32)
    for fitted, tested, half in zip(trials, trials[::-1], halves, strict=True):
        features, likes, _ = fitted
        new, truth, excluded = tested
        means, prior = features.mean(axis=0), likes.mean(axis=0, dtype=np.float32)
        centred = (features - means) / len(features)
        covariance, slopes = centred.T @ features, centred.T @ likes.astype(np.float32)
        struck = Ragged(
            starts_of(excluded.sum(axis=1)), np.tile(columns, len(new))[excluded.ravel()]
        )
        ranking, relevant = Ranking(_CUTOFF, [struck], columns >= 0, columns), truth & ~excluded
        ideal = _DISCOUNTS.cumsum()[np.clip(relevant.sum(axis=1), 1, _CUTOFF) - 1]
        for n, ridge in enumerate(RIDGES):
            penalty = np.eye(len(means), dtype=np.float32) * (ridge / len(half))
            weights = np.linalg.solve(covariance + penalty, slopes)
            lists = _lists(ranking, new, weights, prior - means @ weights)
            hits = np.take_along_axis(relevant, lists, axis=1) & (lists >= 0)
            merits[n] += (hits @ _DISCOUNTS / ideal).sum()  # the users' nDCG
    return RIDGES[int(merits.argmax())]


def _lists(
    ranking: Ranking, features: Float32Array, weights: Float32Array, intercepts: Float32Array
) -> IndexArray:
    users = np.arange(len(features), dtype=np.int32)
    return np.asarray(ranking.top(lambda some: features[some] @ weights + intercepts, users)[0])
