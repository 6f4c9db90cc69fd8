"""From the form of a new experiment to a spec. Most fields are named by their path in the spec."""

import re
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json
from starlette.datastructures import ImmutableMultiDict

from elicitlab.errors import Refusal

Form = ImmutableMultiDict[str, Any]


@dataclass(frozen=True)
class Question:
    """What a person wants to find out. Each has a protocol, and strategies to begin with."""

    title: str
    wording: str
    strategies: tuple[str, ...]
    kinds: tuple[str, ...] = ()
    """The kinds of question that its protocol can ask, if there is a choice."""


QUESTIONS = {
    "signup": Question(
        "New users",
        "What should the sign-up ask?",
        ("popularity", "informative", "adaptive"),
        ("rate", "pick", "pair", "tags"),
    ),
    "holdout": Question(
        "Existing users",
        "What to ask those who have a profile?",
        ("popularity", "item_item", "steering"),
        ("rate", "pick"),
    ),
    "temporal": Question(
        "Week by week",
        "What pays over time? Needs timestamps.",
        ("popularity", "highest_predicted", "random"),
    ),
    "new_items": Question(
        "New items", "Whom to ask about a new item?", ("popularity", "informative", "random")
    ),
}
_VALUES = (
    "recommender",
    "repeats",
    "relevant_above",
    "behaviour.patience",
    "protocol.min_ratings",
    "protocol.split",
    "protocol.known_count",
    "protocol.max_per_user",
    "protocol.period_days",
    "protocol.periods",
    "protocol.warmup_periods",
    "protocol.window",
    "protocol.min_active_days",
)


def to_spec(form: Form) -> dict[str, Any]:
    """Without the dataset. A blank field leaves its default, and `Spec` does the checking."""
    spec: dict[str, Any] = {"protocol": {"type": form.get("question", "signup")}}
    spec["strategies"] = _todays_list(form) + _strategies(form)
    kinds = {one["ask"] for one in spec["strategies"] if isinstance(one, dict)}
    if kinds - {"rate"}:  # retraining, the default for existing users, takes only ratings
        spec["update"] = "fold_in"
    if numbers := [_typed(text) for text in _listed(form.get("questions", ""))]:
        spec["questions"] = {"sweep": numbers} if len(numbers) > 1 else numbers[0]
    for path in _VALUES:
        if text := form.get(path, "").strip():
            parent, _, key = path.rpartition(".")
            (spec.setdefault(parent, {}) if parent else spec)[key] = _typed(text)
    if attributes := form.getlist("segments"):
        spec["segments"] = {"attributes": attributes}
    if label := form.get("labels", "").strip():
        key, _, value = label.partition("=")
        if not (key and value):
            raise Refusal("write it as `key=value`, such as `branch=main`", field="labels")
        spec["labels"] = {key.strip(): value.strip()}
    return spec


def fields_of(form: Form) -> dict[str, str]:
    """The field of the form that gives each part of its spec."""
    paths = "dataset", "strategies", "questions", "segments", "labels", *_VALUES
    today = {"strategies.0": "today"} if _todays_list(form) else {}
    return {path: path for path in paths} | today


def _strategies(form: Form) -> list[Any]:
    """Each strategy with each kind of question."""
    return [
        name if kind == "rate" else {"type": name, "name": f"{name}_{kind}", "ask": kind}
        for kind in dict.fromkeys(form.getlist("kinds") or ["rate"])
        for name in dict.fromkeys(form.getlist("strategies"))
    ]


def _todays_list(form: Form) -> list[Any]:
    items, kind = _listed(form.get("today", "")), form.get("today_kind", "rate")
    return [{"type": "fixed", "name": "today", "items": items, "ask": kind}] if items else []


def _listed(text: str) -> list[str]:
    """One entry a line if there are several lines, since an id may hold a comma."""
    entries = re.split("\n" if "\n" in text.strip() else ",", text)
    return [entry.strip() for entry in entries if entry.strip()]


def _typed(text: str) -> Any:
    try:
        return from_json(text)
    except ValueError:
        return text
