import asyncio
import html
import re
import time
from types import SimpleNamespace

import httpx
import pytest

from elicitlab.settings import Settings
from elicitlab_app.application import create_app
from elicitlab_app.pages import sessions, sign_in_link
from elicitlab_app.problems import Unauthorized
from elicitlab_app.service import Service

PAGES = ["/", "/datasets", "/datasets/x", "/experiments/new", "/experiments/x", "/history"]
PAGES += ["/experiments/x/report", "/experiments/x/files/results.json", "/experiments"]
PAGES += ["/experiments/x/questionnaire?strategy=popularity", "/experiments/paste"]
PAGES += ["/datasets/x/delete", "/history/compare"]
POSTS = ["/datasets", "/experiments/new", "/experiments/x/cancel", "/experiments/x/again"]
POSTS += ["/experiments/paste", "/datasets/x/delete"]
BUTTON = r'class="button.*?>(.*?)<'


def test_every_page_needs_a_session(visitor):
    for reply in *map(visitor.get, PAGES), *map(visitor.post, POSTS):
        assert reply.headers["location"].startswith("/sign-in")


def test_the_cookie_is_guarded_and_is_not_the_token(visitor, service):
    cookie = visitor.sign_in(f" {service.token}\n").headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and service.token not in cookie
    assert visitor.get("/").status_code == 200
    assert visitor.get("/v1/datasets").status_code == 401


def test_the_cookie_is_secure_over_https(visitor, service):
    visitor.headers["Origin"] = service.url.replace("http", "https")
    assert "Secure" in visitor.sign_in(service.token).headers["set-cookie"]


def test_a_wrong_token_is_not_shown_again(visitor):
    reply = visitor.sign_in("elab_mistyped")
    assert (reply.status_code, dict(visitor.cookies)) == (403, {})
    assert "unknown or revoked" in reply.text and "elab_mistyped" not in reply.text


@pytest.mark.parametrize("next", ["//host.invalid", "/\\host.invalid", "https://host.invalid"])
def test_signing_in_leads_to_no_other_host(visitor, service, next):
    assert visitor.sign_in(service.token, next=next).headers["location"] == "/"
    assert visitor.sign_in(service.token, next="/history?a=b").headers["location"] == "/history?a=b"


def test_a_link_works_once(service):
    app = create_app(service.service)
    link = sign_in_link(app, "http://localhost", service.token)

    async def follow():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return (await client.get(link, follow_redirects=True)).text

    assert service.token not in link
    assert "<h1>Experiments" in asyncio.run(follow())
    assert "has been used" in asyncio.run(follow())


def test_sessions_and_links_expire(service, monkeypatch):
    monkeypatch.setattr(sessions, "LINK_SECONDS", 0)
    own = sessions.Sessions(service.service)
    assert own.use_link(own.new_link(service.token)) is None
    token, end, secret = own.begin(service.token).split(".")
    later = int(end) + 1
    with pytest.raises(Unauthorized):
        own.authenticate(f"{token}.{later}.{secret}")
    monkeypatch.setattr(sessions, "time", SimpleNamespace(time=lambda: later))
    with pytest.raises(Unauthorized):
        own.authenticate(f"{token}.{end}.{secret}")


def test_sessions_do_not_pile_up(service, team, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_FOR_A_TOKEN", 2)
    own, cookies = sessions.Sessions(service.service), []
    for token in service.token, *[team.token] * 3:
        cookies.append(own.begin(token))
        time.sleep(0.02)  # a file's time is coarse
    with pytest.raises(Unauthorized):
        own.authenticate(cookies.pop(1))
    assert [own.authenticate(cookie).right for cookie in cookies] == ["admin", "write", "write"]


def test_a_session_outlasts_a_restart_but_not_a_new_admin_token(tmp_path):
    def start(token):
        return sessions.Sessions(Service(Settings(data_dir=tmp_path), token))

    cookie = start("first-token").begin("first-token")
    assert start("first-token").authenticate(cookie).right == "admin"
    with pytest.raises(Unauthorized):
        start("second-token").authenticate(cookie)


@pytest.mark.parametrize("cookie", ["", "admin", "admin.9999999999.x", "../x.9999999999.x"])
def test_a_made_up_cookie_is_no_session(visitor, service, cookie):
    visitor.cookies = {sessions.Sessions(service.service).cookie_name: cookie}
    assert visitor.get("/").status_code == 303


def test_signing_out_ends_the_session_on_the_server(visitor, service):
    visitor.sign_in(service.token)
    kept = dict(visitor.cookies)
    visitor.post("/sign-out")
    visitor.cookies = kept
    assert visitor.get("/").status_code == 303


def test_revoking_a_token_ends_its_sessions(visitor, admin, reader):
    visitor.sign_in(reader.token)
    assert visitor.get("/").status_code == 200
    admin.delete(f"/v1/projects/{reader.project}/tokens/{reader.token_id}")
    assert visitor.get("/").status_code == 303


@pytest.mark.parametrize(
    "headers",
    [{}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}],
)
def test_a_post_from_elsewhere_is_refused(visitor, service, headers):
    visitor.sign_in(service.token)
    visitor.headers = headers
    for path in *POSTS, "/sign-in", "/sign-out":
        reply = visitor.post(path)
        assert reply.status_code == 403 and "not sent from one of these pages" in reply.text


def test_a_read_token_sees_all_and_changes_nothing(visitor, team, reader, waiting):
    id = waiting()
    visitor.sign_in(reader.token)
    for path in "/", "/datasets", f"/datasets/{team.dataset}", f"/experiments/{id}":
        reply = visitor.get(path)
        assert reply.status_code == 200 and set(re.findall(BUTTON, reply.text)) <= {"Filter"}
    for path in POSTS:
        assert "needs a write token" in visitor.post(path.replace("/x", f"/{id}")).text
    assert team.status(id)["status"] == "waiting"


def test_another_project_sees_nothing(visitor, team, stranger):
    id = team.run(labels={"branch": "secret"})
    visitor.sign_in(stranger.token)
    paths = [path.replace("/x", f"/{id}") for path in PAGES if "/experiments/x" in path]
    replies = [*map(visitor.get, paths), visitor.get(f"/datasets/{team.dataset}")]
    replies += [visitor.post(f"/experiments/{id}/{action}") for action in ("cancel", "again")]
    replies += [
        visitor.request(verb, f"/datasets/{team.dataset}/delete") for verb in ("GET", "POST")
    ]
    replies += map(
        visitor.get, [f"/experiments/paste?like={id}", f"/history/compare?run={id}&run={id}"]
    )
    replies.append(visitor.post("/experiments/new", data={"dataset": team.dataset}))
    assert {reply.status_code for reply in replies} == {404}
    for path in "/", "/datasets", "/history", "/history?label=branch=secret":
        text = visitor.get(path).text
        assert id not in text and team.dataset not in text
    assert "secret" not in visitor.get("/").text + visitor.get("/history").text


def test_every_page_has_a_policy(writer, team):
    id = team.run()
    report = writer.get(f"/experiments/{id}/report")
    in_report = re.search('"Content-Security-Policy" content="(.*?)"', report.text)[1]
    policies = [
        writer.get(path).headers["content-security-policy"] for path in (*PAGES, "/sign-in")
    ]
    policies.append(f"{html.unescape(in_report)}; {report.headers['content-security-policy']}")
    for policy in policies:
        assert "default-src 'none'" in policy and "frame-ancestors 'self'" in policy
        assert "unsafe" not in policy.partition("script-src")[2].partition(";")[0]
