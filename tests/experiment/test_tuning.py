import pytest

from elicitlab.experiment import LocalRunner, count_units, run_experiment, run_locally
from elicitlab.models.als import Als
from tests.cases import HOLDOUT, TEMPORAL, figures, prepared, row, run, small

TUNED = {
    "recommender": {"type": "als", "factors": {"tune": [30, 4, 1]}},
    "strategies": ["highest_predicted", {"type": "binary_predicted", "factors": {"tune": [2, 6]}}],
    "tuning": {"repeats": 2},
    "metrics": ["precision"],
    "repeats": 2,
}


def test_the_best_value_on_the_curve_is_chosen_and_shown_for_each_repeat():
    results = run(**TUNED)
    assert [(t.strategy, t.repeat) for t in results.tuning] == [
        (strategy, repeat) for strategy in (None, "binary_predicted") for repeat in (0, 1)
    ]
    for tuning in results.tuning:
        assert tuning.chosen == max(tuning.curve, key=lambda trial: trial.value).parameters
    chosen = [tuning.chosen["factors"] for tuning in results.tuning[:2]]
    assert results.spec["recommender"]["factors"] == {"tune": [30, 4, 1], "chosen": chosen}


def test_the_chosen_value_is_the_one_that_runs():
    tuned = run(recommender=TUNED["recommender"], repeats=1)
    assert tuned.tuning[0].chosen != {"factors": 30}
    assert tuned.rows == run(recommender={"type": "als", **tuned.tuning[0].chosen}, repeats=1).rows


def test_an_error_is_tuned_downwards():
    recommender = {"type": "sgd", "epochs": {"tune": [1, 20]}, "factors": {"tune": [2, 4]}}
    (tuning,) = run(protocol=TEMPORAL, recommender=recommender, repeats=1).tuning
    assert len(tuning.curve) == 4
    assert tuning.chosen == min(tuning.curve, key=lambda trial: trial.value).parameters


def test_a_members_parameter_can_be_tuned():
    voting = {
        "type": "voting",
        "members": ["popularity", {"type": "random", "seed": {"tune": [1, 2]}}],
    }
    assert list(run(strategies=[voting], repeats=1).tuning[0].chosen) == ["members.1.seed"]


def test_no_fit_is_done_twice_and_the_units_are_counted_beforehand(monkeypatch):
    fits, factorise = [], Als.factorise

    def recorded(als, known, seed):
        fits.append((als, seed, known.implicit, known.items.tobytes()))
        return factorise(als, known, seed)

    monkeypatch.setattr(Als, "factorise", recorded)
    spec, runner = prepared(**TUNED), LocalRunner(small())
    run_experiment(spec, small(), runner)
    assert len(set(fits)) == len(fits) > len(runner.finished) == count_units(spec, 2)


def test_the_spec_in_the_results_gives_the_same_results_again():
    results = run(**TUNED, gates=[{"strategy": "highest_predicted", "min_gain_pct": -1e4}])
    again = run_locally(results.spec, small())
    assert (figures(again), again.spec) == (figures(results), results.spec)


@pytest.mark.parametrize(
    ("swept", "single", "arm", "pairs"),
    [
        ({"questions": {"sweep": [2, 6]}}, {"questions": 6}, "popularity@6", 4),
        (
            {"protocol": HOLDOUT | {"active_fraction": {"sweep": [0.2, 0.6]}}},
            {"protocol": HOLDOUT | {"active_fraction": 0.6}},
            "popularity@0.6",
            2,
        ),
    ],
)
def test_each_value_of_a_sweep_is_the_experiment_with_that_value(swept, single, arm, pairs):
    results = run(**swept, strategies=["popularity", "random"], metrics=["ndcg"])
    expected = row(run(**single, metrics=["ndcg"])).model_copy(update={"strategy": arm})
    assert row(results, strategy=arm) == expected
    assert len({(c.strategy, c.against) for c in results.comparisons}) == pairs
