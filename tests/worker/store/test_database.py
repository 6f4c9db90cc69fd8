import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from elicitlab.errors import Refusal
from elicitlab.settings import Settings
from elicitlab_worker.store import Store
from elicitlab_worker.store.tables import ProjectRecord, Record
from tests.servers import PgBouncer, environment
from tests.worker.store.bench import Bench

# Forked from one parent, so that they reach the database together and not one import apart.
RACE = """
import multiprocessing
from elicitlab.settings import Settings
from elicitlab_worker.store import Store

fork = multiprocessing.get_context("fork")
together = fork.Barrier(6)
racers = [fork.Process(target=lambda: (together.wait(), Store(Settings()))) for _ in range(6)]
[racer.start() for racer in racers]
raise SystemExit(any([racer.join() or racer.exitcode for racer in racers]))
"""


def test_the_migrations_make_the_schema_of_the_models(settings):
    with Store(settings).engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Record.metadata) == []


def test_processes_that_start_at_once_migrate_once(settings):
    env = environment({"data_dir": settings.data_dir, "database_url": settings.database_url})
    subprocess.run([sys.executable, "-c", RACE], env=env, check=True)
    with Store(settings).read() as db:
        assert db.scalars(sa.select(ProjectRecord.name)).all() == ["default"]


def test_a_later_releases_database_is_left_alone(settings):
    with Store(settings).write() as db:
        db.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Refusal, match="newer Elicitlab"):
        Store(settings)


def test_nul_can_be_looked_up(settings):
    with Store(settings).read() as db:
        assert db.get(ProjectRecord, "a\0b") is None


def test_a_rolled_back_transaction_sends_and_deletes_nothing(settings):
    store = Store(settings, (sent := []).append)
    store.files.put("p/traces/t", b"kept")
    with pytest.raises(ZeroDivisionError), store.write() as db:
        db.to_send.append(1)
        db.discard(["p/traces/t"])
        raise ZeroDivisionError
    assert (sent, store.files.get("p/traces/t")) == ([], b"kept")


@pytest.mark.parametrize("setting", ["database_url", "storage_url"])
def test_a_wrong_url_is_refused_without_being_shown(tmp_path, setting):
    urls = {"database_url": None, "storage_url": None, setting: "gopher://user:secret@/x"}
    with pytest.raises(Refusal, match=setting.upper()) as refused:
        Store(Settings(data_dir=tmp_path, **urls))
    assert "secret" not in str(refused.value)


def test_an_experiment_runs_through_pgbouncer(postgres, tmp_path):
    with PgBouncer(tmp_path, postgres) as bouncer:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{bouncer.start().port}/")
        settings = Settings(data_dir=tmp_path, database_url=url, storage_url=None, broker_url=None)
        with Bench(settings) as bench:
            timeout = sa.text("SHOW idle_in_transaction_session_timeout")
            # Two at once, so that PgBouncer has two connections to alternate between.
            with bench.store.write() as db, bench.store.read() as reader:
                assert (db.scalar(timeout), reader.scalar(timeout)) == ("10s", "0")
            id = bench.submit()
            bench.finish()
            assert bench.status(id).status == "succeeded"
