"""Sign-ups whose users may leave before the end."""

import polars as pl
from pytest import approx

from tests.cases import SIGNUP, audited, row, signup


def test_the_same_users_leave_in_every_arm_and_keep_what_they_answered():
    results, tables = audited(
        protocol=SIGNUP, strategies=["popularity", "random"], behaviour={"patience": 12}
    )
    lengths = tables["questions"].group_by("strategy", "user").len()
    assert lengths.group_by("user").agg(pl.col("len").n_unique())["len"].max() == 1
    finished = len(lengths.filter(strategy="random", len=5)) / results.data.users
    assert [cost.finish_rate for cost in results.costs] == approx([finished] * 2)
    assert 0.15 < finished < 0.45


def test_with_short_patience_and_lost_leavers_the_best_length_is_below_the_budget():
    behaviour = {"patience": 70, "leavers": "lost"}
    results = signup(strategies=["informative"], questions=20, behaviour=behaviour)
    (cost,) = results.costs
    assert 0 < cost.best_length < 20
    assert {harm.group for harm in results.harms} == {"active"}
    assert row(results).change_pct < 0 < row(results, round=cost.best_length).change_pct
    assert (results.recommendation.strategy, results.recommendation.length) == (
        "informative",
        cost.best_length,
    )


def test_the_share_who_finish_and_the_answer_rate_can_be_gated():
    long = {"type": "random", "name": "long", "questions": 15}
    gates = [
        {"strategy": "long", "against": "popularity", "metric": m}
        for m in ("finish_rate", "answer_rate")
    ]
    results = signup(strategies=["popularity", long], behaviour={"patience": 60}, gates=gates)
    assert [gate.outcome for gate in results.gates] == ["fail", "fail"]
    assert results.gates[0].value == approx(results.costs[1].finish_rate, rel=1e-3)
    assert results.gates[1].reference_value == approx(results.costs[0].answer_rate, rel=1e-3)
