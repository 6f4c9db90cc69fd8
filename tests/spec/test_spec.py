import jsonschema_rs
import pytest
from pydantic import ValidationError

from elicitlab.catalogue import catalogue
from elicitlab.errors import dotted
from elicitlab.spec import Spec
from tests.cases import BUILT_IN, prepared

MANY = {"tune": list(range(1, 101))}


def nested(depth):
    return {"type": "voting", "members": [nested(depth - 1)]} if depth else "random"


@pytest.mark.parametrize(
    ("spec", "place", "words"),
    [
        ({"repeat": 3}, "", "unknown key 'repeat'; did you mean 'repeats'?"),
        ({"strategies": ["Popularity"]}, "strategies.0", "did you mean 'popularity'?"),
        ({"strategies": []}, "strategies", "at least one"),
        ({"strategies": [7]}, "strategies.0", "as a name"),
        ({"strategies": ["random", "random"]}, "strategies", "its own `name`"),
        ({"strategies": [{"type": "random", "name": "baseline"}]}, "strategies", "asks nothing"),
        (
            {"strategies": [{"type": "voting", "members": ["randon"]}]},
            "strategies.0.members.0",
            "'random'",
        ),
        ({"strategies": [nested(50)]}, "strategies.0", "nested too deeply"),
        ({"recommender": {"type": "als", "factor": 3}}, "recommender", "did you mean 'factors'?"),
        ({"recommender": {"type": "als", "factors": {"tune": [4, 0]}}}, "recommender.factors", "1"),
        ({"recommender": {"type": "als", "factors": {"tune": []}}}, "recommender", "[numbers]"),
        ({"recommender": {"type": "als", "factors": MANY, "alpha": MANY}}, "recommender", "10,000"),
        ({"recommender": {"type": "als", "alpha": float("nan")}}, "recommender.alpha", "finite"),
        ({"protocol": "weekly"}, "protocol", "choose from holdout, new_items, signup, temporal"),
        (
            {"protocol": {"type": "holdout", "known_count": 1, "known_fraction": 0.5}},
            "protocol",
            "both",
        ),
        ({"protocol": {"type": "holdout", "rounds": {"sweep": [1, 2]}}}, "", "sweep over one"),
        ({"metrics": ["ndgc"]}, "metrics.0", "did you mean 'ndcg'?"),
        ({"segments": {"profile_size": [20, 10]}}, "segments.profile_size", "above the one before"),
        ({"max_repeats": 2}, "", "at least `repeats`"),
        (
            {"gates": [{"strategy": "a", "min_gain_pct": 0, "group": "respondents"}]},
            "gates.0.group",
            "'active'",
        ),
    ],
)
def test_a_mistake_is_named_with_its_place(spec, place, words):
    with pytest.raises(ValidationError) as raised:
        Spec.model_validate({"dataset": "d", "strategies": ["random"], **spec})
    error = raised.value.errors()[0]
    assert dotted(error["loc"]) == place
    assert words in error["msg"]


def test_a_filled_in_spec_fits_the_published_schema_and_parses_back():
    spec = prepared(
        protocol={"type": "holdout", "known_count": 2},
        recommender={"type": "sgd", "factors": {"tune": [2, 4]}},
        strategies=[
            *BUILT_IN,
            "external",
            {"type": "fixed", "items": [1]},
            {"type": "chain", "members": ["random"]},
        ],
        gates=[
            {"strategy": "random", "min_gain_pct": 0, "against": {"labels": {"branch": "main"}}}
        ],
    )
    jsonschema_rs.validate(Spec.model_json_schema(), spec.model_dump(mode="json"))
    assert Spec.model_validate_json(spec.model_dump_json()) == spec


def test_everything_in_the_catalogue_describes_itself():
    for _, entries in catalogue():
        for entry in entries:
            assert entry.description
            assert all(schema["description"] for schema in entry.parameters.values())


@pytest.mark.parametrize("given", [{"repeats": True}, {"behaviour": {"patience": True}}])
def test_true_is_no_number(given):
    with pytest.raises(ValueError, match="give a number, not `true`"):
        Spec.model_validate({"dataset": "any", "strategies": ["random"], **given})
