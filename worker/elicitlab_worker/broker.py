"""The Celery application. A message holds only a job's id, so a lost one can be sent again."""

import logging
import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from celery import Celery
from celery.app.log import Logging
from celery.loaders.app import AppLoader
from celery.utils.sysinfo import cpu_budget  # type: ignore[attr-defined, unused-ignore]
from kombu.exceptions import ChannelError
from kombu.utils.url import parse_url

from elicitlab.errors import Refusal
from elicitlab.settings import Settings

log = logging.getLogger(__name__)

TASK = "elicitlab.run_job"

_COMMON = {
    "task_ignore_result": True,
    "worker_enable_remote_control": False,
    # Messages are acknowledged early, as by default. Leases bring back a dead worker's job in
    # seconds and count its attempts; redelivery would take an hour, and go on for ever.
    "task_acks_late": False,
    # The sweeper sends tasks again, so a publisher should fail at once if the broker is down.
    "task_publish_retry": False,
    "broker_connection_max_retries": None,
    "broker_connection_retry_on_startup": True,
}
_IN_MEMORY = {
    "broker_url": "memory://localhost",
    "broker_transport_options": {"polling_interval": 0.01},
    # Unlimited. At a limit, this transport takes the next message only after a 2 s time-out.
    "worker_prefetch_multiplier": 0,
}
_REDIS = {
    "broker_transport_options": {
        "socket_timeout": 3,
        "socket_connect_timeout": 2,
        "socket_keepalive": True,
        "max_retries": 0,
    },
    "worker_disable_prefetch": True,
    "worker_proc_alive_timeout": 60,  # a spawned process must first import the engine
}
_VERIFIED_TLS = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}


class Broker:
    def __init__(self, settings: Settings, service_id: str) -> None:
        """The queue is named by `service_id`, so a worker on another database takes no task."""
        self.embedded = settings.broker_url is None
        if settings.broker_url is None:
            # All in-memory brokers of a process share their queues.
            self._queue, config = f"elicitlab-{secrets.token_hex(4)}", _IN_MEMORY
        else:
            url = _redis_url(settings.broker_url)
            self._queue, config = f"elicitlab-{service_id}", _REDIS | {"broker_url": url}
        self._worker_key = f"{self._queue}:worker"
        self.celery = _IsolatedCelery()
        self.celery.conf.update(_COMMON | config, task_default_queue=self._queue)

    def handle_with(self, run_job: Callable[[int], None]) -> None:
        """Where pool processes are spawned and not forked, `run_job` is pickled for each."""
        self.celery.conf["elicitlab_run_job"] = run_job

    def worker(self, pool: object, concurrency: int | None) -> Any:
        """Not yet started."""
        return self.celery.WorkController(
            pool=pool,
            concurrency=slots(concurrency),
            without_heartbeat=True,
            without_mingle=True,
            without_gossip=True,
        )

    def send(self, job: int) -> None:
        try:
            self.celery.send_task(TASK, (job,), ignore_result=True)
        except Exception as error:
            log.warning("a task was not sent, and will be later: %s", error, extra={"job": job})

    def length(self) -> int:
        """The number of waiting messages. Raises if the broker does not answer."""
        with self.celery.connection_for_write() as connection:
            channel: Any = connection.default_channel
            try:
                return int(channel.queue_declare(self._queue, passive=True).message_count)
            except ChannelError:  # Redis deletes a list when it is empty
                return 0

    def announce_worker(self, seconds: float) -> None:
        """Makes `has_worker` true for so many seconds."""
        with self.celery.connection_for_write() as connection:
            _redis(connection).set(self._worker_key, 1, px=int(seconds * 1000))

    def has_worker(self) -> bool:
        with self.celery.connection_for_write() as connection:
            return bool(_redis(connection).exists(self._worker_key))


def slots(concurrency: int | None) -> int:
    """Of one worker. By default, the cores that its container may use."""
    return concurrency or int(cpu_budget(use_cgroup_quota=True).count)


def _redis(connection: Any) -> Any:
    return connection.default_channel.client


def _redis_url(given: str) -> str:
    """With TLS, the server is verified unless the URL says otherwise. kombu would not verify it."""
    url = urlsplit(given)
    if url.scheme == "redis":
        return given
    if url.scheme != "rediss":
        raise Refusal("write ELICITLAB_BROKER_URL as redis://:password@host:6379/0")
    verified = url._replace(query=urlencode(_VERIFIED_TLS | dict(parse_qsl(url.query)))).geturl()
    try:
        parse_url(verified)
    except (KeyError, ValueError):
        raise Refusal("check the port and `ssl_cert_reqs` in ELICITLAB_BROKER_URL") from None
    return verified


class _IsolatedCelery(Celery):
    """Ignores the `CELERY_*` variables, which otherwise outrank an application's own settings.

    A team may have set them for its own program. They stay in the environment, because that
    program's code may run in this process.
    """

    def __init__(self, **unpickled: Any) -> None:
        own: dict[str, Any] = {
            "main": "elicitlab",
            "set_as_current": False,
            "fixups": [],
            "backend": "disabled",
            "loader": _NoConfigModule,
            "log": _NoLogSetup,
        }
        super().__init__(**unpickled | own)

        # Registered here, so that the copy in a spawned process has it too.
        @self.task(name=TASK, shared=False, lazy=False)
        def run_job(id: int) -> None:
            self.conf["elicitlab_run_job"](id)

    def connection_for_write(self, url: str | None = None, **options: Any) -> Any:
        return super().connection_for_write(self.conf["broker_url"], **options)

    connection_for_read = connection_for_write


class _NoConfigModule(AppLoader):
    def read_configuration(self, env: str = "") -> dict[str, Any]:
        return {}


class _NoLogSetup(Logging):
    def setup(self, *_: Any, **__: Any) -> Any:
        """Celery would replace the JSON handler in each pool process."""
