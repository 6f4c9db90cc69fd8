"""Small inputs for the engine's tests."""

import tracemalloc
from functools import cache

import numpy as np
import polars as pl

from elicitlab.arrays import NO_ITEM
from elicitlab.data.dataset import Dataset
from elicitlab.data.population import Features, Scale
from elicitlab.data.ratings import Ratings
from elicitlab.data.sample import sample, sample_frames
from elicitlab.data.training import TrainingData
from elicitlab.experiment import (
    LocalRunner,
    audit,
    prepare,
    run_experiment,
    run_locally,
    units_by_arm,
)
from elicitlab.experiment.plan import plan
from elicitlab.kernels.ragged import Ragged
from elicitlab.metrics import METRICS, Known, Lists, TestSet
from elicitlab.models import RECOMMENDERS, Factors
from elicitlab.questions import KINDS, Rate, ResponseLog, Responses, SimulatedUsers
from elicitlab.spec import Spec
from elicitlab.strategies import STRATEGIES, View

SIGNUP = {"type": "signup"}
HOLDOUT = {"type": "holdout"}
TEMPORAL = {"type": "temporal", "period_days": 14, "periods": 7, "warmup_periods": 3}

BUILT_IN = [kind for kind in STRATEGIES.classes if kind not in ("external", "fixed", "chain")]
"""The strategies that need no parameter."""
MODELS = [kind for kind, recommender in RECOMMENDERS.classes.items() if not recommender.external]


def ragged(rows):
    return Ragged.of_rows([list(row) for row in rows])


def ratings(profiles, n_items, implicit=False):
    """From one `{item: value}` for each user."""
    profiles = [dict(sorted(profile.items())) for profile in profiles]
    values = np.array([value for profile in profiles for value in profile.values()], np.float32)
    return Ratings(*ragged([list(profile) for profile in profiles]), values, n_items, implicit)


def random_ratings(seed, users=30, items=20, density=0.3):
    rng = np.random.default_rng(seed)
    rated = rng.random((users, items)) < density
    return ratings([{i: rng.integers(1, 6) for i in np.flatnonzero(row)} for row in rated], items)


def dense(given):
    matrix = np.zeros((given.n_users, given.n_items))
    matrix[given.users, given.items] = given.values
    return matrix


def features(of_items):
    of_item = ragged(of_items)
    return Features(of_item, [f"tag {n}" for n in range(of_item.members.max(initial=-1) + 1)])


def padded(lists, length):
    return np.array([[*row, *[NO_ITEM] * (length - len(row))] for row in lists], np.int32)


def unpadded(lists):
    return [[item for item in row if item != NO_ITEM] for row in lists.tolist()]


def measure(metric, lists, test, *, known=None, cutoff=10, of_items=None, predicted=(), items=40):
    """One metric's value for each user, who has a list and a `{item: rating}` of test ratings."""
    described = features(of_items or [[]] * items)
    items = len(described.of_item.sizes)
    ties = np.arange(items, dtype=np.int32)
    test_set = TestSet(ratings(test, items), 3, cutoff, described, Scale(1, 5), ties)
    profiles = ratings(known or [{}] * len(test), items)
    judged = Lists(
        test_set, padded(lists, cutoff), lambda: Known.of(profiles), np.array(predicted, np.float32)
    )
    return METRICS[metric].measure(judged).tolist()


def training(known, seed=0, of_items=None):
    """Ties go to the lowest item, and the panel can answer all that it rated."""
    items = np.arange(known.n_items, dtype=np.int32)
    return TrainingData(
        known,
        liked_above=-np.inf if known.implicit else 3,
        item_ids=pl.Series("item", items).cast(pl.String),
        features=features(of_items or [[]] * known.n_items),
        attributes={},
        scale=Scale(1, 5),
        catalogue=items >= 0,
        ties=items,
        seed=seed,
        hide=lambda given, _: np.ones(len(given), np.bool_),
    )


def log_of(given, asked=None):
    """The responses of users who have these ratings, to questions about them or about `asked`."""
    users = np.arange(given.n_users, dtype=np.int32)
    lists = given.profiles.to_lists(users, int(given.sizes.max())) if asked is None else asked
    values = given.lookup(users, lists)
    return ResponseLog((Responses(Rate(), users, lists[..., None], values[..., None]),))


def view(
    known, *, scores=None, hidden=None, predicts=True, seed=0, ask="rate", of_items=None, screens=25
):
    """A first round in which the model gives `scores`, and ties go to the lowest item."""
    kind, data = KINDS.parse(ask), training(known, seed, of_items)
    simulated = SimulatedUsers(hidden or known.where(known.values < 0), data, seed)

    def model(_):
        return Factors(np.array(scores, np.float32), np.eye(known.n_items, dtype=np.float32))

    return View(
        data,
        round=1,
        kind=kind,
        users=np.arange(known.n_users, dtype=np.int32),
        screens=screens,
        excluded=known.profiles if kind.about == "items" else Ragged.empty(known.n_users),
        predicts_ratings=predicts,
        model_after=model,
        _respond=lambda users, screens: kind.respond(simulated, users, screens),
    )


def questions(strategy, seen, count, users=None):
    """What a strategy asks each user."""
    users = np.array(range(seen.known.n_users) if users is None else users, np.int32)
    STRATEGIES.parse(strategy).fit(seen, count).interview(seen, users, count)
    return unpadded(seen.responses.shown(seen.known.n_users).to_lists(users, count + 1))


@cache
def frames(seed=0):
    return sample_frames(users=90, items=70, per_user=60, seed=seed)


@cache
def small(seed=0):
    return Dataset.from_frames(*frames(seed), scale=(1, 5))


@cache
def larger():
    """Enough users for a sign-up's gains to stand out from chance."""
    return sample(900, 200, 60)


@cache
def plays():
    """Implicit feedback, without features."""
    counts = frames()[0].with_columns(pl.col("rating") ** 3)
    return Dataset.from_frames(counts, scale=(1, 125), feedback="implicit")


def run(dataset=None, *, threads=1, answer=None, **spec):
    spec = {"strategies": ["popularity"], "repeats": 2, **spec}
    return run_locally(spec, dataset or small(), threads=threads, answer=answer)


def signup(dataset=None, **spec):
    return run(dataset or larger(), **{"protocol": SIGNUP, "metrics": ["ndcg"], **spec})


def prepared(dataset=None, limits=None, **spec):
    spec = {"dataset": "small", "strategies": ["popularity"], "repeats": 1, **spec}
    return prepare(Spec.model_validate(spec), dataset or small(), limits)


def first_unit(spec):
    slots, _ = plan(spec, [0], run=None)
    return slots[0].unit


def audited(dataset=None, *, answer=None, **spec):
    """The results of one repeat, and its audit tables."""
    dataset = dataset or small()
    spec, runner = prepared(dataset, **spec), LocalRunner(dataset, answer=answer)
    results = run_experiment(spec, dataset, runner)
    arms = units_by_arm(runner.units.values(), spec.sweep)
    return results, audit(arms, dataset, 0, runner.history)


def with_peak_bytes(action):
    """What it returns, and the most memory that it held."""
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def figures(results, *leave_out):
    """All of the results that must repeat exactly."""
    return results.model_dump(exclude={"timings", "spec", *leave_out})


def rows(results, **wanted):
    wanted = {"round": None, "segment": None, **wanted}
    return [r for r in results.rows if all(getattr(r, k) == v for k, v in wanted.items())]


def row(results, **wanted):
    (found,) = rows(results, **{"group": "active", "effect": "learning", **wanted})
    return found
