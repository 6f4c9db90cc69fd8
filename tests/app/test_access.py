import socket

import pytest

from tests.api import SPEC, Http, sample_files

OPEN = {"/healthz", "/readyz"}
CHANGE_NOTHING = ("/validate", "/gates", "/comparisons")


@pytest.fixture
def calls(admin, team):
    """Each guarded call of the OpenAPI document, as a request that the team could well make."""
    waiting = team.submit(repeats=1, strategies=["external"])
    turn, finished = team.next_turn(waiting).rsplit("/", 1)[1], team.run()
    bodies = {
        "/gates": {"gates": [{"strategy": "random", "min_gain_pct": 0}]},
        "/comparisons": {"a": finished, "b": finished},
        "/answer": {"questions": {}},
        "/failure": {"error": "no model"},
    }
    found = []
    for pattern, operations in admin.get("/openapi.json").json()["paths"].items():
        id = team.dataset if "datasets" in pattern else waiting if "turns" in pattern else finished
        ids = {"id": id, "turn": turn, "project": team.project, "token": team.token_id}
        path = pattern.format(**ids, table="known", format="csv", repeat=0, strategy="popularity")
        body = bodies.get(path[path.rindex("/") :], SPEC | {"dataset": team.dataset})
        found += [(method.upper(), pattern, path, body) for method in operations]
    return [call for call in found if call[1] not in OPEN]


def statuses(http, calls):
    return {
        (method, pattern): http.request(
            method, path, json=None if method == "GET" else body
        ).status_code
        for method, pattern, path, body in calls
    }


def is_admins(pattern):
    return pattern.startswith(("/v1/projects", "/metrics"))


def test_no_token_and_a_revoked_one_get_nowhere(admin, team, calls):
    nobody, revoked = Http(admin.server), admin.as_member(team.project)
    del nobody.headers["Authorization"]
    assert revoked.get("/v1/datasets").status_code == 200
    admin.json("DELETE", f"/projects/{team.project}/tokens/{revoked.token_id}")
    for http in nobody, revoked:
        assert set(statuses(http, calls).values()) == {401}
    assert [nobody.get(path).status_code for path in (*OPEN, "/docs")] == [200] * 3


def test_a_read_token_only_reads(admin, team, calls):
    for (method, pattern), status in statuses(admin.as_member(team.project, "read"), calls).items():
        reads = method == "GET" or pattern.endswith(CHANGE_NOTHING)
        assert status == (200 if reads and not is_admins(pattern) else 403), (method, pattern)


def test_nothing_crosses_a_project(admin, team, calls):
    stranger = admin.as_member(admin.new_project())
    for (method, pattern), status in statuses(stranger, calls).items():
        names_one = "{id}" in pattern or pattern.endswith("/comparisons")
        own = 404 if names_one else 200 if method == "GET" else 422
        assert status == (403 if is_admins(pattern) else own), (method, pattern)
    assert stranger.json("GET", "/datasets")["items"] == []
    assert stranger.json("GET", "/experiments")["items"] == []
    assert stranger.post("/v1/datasets", files=sample_files()).status_code == 201


def test_a_turn_is_not_reached_through_another_experiment(admin, team):
    turn = team.next_turn(id := team.submit(strategies=["external"]))
    stranger = admin.as_member(admin.new_project())
    stranger.upload()
    borrowed = turn.replace(id, stranger.submit())
    assert stranger.get(f"/v1{borrowed}/known.csv").status_code == 404


@pytest.mark.parametrize(
    ("access", "size", "status"), [(None, 9, 401), ("read", 9, 403), ("write", 2**40, 413)]
)
def test_an_upload_is_refused_before_its_body_comes(admin, team, access, size, status):
    token = admin.as_member(team.project, access).token if access else "wrong"
    with socket.create_connection((admin.base_url.host, admin.base_url.port), 10) as connection:
        connection.sendall(
            f"POST /v1/datasets HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {token}\r\n"
            "Content-Type: multipart/form-data; boundary=b\r\n"
            f"Content-Length: {size}\r\n\r\n".encode()
        )
        assert connection.recv(12) == f"HTTP/1.1 {status}".encode()


def test_a_token_is_stored_hashed_and_shown_once(admin, team, service):
    assert team.token not in admin.get(f"/v1/projects/{team.project}/tokens").text
    database = list(service.service.settings.data_dir.glob("elicitlab.db*"))
    stored = b"".join(file.read_bytes() for file in database)
    assert team.token_id.encode() in stored and team.token.encode() not in stored


def test_deleting_a_project_takes_all_that_is_in_it(admin, team, stored_files):
    team.run()
    team.next_turn(team.submit(repeats=1, strategies=["external"]))
    admin.json("DELETE", f"/projects/{team.project}")
    assert (team.get("/v1/datasets").status_code, stored_files(team)) == (401, [])
