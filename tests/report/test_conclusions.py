"""What is concluded and how it is worded, given figures that are set for the case."""

import re

import pytest

from tests.report.shapes import DECIDING, changed, concluded, figure, said, shape


@pytest.fixture
def flat():
    """Nothing is significant."""
    results = changed(shape("holdout"), "rows", figure(0.1, half=1, p=0.9))
    return changed(results, "comparisons", {"winner": None})


def gaining(results, **figures):
    for strategy, update in figures.items():
        results = changed(results, "rows", update, strategy=strategy, **DECIDING)
    return results


def told(results):
    return said(concluded(results))


def test_a_winner_comes_with_its_values_and_its_interval(flat):
    results = gaining(flat, popularity=figure(5, half=1), random=figure(2))
    results = changed(results, "comparisons", {"winner": "popularity"}, strategy="popularity")
    assert (
        "Ship popularity. Recommendation quality (ndcg) for simulated active users goes from "
        "0.2000 without questions to 0.2100: a gain of 5.00% (95% interval +4.00% to +6.00%). It "
        "beats asking nothing and every rival"
    ) in told(results)


def test_a_rival_that_gains_and_is_not_beaten_ties(flat):
    text = told(gaining(flat, popularity=figure(5), random=figure(4)))
    assert "Ship popularity or random: this run cannot tell them apart." in text


def test_a_large_gain_is_not_passed_over_for_a_small_and_steady_one(flat):
    results = concluded(gaining(flat, popularity=figure(9, half=8, p=0.03), random=figure(1)))
    assert (results.recommendation.strategy, results.recommendation.ties) == (
        "popularity",
        ["random"],
    )


def test_a_higher_score_that_may_be_chance_is_explained(flat):
    text = told(gaining(flat, popularity=figure(9, half=20, p=0.4), random=figure(1)))
    assert "Ship random." in text and "what scores higher is not shown to gain" in text


def test_the_best_of_three_must_survive_correction(flat):
    text = told(gaining(flat, popularity=figure(5, p=0.03)))
    assert "Ask nothing for now" in text and "best of 3 must pass a stricter test" in text
    assert "stricter" not in told(flat)


def test_the_least_harmful_strategy_is_no_winner(flat):
    text = told(gaining(changed(flat, "rows", figure(-19), **DECIDING), popularity=figure(-12)))
    assert "Ask nothing: every strategy does harm. With popularity" in text
    assert "a loss of 12.0%" in text and text.count(" harms") == 3


def test_a_lower_error_is_a_gain():
    results = changed(shape("temporal"), "rows", figure(2), metric="mae")
    text = told(changed(results, "rows", figure(-1), metric="mae", strategy="switching"))
    assert "Ship switching. Prediction error (mae)" in text and "a gain of 1.00%" in text
    assert re.search(r"random +█+│ -2.00% .* harms", text)


def test_who_leads_early_and_late():
    results = changed(shape("temporal"), "rows", figure(-1), metric="mae")
    results = changed(results, "rows", figure(-5), strategy="random", round=1)
    results = changed(results, "rows", figure(-7), strategy="switching", round=3)
    assert (
        "random leads early, and switching late. With each period counted alike, the best gain is "
        "+5.00% in period 1, and +4.00% in periods 2 to 3"
    ) in told(results)


@pytest.mark.parametrize(("p", "harmed"), [(0.02, False), (1e-6, True)])
def test_harm_to_a_segment_is_corrected_for_the_tests_made(flat, p, harmed):
    segment = DECIDING | {"segment": "1-20", "strategy": "random"}
    results = changed(flat, "rows", figure(-7, p=p) | {"users": 9}, **segment)
    warning = "But random harms some users. For active users with 1-20 known ratings: a loss of 7"
    assert (warning in told(gaining(results, random=figure(5)))) == harmed


def test_segments_do_not_drown_harm_to_active_users(flat):
    (harm,) = concluded(gaining(flat, random=figure(-7, p=0.005))).harms
    assert harm.strategy == "random"


def test_a_rise_in_inequality_is_a_trade_off(flat):
    results = changed(flat, "rows", figure(3), strategy="random", metric="gini")
    text = told(gaining(results, random=figure(5)))
    assert "With random, other metrics get worse: gini +3.00%" in text


def test_a_sweep_names_the_number_of_questions_and_the_winners_items():
    results = changed(shape("questions"), "rows", figure(0.1, p=0.9))
    text = told(gaining(results, **{"popularity@2": figure(9)}))
    assert "Ship popularity with 2 questions." in text
    assert re.findall(r"What (\S+) asks", text) == ["popularity@2"]


def test_values_that_were_not_compared_are_not_ranked():
    figures = {"popularity@0.2": figure(3), "popularity@0.5": figure(30)}
    first_screen = told(gaining(shape("active fraction"), **figures)).split("The papers' view")[0]
    assert "Ship popularity@0.2." in first_screen and "@0.5" not in first_screen


def test_a_gain_over_a_poor_start_does_not_beat_a_better_start():
    results = changed(shape("recommenders"), "rows", figure(0.1, p=0.9))
    poor = figure(50) | {"baseline": 0.1, "value": 0.15}
    text = told(gaining(results, **{"popularity@knowing": poor}))
    assert "Ask nothing" in text and "what the best recommender does without asking" in text
