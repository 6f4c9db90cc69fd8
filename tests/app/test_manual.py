"""The commands in `docs/api.md` and `docs/operation.md`, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

from elicitlab.settings import Settings
from elicitlab_app.actions import results
from elicitlab_app.limits import Limits
from elicitlab_app.server import embedded_service
from tests.api import Http, local_results, sample_files
from tests.servers import environment, program
from tests.worker.store.bench import Bench

DOCS = Path(__file__).parents[2] / "docs"
PAGES = (DOCS / "api.md").read_text() + (DOCS / "operation.md").read_text()


# In place of Docker: runs each container's command on the test's database and folder.
DOCKER = """
docker() {
  local words=("${@/#\\/data/$ELICITLAB_DATA_DIR}")
  words=("${words[@]/#elicitlab/$ELICITLAB_DATABASE_URL}")
  case "$*" in
    "compose up "*) ;;
    "compose exec -T "*) "${words[@]:4}" ;;
    "compose run --rm --no-deps -T --entrypoint "*) "${words[6]}" "${words[@]:8}" ;;
    *) return 1 ;;
  esac
}
"""


def follow(marker, folder, path=(), **settings):
    (block,) = (one for one in re.findall(r"```sh\n(.*?)```", PAGES, re.DOTALL) if marker in one)
    folders = [Path(sys.executable).parent, *(Path(program(name)).parent for name in path)]
    search = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    env = environment(settings) | {"PATH": search, "no_proxy": "*"}
    subprocess.run(
        ["bash", "-euo", "pipefail", "-c", DOCKER + block], cwd=folder, env=env, check=True
    )


def test_from_a_file_to_results(team, tmp_path):
    for name, content in sample_files().items():
        (tmp_path / f"{name}.csv").write_bytes(content)
    follow("name=shop", tmp_path, ["curl", "jq"], url=team.server.url, token=team.token)
    assert len((tmp_path / "ndcg.csv").read_text().splitlines()) == 1 + 2 * 2


def test_making_and_revoking_a_token(service, admin, tmp_path):
    follow("onboarding", tmp_path, ["curl", "jq"], url=service.url, token=service.token)
    assert '"token":"elab_' in (tmp_path / "token.json").read_text()


def test_backup_and_restore_of_a_data_folder(tmp_path):
    with embedded_service(tmp_path / "old") as service, Http(service) as http:
        http.upload()
        done, unfinished = http.run(), http.submit(repeats=1, strategies=["external"])
        turn = http.next_turn(unfinished)
    follow("tar -czf", tmp_path, data_dir=tmp_path / "old")
    follow("tar -xzf", tmp_path, data_dir=tmp_path / "new")
    with embedded_service(tmp_path / "new") as service, Http(service) as http:
        assert http.results(done) == local_results()
        http.json("PUT", f"{turn}/answer", json={"questions": {}})
        assert http.status(unfinished, wait=60)["status"] == "succeeded"


def test_backup_and_restore_of_postgresql(postgres, tmp_path):
    def places(settings):
        return {"database_url": settings.database_url, "data_dir": settings.data_dir}

    old, new = (
        Settings(
            data_dir=tmp_path / name,
            database_url=postgres.new_database(),
            storage_url=None,
            broker_url=None,
        )
        for name in ("old", "new")
    )
    with Bench(old) as bench:
        id = bench.submit()
        bench.finish()
        before = list(results.as_json(bench.caller, id=id, where=results.RowFilter()))
        follow("pg_dump", tmp_path, ["pg_dump"], **places(old))
    new.make_data_dir()
    follow("pg_restore", tmp_path, ["pg_restore"], **places(new))
    with Bench(new) as bench:
        assert list(results.as_json(bench.caller, id=id, where=results.RowFilter())) == before
        assert bench.download(id, kind="audit.zip", repeat=1)
        later = bench.submit(repeats=3)
        bench.finish()
        assert bench.status(later).status == "succeeded"


def test_the_stated_limits_are_the_defaults():
    units = {None: 1, "MiB": 2**20, "GiB": 2**30}
    stated = re.findall(
        r"^\| `([A-Z_]+)` \| ([\d,]+)(?: (.iB))? \|", PAGES.split("## Limits")[1], re.M
    )
    assert len(stated) == 15
    for name, number, unit in stated:
        default = Limits.model_fields[name.lower()].default
        assert default == int(number.replace(",", "")) * units[unit or None]
