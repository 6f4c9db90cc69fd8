"""Schemathesis against the OpenAPI document. ELICITLAB_TEST_EXAMPLES sets how long it tries."""

import os
import re
import subprocess
import sys

from elicitlab_app.server import embedded_service
from tests.api import Http
from tests.servers import environment

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance,ignored_auth,unsupported_method"
)


def test_no_request_gives_a_500_or_an_undocumented_reply(tmp_path):
    with embedded_service(tmp_path / "data") as service, Http(service) as http:
        dataset, finished = http.upload()["id"], http.run()
        turn = http.next_turn(waiting := http.submit(strategies=["external"])).rsplit("/", 1)[1]
        # Real ids take the calls past their 404; deletions get other ids, so that these stay.
        (tmp_path / "schemathesis.toml").write_text(f"""
            [parameters]
            wait = 0
            [[operations]]
            include-path-regex = "/turns"
            parameters = {{ id = "{waiting}", turn = "{turn}" }}
            [[operations]]
            include-path-regex = "/(results|report|junit|audit|questionnaires|gates)"
            parameters = {{ id = "{finished}" }}
            [[operations]]
            include-name = "GET /v1/datasets/{{id}}"
            parameters = {{ id = "{dataset}" }}
            [[operations]]
            include-method = "DELETE"
            parameters = {{ id = "none" }}
        """)
        examples = os.environ.get("ELICITLAB_TEST_EXAMPLES")
        phases = "examples,fuzzing" + (",coverage,stateful" if examples else "")
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json"]
        options = ["--checks", CHECKS, "--phases", phases, "--max-examples", examples or "8"]
        run = subprocess.run(
            [*command, *options, "--seed", "1", "-H", f"Authorization: Bearer {service.token}"],
            cwd=tmp_path,
            env=environment({}) | {"NO_PROXY": "*", "no_proxy": "*"},
            capture_output=True,
            text=True,
        )
    print(run.stdout, run.stderr)
    assert run.returncode == 0 and re.search(r"\d+ generated", run.stdout)


def test_the_docs_page_needs_no_other_host(admin):
    links = re.findall(r'(?:src|href)="([^"]+)"', admin.get("/docs").text)
    assert links and all(link.startswith("/") and admin.get(link).is_success for link in links)
