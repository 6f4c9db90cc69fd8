"""Estimates against measured peaks. `python -m benchmarks.memory` does so for whole processes."""

from functools import cache

import pytest

from elicitlab.data.sample import sample
from elicitlab.experiment import (
    LocalRunner,
    SpecLimits,
    dataset_bytes,
    estimate,
    export,
    export_resources,
)
from elicitlab.experiment.estimate import Estimator
from elicitlab.protocols import PROTOCOLS
from elicitlab.questions import KINDS
from elicitlab.simulation.unit import population_of
from tests.cases import BUILT_IN, MODELS, first_unit, prepared, run, small, with_peak_bytes

LIGHT = {"recommender": "popular", "metrics": ["ndcg"]}
SIGNUP = {"protocol": "signup", "recommender": "linear"}
HEAVY = {
    "sgd": {"factors": 512, "epochs": 1},
    "item_knn": {"neighbours": 300},
    "item_item": {"neighbours": 300},
    "voting": {"depth": 400, "members": ["popularity", "random", "entropy"]},
    "informative": {"candidates": 1000},
}
"""Parameters at which a part needs more than all else in its unit."""


def part(kind):
    return {"type": kind, **HEAVY.get(kind, {})}


CASES = {
    **{kind: {"strategies": [part(kind)]} for kind in BUILT_IN},
    **{kind: {"recommender": part(kind)} for kind in MODELS},
    **{kind: {"protocol": kind} for kind in PROTOCOLS.classes},
    **{k: SIGNUP | {"strategies": [{"type": "random", "ask": k}]} for k in KINDS.classes},
    "metrics": {"recommender": "sgd", "metrics": [], "cutoff": 40},
    "rounds": {"protocol": {"type": "holdout", "rounds": 20}, "cutoff": 30},
    "questions": {"strategies": ["random"], "questions": 500},
}


@cache
def data():
    return sample(1500, 1200, 30)


def assert_estimated_well(estimated, peak):
    estimated -= dataset_bytes(len(data().ratings))
    assert peak < estimated < 5 * peak + 30e6


@pytest.mark.parametrize("case", CASES)
def test_a_unit_takes_less_than_its_estimate_but_not_far_less(case):
    given = LIGHT | CASES[case]
    warm_up = given | {"protocol": "holdout"} if case == "temporal" else given
    unit = first_unit(prepared(**warm_up))
    LocalRunner(small())([unit.baseline, unit])  # loads the kernels
    unit = first_unit(spec := prepared(data(), **given))
    _, peak = with_peak_bytes(lambda: LocalRunner(data())([unit.baseline, unit]))
    assert_estimated_well(estimate(spec, data()).bytes, peak)


def test_an_export_takes_less_than_its_estimate_but_not_far_less():
    export("popularity", [first_unit(prepared(**SIGNUP))], small())  # loads the kernels
    units = [first_unit(prepared(data(), **SIGNUP, questions=100))]
    _, peak = with_peak_bytes(lambda: export("popularity", units, data()).model_dump_json())
    assert_estimated_well(export_resources(units, data()).bytes, peak)


@pytest.mark.parametrize("protocol", ["signup", "holdout", {"type": "holdout", "rounds": 3}])
def test_the_rows_of_the_results_are_known_before(protocol):
    spec = prepared(**LIGHT, protocol=protocol)
    scenario = first_unit(spec).scenario(small())
    actual = len(run(**LIGHT, protocol=protocol, repeats=1).rows)
    assert actual <= Estimator(spec, scenario).result_rows() <= 2.5 * actual


@pytest.mark.parametrize(
    ("users", "items", "ratings"), [(200_000, 85_000, 32_000_000), (50_000, 100_000, 5_000_000)]
)
def test_a_large_sign_up_study_is_within_the_default_limits(users, items, ratings):
    strategies = ["popularity", "random", "informative", "adaptive"]
    spec = prepared(protocol="signup", strategies=strategies, questions=10, repeats=4)
    protocol, new = spec.protocol.first, users // 3
    estimator = Estimator(spec, protocol.scenario(population_of(small(), protocol), 0))
    estimator.sizes = estimator.sizes.changed(
        users=users,
        items=items,
        ratings=ratings,
        known=2 * ratings // 3,
        asked=new,
        new=new,
        tested=new,
        tests=ratings // 15,
    )
    assert 1 < estimator.total().bytes / 2**30 < SpecLimits().memory_gb
