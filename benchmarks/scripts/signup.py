"""A sign-up study as a team would script it on NumPy: `linear` with a fixed ridge, and nDCG."""

import numpy as np
from threadpoolctl import threadpool_limits

CUTOFF, FOLDS, MODELLED, RIDGE = 10, 3, 1024, 100


def fold(user, item, rating, questionnaires, seed, number):
    """New users' mean nDCG after 0, 1, 2 … questions of each questionnaire."""
    threadpool_limits(1)  # two folds run side by side
    rng, shape = np.random.default_rng(seed), (user.max() + 1, item.max() + 1)
    sizes, new = np.bincount(user), rng.permutation(shape[0]) % FOLDS == number
    place = np.empty(len(user), int)
    place[np.lexsort((rng.random(len(user)), user))] = np.arange(len(user))
    is_hidden = place - (np.cumsum(sizes) - sizes)[user] < np.rint(0.8 * sizes)[user]
    ratings, hidden = np.zeros(shape, np.int8), np.zeros(shape, bool)
    ratings[user, item], hidden[user, item] = rating, is_hidden

    items = np.argsort(-(ratings[~new] > 3).sum(axis=0))[:MODELLED]
    likes, column_of = (
        (ratings[~new][:, items] > 3).astype("f4"),
        {i: n for n, i in enumerate(items)},
    )
    relevant = (ratings[new] > 3) & ~hidden[new]
    tested = np.flatnonzero(new)[relevant.any(axis=1)]
    discounts, relevant = 1 / np.log2(np.arange(CUTOFF) + 2), relevant[relevant.any(axis=1)]
    ideal = discounts.cumsum()[np.minimum(relevant.sum(axis=1), CUTOFF) - 1]
    relevant, rows = relevant[:, items], np.arange(len(tested))[:, None]
    start = np.where(hidden[tested][:, items], np.float32(-np.inf), likes.mean(axis=0))

    def ndcg(scores):
        best = np.argpartition(scores, -CUTOFF)[:, -CUTOFF:]
        best = best[rows, np.argsort(-scores[rows, best])]
        return np.mean(relevant[rows, best] @ discounts / ideal)

    curves = []
    for questions in questionnaires:
        answers = ratings[:, questions] * hidden[:, questions]
        features = np.stack([answers > 0, answers > 3], axis=2).reshape(shape[0], -1).astype("f4")
        features -= features[~new].mean(axis=0)
        gram = features[~new].T @ features[~new] + RIDGE * np.eye(features.shape[1], dtype="f4")
        products, curve = features[~new].T @ likes, [ndcg(start)]
        for asked in range(1, len(questions) + 1):
            inverse = np.linalg.inv(gram[: 2 * asked, : 2 * asked])
            weights = inverse @ products[: 2 * asked]
            for n, question in enumerate(questions[:asked]):  # no item predicts itself
                if (column := column_of.get(question)) is not None:
                    own = slice(2 * n, 2 * n + 2)
                    weights[:, column] -= inverse[:, own] @ np.linalg.solve(
                        inverse[own, own], weights[own, column]
                    )
            curve.append(ndcg(start + features[tested, : 2 * asked] @ weights))
        curves.append(curve)
    return curves
