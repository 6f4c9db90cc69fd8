"""A person answers the winning questionnaire in the report."""

from functools import cache

import pytest
from playwright.sync_api import expect

from elicitlab.experiment import export
from elicitlab.experiment.plan import plan
from elicitlab.report import interview, to_html, to_markdown
from tests.cases import prepared
from tests.report.shapes import AWKWARD, awkwardly_titled, larger, printed, said, shape

STAGES = [
    {"type": "popularity", "name": "tags", "ask": {"kind": "tags", "at_most": 1}},
    {"type": "popularity", "name": "grid", "ask": {"kind": "pick", "shown": 6, "at_most": 2}},
    {"type": "popularity", "name": "pair", "ask": "pair", "questions": 1},
    {"type": "popularity", "name": "rate", "questions": 2},
]


@cache
def questionnaire():
    dataset = awkwardly_titled(larger())
    chain = {"type": "chain", "members": STAGES}
    spec = prepared(dataset, protocol="signup", strategies=[chain], metrics=["ndcg"])
    slots, _ = plan(spec, [0], run=None)
    return export("chain", [slots[0].unit], dataset)


@pytest.fixture
def opened(page, tmp_path):
    def open_interview():
        html = to_html(shape("signup"), questionnaire())
        (path := tmp_path / "report.html").write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": 360, "height": 700})
        page.goto(path.as_uri())
        page.get_by_role("link", name="Take the interview").click()
        return page.locator("#interview")

    return open_interview


def test_every_kind_can_be_answered_and_changes_the_recommendations(page, opened):
    section = opened()
    choices, listed = section.locator(".choices button"), section.locator("ol li")

    def recommended():
        return listed.evaluate_all("items => items.map(item => item.firstChild.data)")

    def press(name):
        section.get_by_role("button", name=name, exact=True).click()

    expect(listed).to_have_count(10)
    lists = [recommended()]
    for taps, then in ((1, "Next"), (2, "Next"), (1, None), (1, None)):
        for n in range(taps):
            choices.nth(n).click()
        if then:
            expect(choices.last).to_be_disabled()
            press(then)
        lists.append(recommended())
        assert lists[-1] != lists[-2]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    press("I don't know it")
    expect(section.get_by_text("That was the last question.")).to_be_focused()
    press("Start again")
    assert recommended() == lists[0] and AWKWARD[0] in lists[0][0]
    assert (page.locator("img").count(), page.complaints, page.hosts) == (0, [], {""})


def test_the_export_can_be_downloaded(page, opened):
    section = opened()
    with page.expect_download() as download:
        section.get_by_role("link", name="Download").click()
    assert questionnaire().model_validate_json(download.value.path().read_text()) == questionnaire()


def test_a_large_recommender_is_left_out(opened, monkeypatch):
    monkeypatch.setattr(interview, "MOST_NUMBERS", 100)
    section = opened()
    expect(section).to_contain_text("too large")
    expect(section.locator(".choices button").first).to_be_visible()
    expect(section.get_by_role("link")).to_have_count(0)


def test_every_format_lists_the_exported_questions(page, opened):
    opened()
    listed = page.locator(".listing li").all_inner_texts()
    assert listed[0] == questionnaire().stages[0].nodes[0].ask[0]
    for text in (
        to_markdown(shape("signup"), questionnaire()),
        printed(shape("signup"), 200, questionnaire()),
    ):
        assert f"Other questions follow. {'; '.join(listed)}" in " ".join(text.split())


def test_without_the_export_the_items_asked_most_are_listed():
    assert "asks Asked most often:" in said(shape("signup"))
