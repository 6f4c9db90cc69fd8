"""The first paper's experiment as a team would script it, on `implicit` and NumPy.

`implicit` can only aim at a target of 1, not at the rating, so its figures are only near ours.
"""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

CUTOFF, QUESTIONS = 10, 5


def repeat(user, item, rating, seed):
    """Respondents' change in precision, recall, nDCG and graded nDCG, by strategy and effect."""
    threadpool_limits(1)  # two repeats run side by side, which is faster than two threads in one
    rng, shape = np.random.default_rng(seed), (user.max() + 1, item.max() + 1)
    sizes, everyone = np.bincount(user), np.arange(shape[0])

    def matrix(keep, values=1 + rating):
        return csr_matrix((values[keep].astype("f4"), (user[keep], item[keep])), shape)

    def fit(confidence):
        model = AlternatingLeastSquares(20, 0.1, iterations=20, num_threads=1, random_state=seed)
        model.fit(confidence, show_progress=False)
        return model

    place = np.empty(len(user), int)
    place[np.lexsort((rng.random(len(user)), user))] = np.arange(len(user))
    place -= (np.cumsum(sizes) - sizes)[user]
    active, training = rng.permutation(everyone)[: round(shape[0] / 3)], np.rint(0.8 * sizes)
    at_first = training.copy()
    at_first[active] = np.rint(rng.uniform(0.15, 0.85, len(active)) * training[active])
    known, test = place < at_first[user], place >= training[user]

    gains, untested = matrix(test & (rating > 3), 2 ** (rating - 3) - 1).toarray(), matrix(~test)
    discounts, relevant = 1 / np.log2(np.arange(CUTOFF) + 2), np.count_nonzero(gains, axis=1)
    ideal = np.sort(np.partition(gains, -CUTOFF)[:, -CUTOFF:])[:, ::-1]

    def measure(model, profiles):
        values = []
        for excluded in (profiles, untested):
            gained = gains[everyone[:, None], model.recommend(everyone, excluded, N=CUTOFF)[0]]
            hits = gained > 0
            parts = (hits.sum(1), hits.sum(1), hits @ discounts, gained @ discounts)
            wholes = (CUTOFF, relevant, (ideal > 0) @ discounts, ideal @ discounts)
            values.append([a / np.maximum(b, 1) for a, b in zip(parts, wholes, strict=True)])
        return np.array(values)

    profiles = matrix(known)
    before = measure(model := fit(profiles), profiles)
    popular = np.where(profiles[active].toarray() > 0, -1, profiles.getnnz(axis=0))
    binary = fit(matrix(known, np.full(len(user), 2)))
    questions = {
        "popularity": np.argpartition(popular, -QUESTIONS)[:, -QUESTIONS:],
        "highest_predicted": model.recommend(active, profiles[active], N=QUESTIONS)[0],
        "binary_predicted": binary.recommend(active, profiles[active], N=QUESTIONS)[0],
    }
    changes = {}
    for strategy, lists in questions.items():
        asked = np.zeros(shape, bool)
        asked[active[:, None], lists] = True
        elicited = asked[user, item] & ~known & ~test
        after = measure(fit(profiles := matrix(known | elicited)), profiles)
        group = (np.bincount(user[elicited], minlength=shape[0]) > 0) & (relevant > 0)
        changes[strategy] = 100 * (after[..., group].mean(-1) / before[..., group].mean(-1) - 1)
    return changes
