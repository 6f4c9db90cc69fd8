import pytest

from elicitlab.analysis.gates import Judge
from elicitlab.errors import Refusal
from elicitlab.experiment import apply_gates, run_locally
from elicitlab.results import Reference, Sample
from elicitlab.spec import Gate
from elicitlab.turns import Answer
from tests.cases import run, small


def judged(values, min_gain_pct, *, metric="ndcg", looks=(3,)):
    cell = {"strategy": "mine", "group": "active", "metric": metric, "effect": "learning"}
    own = Reference(spec={}, samples=[Sample(**cell, values=values, baselines=[100] * len(values))])
    gate = Gate(**cell, min_gain_pct=min_gain_pct)
    return Judge(own, {"mine": 1}, looks).rule(gate, None)[0]


def gate(**more):
    return {"strategy": "popularity", "min_gain_pct": 0, **more}


def against(reference):
    return [gate(against={"results": reference and reference.model_dump(mode="json")})]


@pytest.mark.parametrize(("bar", "outcome"), [(-0.5, "pass"), (1, "inconclusive"), (4.5, "fail")])
def test_the_whole_interval_decides(bar, outcome):
    assert judged([101, 102, 103], bar).outcome == outcome  # the interval is −0.48 to 4.48


def test_for_an_error_lower_is_better():
    assert judged([90, 91, 92], 5, metric="mae").outcome == "pass"


def test_looks_share_the_five_percent():
    result = judged([101, 102, 103], -0.5, looks=(3, 6))
    assert (result.outcome, result.confidence) == ("inconclusive", 0.975)


def test_the_estimate_of_repeats_is_what_would_decide():
    assert judged([101, 102, 103], 1).repeats_needed == 7  # t is 2.45 < √7, and at six 2.57 > √6


def test_a_strategy_against_itself_passes_a_gate_at_0():
    results = run(
        strategies=["popularity", {"type": "popularity", "name": "twin"}],
        gates=[gate(against="twin")],
    )
    assert (results.verdict, results.gates[0].gain_pct, results.repeats) == ("pass", 0, 2)


def test_an_arm_that_elicits_nothing_fails():
    lenient = gate(strategy="external", min_gain_pct=-50)
    results = run(strategies=["external"], gates=[lenient], answer=lambda _: Answer(questions={}))
    assert (results.verdict, results.gates[0].gain_pct) == ("fail", 0)


def test_repeats_double_while_a_gate_is_undecided():
    results = run(gates=[gate()], max_repeats=7, metrics=["precision"])
    assert (results.verdict, results.repeats) == ("inconclusive", 7)
    assert results.gates[0].confidence == 1 - 0.05 / 3
    assert results.rows == run(repeats=7, metrics=["precision"]).rows


def test_a_failed_gate_ends_the_doubling():
    results = run(gates=[gate(), gate(min_gain_pct=1e6)])
    assert (results.verdict, results.repeats) == ("fail", 2)


def test_an_informational_gate_has_no_say():
    results = run(gates=[gate(min_gain_pct=1e6, informational=True), gate(min_gain_pct=-1e6)])
    assert (results.gates[0].outcome, results.verdict) == ("fail", "pass")


def test_no_gates_give_no_verdict():
    assert run().verdict is None


def test_an_earlier_result_may_have_another_recommender_and_is_pinned_in_the_spec():
    assert run(gates=against(run())).gates[0].gain_pct == 0
    results = run(gates=against(run(recommender="sgd")))
    assert results.gates[0].gain_pct != 0
    assert results.gates[0].confidence == 0.95  # it has no more repeats, so there is one look
    pinned = results.spec["gates"][0]["against"]["results"]
    assert "gates" not in pinned["spec"]  # or each run would hold all runs before it
    assert {sample["metric"] for sample in pinned["samples"]} == {"ndcg"}
    assert run_locally(results.spec, small()).gates == results.gates


@pytest.mark.parametrize(
    ("earlier", "cause"),
    [
        (None, "was not found"),
        ({"seed": 1}, "`seed` (1 there, 0 here)"),
        ({"protocol": {"type": "holdout", "min_ratings": 12}}, "`protocol.min_ratings` (12 there"),
        ({"metrics": ["mrr"]}, "has no `ndcg` for 'popularity'"),
    ],
)
def test_a_missing_or_mismatched_reference_is_inconclusive_at_once(earlier, cause):
    results = run(gates=against(earlier and run(**earlier)))
    assert (results.verdict, results.repeats) == ("inconclusive", 2)
    assert cause in results.gates[0].message


def test_gates_apply_to_a_finished_experiment():
    results, rule = run(max_repeats=2), gate(min_gain_pct=-1e4)
    assert apply_gates(results, [Gate(**rule)]) == run(max_repeats=2, gates=[rule]).gates
    with pytest.raises(Refusal, match="did you mean 'popularity'"):
        apply_gates(results, [Gate(**gate(strategy="popular"))])
