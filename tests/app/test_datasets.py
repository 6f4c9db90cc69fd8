import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from elicitlab.data.sample import sample
from elicitlab_app.actions import datasets
from elicitlab_worker.store.tables import DatasetRecord
from tests.api import SIZE, SPEC, sample_files
from tests.damage import DAMAGES, flip

SMALL = b"user,item,rating\na,x,1\na,y,5\nb,x,3\n"


def upload(http, content=SMALL, **form):
    return http.post("/v1/datasets", files={"ratings": ("small.csv", content)}, data=form)


def listed(http):
    return [one["id"] for one in http.json("GET", "/datasets")["items"]]


def test_an_upload_is_read_as_the_engine_reads_it(team):
    found, expected = team.json("GET", f"/datasets/{team.dataset}"), sample(*SIZE)
    assert (found["status"], found["scale"], found["hash"]) == ("ready", [1, 5], expected.hash)
    assert found["ratings"] == found["reading"]["ratings"] == len(expected.ratings)


def test_the_same_content_and_options_are_stored_once(team):
    first, again, other = upload(team), upload(team), upload(team, scale="0,10")
    assert [reply.status_code for reply in (first, again, other)] == [201, 200, 201]
    assert first.json() == again.json()
    assert (first.json()["name"], other.json()["scale"]) == ("small", [0, 10])


def test_a_name_means_its_newest_upload_even_of_stored_content(team):
    def named(name):
        return team.json("POST", "/experiments", json=SPEC | {"dataset": name})["dataset"]

    newer = team.upload(size=(90, 80, 40))["id"]
    assert named("ratings") == newer
    team.upload(), team.upload(name="alias")
    assert named("ratings") == named("alias") == named(team.dataset) == team.dataset


def test_an_upload_says_which_dataset_loses_its_name(team):
    small = upload(team).json()
    renamed = upload(team, name="ratings").json()
    assert (renamed["id"], renamed["replaces"]) == (small["id"], team.dataset)
    shown = [(one["name"], one["names"]) for one in team.json("GET", "/datasets")["items"]]
    assert shown == [("ratings", ["ratings", "small"]), ("ratings", [])]


def test_no_older_dataset_stands_in_for_a_refused_upload(team):
    for _ in range(2):
        assert upload(team, SMALL + b"c,x,five\n", name="ratings").status_code == 422
    reply = team.post("/v1/experiments/validate", json=SPEC)
    assert (reply.status_code, len(listed(team))) == (422, 2)
    assert "line 5" in reply.json()["detail"]
    team.upload()
    assert team.post("/v1/experiments/validate", json=SPEC).is_success
    assert listed(team) == [team.dataset]


def test_a_new_reader_reads_stored_files_again(team, monkeypatch):
    monkeypatch.setattr(datasets, "READER_VERSION", datasets.READER_VERSION + 1)
    assert team.upload()["id"] != team.dataset


def test_a_file_is_not_the_same_as_items_and_as_users(team):
    table = b"id,title\na,A\nx,X\n"
    items, users = (
        team.json("POST", "/datasets", files={"ratings": SMALL, kind: table})
        for kind in ("items", "users")
    )
    assert [one["name"] for one in users["reading"]["attributes"]] == ["title"]
    assert items["reading"]["attributes"] == []


def assert_refused_as_damaged(team):
    reply = team.post("/v1/experiments", json=SPEC | {"dataset": team.dataset})
    assert (reply.status_code, reply.json()["field"]) == (422, "dataset")
    assert "upload the same files again" in reply.json()["detail"]


def assert_repaired(team):
    assert team.json("GET", f"/datasets/{team.dataset}")["error"] is None
    team.run(dataset=team.dataset)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_dataset_says_so_and_an_upload_repairs_it(team, stored_files, damage):
    damage(stored_files(team, "datasets")[1])
    assert_refused_as_damaged(team)
    assert team.upload()["id"] == team.dataset
    assert_repaired(team)


@pytest.mark.parametrize("damage", DAMAGES)
def test_an_upload_repairs_an_older_readers_dataset_too(team, service, stored_files, damage):
    with service.service.store.write() as db:
        row = db.get(DatasetRecord, team.dataset)
        row.fingerprint, row.checksum = "older", None
    damage(stored_files(team, "datasets")[1])
    newer = team.upload()["id"]  # before anything has shown the damage
    assert_refused_as_damaged(team)
    assert team.upload()["id"] == newer != team.dataset
    assert_repaired(team)


