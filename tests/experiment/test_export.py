"""What is exported is what was evaluated."""

import json
import subprocess
from dataclasses import replace
from functools import cache
from inspect import getmodule
from pathlib import Path
from unittest.mock import patch

import jsonschema_rs
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from elicitlab.data.sample import sample
from elicitlab.experiment import export
from elicitlab.protocols.scenario import ALWAYS, Scenario, only
from elicitlab.questionnaire import Questionnaire
from elicitlab.simulation import Unit
from tests.cases import SIGNUP, audited, first_unit, prepared, run
from tests.servers import program

ROOT = Path(__file__).parents[2]
READER = ROOT / "examples/reader/questionnaire.mjs"
TRAINING_USERS = 500
GRID = {"kind": "pick", "shown": 8, "at_most": 3}
CASES = {
    "list": {"strategies": ["informative"]},
    "tree": {"strategies": [{"type": "adaptive", "paths": 30}]},
    "grid": {"strategies": [{"type": "adaptive", "ask": GRID, "questions": 2}]},
    "pairs": {"strategies": [{"type": "adaptive", "ask": "pair"}]},
    "published tree": {
        "strategies": ["decision_tree"],
        "recommender": {"type": "linear", "dont_know": "ignore"},
    },
    "tags and grid": {
        "strategies": [
            {
                "type": "chain",
                "members": [
                    {"type": "popularity", "ask": "tags"},
                    {"type": "adaptive", "ask": GRID},
                ],
            }
        ]
    },
    "two lists": {
        "strategies": [
            {"type": "chain", "members": ["popularity", {"type": "entropy0", "ask": GRID}]}
        ]
    },
    "factors": {"strategies": ["popularity"], "recommender": {"type": "als", "factors": 6}},
    "attributes": {
        "strategies": ["popularity"],
        "recommender": {"type": "linear", "attributes": ["age", "land"]},
    },
}


@cache
def everyone():
    dataset, place = sample(560, 60, 70), pl.int_range(pl.len())
    land = pl.when(place % 7 > 0).then((place % 40 % 23 // 2).cast(pl.String))
    return replace(dataset, users=dataset.users.with_columns(age=place % 50 + 0.0, land=land))


def with_later_users_new(unit, dataset):
    population = unit.protocol.population(dataset)
    new, ratings = np.arange(len(dataset.users)) >= TRAINING_USERS, population.ratings
    tested = new[ratings.users] & (np.arange(len(ratings)) % 5 == 0)
    hidden, listed = new[ratings.users] & ~tested, np.zeros(ratings.n_items, np.int16)
    known = only(~new[ratings.users], 0)
    return Scenario(
        population, 1, known, hidden, only(tested, ALWAYS), only(new, 1), listed, is_signup=True
    )


def spec_of(case):
    return {
        "protocol": SIGNUP | {"min_ratings": 2, "split": "time"},
        "metrics": ["ndcg"],
        **CASES[case],
    }


@cache
def exported(case):
    """Fitted on the earlier users alone."""
    spec = prepared(everyone(), **spec_of(case))
    unit = first_unit(spec)
    population = unit.protocol.population(everyone())
    earlier = population.where(population.ratings.users < TRAINING_USERS)
    with patch.object(getmodule(export), "population_of", return_value=earlier):
        return export(spec.arms[0].name, [unit], everyone()).model_dump(mode="json")


@cache
def live(case, replayed=False):
    """The later users' interviews, after training on the earlier ones."""
    file = exported(case) | {"fitted_on": []}  # its users are here, though not tested
    spec = spec_of(case) | ({"strategies": [{"type": "fixed", "file": file}]} if replayed else {})
    with patch.object(Unit, "scenario", with_later_users_new):
        results, tables = audited(everyone(), **spec)
    assert results.arms[0].exportable
    last = tables["lists"].filter(
        effect="total", round=results.costs[0].screens, strategy=results.arms[0].name
    )
    return tables["responses"].drop("strategy"), last.drop("strategy")


@pytest.mark.parametrize("case", CASES)
def test_replayed_on_other_users_it_asks_and_recommends_as_the_live_policy(case):
    for replayed, expected in zip(live(case, replayed=True), live(case), strict=True):
        assert_frame_equal(replayed, expected)


@pytest.mark.parametrize("case", CASES)
def test_the_javascript_reader_agrees_with_the_engine(case, tmp_path):
    responses, lists = live(case)
    users = [
        {
            "attributes": everyone().users.filter(user=user).row(0, named=True),
            "answers": dict(own.filter(pl.col("response") != "unknown")["item", "response"].rows()),
            "screens": own.group_by("screen", maintain_order=True).agg("item")["item"].to_list(),
            "list": lists.filter(user=user)["item"].to_list(),
        }
        for (user,), own in responses.group_by("user")
    ]
    (tmp_path / "given.json").write_text(json.dumps([exported(case), users]))
    script = f"""
        import {{ readFileSync }} from "node:fs";
        import {{ nextScreen, recommend }} from "{READER.as_uri()}";
        const [file, users] = JSON.parse(readFileSync("given.json"));
        console.log(JSON.stringify(users.map(({{ answers, attributes }}) => {{
            const history = [];
            for (let s; (s = nextScreen(file, history)); ) {{
                const own = Object.entries(answers).filter(([id]) => s.shown.includes(id));
                history.push({{ ...s, answers: Object.fromEntries(own) }});
            }}
            return [history.map((s) => s.shown), recommend(file, history, 10, attributes)];
        }})));
    """
    printed = subprocess.check_output(
        [program("node"), "--input-type=module", "-e", script], cwd=tmp_path
    )
    assert json.loads(printed) == [[user["screens"], user["list"]] for user in users]


@pytest.mark.parametrize(
    "answers", ['{"1": "like"}', '{"1": 5}', '{"2": "liked"}', '["1"]', "null"]
)
def test_the_javascript_reader_refuses_answers_that_it_would_ignore(answers):
    script = f"""
        import {{ nextScreen }} from "{READER.as_uri()}";
        nextScreen({{ stages: [] }}, [{{ shown: ["1"], answers: {answers} }}]);
    """
    command = [program("node"), "--input-type=module", "-e", script]
    assert 'must map ids of ["1"]' in subprocess.run(command, capture_output=True, text=True).stderr


def test_a_trees_cap_holds_and_its_branches_are_used():
    (stage,) = exported("tree")["stages"]
    assert 15 < sum(not node["next"] for node in stage["nodes"]) <= 30
    assert live("tree")[0].filter(screen=5)["item"].n_unique() > 3


def test_it_fits_the_published_schema_and_has_titles():
    schema = json.loads((ROOT / "docs/questionnaire.schema.json").read_text())
    assert schema == Questionnaire.model_json_schema(), "run `make docs`"
    jsonschema_rs.validate(schema, document := exported("tags and grid"))
    assert document["titles"][document["stages"][1]["nodes"][-1]["ask"][0]].startswith("Synthetic")


def test_only_lists_and_trees_are_exportable():
    after_a_tree = {"type": "chain", "members": ["adaptive", "popularity"]}
    results = run(
        protocol=SIGNUP, strategies=["helf", "random", "highest_predicted", after_a_tree], repeats=1
    )
    assert [arm.exportable for arm in results.arms] == [True, False, False, False]
