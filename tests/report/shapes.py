"""Results of every shape, from the real engine."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

import polars as pl
from rich.console import Console

from elicitlab.analysis.conclusions import Evidence
from elicitlab.data.sample import sample
from elicitlab.report import to_terminal
from elicitlab.results import Origin
from tests.cases import TEMPORAL, plays, run, small

AWKWARD = [
    "</script><img src=x onerror=alert(1)>",
    "=1+1",
    "a|b \\| `c` **d** [e](f) @team",
    "[bold red]{} &amp; ]]> __proto__",
]
THREE = ["popularity", "highest_predicted", "random"]
FEW = ["precision", "recall", "ndcg", "gini"]
TUNED = {"tune": [2, 4]}
DECIDING = {"group": "active", "segment": None, "metric": "ndcg", "effect": "learning"}
ORIGIN = Origin(
    id="exp_1",
    created_at=datetime(2026, 3, 1, 9, 30, tzinfo=UTC),
    dataset_name="my ../shop",
    labels={"branch": "main"},
)


def awkwardly_titled(dataset):
    return replace(dataset, items=dataset.items.with_columns(title=AWKWARD[0] + pl.col("title")))


@cache
def larger():
    """Enough users for questions to gain. The attribute's values look like profile segments."""
    dataset = sample(400, 100, 40)
    land = pl.when(pl.int_range(pl.len()) % 2 == 0).then(pl.lit("1-20 x")).otherwise(pl.lit("=y"))
    return replace(dataset, users=dataset.users.with_columns(land=land))


def _signup(**spec):
    return run(larger(), protocol="signup", metrics=["ndcg"], **{"questions": 3} | spec)


def _awkward():
    return run(
        awkwardly_titled(small()),
        strategies=[{"type": "random", "name": name, "seed": n} for n, name in enumerate(AWKWARD)],
        metrics=["precision"],
        labels={AWKWARD[1]: AWKWARD[0]},
        max_repeats=2,
        gates=[
            *({"strategy": name, "min_gain_pct": -1000} for name in AWKWARD),
            {"strategy": AWKWARD[1], "min_gain_pct": 0, "against": {"labels": {"a": AWKWARD[0]}}},
        ],
    )


SHAPES = {
    "holdout": lambda: run(strategies=THREE, repeats=4, metrics=FEW),
    "one repeat": lambda: run(repeats=1),
    "implicit": lambda: run(plays(), metrics=["precision"]),
    "tuned rounds": lambda: run(
        protocol={"type": "holdout", "rounds": 2},
        recommender={"type": "als", "factors": TUNED, "alpha": TUNED},
        strategies=["random", {"type": "binary_predicted", "factors": TUNED}],
        segments={"rating_variance": True, "profile_diversity": True},
        metrics=["precision", "gini"],
        tuning={"repeats": 1},
    ),
    "temporal": lambda: run(protocol=TEMPORAL, strategies=["random", "switching"]),
    "questions": lambda: run(strategies=THREE, questions={"sweep": [2, 5, 10]}, metrics=["ndcg"]),
    "active fraction": lambda: run(
        protocol={"type": "holdout", "active_fraction": {"sweep": [0.2, 0.5]}}, metrics=["ndcg"]
    ),
    "signup": lambda: _signup(
        strategies=[
            "popularity",
            {"type": "popularity", "name": "grid", "ask": {"kind": "pick", "shown": 8}},
            {"type": "popularity", "name": "genres", "ask": "tags"},
        ],
        segments={"attributes": ["land"]},
    ),
    "patience": lambda: _signup(questions=12, behaviour={"patience": 35, "leavers": "lost"}),
    "recommenders": lambda: _signup(
        recommender={
            "sweep": ["linear", {"type": "linear", "name": "knowing", "attributes": ["land"]}]
        }
    ),
    "new items": lambda: run(protocol="new_items", questions=3, metrics=["ndcg"]),
    "awkward": _awkward,
}


@cache
def shape(name):
    return _undefined(shape("holdout")) if name == "undefined" else SHAPES[name]()


def _undefined(results):
    blank = dict.fromkeys(["baseline", "value", "change_pct", "ci_low", "ci_high", "p_value"])
    return concluded(changed(results, "rows", blank))


EVERY_SHAPE = [*SHAPES, "undefined"]


def changed(results, part, update, **where):
    """The results with `update` applied to the records of `part` that match."""
    records = [
        record.model_copy(update=update)
        if all(getattr(record, key) == value for key, value in where.items())
        else record
        for record in getattr(results, part)
    ]
    return results.model_copy(update={part: records})


def figure(change, half=0.1, p=1e-9):
    """A row's figures, for a change in percent."""
    ends = {"ci_low": change - half, "ci_high": change + half, "p_value": p}
    return {"baseline": 0.2, "value": 0.2 + change / 500, "change_pct": change, **ends}


def concluded(results):
    """With the conclusions that follow from its rows and comparisons."""
    rounds = results.leaders[-1].last_round if results.leaders else 1
    given = results.arms, results.sweep, results.metrics, results.lead_metric
    evidence = Evidence(*given, results.rows, results.comparisons, rounds)
    return results.model_copy(update=evidence.conclusions())


def printed(results, width=80, questionnaire=None):
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(to_terminal(results, questionnaire))
    return capture.get()


def said(results):
    return " ".join(printed(results).split())
