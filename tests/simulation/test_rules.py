"""The rules that hold under every protocol."""

import gc

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from elicitlab.data.dataset import Dataset
from elicitlab.data.ratings import Ratings
from elicitlab.experiment import LocalRunner, run_experiment
from elicitlab.interrupts import on_checkpoint
from elicitlab.kernels.ragged import Ragged
from elicitlab.models.moments import Moments
from elicitlab.simulation import Paused, Unit, run_unit
from elicitlab.strategies import View
from elicitlab.turns import Answer
from tests.cases import (
    BUILT_IN,
    HOLDOUT,
    MODELS,
    SIGNUP,
    TEMPORAL,
    audited,
    figures,
    frames,
    prepared,
    run,
    small,
)

SOME = ["popularity", "random", "highest_predicted", "voting"]
HOLDERS_OF_ARRAYS = Moments, Ragged, Ratings, View
SEEDS = st.integers(0, 999)

pytestmark = pytest.mark.parametrize(
    "protocol",
    [HOLDOUT | {"rounds": 2}, TEMPORAL, SIGNUP | {"folds": 2}],
    ids=lambda protocol: protocol["type"],
)
few = settings(max_examples=3)


def rerated(rating, scale=(1, 5)):
    table, items = frames()
    return Dataset.from_frames(table.with_columns(rating=rating), items, scale=scale)


@few
@given(seed=SEEDS)
def test_the_order_of_rows_changes_nothing(protocol, seed):
    shuffled = (frame.sample(fraction=1, shuffle=True, seed=seed) for frame in frames())
    dataset, spec = Dataset.from_frames(*shuffled, scale=(1, 5)), {"protocol": protocol}
    assert figures(run(dataset, **spec, strategies=SOME)) == figures(run(**spec, strategies=SOME))


@few
@given(seed=SEEDS)
def test_the_number_of_workers_changes_nothing(protocol, seed):
    spec = {"protocol": protocol, "seed": seed, "strategies": SOME}
    assert figures(run(**spec, threads=4)) == figures(run(**spec))


@few
@given(seed=SEEDS, strategy=st.sampled_from(SOME))
def test_fellow_strategies_change_nothing(protocol, seed, strategy):
    alone, among = (run(protocol=protocol, seed=seed, strategies=s) for s in ([strategy], SOME))
    assert alone.rows == [row for row in among.rows if row.strategy == strategy]


@settings(max_examples=10)
@given(
    seed=SEEDS, recommender=st.sampled_from(MODELS), update=st.sampled_from(["fold_in", "retrain"])
)
def test_eliciting_nothing_changes_nothing_exactly(protocol, seed, recommender, update):
    spec = {"protocol": protocol, "seed": seed, "recommender": recommender}
    results = run(
        **spec, update=update, strategies=["external"], answer=lambda _: Answer(questions={})
    )
    assert {row.change_pct for row in results.rows} == {0, None}
    assert all(row.value == row.baseline for row in results.rows)


def test_the_rating_scale_changes_no_question_and_no_list(protocol):
    a, b = 1 / 3, -0.9  # inexact as floats, and the scale then spans zero
    spec = {"protocol": protocol, "strategies": BUILT_IN, "recommender": "sgd"}
    spec["metrics"] = ["ndcg_graded", "mae"]
    mapped = rerated(a * pl.col("rating") + b, scale=(a + b, 5 * a + b))
    (_, tables), (_, other) = audited(**spec), audited(mapped, **spec)
    for table in ("questions", "lists"):
        assert_frame_equal(other[table], tables[table])
    assert_frame_equal(other["values"], tables["values"].with_columns(pl.col("mae") * a))


def test_another_seed_gives_other_figures(protocol):
    assert run(protocol=protocol, seed=1).rows != run(protocol=protocol).rows


def test_pausing_after_every_round_changes_nothing(protocol):
    traces, pauses = {}, []

    def haltingly(units):
        outcomes = {}
        for unit in (Unit.model_validate_json(unit.model_dump_json()) for unit in units):
            baseline, step = unit.baseline and traces[unit.baseline.key], Paused(None, 0)
            while isinstance(step, Paused):
                pauses.append(step.progress)
                step = run_unit(
                    unit, small(), baseline=baseline, trace=step.trace, should_pause=lambda: True
                )
            traces[unit.key], outcomes[unit.key] = step.trace, step.outcome
        return outcomes

    spec = prepared(protocol=protocol, strategies=[*SOME, "switching"], recommender="sgd")
    results = run_experiment(spec, small(), haltingly)
    if protocol["type"] != "signup":  # which has one round, and so no place to pause
        assert 0 < max(pauses) < 1
    assert figures(results) == figures(run_experiment(spec, small(), LocalRunner(small())))


def test_a_checkpoint_can_stop_a_unit(protocol):
    def stop():
        raise TimeoutError

    with on_checkpoint(stop), pytest.raises(TimeoutError):
        run_experiment(
            prepared(protocol=protocol), small(), lambda units: run_unit(units[0], small())
        )


def test_a_unit_leaves_no_arrays_for_the_garbage_collector(protocol):
    spec = {"protocol": protocol, "strategies": BUILT_IN, "metrics": ["ndcg"], "update": "fold_in"}
    run(**spec, repeats=1)  # compiling leaves garbage of its own
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        run(**spec, seed=7)
        gc.collect()
        assert not [each for each in gc.garbage if isinstance(each, HOLDERS_OF_ARRAYS)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
