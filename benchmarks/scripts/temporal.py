"""The second paper's experiment as a team would script it, on Surprise and NumPy."""

import numpy as np
import pandas as pd
from scipy.special import entr
from surprise import SVD, Dataset, Reader
from threadpoolctl import threadpool_limits

MEMBERS = ("log_pop_entropy", "highest_predicted", "random")
ARMS = ("voting", "switching", *MEMBERS, None)
QUESTIONS, DEPTH, WARM_UP, WEEKS = 40, 100, 4, 48


def predictions(table, shape, seed):
    training = Dataset.load_from_df(table, Reader()).build_full_trainset()
    model = SVD(n_factors=16, random_state=seed).fit(training)
    users = [training.to_raw_uid(user) for user in training.all_users()]
    items = [training.to_raw_iid(item) for item in training.all_items()]
    p, q = np.zeros((shape[0], 18), "f4"), np.zeros((shape[1], 18), "f4")
    p[:, 16], q[:, 17] = 1, 1
    p[users, :16], p[users, 17], q[items, :16], q[items, 16] = (
        model.pu,
        model.bu,
        model.qi,
        model.bi,
    )
    return np.float32(training.global_mean) + p @ q.T


def arm(user, item, rating, time, seed, strategy):
    """The MAE over all weeks' test ratings, with natural acquisition."""
    threadpool_limits(1)
    rng, shape = np.random.default_rng(seed), (user.max() + 1, item.max() + 1)
    table, week = (
        pd.DataFrame({"u": user, "i": item, "r": rating}),
        (time - time.min()) // 604800 + 1,
    )
    known = week <= WARM_UP
    test = ~known & (rng.random(len(user)) < 0.3)
    hidden, excluded = np.full(shape, -1, "i4"), np.zeros(shape, bool)
    hidden[user[~test], item[~test]] = np.flatnonzero(~test)

    def top(name, users, n):
        if name == "voting":
            scores = rng.random((len(users), shape[1]), "f4")
            for member in MEMBERS:
                scores[np.arange(len(users))[:, None], top(member, users, DEPTH)] += 1
        elif name == "log_pop_entropy":
            counts = np.bincount(
                item[known] * 5 + rating[known].astype(int) - 1, minlength=5 * shape[1]
            )
            raters = np.maximum(counts.reshape(-1, 5).sum(1), 1)
            scores = np.log(raters) * entr(counts.reshape(-1, 5) / raters[:, None]).sum(1)
        else:
            scores = (
                rng.random((len(users), shape[1]), "f4") if name == "random" else predicted[users]
            )
        return np.argpartition(np.where(excluded[users], -np.inf, scores.astype("f4")), -n)[:, -n:]

    def ask(name, users):
        lists = top(name, users, QUESTIONS)
        excluded[users[:, None], lists] = True
        places = hidden[users[:, None], lists]
        return places[places >= 0]

    def errors(places):
        return np.abs(predicted[user[places], item[places]].clip(1, 5) - rating[places])

    predicted, tested = predictions(table[known], shape, seed), []
    for now in range(WARM_UP + 1, WEEKS):
        excluded[user[known], item[known]] = True
        users, answers, chosen = rng.permutation(np.unique(user[known])), [], strategy
        if strategy == "switching":
            each = round(0.4 * len(users)) // 3
            answers = [ask(name, users[n * each :][:each]) for n, name in enumerate(MEMBERS)]
            chosen, users = (
                MEMBERS[np.argmax([errors(a).sum() for a in answers])],
                users[3 * each :],
            )
        if strategy:
            known[np.concatenate([*answers, ask(chosen, users)])] = True
        known |= week == now
        predicted = predictions(table[known], shape, seed)
        tested.append(errors(np.flatnonzero(test & (week == now + 1))))
    return np.concatenate(tested).mean()
