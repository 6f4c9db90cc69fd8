"""Each step of an experiment beside its fastest peer, on one split of MovieLens 1M.

`implicit` spreads a step over both cores. Ours takes one, since an experiment runs a unit on each.
"""

import json
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import scipy.linalg  # noqa: F401 (loads the BLAS that `implicit` uses, so that it can be limited)
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.measuring import Timed, fastest, movielens, public
from elicitlab.data.sample import sample
from elicitlab.experiment import run_locally
from elicitlab.kernels.ranking import Ranking
from elicitlab.metrics import METRICS, Known, Lists, TestSet
from elicitlab.metrics.prediction import errors
from elicitlab.models import Factors
from elicitlab.models.als import Als
from elicitlab.models.sgd import Sgd
from elicitlab.protocols.holdout import Holdout

SHARED_METRICS = ("precision", "recall", "hit_rate", "mrr", "map", "ndcg", "average_popularity")
SLOW_PARTS = {
    "`adaptive`, 20 questions for 2,013 users": (
        movielens,
        {"protocol": "signup", "questions": 20, "strategies": ["adaptive"]},
    ),
    "`ease` on MovieTweetings": (partial(public, "MovieTweetings"), {"recommender": "ease"}),
    "`item_knn`, long profiles": (partial(sample, 200, 60_000, 1000), {"recommender": "item_knn"}),
    "`item_item`, long profiles": (
        partial(sample, 200, 60_000, 1000),
        {"strategies": ["item_item"]},
    ),
}


def slow_part(name):
    """The time that the results report for one fit, on one core."""
    dataset, part = SLOW_PARTS[name]
    spec = {"strategies": ["popularity"], "metrics": ["ndcg"], "repeats": 1} | part
    run_locally(spec, sample(100, 100))  # loads the kernels
    results = run_locally(spec, dataset())
    (spent,), folds = results.timings, results.spec["protocol"].get("folds", 1)
    seconds = spent.retraining_seconds if "recommender" in part else spent.choosing_seconds
    return Timed(seconds / folds, results.data.items)


def split():
    threadpool_limits(1, "blas")  # as the docs of `implicit` advise too
    protocol = Holdout(min_ratings=75)
    scenario = protocol.scenario(population := protocol.population(movielens()), seed=0)
    return (population.ratings.where(part) for part in (scenario.arrives == 0, scenario.test(1)))


def confidences(known):
    return csr_matrix((1 + known.values, known.items, known.starts), (known.n_users, known.n_items))


def loss(known, users, items):
    """The one objective that `implicit` has: target 1, here with the confidence 1 + rating."""
    scores = Factors(users, items).scores_of(known).astype(float)
    users, items = users.astype(float), items.astype(float)
    rated = np.sum((1 + known.values) * (1 - scores) ** 2 - scores**2)
    everywhere = np.sum((users.T @ users) * (items.T @ items))
    return everywhere + rated + 0.1 * (np.sum(users**2) + np.sum(items**2))


def our_als(factors):
    known, _ = split()

    def fit():  # from a new object each time, which has not cached its transpose
        return Als(factors=factors).factorise(replace(known, implicit=True), seed=0)

    model = fit()
    return Timed(fastest(fit), loss(known, model.users, model.items))


def implicit_model(known, factors):
    from implicit.cpu.als import AlternatingLeastSquares

    model = AlternatingLeastSquares(factors, regularization=0.1, iterations=20)
    # From its own, smaller initial values it ends at a loss 1.6% higher.
    initial = Als(factors=factors).initial(known, seed=0, spread=0.1)
    model.user_factors, model.item_factors = (rows[:, :factors].copy() for rows in initial)
    model.fit(confidences(known), show_progress=False)
    return model


def implicit_als(factors):
    known, _ = split()
    models = []
    seconds = fastest(lambda: models.append(implicit_model(known, factors)), times=2)
    return Timed(seconds, loss(known, models[0].user_factors, models[0].item_factors))


def our_sgd():
    known, test = split()
    mae = np.abs(errors(test, Sgd().factorise(known, seed=0).scores_of(test))).mean()
    return Timed(fastest(lambda: Sgd().factorise(known, seed=0)), mae)


def surprise_sgd():
    import pandas as pd
    from surprise import SVD, Dataset, Reader, accuracy

    def frame(ratings):
        return pd.DataFrame({"u": ratings.users, "i": ratings.items, "r": ratings.values})

    known, test = map(frame, split())
    training = Dataset.load_from_df(known, Reader()).build_full_trainset()
    model = SVD(n_factors=16, random_state=0)
    seconds = fastest(lambda: model.fit(training))
    return Timed(seconds, accuracy.mae(model.test(test.itertuples(index=False)), verbose=False))


def our_lists(known, model):
    users, ties = (np.arange(n, dtype=np.int32) for n in (known.n_users, known.n_items))
    return model.top(users, Ranking(10, [known.profiles], ties >= 0, ties))[0]


def our_top_n():
    known, _ = split()
    model = Als().factorise(known, seed=0)
    return Timed(fastest(lambda: our_lists(known, model), 5), our_lists(known, model).mean())


def implicit_top_n():
    from implicit.cpu.als import AlternatingLeastSquares

    known, _ = split()
    ours, model, rated = Als().factorise(known, 0), AlternatingLeastSquares(20), confidences(known)
    model.user_factors, model.item_factors = ours.users, ours.items

    def recommend():
        return model.recommend(np.arange(known.n_users), rated, N=10)[0]

    return Timed(fastest(recommend, 5), recommend().mean())


def our_metrics():
    known, test = split()
    listed = our_lists(known, Als().factorise(known, seed=0))

    def measure():
        lists = Lists(
            TestSet(test, 3, 10, None, None, None), listed, lambda: Known.of(replace(known)), None
        )
        counts = np.bincount(listed.ravel())
        coverage = METRICS["coverage"].measure(np.sort(counts[counts > 0]), known.n_items)
        return [*(np.nanmean(METRICS[name].measure(lists)) for name in SHARED_METRICS), coverage]

    return Timed(fastest(measure, 5), measure()[0])


def rectools_metrics():
    """RecTools needs an older NumPy than ours, so uv runs it in an environment of its own."""
    known, test = split()
    relevant = test.where(test.values > 3)
    with TemporaryDirectory() as folder:
        np.savez(
            case := Path(folder, "case.npz"),
            lists=our_lists(known, Als().factorise(known, seed=0)),
            known=[known.users, known.items],
            relevant=[relevant.users, relevant.items],
        )
        script = Path(__file__).with_name("scripts") / "rectools_metrics.py"
        command = [sys.executable, "-m", "uv", "run", "--quiet", "--script", script, case]
        return Timed(*json.loads(subprocess.check_output(command)))


def arithmetic():
    """Billions of operations a second on one core: in a large matrix product, and in our steps."""
    known, _ = split()
    square, rows = np.ones((2048, 2048), np.float32), known.n_users + known.n_items
    rates = {"matrix product": 2 * 2048**3 / fastest(lambda: square @ square)}
    for k in (20, 64):  # three passes over the ratings on each side, and three k × k products a row
        rates[f"als, {k} factors"] = (
            20 * (12 * k * len(known) + 6 * k * k * rows) / our_als(k).seconds
        )
    rates["top-N, 20 factors"] = 2 * 20 * known.n_users * known.n_items / our_top_n().seconds
    return {name: rate / 1e9 for name, rate in rates.items()}
