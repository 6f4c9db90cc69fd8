"""A stored unit or a gate's reference is trusted if its engine version matches.

So if a figure or a default has moved, either that is a fault, or `ENGINE_VERSION` must go up. After
raising it, or after adding a part, run `python -m tests.simulation.test_version`.
"""

import json
from pathlib import Path

import pytest
from pydantic import Field

from elicitlab.catalogue import catalogue
from elicitlab.metrics import METRICS
from elicitlab.models import RECOMMENDERS
from elicitlab.models.als import Als
from elicitlab.questions import KINDS
from elicitlab.simulation import ENGINE_VERSION, Unit
from tests.cases import BUILT_IN, HOLDOUT, MODELS, SIGNUP, TEMPORAL, first_unit, prepared, row, run

PINS = Path(__file__).with_name("pinned.json")
_CHAIN = {"type": "chain", "members": [{"type": "popularity", "ask": "tags"}, "adaptive"]}
_STRATEGIES = [*BUILT_IN, {"type": "fixed", "items": ["3", "1", "2"]}]
_KINDS = [{"type": "informative", "name": kind, "ask": kind} for kind in KINDS.classes]
EXPERIMENTS = {
    "strategies, holdout": {"strategies": _STRATEGIES},
    "strategies, signup": {"protocol": SIGNUP, "strategies": [*_STRATEGIES, _CHAIN]},
    "kinds": {"protocol": SIGNUP, "strategies": _KINDS, "behaviour": {"patience": 30}},
    "metrics": {"recommender": "sgd", "metrics": list(METRICS)},
    "temporal": {"protocol": TEMPORAL},
    "new items": {"protocol": {"type": "new_items", "max_per_user": 8}},
    **{
        f"recommenders, {name}": {"recommender": {"sweep": MODELS}, **spec}
        for name, spec in {
            "retrain": {"protocol": HOLDOUT},
            "fold in": {"update": "fold_in"},
            "signup": {"protocol": SIGNUP},
        }.items()
    },
}


def figures(experiment):
    results = run(**{"repeats": 1, "metrics": ["ndcg", "efd_all"]} | EXPERIMENTS[experiment])
    return {
        cost.strategy: [
            round(cost.answers, 1),
            *(
                float(f"{row(results, strategy=cost.strategy, metric=m.name).value:.6g}")
                for m in results.metrics
            ),
        ]
        for cost in results.costs
    }


def defaults():
    return {
        f"{family}.{entry.name}.{name}": schema.get("default")
        for family, entries in catalogue()
        for entry in entries
        for name, schema in entry.parameters.items()
    }


@pytest.fixture(scope="module")
def pinned():
    pins = json.loads(PINS.read_text())
    assert pins["engine_version"] == ENGINE_VERSION
    return pins


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_the_figures_are_those_of_this_version(pinned, experiment):
    # Another kind of processor may differ in the last digits.
    expected = {arm: pytest.approx(each, rel=2e-4) for arm, each in pinned[experiment].items()}
    assert figures(experiment) == expected


def test_the_defaults_are_those_of_this_version(pinned):
    """A unit's key leaves them out. A new parameter is no change, if its default does nothing."""
    assert pinned["defaults"].items() <= defaults().items()


def test_a_new_parameter_with_a_default_changes_no_key(monkeypatch):
    unit = first_unit(prepared(recommender="als"))
    stored = unit.model_dump_json()

    class Later(Als):
        momentum: float = Field(0)

    monkeypatch.setitem(RECOMMENDERS.classes, "als", Later)
    assert Unit.model_validate_json(stored).key == unit.key
    assert unit.changed(recommender=Later(momentum=1)).key != unit.key


if __name__ == "__main__":
    pins = {"engine_version": ENGINE_VERSION, "defaults": defaults()}
    pins |= {experiment: figures(experiment) for experiment in EXPERIMENTS}
    lines = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in pins.items())
    PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