def test_an_upload_repairs_damage_that_nothing_has_met_yet(team, stored_files):
    file = stored_files(team, "datasets")[1]
    content = file.read_bytes()
    flip(file)
    assert team.upload()["id"] == team.dataset
    assert file.read_bytes() == content


def test_a_repair_never_gives_a_dataset_the_titles_of_another(team, service, stored_files):
    def with_titles(titles):
        files = {"ratings": SMALL, "items": b"item,title\n" + titles}
        return team.json("POST", "/datasets", files=files)["id"]

    store, english = service.service.store, with_titles(b"x,The Wall\ny,The Sea\n")
    flip(next(file for file in stored_files(team) if file.name.startswith(f"{english}.ratings")))
    assert team.post("/v1/experiments", json=SPEC | {"dataset": english}).status_code == 422
    with_titles(b"x,Die Wand\ny,Das Meer\n")
    assert with_titles(b"x,The Wall\ny,The Sea\n") == english
    assert store.load(english).items["title"].to_list() == ["The Wall", "The Sea"]


def test_an_unreadable_file_names_its_line_and_leaves_nothing(team, stored_files):
    before = stored_files(team)
    reply = upload(team, SMALL + b"b,y,4\nc,x,five\n")
    assert (reply.status_code, reply.json()["line"]) == (422, 6)
    assert (listed(team), stored_files(team)) == ([team.dataset], before)


@pytest.mark.parametrize(
    ("form", "said"),
    [({"scal": "1,5"}, "did you mean 'scale'"), ({"scale": "5,1"}, "lowest rating and then")],
)
def test_a_bad_option_is_refused(team, form, said):
    reply = upload(team, **form)
    assert reply.status_code == 422 and said in reply.json()["detail"]


def test_the_same_bad_file_is_refused_to_all_who_send_it_at_once(team):
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(upload, [team] * 4, [SMALL + b"c,x,five\n"] * 4)
    assert {reply.status_code for reply in replies} == {422}


def test_fields_left_empty_count_as_not_given(team):
    assert upload(team, name="", items="", header="", scale="").status_code == 201


def test_a_slow_reading_is_polled(team, monkeypatch):
    monkeypatch.setattr(datasets, "READING_SECONDS", 0)
    good, bad = upload(team, sample_files((900, 80, 40))["ratings"]), upload(team, b"\xff\0\0")
    assert (good.status_code, good.json()["ratings"]) == (202, None)
    assert team.json("GET", f"/datasets/{good.json()['id']}?wait=60")["status"] == "ready"
    if bad.status_code != 422:  # the worker may be quicker than even this reply
        assert team.json("GET", f"/datasets/{bad.json()['id']}?wait=60")["status"] == "failed"


def test_the_apis_reading_limits_reach_the_worker(team, limit):
    limit(rows=2)
    assert "limit" in upload(team).json()["detail"]


def test_a_dataset_goes_only_with_its_experiments(team, stored_files):
    id = team.run()
    assert team.delete(f"/v1/datasets/{team.dataset}").status_code == 409
    team.json("DELETE", f"/datasets/{team.dataset}?with_experiments=true")
    assert team.get(f"/v1/experiments/{id}").status_code == 404
    assert listed(team) == stored_files(team) == []


@st.composite
def damaged(draw):
    start, length = draw(st.integers(0, 600)), draw(st.integers(0, 30))
    sound = sample_files()["ratings"][:600]
    return sound[:start] + draw(st.binary(max_size=8)) + sound[start + length :]


_MAGIC = st.sampled_from([b"", b"PK\3\4", b"\x1f\x8b\x08", b"\xff\xfe", b"{", b"["])


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(content=damaged() | st.builds(bytes.__add__, _MAGIC, st.binary(max_size=300)))
def test_arbitrary_bytes_are_stored_whole_or_not_at_all(team, stored_files, content):
    assert upload(team, content, name=secrets.token_hex()).status_code in (200, 201, 422)
    stored = team.json("GET", "/datasets?limit=500")["items"]
    assert {one["status"] for one in stored} == {"ready"}
    assert len(stored_files(team, "datasets")) == 3 * len(stored)
