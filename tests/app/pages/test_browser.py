"""The pages as a person uses them."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.app.pages.journey import MARKUP, sign_in, upload_run_and_open_the_report


@pytest.fixture
def enter(page, service):
    """Signs in on the way to a page. All that follows must be quiet, and stay on this host."""

    yield lambda token, path="/": sign_in(page, service.url + path, token)
    assert (page.complaints, page.hosts) == ([], {urlsplit(service.url).netloc})


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_from_sign_in_through_upload_and_run_to_the_report(page, enter, stranger, tmp_path):
    enter(stranger.token)
    upload_run_and_open_the_report(page, tmp_path)


def test_progress_is_live_and_can_be_cancelled(page, enter, team, waiting):
    first, second = waiting(), waiting()
    enter(team.token, f"/experiments/{first}")
    expect(page.locator("[data-live]")).to_contain_text("Your own code has to answer")
    team.post(f"/v1/experiments/{first}/cancel")
    expect(page.locator("h1")).to_contain_text("cancelled", timeout=20_000)

    page.goto(page.url.replace(first, second))
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("h1")).to_contain_text("cancelled")
    assert team.status(second)["status"] == "cancelled"


def test_a_label_leads_to_its_history(page, enter, team, reader):
    page.set_viewport_size({"width": 360, "height": 700})
    mine = {"strategies": [{"type": "popularity", "name": MARKUP}], "labels": {"branch": MARKUP}}
    _, newest = (team.run(**mine, metrics=["ndcg"], seed=seed) for seed in (0, 1))
    team.run(**mine, metrics=["recall"], repeats=1)
    team.run(labels={"branch": "other"}, repeats=1)
    enter(reader.token)
    page.get_by_role("link", name=f"branch={MARKUP}").first.click()
    page.select_option("[name=metric]", "ndcg")
    page.get_by_role("button", name="Show").click()
    page.wait_for_url("**metric=ndcg*")
    expect(page.locator("figure").first.locator(".panels [aria-label=dot] path")).to_have_count(2)

    query = {"group": "active", "effect": "learning", "segment": "null"}
    (row,) = team.get(f"/v1/experiments/{newest}/results", params=query).json()["rows"]
    line = page.locator(".list tbody tr").first
    expect(line).to_contain_text("Differs from the run before in seed")
    shown = line.locator("b").inner_text().partition("%")[0]
    assert float(shown) == pytest.approx(row["change_pct"], abs=0.05)
    assert MARKUP in line.inner_text() and fits(page)
