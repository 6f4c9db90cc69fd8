import pytest

from elicitlab.experiment import LocalRunner, run_experiment
from elicitlab.protocols.signup import Signup
from tests.cases import SIGNUP, prepared, small


@pytest.mark.parametrize("repeats", [1, 2, 3])
def test_units_follow_their_baselines_and_few_splits_are_made_twice(monkeypatch, repeats):
    spec = prepared(protocol=SIGNUP, strategies=["popularity", "random"], repeats=repeats)
    made, scenario, runner = [], Signup.scenario, LocalRunner(small())
    monkeypatch.setattr(Signup, "scenario", lambda *given: made.append(1) or scenario(*given))
    run_experiment(spec.changed(seed=repeats), small(), runner)
    units = list(runner.units.values())
    assert all(units.index(unit.baseline) < n for n, unit in enumerate(units) if unit.baseline)
    assert len(made) <= len({unit.split for unit in units}) + 1
    assert [unit.strategy for unit in units[:2]] == [None, None]
    assert units[0].repeat == repeats - 1  # so that no worker waits for it at the end
