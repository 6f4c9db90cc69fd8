"""What the summary claims, given figures that are set for the case."""

import re
import subprocess
import sys

import pytest

from elicitlab.data.reading import read_dataset
from tests.cases import run
from tests.report.shapes import AWKWARD, EVERY_SHAPE, changed, printed, said, shape

JUDGED = {"group": "active", "segment": None, "metric": "ndcg", "effect": "learning"}


def figure(change, half=0.1, p=1e-9):
    ends = {"ci_low": change - half, "ci_high": change + half}
    return {"change_pct": change, "value": change, "p_value": p, **ends}


@pytest.fixture
def flat():
    """Nothing is significant."""
    results = changed(shape("holdout"), "rows", {"change_pct": 0.1, "ci_high": 1, "p_value": 0.9})
    return changed(results, "comparisons", {"winner": None})


@pytest.fixture
def ahead(flat):
    return changed(flat, "rows", figure(5), strategy="popularity", **JUDGED)


def test_a_winner_beats_every_rival(ahead):
    results = changed(ahead, "comparisons", {"winner": "popularity"}, strategy="popularity")
    assert "popularity teaches the model most" in said(results)


def test_one_rival_not_beaten_means_no_winner(ahead):
    results = changed(ahead, "comparisons", {"winner": "popularity"}, against="random")
    assert "No clear winner between popularity and highest_predicted" in said(results)
    assert "not significantly ahead of highest_predicted." in said(results)


def test_the_least_harmful_strategy_is_no_winner(flat):
    results = changed(flat, "rows", figure(-9), **JUDGED)
    results = changed(results, "rows", figure(-1), strategy="popularity", **JUDGED)
    results = changed(results, "comparisons", {"winner": "popularity"}, strategy="popularity")
    assert "No strategy is shown to teach the model" in said(results)


def test_the_best_of_three_must_survive_correction(flat):
    results = changed(flat, "rows", figure(5, p=0.03), strategy="popularity", **JUDGED)
    assert "No strategy is shown to teach the model" in said(results)


def test_a_lower_error_is_the_better_one():
    results = changed(shape("temporal"), "rows", figure(2), metric="mae")
    results = changed(results, "rows", figure(-1), metric="mae", strategy="switching")
    results = changed(results, "comparisons", {"winner": "switching"})
    assert "switching teaches the model most" in said(results)
    assert "harmed. On mae" in said(results) and "random: active users mae +2.00%" in said(results)


def test_one_repeat_names_no_winner():
    assert "One repeat cannot tell a gain from chance" in said(shape("one repeat"))


def test_undefined_figures_are_not_shown_as_zero():
    assert "nothing to compare" in said(shape("undefined"))
    assert "popularity – – " in said(shape("undefined"))


@pytest.mark.parametrize(
    ("learning", "claim"),
    [(figure(1), ["Next to none"]), (figure(1, half=9), ["Less than half"]), (figure(30), [])],
)
def test_a_total_gain_is_doubted_as_far_as_the_interval_allows(flat, learning, claim):
    results = changed(flat, "rows", figure(40), strategy="random", effect="total")
    results = changed(results, "rows", learning, strategy="random", effect="learning")
    assert re.findall("(Next to none|Less than half) of the total gain", said(results)) == claim


@pytest.mark.parametrize(("p", "harmed"), [(0.01, False), (1e-6, True)])
def test_harm_to_a_segment_is_corrected_for_the_looks(flat, p, harmed):
    segment = JUDGED | {"segment": "1-20", "strategy": "random"}
    text = said(changed(flat, "rows", figure(-7, p=p), **segment))
    assert ("random: active users with 1-20 known ratings ndcg -7.00%" in text) == harmed
    assert ("No group or segment is significantly harmed" in text) != harmed


def test_segments_do_not_drown_harm_to_active_users(flat):
    results = changed(flat, "rows", figure(-7, p=0.005), strategy="random", **JUDGED)
    assert "Some users are significantly harmed" in said(results)


