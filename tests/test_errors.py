import pytest
from pydantic import ValidationError

from elicitlab.errors import Invalid
from elicitlab.spec import Spec

WINDOW = "give 'last' or 'first', or give a date, as in 2024-01-31"
EARLIER = {"strategy": "random", "against": {"labels": 1}}


@pytest.mark.parametrize(
    ("given", "faults"),
    [
        ({"questions": {"sweep": ["x"]}}, {"questions.sweep.0": "give a whole number"}),
        (
            {"strategies": "random"},
            {"strategies": "give a list, as in `[a, b]`, even of one entry"},
        ),
        ({"protocol": {"type": "temporal", "window": 1.5}}, {"protocol.window": WINDOW}),
        ({"behaviour": {"patience": 0}}, {"behaviour.patience": "give a number above 0"}),
        ({"labels": {"pr": 1}}, {"labels.pr": "give text; put a number in quotes"}),
        ({"labels": {"": "a"}}, {"labels.": "this may not be empty"}),
        ({"seed": -1, "cutoff": 1e4}, {"seed": "give 0 or more", "cutoff": "give 1000 or less"}),
        ({"dataset": "a\nb"}, {"dataset": "remove the control characters, such as line breaks"}),
        ({"sede": 1}, {"": "unknown key 'sede'; did you mean 'seed'?"}),
        (
            {"sede": 1, "cutof": 5, "metrics": ["ndgc"]},
            {
                "": "unknown key 'sede'; did you mean 'seed'? "
                "unknown key 'cutof'; did you mean 'cutoff'?",
                "metrics.0": "unknown metric 'ndgc'; did you mean 'ndcg'?",
            },
        ),
        (
            {"protocol": {"type": "signup", "fold": 3, "min_ratings": 1}},
            {
                "protocol": "unknown key 'fold'; did you mean 'folds'?",
                "protocol.min_ratings": "give 2 or more",
            },
        ),
        ({"gates": [{}]}, {"gates.0.strategy": "this is required"}),
        (
            {"gates": [EARLIER]},
            {"gates.0.against.labels": "give keys with values, as in `{key: value}`"},
        ),
    ],
)
def test_each_fault_has_its_field_and_a_plain_remedy(given, faults):
    with pytest.raises(ValidationError) as raised:
        Spec.model_validate({"dataset": "a", "strategies": ["random"], **given})
    assert Invalid(raised.value.errors()).faults == faults
