"""A strategy sees known ratings and its own users' responses, and asks only what it may."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from elicitlab.data.ratings import Ratings
from elicitlab.errors import Refusal
from elicitlab.protocols.scenario import NEVER
from elicitlab.questions import KINDS
from elicitlab.simulation import Unit
from elicitlab.strategies import STRATEGIES, Strategy
from elicitlab.strategies.base import Scorer
from elicitlab.turns import Answer
from tests.cases import BUILT_IN, HOLDOUT, SIGNUP, TEMPORAL, audited, run

PROTOCOLS = pytest.mark.parametrize(
    "protocol", [HOLDOUT, TEMPORAL, SIGNUP | {"folds": 2}], ids=lambda p: p["type"]
)


def with_other_ratings(scenario, replaced, seed):
    """In place of some ratings, each user has fewer, of other items and with other values."""
    rng, population = np.random.default_rng(seed), scenario.population
    ratings, items = population.ratings, population.ratings.items.copy()
    for user in range(ratings.n_users):
        own = ratings.users == user
        free = np.setdiff1d(np.arange(ratings.n_items), ratings.items[own & ~replaced])
        items[own & replaced] = rng.choice(free, np.count_nonzero(own & replaced), replace=False)
    values = np.where(replaced, rng.integers(1, 6, len(items)), ratings.values).astype(np.float32)
    kept = np.flatnonzero(~replaced | (rng.random(len(items)) < 0.8))
    kept = kept[np.lexsort((items[kept], ratings.users[kept]))]
    population = replace(
        population,
        ratings=ratings.of_entries(ratings.users[kept], items[kept], values[kept]),
        written=values[kept].astype(np.float64),
        times=population.times[kept],
    )
    columns = {name: getattr(scenario, name)[kept] for name in ("arrives", "hidden", "tested")}
    return replace(scenario, population=population, **columns)


def audited_with_other(replaced, **spec):
    real = Unit.scenario

    def scenario(unit, dataset):
        outer = real(unit.changed(tuning_split=None), dataset)
        changed = with_other_ratings(outer, replaced(outer), spec["seed"])
        return (
            changed
            if unit.tuning_split is None
            else unit.protocol.validation(changed, unit.shared_seed)
        )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Unit, "scenario", scenario)
        return audited(**spec)


def unknown(scenario):
    return scenario.arrives > 0


def only_tested(scenario):
    return scenario.tested != NEVER


@pytest.fixture
def register(monkeypatch):
    """Makes a strategy known as `spy`, for one test."""
    monkeypatch.setattr(STRATEGIES, "classes", dict(STRATEGIES.classes))
    return STRATEGIES.register("spy")


@PROTOCOLS
def test_hidden_and_test_ratings_reach_no_first_question_model_or_tuning(protocol):
    tuned = {"type": "binary_predicted", "name": "tuned", "factors": {"tune": [2, 8]}}
    spec = {
        "protocol": protocol,
        "seed": 1,
        "questions": 1,
        "recommender": {"type": "sgd", "factors": {"tune": [2, 8]}},
        # `switching` chooses for some users by what others have answered.
        "strategies": [*(kind for kind in BUILT_IN if kind != "switching"), tuned],
        "metrics": ["ndcg"],
        "tuning": {"repeats": 2},
    }
    (results, tables), (other_results, other) = audited(**spec), audited_with_other(unknown, **spec)
    assert other_results.rows != results.rows
    assert other_results.tuning == results.tuning
    assert_frame_equal(other["questions"].filter(round=1), tables["questions"].filter(round=1))
    first, other_first = (each["lists"].filter(round=0, effect="total") for each in (tables, other))
    both = first.join(other_first, on=[name for name in first.columns if name != "item"])
    assert len(both) and (both["item"] == both["item_right"]).all()


def test_other_ratings_do_change_the_questions_of_a_strategy_that_peeks(register, monkeypatch):
    """The control: the tests around this one can fail."""
    populations, real = [], Unit.training_data
    monkeypatch.setattr(
        Unit, "training_data", lambda unit, p, *rest: populations.append(p) or real(unit, p, *rest)
    )

    @register
    class Peeking(Scorer):
        def score(self, view):
            return populations[-1].ratings.popularity * 1.0

    spec = {"strategies": ["spy"], "seed": 1234}
    assert not audited(**spec)[1]["questions"].equals(
        audited_with_other(unknown, **spec)[1]["questions"]
    )


def test_test_ratings_change_no_question_and_no_response_of_any_kind():
    asks = [
        {"kind": kind} | ({"shown": 4, "at_most": 2} if kind in ("pick", "tags") else {})
        for kind in KINDS.classes
    ]
    of_each_kind = [
        {"type": kind, "name": f"{kind} {ask['kind']}", "ask": ask, "questions": 2}
        for kind in ("random", "popularity", "informative", "adaptive")
        for ask in asks
    ]
    spec = {
        "protocol": SIGNUP | {"folds": 2},
        "seed": 1,
        "strategies": BUILT_IN + of_each_kind,
        "metrics": ["ndcg"],
        "questions": 3,
    }
    (results, tables), (other_results, other) = (
        audited(**spec),
        audited_with_other(only_tested, **spec),
    )
    assert other_results.rows != results.rows
    assert_frame_equal(other["responses"], tables["responses"])
    assert tables["responses"].filter(response="liked")["kind"].n_unique() == len(KINDS.classes)


def reachable(start):
    """All that attributes, containers and bound methods lead to. Closures are private."""
    found, pending = {}, [start]
    while pending:
        each = pending.pop()
        if id(each) in found or isinstance(each, type | np.ndarray | pl.Series):
            continue
        found[id(each)] = each
        pending += [*getattr(each, "__dict__", {}).values(), getattr(each, "__self__", None)]
        if isinstance(each, dict):
            pending += each.values()
        elif isinstance(each, list | tuple):
            pending += each
    return found.values()


@PROTOCOLS
def test_no_attribute_of_the_view_leads_to_a_rating_that_is_not_known(register, protocol):
    def shape(ratings):
        return ratings.n_users, ratings.n_items

    def pairs(ratings):
        return set(zip(ratings.users, ratings.items, strict=True))

    @register
    class Searching(Strategy):
        def interview(self, view, users, count):
            for each in reachable(view):
                # Those of another shape, such as the transposed ones, number their users otherwise.
                if isinstance(each, Ratings) and shape(each) == shape(view.known):
                    only_known.append(pairs(each) <= pairs(view.known))

    only_known = []
    run(protocol=protocol, strategies=["spy"], repeats=1, seed=4321)
    assert only_known and all(only_known)


@pytest.mark.parametrize(
    ("lists", "rule"),
    [
        (lambda free: [free[:, :3]], "asked a user about 3 items, of 2 allowed"),
        (lambda free: [free[:, :2], free[:, 2:3]], "asked a user about 3 items, of 2 allowed"),
        (lambda free: [free[:, [0, 0]]], "was asked already"),
        (lambda free: [free[:, :1], free[:, :1]], "was asked already"),
        (lambda free: [free[:, :1] * 0], "what is known"),
        (lambda free: [free[:, :1] + 70], "not in the catalogue"),
    ],
)
def test_a_strategy_that_breaks_a_rule_fails_the_experiment(register, lists, rule):
    @register
    class Greedy(Strategy):
        def interview(self, view, users, count):
            for each in lists(view.best(np.zeros(view.known.n_items), users, 3)):
                view.ask(users, each)

    with pytest.raises(Refusal, match=f"the strategy 'spy' broke a rule: .*{rule}"):
        run(strategies=["spy"], questions=2)


def test_a_strategy_cannot_ask_a_user_who_is_not_active(register):
    @register
    class Everyone(Strategy):
        def interview(self, view, users, count):
            everyone = np.arange(view.known.n_users, dtype=np.int32)
            view.ask(everyone, view.best(np.zeros(view.known.n_items), everyone, 1))

    with pytest.raises(Refusal, match="not active"):
        run(strategies=["spy"])


@PROTOCOLS
def test_the_depth_of_a_teams_lists_follows_from_the_known_ratings_alone(protocol):
    def answer(turn):
        counts = dict(turn.known["user"].value_counts().rows())
        depths = turn.tables["users"].rows()
        assert {depth + counts.get(user, 0) for user, depth in depths} == {len(turn.items)}
        turns.append(turn)
        return Answer(lists=turn.best(np.zeros(len(turn.items))))

    turns, lists = [], {"type": "external", "answers": "lists"}
    run(protocol=protocol, recommender=lists, answer=answer, repeats=1, metrics=["ndcg"])
    assert turns
