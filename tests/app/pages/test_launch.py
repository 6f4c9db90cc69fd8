import html
import re

import pytest

from elicitlab_app.pages.spec_form import QUESTIONS
from tests.cases import frames

ALIASES = "a: &a [1, 1]\nb: &b [*a, *a]\nstrategies: [random]"
QUICK = "{strategies: [random], repeats: 1, metrics: [ndcg]}"


def started(team, reply):
    assert reply.status_code == 303, reply.text
    return team.json("POST", reply.headers["location"] + "/cancel")


def fault_at(reply):
    """The name of the field that is marked, and the message at it."""
    assert reply.status_code == 422
    marked = re.search(r'faulty.*?name="(.*?)"', reply.text, re.DOTALL)
    message = re.search(r'class="fault".*?</span></span>', reply.text, re.DOTALL)
    return marked[1], html.unescape(re.sub("<.*?>", "", message[0].partition(">")[2]))


@pytest.fixture
def send(writer, team):
    def post(page="new", **form):
        usual = {"dataset": team.dataset, "strategies": ["random"], "repeats": "1"}
        return writer.post(f"/experiments/{page}", data=usual | form)

    return post


@pytest.mark.parametrize("question", QUESTIONS)
def test_each_question_runs_with_the_form_as_it_is(writer, send, team, question):
    page = writer.get("/experiments/new", params={"question": question}).text
    ticked = re.findall(r'name="strategies" value="(\w+)" checked', page)
    spec = started(team, send(question=question, strategies=ticked))["spec"]
    assert (spec["protocol"]["type"], len(spec["strategies"])) == (question, 3)


@pytest.mark.parametrize("question", ["signup", "holdout"])
def test_each_kind_of_question_that_is_offered_can_be_run(writer, send, team, question):
    page = writer.get("/experiments/new", params={"question": question}).text
    kinds = re.findall(r'name="kinds" value="(\w+)"', page)
    spec = started(team, send(question=question, kinds=kinds))["spec"]
    assert [one["ask"]["kind"] for one in spec["strategies"]] == kinds and "pick" in kinds


def test_the_fields_reach_the_spec(send, team):
    form = {"questions": "2, 4", "labels": "a = b=c", "protocol.min_ratings": "7"}
    items = team.json("GET", f"/datasets/{team.dataset}")["reading"]["ratings_file"]["first_rows"]
    today = [row["item"] for row in items[:2]]
    form |= {"kinds": ["rate", "pair"], "today": "\r\n".join(today), "recommender": "ease"}
    spec = started(team, send(**form, today_kind="pick"))["spec"]
    assert (spec["questions"], spec["labels"]) == ({"sweep": [2, 4]}, {"a": "b=c"})
    assert (spec["protocol"]["min_ratings"], spec["recommender"]["type"]) == (7, "ease")
    kinds = [(one["name"], one["ask"]["kind"]) for one in spec["strategies"]]
    assert kinds == [("today", "pick"), (None, "rate"), ("random_pair", "pair")]
    assert spec["strategies"][0]["items"] == today


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"strategies": []}, "Give at least one strategy"),
        ({"questions": "2, 5, few"}, "Give a whole number."),
        ({"labels": "main"}, "Write it as key=value"),
        ({"today": "nothing"}, "'today' asks about 'nothing'"),
        ({"strategies": ["voting"], "kinds": ["pick"]}, "voting cannot choose pick"),
        ({"protocol.window": "soon", "question": "temporal"}, "Give 'last' or 'first', or"),
    ],
)
def test_a_fault_stands_at_its_field(send, form, message):
    field, said = fault_at(send(**form))
    assert field == next(iter(form)) and said.startswith(message)


def test_a_form_that_is_sent_twice_starts_one_experiment(send, team):
    first, again, changed = (send(once="a", questions=n) for n in (2, 2, 3))
    assert started(team, first)["id"] == started(team, again)["id"] != started(team, changed)["id"]


def test_the_form_can_be_edited_as_a_spec(send, team):
    page = send(as_text="", labels="version=1.10").text
    text = html.unescape(re.search("<textarea.*?>(.*)</textarea>", page, re.DOTALL)[1])
    assert started(team, send("paste", spec=text))["labels"] == {"version": "1.10"}


def test_the_chosen_dataset_is_used_though_a_newer_one_has_its_name(send, team):
    team.post("/v1/datasets", files={"ratings": ("ratings.csv", frames(1)[0].write_csv())})
    for reply in send(), send("paste", spec=QUICK):
        assert started(team, reply)["dataset"] == team.dataset


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ("seed: 1\nstrategies: popularity", "Line 2, strategies: give a list"),
        ("strategies: 1\nsede: 1", "even of one entry.Line 2: unknown key"),
        ("strategies:\n- random\n- popularty", "Line 3, strategies.1: unknown strategy"),
        ("strategies: [random]\n\nsede: 1", "Line 3: unknown key 'sede'; did you mean 'seed'?"),
        ("strategies: [random]\nprotocol:\n  type: holdout\n  min_ratings: 999", "Line 4, prot"),
        ("strategies: [random]\ndataset: other", "Line 2, dataset: this is not the dataset chosen"),
        ("strategies: [random]\nseed: !!set {a}", "Line 2, seed: give a whole number"),
        ('{\n\t"strategies": 1}', "Line 2, strategies: give a list"),
        ('strategies: ["\\ud800"]', "half of a Unicode character"),
        ("seed: !!bool x", "line 1"),
        ("seed: 1\nseed: 2", "line 2"),
        ("strategies: 'open", "line 1"),
        ("just words", "holds no spec"),
        ("strategies: [external]", "a page cannot answer"),
        pytest.param("[" * 2000, "nested more than", id="deep"),
        pytest.param("#" * 60_000, "over 50,000 characters", id="long"),
        (ALIASES, "no YAML alias"),
    ],
)
def test_a_bad_spec_is_kept_with_the_reason_and_its_line(send, team, spec, reason):
    reply = send("paste", spec=spec)
    assert reason in fault_at(reply)[1] and f"\n{spec}</textarea>" in html.unescape(reply.text)
    assert team.json("GET", "/experiments")["items"] == []


def test_a_cancelled_run_is_run_again_on_its_own_dataset(writer, team):
    cancelled = team.json("POST", f"/experiments/{team.submit(repeats=500)}/cancel")
    team.post("/v1/datasets", files={"ratings": ("ratings.csv", frames(1)[0].write_csv())})
    assert "Run again" in writer.get(f"/experiments/{cancelled['id']}").text
    again = started(team, writer.post(f"/experiments/{cancelled['id']}/again"))
    assert again["id"] != cancelled["id"]
    assert again["spec"] == cancelled["spec"] | {"dataset": team.dataset}
