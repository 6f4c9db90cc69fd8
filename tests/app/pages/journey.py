"""A person's way through the pages, for each kind of deployment to repeat."""

import polars as pl
from playwright.sync_api import expect

from tests.cases import frames

MARKUP = "<img src=x> | =1 &amp;"


def sign_in(page, url, token):
    page.goto(url)
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def upload_run_and_see_the_report(page, tmp_path):
    ratings, items = frames()
    ratings.write_csv(tmp_path / "ratings.csv")
    items.with_columns(pl.col("features").list.join("|"), title=pl.lit(MARKUP)).write_csv(
        tmp_path / "items.csv"
    )
    page.get_by_role("link", name="Datasets").click()
    page.set_input_files("[name=ratings]", tmp_path / "ratings.csv")
    page.set_input_files("[name=items]", tmp_path / "items.csv")
    page.fill("[name=name]", MARKUP)
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator(".facts").first).to_contain_text(f"{len(ratings):,}")
    expect(page.get_by_role("cell", name=MARKUP).first).to_be_visible()

    page.get_by_role("link", name="New experiment").click()
    for strategy in "adaptive", "popularity":
        page.uncheck(f"[value={strategy}]")
    page.get_by_text("More settings").click()
    page.fill("[name=repeats]", "2")
    page.fill("[name='protocol.min_ratings']", "5000")
    run = page.get_by_role("button", name="Run", exact=True)
    run.click()
    expect(page.locator(".faulty")).to_contain_text("set min_ratings to")
    expect(page.locator("[name='protocol.min_ratings']")).to_be_focused()
    page.fill("[name='protocol.min_ratings']", "5")
    run.dblclick()
    page.frame_locator("iframe").locator("#figures[data-drawn]").wait_for(
        state="attached", timeout=120_000
    )
    expect(page.locator("h1")).to_contain_text(f"Experiment on {MARKUP}")
    expect(page.get_by_text("making the report")).to_be_hidden()
