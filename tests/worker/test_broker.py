import os
import subprocess
import sys

import pytest
import redis
from kombu.exceptions import OperationalError

from elicitlab.errors import Refusal
from elicitlab.settings import Settings
from elicitlab_worker.broker import Broker
from tests.servers import Redis, certificate


def length(url):
    return Broker(Settings(broker_url=url), "service").length()


def test_tls_checks_the_certificate_unless_told_not_to(tmp_path):
    with Redis(tmp_path, tls := certificate(tmp_path)) as server:
        url = server.start().url
        for query in "", "?ssl_check_hostname=false":
            with pytest.raises(OperationalError, match=r"self.signed"):
                length(url + query)
        with pytest.raises(Refusal, match="ssl_cert_reqs"):
            length(f"{url}?ssl_cert_reqs=Required")
        assert length(f"{url}?ssl_ca_certs={tls[0]}") == length(f"{url}?ssl_cert_reqs=none") == 0


def test_tls_checks_the_name(tmp_path):
    with Redis(tmp_path, tls := certificate(tmp_path, "DNS:other.invalid")) as server:
        url = f"{server.start().url}?ssl_ca_certs={tls[0]}"
        with pytest.raises(OperationalError, match="mismatch"):
            length(url)


def test_two_services_on_one_redis_see_nothing_of_each_other(tmp_path):
    with Redis(tmp_path) as server:
        one, other = (Broker(Settings(broker_url=server.url), name) for name in "ab")
        server.start()
        one.send(1)
        one.announce_worker(60)
        assert (one.length(), one.has_worker()) == (1, True)
        assert (other.length(), other.has_worker()) == (0, False)


def test_a_teams_own_celery_settings_are_ignored(tmp_path):
    with Redis(tmp_path) as theirs:
        theirs.start()
        urls = "BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"
        env = {f"CELERY_{name}": theirs.url for name in urls}
        env |= {"CELERY_CONFIG_MODULE": "their.settings", "CELERY_LOADER": "their.Loader"}
        command = [sys.executable, "-m", "elicitlab_app", "demo", "--out", tmp_path]
        subprocess.run(command, env=os.environ | env, check=True)
        assert redis.Redis.from_url(theirs.url).info()["total_connections_received"] == 1  # ours
