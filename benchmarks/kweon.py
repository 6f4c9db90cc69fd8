"""`informative` and `linear` under the protocol of Kweon et al., "Deep Rating Elicitation" (2020).

python -m benchmarks.kweon

It needs their matrix of MovieLens 1M likes, in their order of rows, as `dre-ml-1m/likes.npz`.
Everyone gets the same questions and answers all of them. Asked items leave the lists and the truth.

So to ask about an item is to give it up as a recommendation, which `informative` does not expect.
It is therefore kept from asking about the most liked items. Their validation users say how many.
"""

from functools import partial

import numpy as np
import polars as pl
from scipy.sparse import csr_array, load_npz

from benchmarks.measuring import data
from elicitlab.arrays import mask_of
from elicitlab.data.population import Features, Scale
from elicitlab.data.ratings import Ratings
from elicitlab.data.training import TrainingData
from elicitlab.kernels.ragged import Ragged
from elicitlab.kernels.ranking import Ranking
from elicitlab.metrics import METRICS, Known, Lists, TestSet
from elicitlab.models.linear import Linear
from elicitlab.questions import Rate, SimulatedUsers
from elicitlab.strategies import View
from elicitlab.strategies.informative import Informative

TRAINING_USERS, CUTOFF = 4340, 10
VALIDATION, TEST = np.arange(4340, 4822, dtype=np.int32), np.arange(4822, 6028, dtype=np.int32)
SPARED = 0, 10, 20, 40, 80
THEIRS = {10: 0.4979, 50: 0.5688}


def likes():
    matrix = csr_array(load_npz(data("dre-ml-1m/likes.npz"))).sorted_indices()
    ones = np.ones(matrix.nnz, np.float32)
    return Ratings(matrix.indptr.astype(np.int64), matrix.indices, ones, matrix.shape[1], True)


def training_data(ratings):
    ties = np.random.default_rng(0).permutation(ratings.n_items).astype(np.int32)
    features = Features(Ragged.empty(ratings.n_items), [])
    return TrainingData(
        known=ratings.where(ratings.users < TRAINING_USERS),
        liked_above=-np.inf,
        item_ids=pl.int_range(ratings.n_items, eager=True),
        features=features,
        attributes={},
        scale=Scale(0, 1),
        catalogue=ties >= 0,
        ties=ties,
        seed=0,
        hide=lambda some, _: np.ones(len(some), np.bool_),
    )


def ndcg(ratings, training, users, questions, spared):
    hidden, model = ratings.where(np.isin(ratings.users, users)), Linear().fit(training)
    respond, nothing = (
        SimulatedUsers(hidden, training, seed=0).ratings,
        Ragged.empty(ratings.n_users),
    )
    view = View(training, 1, Rate(), users, questions, nothing, False, model.fold_in, respond)
    view.catalogue = ~mask_of(training.most_liked[:spared], ratings.n_items)
    if questions:
        Informative().fit(view, questions).interview(view, users, questions)

    truth = hidden.where(~np.isin(hidden.items, view.responses.subjects))
    test_set = TestSet(truth, -np.inf, CUTOFF, training.features, training.scale, training.ties)
    ranking = Ranking(CUTOFF, [view.excluded], training.catalogue, training.ties)
    (lists,) = model.fold_in(view.log).top(test_set.users, ranking)
    values = METRICS["ndcg"].measure(Lists(test_set, lists, lambda: Known.of(training.known), None))
    return values.sum() / len(users)  # a user with no like left scores 0


if __name__ == "__main__":
    measure = partial(ndcg, ratings := likes(), training_data(ratings))
    print(f"no question: {measure(TEST, 0, 0):.4f}")
    for questions, theirs in THEIRS.items():
        spared = max(SPARED, key=partial(measure, VALIDATION, questions))
        plain, sparing = (measure(TEST, questions, each) for each in (0, spared))
        print(
            f"{questions} questions: theirs {theirs}; ours {sparing:.4f} sparing {spared} items, "
            f"and {plain:.4f} sparing none"
        )
