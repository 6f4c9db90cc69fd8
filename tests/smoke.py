"""One pass through the service, for an install that has none of the other tests' libraries.

python -m tests.smoke

`make lowest` runs it on the oldest versions that pyproject.toml allows.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from elicitlab import Client
from tests.api import SPEC, sample_files
from tests.servers import Deployment


def main():
    with TemporaryDirectory() as folder, Deployment(Path(folder), workers=1) as site:
        ratings = Path(folder, "ratings.csv")
        ratings.write_bytes(sample_files()["ratings"])
        with Client(site.url, site.token) as client:
            id = client.run(SPEC | {"dataset": client.upload(ratings).id}).id
            assert len(client.rows(id)) and len(client.audit(id, 0)["answers"])
        site.http.post("/sign-in", data={"token": site.token}, headers={"Origin": site.url})
        pages = [f"/experiments/{id}{page}" for page in ("", "/report", "/files/report.md")]
        for path in *pages, "/readyz", "/metrics", "/openapi.json", "/docs":
            site.http.get(path).raise_for_status()
        for process in site.api, *site.workers:
            assert process.stop() == 0
            assert {line["level"] for line in process.records()} <= {"INFO", "WARNING"}


if __name__ == "__main__":
    main()
