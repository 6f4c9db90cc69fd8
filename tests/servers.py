"""Real servers on loopback, for tests and benchmarks: the service and all that it talks to."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.api import Http

TOKEN = "admin-token-of-the-tests"
PASSWORD = "password-of-the-tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=90):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"not true after {seconds} s"
        time.sleep(0.02)
    return value


def children(pid):
    listed = (Path(path).read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return " ".join(listed).split()


def program(name):
    """Debian keeps the programs of servers off the path."""
    debian = [
        *Path("/usr/sbin").glob(name),
        *sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}")),
    ]
    if not (found := debian[-1] if debian else shutil.which(name)):
        pytest.skip(f"{name} is not installed")
    return str(found)


class Process:
    """A program with all its children. It is ready when its log gains the `ready` text."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, log, ready, **options):
        self.command, self.log, self.ready, self.options = command, log, ready, options
        self.child = None
        log.touch()

    def launch(self):
        self._readies = self.log.read_text().count(self.ready)
        with self.log.open("a") as log:
            self.child = subprocess.Popen(
                list(map(str, self.command)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
                **self.options,
            )
        return self

    def wait_ready(self):
        def is_ready():
            assert self.child.poll() is None, self.log.read_text()
            return self.log.read_text().count(self.ready) > self._readies

        wait_until(is_ready)
        return self

    def start(self):
        return self.launch().wait_ready()

    def stop(self):
        """Gracefully. Returns the exit code."""
        self.child.send_signal(self.stop_signal)
        return self.child.wait(30)

    def kill(self):
        self._signal_all(signal.SIGKILL)
        self.child.wait()

    def freeze(self):
        self._signal_all(signal.SIGSTOP)

    def resume(self):
        self._signal_all(signal.SIGCONT)

    def records(self):
        """The lines of its log, which must all be JSON."""
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def _signal_all(self, number):
        if self.child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.child.pid, number)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.child:
            self.kill()


class Redis(Process):
    """It keeps nothing on disk, so a restart wipes it."""

    def __init__(self, folder, tls=None):
        """`tls` is a certificate and its key."""
        port = free_port()
        self.url = f"{'rediss' if tls else 'redis'}://:{PASSWORD}@127.0.0.1:{port}/0"
        options = ["--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD]
        if tls:
            options += ["--port", 0, "--tls-port", port, "--tls-auth-clients", "no"]
            options += ["--tls-cert-file", tls[0], "--tls-key-file", tls[1]]
        else:
            options += ["--port", port]
        command = [program("redis-server"), *options]
        super().__init__(command, folder / "redis.log", "Ready to accept", cwd=folder)


def certificate(folder, name="IP:127.0.0.1"):
    """The files of a self-signed certificate and its key."""
    files = folder / "certificate.pem", folder / "key.pem"
    command = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test -addext"
    arguments = [*command.split(), f"subjectAltName={name}", "-out", files[0], "-keyout", files[1]]
    subprocess.run([program("openssl"), *arguments], check=True, capture_output=True)
    return files


class Postgres(Process):
    stop_signal = signal.SIGQUIT  # as in a crash: no checkpoint, and recovery at the next start

    def __init__(self, folder):
        initdb, postgres, self.port = program("initdb"), program("postgres"), free_port()
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self._data = Path(tempfile.mkdtemp(prefix="elicitlab-postgres-"))
        options = {"cwd": self._data, "env": {**os.environ, "LC_ALL": "C"}}
        if os.geteuid() == 0:
            shutil.chown(self._data, "nobody")
            options["user"] = "nobody"
        setup = ["-D", self._data, "-U", "elicitlab", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([initdb, *setup], check=True, capture_output=True, **options)
        command = [postgres, "-D", self._data, "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        ready = "database system is ready to accept connections"
        super().__init__(command, folder / "postgres.log", ready, **options)
        self._databases = 0

    def url(self, database):
        return f"postgresql://elicitlab:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        """An empty one's URL."""
        self._databases += 1
        self.execute(f"CREATE DATABASE test{self._databases}")
        return self.url(f"test{self._databases}")

    def __exit__(self, *_):
        if self.child:
            self.stop()
        shutil.rmtree(self._data)


class PgBouncer(Process):
    """In transaction mode, where a client's next statement may run on another connection."""

    def __init__(self, folder, postgres):
        self.port = free_port()
        (config := folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=elicitlab\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )
        user = ["--user", "nobody"] if os.geteuid() == 0 else []
        command = [program("pgbouncer"), *user, config]
        super().__init__(command, folder / "pgbouncer.log", "process up")


class Nginx(Process):
    """Ends TLS, and passes the paths under `prefix` to each of the ports in turn."""

    def __init__(self, folder, prefix, ports):
        port, (certificate_file, key) = free_port(), certificate(folder)
        self.url = f"https://127.0.0.1:{port}{prefix}"
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (config := folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; error_log stderr notice; events {{}}
            http {{
                access_log off; {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                upstream api {{ {" ".join(f"server 127.0.0.1:{one};" for one in ports)} }}
                server {{
                    listen 127.0.0.1:{port} ssl;
                    ssl_certificate {certificate_file}; ssl_certificate_key {key};
                    location {prefix}/ {{ proxy_pass http://api; }}
                }}
            }}""")
        command = [program("nginx"), "-e", "stderr", "-p", folder, "-c", config]
        super().__init__(command, folder / "nginx.log", "getrlimit")


class Deployment(ExitStack):
    """`elicitlab serve` as a process; with `workers`, also Redis, PostgreSQL and worker processes.

    Keywords become `ELICITLAB_*` settings. None is taken from the environment.
    """

    def __init__(self, folder, workers=0, module="elicitlab_app", **settings):
        super().__init__()
        self.module = module
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.token, self._wanted, self.workers = folder, TOKEN, workers, []
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {"data_dir": folder / "data", "token": TOKEN, **settings}

    def __enter__(self):
        try:
            if self._wanted:
                self.redis = self.enter_context(Redis(self.folder)).start()
                self.postgres = self.enter_context(Postgres(self.folder)).start()
                urls = {"broker_url": self.redis.url, "database_url": self.postgres.new_database()}
                self.settings |= urls
                # A role of their own, so that their connections can be counted and limited.
                self.postgres.execute("CREATE ROLE worker LOGIN IN ROLE elicitlab")
            self.api = self.process("api", ["serve", "--port", self.port], '"serving"').launch()
            for _ in range(self._wanted):
                self.add_worker()
            for process in self.api, *self.workers:
                process.wait_ready()
            self.http = self.enter_context(Http(self))
        except BaseException:
            self.close()
            raise
        return self

    def add_worker(self):
        """Launches it, without waiting until it is ready."""
        name, arguments = f"worker{len(self.workers)}", ["worker", "--concurrency", 1]
        database = self.settings["database_url"].replace("//elicitlab:", "//worker:")
        worker = self.process(name, arguments, '"worker ready"', database_url=database)
        self.workers.append(worker.launch())
        return worker

    def process(self, name, arguments, ready, **settings):
        command = [sys.executable, "-m", self.module, *arguments]
        options = {"env": environment(self.settings | settings), "cwd": Path(__file__).parents[1]}
        return self.enter_context(Process(command, self.folder / f"{name}.log", ready, **options))


def environment(settings):
    dropped = ("ELICITLAB_", "AWS_", "PYTHONDONTWRITEBYTECODE")  # without bytecode, starts are slow
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return inherited | {f"ELICITLAB_{k.upper()}": str(v) for k, v in settings.items() if v}
