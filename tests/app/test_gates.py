"""How the service finds what a gate compares with."""

import pytest

MAIN = {"branch": "main"}
IMPOSSIBLE = {"strategy": "popularity", "min_gain_pct": 1e6}


def against(earlier):
    return [{"strategy": "popularity", "against": earlier, "min_gain_pct": 0}]


def ruling(http, earlier, **spec):
    return http.results(http.run(gates=against(earlier), **spec))["gates"][0]


@pytest.mark.parametrize("by", ["experiment", "labels", "results"])
def test_a_strategy_is_as_good_as_its_earlier_self(team, by):
    id = team.run(labels=MAIN)
    gate = ruling(team, {by: {"experiment": id, "labels": MAIN, "results": team.results(id)}[by]})
    assert (gate["outcome"], gate["gain_pct"]) == ("pass", 0)


def test_labels_find_the_newest_whose_gates_did_not_fail(team):
    team.run(labels=MAIN, seed=1)
    team.run(labels=MAIN, seed=2)
    assert team.status(team.run(labels=MAIN, seed=3, gates=[IMPOSSIBLE]))["verdict"] == "fail"
    assert "`seed` (2 there, 0 here)" in ruling(team, {"labels": MAIN})["message"]


def test_another_projects_experiment_is_not_found(team, admin):
    other = admin.as_member(admin.new_project())
    other.upload()
    id = other.run(labels=MAIN)
    for earlier in {"experiment": id}, {"labels": MAIN}:
        assert "was not found" in ruling(team, earlier)["message"]


def test_gates_apply_to_a_finished_experiment_and_change_nothing(team):
    id = team.run(labels=MAIN)
    before, path = team.results(id), f"/experiments/{id}/gates"
    assert team.json("POST", path, json={"gates": [IMPOSSIBLE]})["verdict"] == "fail"
    assert (team.results(id), team.status(id)["verdict"]) == (before, None)
    itself = team.json("POST", path, json={"gates": against({"labels": MAIN})})
    assert itself["verdict"] == "inconclusive"


def test_a_stored_spec_gives_its_verdict_again_after_a_newer_run_took_the_label(team):
    first = team.run(labels=MAIN)
    gated = team.results(team.run(gates=against({"labels": MAIN})))
    team.run(labels=MAIN, seed=1)
    assert ruling(team, {"labels": MAIN})["outcome"] == "inconclusive"
    again = team.results(team.run(**gated["spec"]))
    assert (again["gates"], again["verdict"]) == (gated["gates"], "pass")
    assert again["gates"][0]["reference"]["id"] == first
