"""A person's way through the pages, for each kind of deployment to repeat."""

import polars as pl
from playwright.sync_api import expect

from tests.cases import frames

MARKUP = "<img src=x> | =1 &amp;"


def sign_in(page, url, token):
    page.goto(url)
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def upload_run_and_open_the_report(page, tmp_path):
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
    expect(page.locator(".facts")).to_contain_text(f"{len(ratings):,}")
    expect(page.get_by_role("cell", name=MARKUP).first).to_be_visible()

    page.get_by_role("link", name="New experiment").click()
    page.fill("[name=repeats]", "2")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("link", name="Open the report").click(timeout=120_000)
    page.wait_for_selector("#figures[data-drawn]")
    expect(page.locator("h1")).to_have_text(f"3 strategies on {MARKUP}")
    assert page.locator(".panels svg").count() > 5
