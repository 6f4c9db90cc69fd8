"""`docker-compose.yml` as plain processes: its commands, settings and health checks, on S3."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import yaml

from elicitlab_app.limits import Limits
from tests.api import Http, local_results
from tests.servers import (
    PASSWORD,
    TOKEN,
    Deployment,
    Postgres,
    Redis,
    children,
    environment,
    program,
    wait_until,
)

FILE = Path(__file__).parents[2] / "docker-compose.yml"
TEXT = FILE.read_text()
SPEC = {
    "recommender": {"type": "als", "factors": {"tune": [2, 4]}},
    "tuning": {"repeats": 1},
    "metrics": [],
}


def test_only_the_api_is_published_and_no_secret_has_a_default():
    services = yaml.safe_load(TEXT)["services"]
    assert [name for name, one in services.items() if "ports" in one] == ["api"]
    assert all(one["restart"] and one["healthcheck"] for one in services.values())
    assert set(re.findall(r"\$\{\w+(?:PASSWORD|TOKEN)(.*?)\}", TEXT)) == {":?"}


def resolved(**variables):
    """The services, as Compose fills them in from these variables."""
    secrets = {"ELICITLAB_TOKEN": TOKEN, "POSTGRES_PASSWORD": PASSWORD, "REDIS_PASSWORD": PASSWORD}
    command = [program("docker-compose"), "--env-file", os.devnull, "--file", FILE, "config"]
    return subprocess.check_output(command, env=secrets | variables, text=True)


def test_a_workers_memory_limit_fits_the_largest_units():
    worker = yaml.safe_load(resolved())["services"]["worker"]
    slots = int(worker["environment"]["ELICITLAB_CONCURRENCY"]) + 1
    assert int(worker["mem_limit"]) == slots * Limits.model_fields["memory_gb"].default * 2**30


def test_a_forking_and_a_spawning_worker_give_the_engines_results(tmp_path, s3):
    site = Deployment(tmp_path)
    with Redis(tmp_path) as redis, Postgres(tmp_path) as postgres, ExitStack() as stack:
        stack.callback(site.close)
        redis.start(), postgres.start()
        text = resolved(
            ELICITLAB_STORAGE_URL=f"s3://{s3.name}/lab",
            ELICITLAB_CONCURRENCY="1",
            AWS_ACCESS_KEY_ID="test",
            AWS_SECRET_ACCESS_KEY="test",
            AWS_ENDPOINT_URL=s3.endpoint,
        )
        here = {
            "postgres:5432/elicitlab": postgres.new_database().split("@")[1],
            "redis:6379/0": redis.url.split("@")[1],
            r"0\.0\.0\.0": "127.0.0.1",
            r"\b8000\b": str(site.port),
            "/tmp/heartbeat": str(tmp_path / "heartbeat"),
        }
        for there, local in here.items():
            text = re.sub(there, local, text)
        services = yaml.safe_load(text)["services"]

        for n, name in enumerate(["api", "worker", "worker"]):
            site.module = "tests.worker.spawning" if n == 2 else "elicitlab_app"
            given = {key: value for key, value in services[name]["environment"].items() if value}
            assert given["AWS_ENDPOINT_URL"] == s3.endpoint and given["AWS_ACCESS_KEY_ID"]
            ready = '"serving"' if name == "api" else '"worker ready"'
            process = site.process(f"{name}{n}", services[name]["command"], ready)
            process.options["env"] = environment({"data_dir": tmp_path / f"unused{n}"}) | given
            process.options["env"] |= {"CELERY_LOG_LEVEL": "INFO"}  # a team's own, to be ignored
            site.workers.append(process.launch())
        api, *workers = (process.wait_ready() for process in site.workers)
        _, _, *probe = services["api"]["healthcheck"]["test"]
        subprocess.run(
            [sys.executable, *probe], env=environment({}) | {"no_proxy": "*"}, check=True
        )
        subprocess.run(services["worker"]["healthcheck"]["test"][1], shell=True, check=True)

        http = stack.enter_context(Http(site))
        dataset = http.upload()["id"]
        assert http.results(id := http.run(**SPEC)) == local_results(**SPEC)
        assert all(id in worker.log.read_text() for worker in workers)
        assert http.get(f"/v1/experiments/{id}/audit/0.zip").is_success
        turn = http.next_turn(id := http.submit(repeats=1, strategies=["external"]))
        http.json("PUT", f"{turn}/answer", json={"questions": {}})
        assert http.status(id, wait=60)["status"] == "succeeded"

        http.json("DELETE", f"/datasets/{dataset}?with_experiments=true")
        wait_until(lambda: [one.key.split("/")[1] for one in s3.objects.all()] == ["services"])
        assert not list(tmp_path.glob("unused*"))
        # Its check of the storage leaves no process beside the pool's.
        assert len(children(workers[0].child.pid)) == 1
        assert [process.stop() for process in (api, *workers)] == [0, 0, 0]
        for worker in workers:
            assert {line.get("concurrency") for line in worker.records()} == {None, 1}
