"""One pass through the service and the light client, in installs that lack the tests' libraries.

python -m tests.smoke CLIENT_ENVIRONMENT

`make lowest` runs it on the oldest libraries that each pyproject.toml allows.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from elicitlab import Client
from tests.api import SPEC, sample_files
from tests.servers import Deployment, environment

OWN_STRATEGY = Path(__file__).parents[1] / "examples/own-strategy/onboarding.py"


def use_the_service(site):
    with Client(site.url, site.token) as client:
        id = client.run(SPEC | {"dataset": client.upload(site.folder / "ratings.csv").id}).id
        assert len(client.rows(id)) and len(client.audit(id, 0)["answers"])
    site.http.post("/sign-in", data={"token": site.token}, headers={"Origin": site.url})
    pages = [f"/experiments/{id}{page}" for page in ("", "/report", "/files/report.md")]
    for path in *pages, "/readyz", "/metrics", "/openapi.json", "/docs":
        site.http.get(path).raise_for_status()


def use_the_light_client(site, command):
    def elicitlab(*words):
        env = environment({"url": site.url, "token": site.token})
        return subprocess.check_output([command, *words], cwd=site.folder, env=env, text=True)

    strategies = ["popularity", {"type": "external", "call": "onboarding:ask"}]
    spec = {"protocol": "signup", "repeats": 1, "strategies": strategies}
    (site.folder / "spec.json").write_text(json.dumps(spec))
    shutil.copy(OWN_STRATEGY, site.folder)
    assert "--ratings" in elicitlab("run", "--help")
    assert "external" in elicitlab("run", "spec.json", "--ratings", "ratings.csv", "--out", "out")
    id = json.loads((site.folder / "out/results.json").read_text())["origin"]["id"]
    assert id in elicitlab("list")
    assert "B equals A" in elicitlab("compare", id, "out/results.json")
    elicitlab("export", id, "popularity")


def main(client_environment):
    with TemporaryDirectory() as folder, Deployment(Path(folder), workers=1) as site:
        Path(folder, "ratings.csv").write_bytes(sample_files()["ratings"])
        use_the_service(site)
        use_the_light_client(site, Path(client_environment, "bin/elicitlab").absolute())
        for process in site.api, *site.workers:
            assert process.stop() == 0
            assert {line["level"] for line in process.records()} <= {"INFO", "WARNING"}


if __name__ == "__main__":
    main(*sys.argv[1:])
