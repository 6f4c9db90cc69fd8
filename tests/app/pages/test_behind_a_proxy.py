"""The pages on PostgreSQL, Redis and S3, from two API processes behind nginx with TLS."""

import re
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.api import SPEC, Http
from tests.app.pages.journey import sign_in, upload_run_and_see_the_report
from tests.servers import Deployment, Nginx, free_port


@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_all_pages_work_under_a_prefix_on_any_api_process(page, s3, tmp_path):
    with Deployment(tmp_path, workers=1, storage_url=s3.url, path_prefix="/lab") as site:
        second = site.process("api2", ["serve", "--port", port := free_port()], '"serving"').start()
        proxy = site.enter_context(Nginx(tmp_path, "/lab", [site.port, port])).start()
        replies = []
        page.on("response", lambda reply: replies.append((reply.status, urlsplit(reply.url).path)))
        browser = page.context.new_cdp_session(page)
        browser.send("Security.setIgnoreCertificateErrors", {"ignore": True})  # it is self-signed

        sign_in(page, f"{proxy.url}/history?label=a", site.token)
        expect(page).to_have_url(f"{proxy.url}/history?label=a")
        (cookie,) = page.context.cookies()
        assert (cookie["secure"], cookie["path"]) == (True, "/lab")
        upload_run_and_see_the_report(page, tmp_path)

        with Http(SimpleNamespace(url=proxy.url, token=site.token)) as http:
            dataset = http.json("GET", "/datasets")["items"][0]["id"]
            spec = SPEC | {"dataset": dataset, "labels": {"branch": "main"}}
            reply = http.post("/v1/experiments", json=spec)
            located = http.get(reply.url.join(reply.headers["Location"]), params={"wait": 60})
            assert located.json()["status"] == "succeeded"
            assert http.get("/openapi.json").json()["servers"] == [{"url": "/lab"}]
        assert site.http.get("/readyz").is_success  # as from a proxy that strips the prefix
        session = {"Cookie": f"{cookie['name']}={cookie['value']}"}
        direct = [f"http://127.0.0.1:{one}/lab/datasets" for one in (site.port, port)]
        assert [site.http.get(url, headers=session).status_code for url in direct] == [200, 200]

        id = located.json()["id"]
        paths = ["/", "/datasets", f"/datasets/{dataset}", "/experiments/new", "/history"]
        paths += ["/experiments/paste", f"/datasets/{dataset}/delete"]
        paths += [f"/history/compare?run={id}&run={id}"]
        for path in *paths, "/experiments/none", f"/experiments/{id}":
            page.goto(proxy.url + path)
            expect(page.get_by_role("button", name="Sign out")).to_be_visible()
            assert not re.findall(r'(?:href|src|action)="/(?!lab/).*', page.content())
        with page.expect_download() as download:
            page.get_by_role("link", name="results.csv").click()
        assert "popularity" in download.value.path().read_text()
        page.get_by_role("link", name="API").click()
        expect(page.get_by_text("/v1/catalogue")).to_be_visible()

        page.goto(proxy.url + "/")
        page.get_by_role("button", name="Sign out").click()
        expect(page).to_have_url(f"{proxy.url}/sign-in")
        assert [site.http.get(url, headers=session).status_code for url in direct] == [303, 303]

        faulty = {path for status, path in replies if status >= 400 or not path.startswith("/lab/")}
        refused_on_purpose = {"/lab/experiments/none", "/lab/experiments/new"}
        assert faulty == refused_on_purpose
        assert page.hosts == {urlsplit(proxy.url).netloc}
        for api in site.api, second:  # which of them gets which page depends on the polls' timing
            assert sum("route" in line for line in api.records()) > 10
