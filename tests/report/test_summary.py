"""What the summary says of real runs."""

import re
import subprocess
import sys

import numpy as np
import pytest

from elicitlab.data.reading import read_dataset
from elicitlab.report import file_name, to_junit, to_markdown
from elicitlab.report.figures import gain_curve
from elicitlab.report.index import ResultsIndex
from elicitlab.report.summary import summarise
from elicitlab.report.wording import percent, score
from elicitlab.turns.returned import as_answer
from tests.cases import run, signup
from tests.report.shapes import AWKWARD, EVERY_SHAPE, ORIGIN, changed, printed, said, shape


def test_a_sign_up_speaks_of_new_users_and_of_seconds():
    text = said(shape("signup"))
    assert "for simulated new users goes from" in text and "covers the sampling of users" in text
    assert re.search(r"strategy gain ndcg seconds answered .* grid \S+ \S+ \S+ \S+ 7 ", text)
    assert "rounds" not in text and "cut to" not in text


def test_the_papers_protocols_do_not_claim_to_cover_the_sampling_of_users():
    assert "not the sampling of users" in said(shape("holdout"))


def test_without_patience_each_question_adds_its_part():
    results = shape("signup")
    advice = results.recommendation.model_copy(update={"strategy": "popularity"})
    (last,) = (e for e in results.elicitation if (e.strategy, e.round) == ("popularity", 3))
    text = said(results.model_copy(update={"recommendation": advice}))
    mean, added = re.search(
        r"3 screens adds: (\S+)% on average, and the last (\S+)%", text
    ).groups()
    whole = ResultsIndex(results).deciding["popularity", None].change_pct
    assert 3 * float(mean) == pytest.approx(whole, abs=0.15)
    assert float(added) == pytest.approx(last.added_pct, abs=0.05)


def test_an_interview_that_earns_most_of_the_gain_in_half_the_time_is_named():
    results = shape("signup")
    assert results.recommendation.strategy == "grid" and "quicker" not in said(results)
    results = changed(results, "costs", {"seconds": 60}, strategy="grid")
    assert re.search(r"popularity is much quicker.* 12 seconds, where grid takes 60", said(results))
    gate = (
        shape("awkward").gates[0].model_copy(update={"strategy": "popularity", "outcome": "fail"})
    )
    assert "quicker" not in said(results.model_copy(update={"gates": [gate]}))
    poor_start = changed(results, "rows", {"baseline": 0.01, "value": 0.02}, strategy="popularity")
    assert "quicker" not in said(poor_start)


@pytest.mark.parametrize(
    ("name", "how"), [("holdout", "rated."), ("temporal", "rated, and questions were chosen anew")]
)
def test_outside_a_sign_up_the_list_is_not_what_every_user_saw(name, how):
    results = shape(name)
    advice = results.recommendation.model_copy(update={"strategy": "random"})
    text = said(results.model_copy(update={"recommendation": advice}))
    assert f"What random asks In this run users were not asked what they had already {how}" in text
    assert "already rated" not in said(shape("signup"))


def test_the_share_that_a_gate_keeps_is_not_rounded():
    assert "keeps 99.5% of" in to_junit(changed(shape("awkward"), "gates", {"keep": 0.995}))


@pytest.mark.parametrize(
    ("looks", "words"), [(3, "98.3%, not 95%, since a close call gets up to 3 tries"), (1, None)]
)
def test_a_gate_says_why_its_interval_is_no_95_percent_one(looks, words):
    gate = shape("awkward").gates[0].model_copy(update={"confidence": 1 - 0.05 / looks})
    text = said(shape("awkward").model_copy(update={"gates": [gate], "verdict": gate.outcome}))
    assert words in text.partition("Gain over")[0] if words else "not 95%" not in text


def test_the_papers_view_begins_with_the_advices_figure_and_explains_each_column():
    for name in "holdout", "temporal":
        summary = summarise(ResultsIndex(shape(name)))
        view = summary.details[-1]
        for arm, row in summary.gains.rows.items():
            assert (view.rows[arm][0].text, view.rows[arm][0].margin) == (
                row[0].text,
                row[0].margin,
            )
        terms = {term for each in view.columns for term in (each.title, *each.scope.split(", "))}
        assert terms == set(view.glossary) and all(view.glossary.values())


def test_with_patience_the_interview_is_cut_to_its_best_length():
    results = shape("patience")
    length, best = results.recommendation.length, results.recommendation.best
    assert f"Ship popularity cut to {length} question" in said(results)
    assert "asks Its questions are in the export." in said(results)
    assert re.search(r"Longer is worse.* \d+% finish all 12, which give a loss", said(results))
    assert re.search(rf"seconds finish .* {score(best.value)} {4 * length} \d+% ", said(results))
    assert gain_curve(ResultsIndex(results)).to_ship == [(4 * length, best.change_pct)]
    unsure = results.recommendation.model_copy(update={"strategy": None, "reason": "no_gain"})
    assert "With popularity cut to" in said(results.model_copy(update={"recommendation": unsure}))


