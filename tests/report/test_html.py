"""The report as a file, in a browser."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from elicitlab.experiment import run_locally
from elicitlab.report import to_html
from elicitlab.report.figures.changes import by_segment
from elicitlab.report.index import ResultsIndex
from tests.cases import figures, row, small
from tests.report.shapes import (
    AWKWARD,
    DECIDING,
    EVERY_SHAPE,
    changed,
    concluded,
    figure,
    printed,
    shape,
)

EXPECTED = {
    "holdout": ["Who gains", "Accuracy", "Beyond accuracy"],
    "tuned rounds": ["Round by round", "Learning curves", "Tuning"],
    "temporal": ["Period by period", "How often each strategy led", "What switching chose"],
    "questions": ["How many questions are worth asking"],
    "signup": ["Gain over asking nothing", "What each further screen adds", "Segment by segment"],
    "new items": ["Gain over asking nothing", "Question by question"],
    "active fraction": ["How many users to ask"],
}


@pytest.fixture
def opened(page, tmp_path):
    def open_report(given):
        results = shape(given) if isinstance(given, str) else given
        (path := tmp_path / "report.html").write_text(to_html(results), encoding="utf-8")
        page.goto(path.as_uri())
        page.wait_for_selector("#figures[data-drawn]")
        return page

    return open_report


def card(page, title):
    return page.locator("figure", has=page.get_by_role("heading", name=title, level=2)).first


@pytest.mark.parametrize("name", EVERY_SHAPE)
def test_draws_offline_and_fits_a_phone(page, opened, name):
    page.set_viewport_size({"width": 360, "height": 700})
    opened(name)
    for title in EXPECTED.get(name, []):
        assert card(page, title).locator(".panels svg :is(path, rect)").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert (page.complaints, page.hosts) == ([], {""})


@pytest.mark.parametrize("name", ["signup", "temporal", "questions"])
def test_the_summary_has_the_terminals_words_in_their_order(opened, name):
    page = opened(name)
    page.add_style_tag(content="figure { display: none } .curves + .card > h2 { display: block }")
    shown = " ".join(page.locator(".summary, .details").all_inner_texts())
    table_heads = set(re.findall(r"\w+", " ".join(page.locator("thead").all_inner_texts())))

    def words(text):
        return [word for word in re.findall(r"\w+", text) if word not in table_heads]

    assert words(shown) == words(printed(shape(name), width=200).partition("\n")[2])


def test_the_controls_choose_the_numbers(opened):
    page = opened("holdout")
    page.select_option("[name=metric]", "recall")
    chart = card(page, "Who gains")
    chart.get_by_text("Show the numbers").click()
    cells = chart.locator("details tbody tr").first.locator("td")
    expect(cells.first).to_be_visible()
    effect, strategy, group, change, *_ = cells.all_inner_texts()
    expected = row(shape("holdout"), strategy=strategy, effect=effect, group="all", metric="recall")
    assert (group, float(change)) == ("all users", pytest.approx(expected.change_pct, rel=1e-3))
    page.select_option("[name=group]", "respondents")
    expect(card(page, "Every strategy on every metric")).to_contain_text("at least one answer")


def test_weeks_are_the_rows_of_a_table(opened):
    chart = card(opened("temporal"), "Gain over asking nothing")
    chart.get_by_text("Show the numbers").click()
    expect(chart.locator("th")).to_have_text(["period", "random: gain %", "switching: gain %"])
    expect(chart.locator("td:first-child")).to_have_text(list("0123"))
    gain = float(chart.locator("td").last.inner_text().split()[0])
    expected = row(shape("temporal"), strategy="switching", metric="mae", round=3)
    assert gain == pytest.approx(-expected.change_pct, rel=1e-3)


def test_a_loss_points_the_other_way(opened):
    results = changed(shape("holdout"), "rows", figure(-10), **DECIDING)
    page = opened(concluded(changed(results, "rows", figure(20), strategy="random", **DECIDING)))
    gain, loss, _ = (bar.bounding_box() for bar in page.locator(".bar i").all())
    assert loss["x"] + loss["width"] == pytest.approx(gain["x"], abs=1)
    assert gain["width"] == pytest.approx(2 * loss["width"], abs=2)


def test_curves_that_tie_are_marked_and_differ_in_colour(opened):
    results = shape("temporal")
    advice = results.recommendation.model_copy(update={"strategy": "random", "ties": ["switching"]})
    page = opened(results.model_copy(update={"recommendation": advice}))
    chart = card(page, "Gain over asking nothing")
    lines = chart.locator("[aria-label=line] path").all()
    assert len({line.get_attribute("stroke") for line in lines}) == 2
    expect(chart.get_by_text("✓")).to_have_count(2)


def test_a_handful_of_users_draws_no_bar():
    results = changed(shape("signup"), "rows", {"users": 3.6}, segment="land==y")
    drawn = {
        (line[0], line[2])
        for line in by_segment(ResultsIndex(results)).views["ndcg|active|learning|"]
    }
    assert ("land", "1-20 x") in drawn and ("land", "=y") not in drawn


def test_a_click_in_a_legend_keeps_the_scroll_and_the_focus(opened):
    key = card(opened("holdout"), "Beyond accuracy").get_by_role("button", name="random")
    key.scroll_into_view_if_needed()
    before = key.bounding_box()
    key.press("Enter")
    expect(key).to_have_attribute("aria-pressed", "false")
    expect(key).to_be_focused()
    assert key.bounding_box() == pytest.approx(before, abs=1)


def test_a_strategy_keeps_its_colour_when_others_are_hidden(opened):
    page = opened("holdout")

    def colours():
        bars = page.locator(".panels [aria-label=bar] rect")
        return set(bars.evaluate_all("bars => bars.map(bar => bar.getAttribute('fill'))"))

    assert colours() == {"#0072b2", "#e69f00", "#aa4499"}
    page.get_by_role("button", name="popularity").first.click()
    assert colours() == {"#e69f00", "#aa4499"}


def test_names_and_titles_stay_text(opened):
    page = opened("awkward")
    chart = card(page, "Who gains")
    assert (
        chart.locator(".legend button").evaluate_all("b => b.map(b => b.lastChild.data)") == AWKWARD
    )
    chart.locator("[aria-label=dot] path").last.hover(force=True)
    expect(chart.locator("[aria-label=tip]").last).to_contain_text("[bold red]")
    expect(card(page, "The items asked most").locator("td").first).to_contain_text(AWKWARD[0])
    assert set(page.locator(".summary tbody th").all_inner_texts()) == set(AWKWARD)
    assert (page.locator("img").count(), page.complaints) == (0, [])


def test_the_spec_at_the_end_repeats_the_run(opened):
    spec = yaml.safe_load(opened("tuned rounds").locator("#spec").inner_text())
    assert figures(run_locally(spec, small())) == figures(shape("tuned rounds"))