def test_a_rise_in_inequality_is_a_loss(flat):
    results = changed(flat, "rows", figure(3), strategy="random", metric="gini")
    assert "Other metrics get worse. With random: gini +3.00%" in said(results)


def test_a_sweep_says_which_numbers_are_not_told_apart():
    results = changed(shape("questions"), "rows", figure(900), strategy="random@10")
    results = changed(results, "comparisons", {"winner": None})
    results = changed(results, "comparisons", {"winner": "random@10"}, strategy="random@2")
    assert "random gains most with questions: 10" in said(results)
    assert "not significantly ahead of 5." in said(results)


def test_a_sweep_without_a_gain_still_compares_the_numbers():
    results = changed(shape("questions"), "rows", figure(-9))
    results = changed(results, "rows", figure(-1), strategy="random@5")
    assert "random does best with questions: 5, but is not shown to gain" in said(results)


@pytest.mark.parametrize(
    ("strategies", "titles"), [(["random", "popularity"], 5 + 10), (["random"], 0)]
)
def test_items_are_listed_if_all_are_asked_the_same(strategies, titles):
    new_users = {"type": "holdout", "known_count": 0}
    sweep = {"sweep": [5, 10]}
    results = run(strategies=strategies, protocol=new_users, questions=sweep, metrics=["ndcg"])
    results = changed(results, "rows", figure(900), strategy="random@5")
    assert said(results).count("Synthetic film") == titles


@pytest.mark.parametrize(("own_gain", "warned"), [(0.3, True), (4, False)])
def test_a_pass_that_asking_nothing_would_get_too_is_doubted(own_gain, warned):
    twins = ["popularity", {"type": "popularity", "name": "twin"}]
    gate = {"strategy": "twin", "against": "popularity", "min_gain_pct": -0.5}
    results = run(strategies=twins, gates=[gate], metrics=["ndcg"])
    results = changed(results, "rows", figure(own_gain))
    assert ("could miss a collapse in the answers to twin" in said(results)) == warned


def test_users_who_lose_under_both_effects_are_named_once(flat):
    results = changed(flat, "rows", figure(-7), strategy="random", **JUDGED)
    results = changed(
        results, "rows", figure(-8), strategy="random", **JUDGED | {"effect": "total"}
    )
    assert said(results).count("random: active users") == 1


def test_the_gate_that_decides_comes_first():
    assert "Verdict: inconclusive. 4 of 5 gates passed. INCONCLUSIVE: =1+1" in said(
        shape("awkward")
    )


def test_says_what_the_interval_covers():
    assert "not the sampling of users" in said(shape("holdout"))


@pytest.mark.parametrize("name", EVERY_SHAPE)
def test_no_figure_is_cut_short_in_80_columns(name):
    narrow, wide = printed(shape(name)), printed(shape(name), width=200)
    assert re.findall(r"\S*\d%|±\S+", narrow) == re.findall(r"\S*\d%|±\S+", wide)
    assert "…" not in narrow


def test_names_are_no_markup_in_a_terminal():
    assert all(name in said(shape("awkward")) for name in AWKWARD)


def test_a_name_cannot_steer_the_terminal():
    results = run(strategies=[{"type": "random", "name": "a\x9b2J\u202e"}], metrics=["ndcg"])
    assert not set(printed(results)) & set("\x9b\u202e")


def test_reports_load_no_engine():
    code = "import sys, elicitlab.report; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_first_papers_large_gain_is_shown_not_to_be_learning(real_data):
    dataset, _ = read_dataset(real_data / "ml-1m/ratings.dat", None)
    protocol = {"type": "holdout", "min_ratings": 75}
    results = run(
        dataset,
        protocol=protocol,
        strategies=["highest_predicted"],
        metrics=["ndcg_graded"],
        repeats=4,
    )
    assert "Next to none of the total gain of highest_predicted is learning" in said(results)
    pattern = r"respondents changes by (\S+)% in total, but by (\S+)% in learning"
    total, learning = map(float, re.search(pattern, said(results)).groups())
    assert total > 30 and learning < 2