@pytest.mark.parametrize(("same", "verb"), [(True, "does not depend on"), (False, "depends on")])
def test_says_whether_the_ranking_holds_over_the_noise_of_tags(same, verb):
    results = changed(shape("signup"), "sensitivity", {"same_ranking": True})
    results = changed(results, "sensitivity", {"same_ranking": same}, noise=6)
    assert f"The ranking {verb} " in said(results)


def test_a_sweep_of_recommenders_gives_the_gain_of_attributes_alone():
    knowing = shape("recommenders").recommenders[1]
    assert f"knowing, which knows land, scores {score(knowing.value)}" in said(
        shape("recommenders")
    )


def test_new_items_are_items_and_those_asked_are_users():
    text = said(shape("new items"))
    assert "for simulated new items goes from" in text and "covers the sampling of items" in text
    assert "without any items with fewer than" in text
    assert "90 users, 70 items" in text and "new users" not in text


def test_one_repeat_gives_no_advice():
    assert "No advice yet: run more repeats." in said(shape("one repeat"))


def test_undefined_figures_are_not_shown_as_zero():
    assert "nothing to compare" in said(shape("undefined"))
    assert "popularity │ – – " in said(shape("undefined"))


def test_a_report_has_its_date_id_and_labels_and_a_file_name_of_its_own():
    results = shape("holdout").model_copy(update={"origin": ORIGIN})
    assert "(dataset my ../shop) 2026-03-01 09:30 UTC · exp_1 · branch=main" in said(results)
    assert file_name(results, ".html") == "elicitlab-my-shop-2026-03-01-exp_1.html"


def test_a_recommender_that_broke_is_not_shipped_and_not_called_harmless():
    """It does no harm against its own baseline, which is as broken."""

    def zeros(turn):
        return as_answer(turn, tuple(np.zeros((n, 2)) for n in turn.matrix.shape))

    spec = {"strategies": ["popularity"], "metrics": ["ndcg"], "repeats": 4}
    earlier = run(**spec).model_copy(update={"origin": ORIGIN}).model_dump(mode="json")
    gates = [{"strategy": "popularity", "against": {"results": earlier}}]
    results = run(**spec, recommender="external", answer=zeros, gates=gates)
    (gate,), text = results.gates, said(results)
    assert (
        f"Gate failed: do not ship popularity. Its ndcg for active users is {score(gate.value)}, "
        f"against {score(gate.reference_value)} with run exp_1 of 2026-03-01 (branch=main): a loss"
    ) in text
    assert f"known ratings ({percent(gate.worse_segments[0].gain_pct)})" in text
    assert "Ship" not in text and "harm" not in text


@pytest.mark.parametrize(
    ("against", "advice"), [("informative", "Stay with {}."), ("baseline", "Ship {} instead.")]
)
def test_after_a_failed_gate_only_its_reference_is_what_one_stays_with(against, advice):
    gates = [{"strategy": "random", "against": against, "min_gain_pct": 500}]
    gates.append({"strategy": "random", "against": "informative", "min_gain_pct": -99})
    results = signup(strategies=["informative", "random"], questions=10, gates=gates)
    assert advice.format("informative") in said(results)


def test_the_gate_that_decides_comes_first():
    text = said(shape("awkward"))
    assert "Gate undecided: =1+1 is not cleared to ship. 4 of 5 gates passed." in text
    assert "Every gate: INCONCLUSIVE: =1+1" in text


@pytest.mark.parametrize("name", EVERY_SHAPE)
def test_text_needs_only_the_headline_and_the_deciding_curve(name):
    results = shape(name)
    deciding = ("active", "learning", results.lead_metric)
    rows = [r for r in results.rows if r.round is None or (r.group, r.effect, r.metric) == deciding]
    few = results.model_copy(update={"rows": rows})
    assert all(write(few) == write(results) for write in (to_markdown, printed))
    assert to_junit(results.model_copy(update={"rows": []})) == to_junit(results)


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
    heavy = "{'numba', 'numpy', 'polars', 'scipy'}"
    code = f"import sys, elicitlab.report; sys.exit(bool({heavy} & set(sys.modules)))"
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
    papers_view = summarise(ResultsIndex(results)).details[-1]
    *_, learning, total = (float(cell.text[:-1]) for cell in papers_view.rows["highest_predicted"])
    assert total > 30 and learning < 2


def test_each_segment_of_an_attribute_has_its_gain():
    results = shape("signup")
    text = to_markdown(results).partition("Gain by attribute")[2]
    segments = [segment for segment in results.segments if segment.is_attribute]
    assert segments and all(f"{each.dimension} {each.value}" in text for each in segments)
