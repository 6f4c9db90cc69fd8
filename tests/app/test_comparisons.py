import pytest


def compare(http, a, b):
    return http.post("/v1/comparisons", json={"a": a, "b": b})


def lead(comparison):
    wanted = {"metric": "ndcg", "effect": "learning", "segment": None}
    return [each for each in comparison["differences"] if wanted.items() <= each.items()]


def test_two_lone_arms_differ_as_they_do_within_one_experiment(team):
    a, b = (team.run(strategies=[name], labels={"try": name}) for name in ("random", "popularity"))
    comparison = compare(team, a, b).json()
    (across,) = lead(comparison)
    gate = {"strategy": "popularity", "against": "random", "metric": "ndcg", "min_gain_pct": 0}
    judged = team.json("POST", f"/experiments/{team.run()}/gates", json={"gates": [gate]})
    (within,) = judged["gates"]
    assert across["ci_low"] < across["gain_pct"] < across["ci_high"]
    assert across["gain_pct"] == pytest.approx(within["gain_pct"])
    assert (comparison["a"]["id"], comparison["b"]["labels"]) == (a, {"try": "popularity"})
    keys = {each["key"] for each in comparison["spec_differences"]}
    assert keys == {"strategies.random", "strategies.popularity"}

    files = (team.json("GET", f"/experiments/{id}/results") for id in (a, b))
    assert compare(team, *files).json() == comparison


def test_other_splits_give_no_interval_and_say_why(team):
    comparison = compare(team, team.run(), team.run(seed=1)).json()
    assert "`seed`" in comparison["unpaired_because"]
    assert comparison["spec_differences"] == [{"key": "seed", "a": 0, "b": 1}]
    assert len(lead(comparison)) == 2
    assert all(each["gain_pct"] and each["ci_low"] is None for each in lead(comparison))


def test_what_has_no_results_is_refused(team):
    done, waiting = team.run(), team.submit(strategies=["external"])
    replies = [compare(team, done, other) for other in (waiting, "exp_0", {"spec": {}}, 7)]
    assert [reply.status_code for reply in replies] == [409, 404, 422, 422]


def test_any_token_of_the_project_may_compare_and_no_other(admin, team):
    done = team.run()
    assert compare(admin.as_member(admin.new_project()), done, done).status_code == 404
    assert compare(admin.as_member(team.project, "read"), done, done).status_code == 200


def test_samples_of_uneven_length_are_refused(team):
    cell = {"strategy": "a", "group": "active", "metric": "ndcg", "effect": "learning"}
    sample = cell | {"values": [1, 1], "baselines": [1, 1], "batches": [[1, 1], [1]]}
    side = {"spec": {}, "samples": [sample]}
    reply = team.post("/v1/comparisons", json={"a": side, "b": side})
    assert reply.status_code == 422 and "differ in length" in reply.text
