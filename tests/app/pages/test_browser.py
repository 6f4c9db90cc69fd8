"""The pages as a person uses them, in Chromium and in Firefox."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.app.pages.journey import MARKUP, sign_in, upload_run_and_see_the_report
from tests.cases import frames
from tests.servers import wait_until

PHONE = {"width": 360, "height": 640}


@pytest.fixture
def enter(page, service):
    """Signs in on the way to a page. All that follows must be quiet, and stay on this host."""

    yield lambda token, path="/": sign_in(page, service.url + path, token)
    # Chromium logs each refusal and each lost connection.
    complaints = [text for text in page.complaints if "Failed to load resource" not in text]
    assert (complaints, page.hosts - {""}) == ([], {urlsplit(service.url).netloc})


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def cancel_shown(page, team):
    """Ends the experiment that the page has come to, and gives its record."""
    expect(page.locator("h1")).to_contain_text("Experiment on ratings")
    return team.json("POST", f"{urlsplit(page.url).path}/cancel")


def test_from_sign_in_to_the_interview(browser, page, enter, stranger, tmp_path):
    enter(stranger.token)
    upload_run_and_see_the_report(page, tmp_path)
    assert len(stranger.json("GET", "/experiments")["items"]) == 1
    page.set_viewport_size(PHONE)
    overflow = "frame => frame.contentDocument.documentElement.scrollHeight - frame.clientHeight"
    wait_until(lambda: page.locator("iframe").evaluate(overflow) == 0, 10)
    assert fits(page)

    report = page.frame_locator("iframe")
    report.get_by_role("link", name="Take the interview").click()
    wait_until(lambda: report.locator("#interview").bounding_box()["y"] < PHONE["height"] / 2, 10)
    report.get_by_role("button", name="I like it").click()
    expect(report.get_by_text("Your recommendations")).to_be_visible()
    report.get_by_text("Download questionnaire").click()
    wait_until(lambda: any(browser.downloads.iterdir()), 20)
    with page.expect_download() as download:
        page.locator(".files .button").click()
    assert download.value.suggested_filename.endswith("informative-questionnaire.json")

    key = report.locator(".legend button").last
    key.scroll_into_view_if_needed()
    wait_until(lambda: abs(report.locator(".controls").bounding_box()["y"]) < 1, 10)
    before = key.bounding_box()["y"]
    key.click()
    expect(key).to_have_attribute("aria-pressed", "false")
    assert key.bounding_box()["y"] == pytest.approx(before, abs=1)


def test_the_form_follows_the_question_and_outlasts_the_session(page, enter, team):
    enter(team.token, "/experiments/new")
    page.get_by_role("link", name="Week by week").click()
    expect(page.get_by_label("Days in a period")).to_be_visible()
    expect(page.get_by_role("checkbox", name="A grid")).to_have_count(0)
    page.get_by_role("link", name="Existing users").click()
    for strategy in "item_item", "steering":
        page.uncheck(f"[value={strategy}]")
    page.get_by_role("checkbox", name="A grid").check()
    page.select_option("[name=recommender]", "ease")
    page.fill("[name=today]", "nothing")
    press(page, "Run")
    expect(page.locator(".faulty:has([name=today])")).to_contain_text("asks about 'nothing'")
    page.fill("[name=today]", today := frames()[1]["item"].cast(str)[0])

    page.context.clear_cookies()
    press(page, "Run")
    expect(page.get_by_text("Your session has ended")).to_be_visible()
    with page.context.new_page() as tab:
        sign_in(tab, page.url, team.token)
        expect(tab.locator("h1")).to_have_text("New experiment")
    press(page, "Run")
    spec = cancel_shown(page, team)["spec"]
    assert (spec["protocol"]["type"], spec["recommender"]["type"]) == ("holdout", "ease")
    assert [one["ask"]["kind"] for one in spec["strategies"]] == ["rate", "rate", "pick"]
    assert spec["strategies"][0]["items"] == [today]


def test_a_pasted_spec_keeps_its_dataset_and_is_run_again(page, enter, team):
    newer = team.upload(size=(100, 80, 40))["id"]
    enter(team.token, "/datasets")
    expect(page.locator("tbody small")).to_contain_text(["names it ratings", team.dataset])
    page.get_by_role("link", name="ratings").last.click()
    page.get_by_role("link", name="New experiment").click()
    page.get_by_role("link", name="Paste a spec").click()
    page.fill("[name=spec]", "repeats: 500\nstrategies: random")
    press(page, "Run")
    expect(page.locator(".fault")).to_contain_text("Line 2, strategies: give a list")
    page.fill("[name=spec]", f"repeats: 500\nstrategies: [random]\ndataset: {newer}")
    press(page, "Run")
    expect(page.locator(".fault")).to_contain_text(
        "Line 3, dataset: this is not the dataset chosen"
    )
    page.select_option("[name=dataset]", "")
    press(page, "Run")
    first = cancel_shown(page, team)
    assert first["dataset"] == newer

    page.get_by_role("button", name="Run again").dblclick()
    expect(page.locator("header")).to_contain_text("Run 2")
    again = cancel_shown(page, team)
    assert again["spec"] == first["spec"] | {"dataset": "ratings"} and again["dataset"] == newer
    assert len(team.json("GET", "/experiments")["items"]) == 2
    page.goto(page.url + "0")
    expect(page.locator("h1")).to_have_text("That did not work")


def test_an_upload_outlasts_a_refusal_and_the_session(page, enter, team, tmp_path):
    files = {
        "ratings": "user,item,rating,time\na,x,5,01/02/2024\nb,y,3,03/02/2024\nb,y,4,04/02/2024\n",
        "items": "item,title\nx,Xanadu\ny,Yojimbo\n",
        "users": "user,country\na,DE\nb,FR\n",
    }
    enter(team.token, "/datasets")
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        page.set_input_files(f"[name={name}]", tmp_path / name)
    page.fill("[name=name]", " ")
    press(page, "Upload")
    page.locator(".faulty [name=date_order]").select_option("dmy")

    session = page.context.cookies()
    page.context.clear_cookies()
    press(page, "Upload")
    expect(page.get_by_role("link", name="Sign in in a new tab")).to_be_visible()
    page.context.add_cookies(session)
    press(page, "Upload")
    expect(page.locator("h1")).to_contain_text("(blank name)")
    expect(page.get_by_role("cell", name="Xanadu")).to_be_visible()
    expect(page.get_by_role("row", name="read with date_order")).to_contain_text("dmy")
    expect(page.get_by_role("row", name="same user and item").locator("td")).to_have_text("1")

    page.get_by_role("link", name="New experiment").click()
    page.get_by_role("checkbox", name="country").check()
    page.select_option("[name=dataset]", team.dataset)
    expect(page.locator("[name=segments]")).to_have_count(0)


def test_a_run_is_followed_cancelled_and_deleted_with_its_dataset(page, enter, team, waiting):
    first, second = waiting(), waiting()
    enter(team.token, f"/experiments/{first}")
    progress, offline = page.get_by_text("Your own code"), page.get_by_text("does not answer")
    expect(progress).to_be_visible()
    page.route(page.url, lambda route: route.abort())
    expect(offline).to_be_visible()
    expect(progress).to_be_hidden()
    page.unroute_all()
    team.post(f"/v1/experiments/{first}/cancel")
    expect(page.locator("h1")).to_contain_text("cancelled", timeout=20_000)

    page.goto(page.url.replace(first, second))
    press(page, "Cancel")
    expect(page.locator("h1")).to_contain_text("cancelled")
    expect(page.get_by_text("It calls your own code")).to_be_visible()
    page.get_by_role("link", name="ratings").click()
    page.get_by_role("link", name="Delete").click()
    expect(page.get_by_role("link", name="external")).to_have_count(2)
    press(page, "Delete it and 2 experiments")
    expect(page.get_by_text("No datasets yet")).to_be_visible()


def test_the_list_filters_and_shows_new_runs_without_moving(page, enter, team):
    def cancelled(label):
        strategies = [{"type": "external", "name": "w" * 200}]
        id = team.submit(strategies=strategies, repeats=1, labels={"w" * 200: label})
        return team.json("POST", f"/experiments/{id}/cancel")["id"]

    oldest, *_ = [cancelled(label) for label in "aaaab"]
    page.set_viewport_size(PHONE | {"height": 300})
    enter(team.token)
    page.select_option("[name=status]", "cancelled")
    page.select_option("[name=label]", "w" * 200 + "=a")
    press(page, "Filter")
    expect(page.locator("tbody tr")).to_have_count(4)
    (link := page.locator(f"#{oldest} a").first).focus()
    before = link.bounding_box()["y"]
    cancelled("a")
    expect(page.locator("tbody tr")).to_have_count(5)
    expect(link).to_be_focused()
    assert link.bounding_box()["y"] == pytest.approx(before, abs=1) and fits(page)


def test_a_label_leads_to_its_history_and_two_runs_are_compared(page, enter, team, reader):
    page.set_viewport_size(PHONE)
    mine = {"strategies": [{"type": "popularity", "name": MARKUP}], "labels": {"branch": MARKUP}}
    deleted = team.submit(**mine)
    a, b = (team.run(**mine, recommender={"type": "als", "factors": n}) for n in (4, 2))
    team.delete(f"/v1/experiments/{deleted}").raise_for_status()
    team.upload(size=(100, 80, 40))
    team.run(**mine | {"strategies": [mine["strategies"][0] | {"questions": 2}, "random"]})
    enter(reader.token)
    page.get_by_role("link", name="History").click()
    expect(page.locator("h1")).to_have_text(f"History of branch={MARKUP}")
    page.go_back()
    page.get_by_role("link", name=f"branch={MARKUP}").first.click()
    page.select_option("[name=metric]", "precision")
    press(page, "Show")
    page.wait_for_url("**metric=precision*")
    panels = page.locator("figure").first.locator(".panels > div")
    expect(panels.locator("h3")).to_have_text(["ratings, from run 2", "ratings, from run 4"])
    expect(panels.first.locator("[aria-label=dot] path")).to_have_count(2)

    query = {"group": "active", "effect": "learning", "segment": "null", "metric": "precision"}
    (row,) = team.json("GET", f"/experiments/{b}/results", params=query)["rows"]
    expect(page.locator(".changed").first).to_contain_text(".questions from none to 2")
    line = page.locator(".list tbody tr").nth(1)
    expect(line).to_contain_text("recommender.factors from 4 to 2")
    shown = line.locator("b").inner_text().partition("%")[0]
    assert float(shown) == pytest.approx(row["change_pct"], abs=0.05)
    assert MARKUP in line.inner_text() and fits(page)

    for run in 2, 3:
        page.get_by_label(f"Compare run {run}").check()
    press(page, "Compare")
    expect(page.locator("h1")).to_have_text("Two runs compared")
    expect(page.locator(".pair h2")).to_contain_text(["Earlier, run 2", "Later, run 3"])
    differences = team.json("POST", "/comparisons", json={"a": a, "b": b})["differences"]
    wanted = {"metric": "ndcg", "effect": "learning", "segment": None}
    (gain,) = (one["gain_pct"] for one in differences if wanted.items() <= one.items())
    shown = page.locator(".list td.number:visible").first.inner_text()
    assert float(shown.removesuffix("%")) == pytest.approx(gain, abs=0.05) and fits(page)
