import html

import pytest

from tests.cases import frames

ALIASES = "a: &a [1, 1]\nb: &b [*a, *a]\nstrategies: [random]"


def spec_of(team, reply):
    assert reply.status_code == 303, reply.text
    return team.get("/v1" + reply.headers["location"]).json()


def test_an_unreadable_file_gets_the_apis_reason_and_keeps_the_form(writer, team):
    files = {"ratings": ("bad.csv", "user,item,rating\n1,2,3\n1,3,4\n2,2,five\n")}
    reason = team.post("/v1/datasets", files=files).json()["detail"]
    reply = writer.post("/datasets", files=files, data={"name": "mine", "scale": ""})
    assert reply.status_code == 422 and 'value="mine"' in reply.text
    assert reason.split("`")[0] in html.unescape(reply.text)


def test_reading_options_reach_the_reader(writer):
    files = {"ratings": ("a.csv", frames()[0].write_csv())}
    reply = writer.post("/datasets", files=files, data={"scale": "0,10"}, follow_redirects=True)
    assert "explicit, from 0 to 10" in reply.text


def test_the_form_takes_all_three_files(writer):
    files = {
        "ratings": ("r", "user,item,event\na,x,<i>view\n"),
        "items": ("i", "item,title\nx,X\n"),
        "users": ("u", "user,<b>age\na,30\n"),
    }
    page = writer.post("/datasets", files=files, follow_redirects=True).text
    assert "<td>&lt;b&gt;age</td><td>quantity</td>" in page
    assert "&lt;i&gt;view 1" in page


def test_the_short_form_makes_a_sweep_and_a_label(writer, team):
    form = {"strategies": ["random"], "questions": "2, 4", "repeats": "1", "label": "a = b=c"}
    reply = writer.post("/experiments/new", data={"dataset": team.dataset, **form})
    spec = spec_of(team, reply)["spec"]
    assert (spec["questions"], spec["labels"]) == ({"sweep": [2, 4]}, {"a": "b=c"})


def test_the_short_form_can_ask_new_users(writer, team):
    form = {"strategies": ["random"], "repeats": "1", "known_count": "0"}
    reply = writer.post("/experiments/new", data={"dataset": team.dataset, **form})
    assert spec_of(team, reply)["spec"]["protocol"]["known_count"] == 0


def test_the_chosen_dataset_is_used_though_a_newer_one_has_its_name(writer, team):
    team.post("/v1/datasets", files={"ratings": ("ratings.csv", frames(1)[0].write_csv())})
    form = {"dataset": team.dataset, "spec": "{dataset: x, strategies: [random], repeats: 1}"}
    reply = writer.post("/experiments/new", data=form)
    assert spec_of(team, reply)["dataset"] == team.dataset


def test_a_bad_spec_is_kept_with_the_reason(writer, team):
    reasons = {
        "strategies: [popularty]": "did you mean 'popularity'",
        "seed: 1\nseed: 2": "the text, line 2",
        "strategies: 'open": "the text, line 1",
        "just words": "holds no spec",
        "strategies: [external]": "a page cannot answer",
        "[" * 2000: "nested more than",
        "#" * 60_000: "over 50,000 characters",
        ALIASES: "no YAML alias",
    }
    for spec, reason in reasons.items():
        reply = writer.post("/experiments/new", data={"dataset": team.dataset, "spec": spec})
        text = html.unescape(reply.text)
        assert reply.status_code == 422 and reason in text and f"\n{spec}</textarea>" in text
    assert team.get("/v1/experiments").json()["items"] == []


@pytest.mark.parametrize("form", [{"strategies": []}, {"questions": "few"}, {"label": "main"}])
def test_a_bad_short_form_names_the_field(writer, team, form):
    given = {"dataset": team.dataset, "strategies": ["random"], **form}
    reply = writer.post("/experiments/new", data=given)
    assert reply.status_code == 422
    assert next(iter(form)) in reply.text.partition('role="alert"')[2].partition("</p>")[0]


def test_downloads_are_the_apis_files(writer, team):
    id = team.run()
    for name in "report.html", "report.md", "results.json", "results.csv", "junit.xml":
        expected = team.get(f"/v1/experiments/{id}/{name.removesuffix('.json')}")
        assert writer.get(f"/experiments/{id}/files/{name}").content == expected.content
