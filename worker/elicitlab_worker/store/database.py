"""Connects to SQLite or PostgreSQL, and brings the schema up to date."""

import sqlite3
import time
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy.ext.compiler import compiles

from elicitlab.errors import Refusal
from elicitlab.settings import Settings
from elicitlab_worker.store.tables import DEFAULT_PROJECT, ProjectRecord, new_id

_BUSY_SECONDS = 30
_MIGRATION_LOCK = int.from_bytes(b"elicitlb")
_MOST_IDLE_CONNECTIONS = 8
_POSTGRESQL_DEFAULTS = {"connect_timeout": "5", "tcp_user_timeout": "15000"}
# A process that freezes inside a transaction must not keep an experiment locked. The time-out is
# set for each transaction, since PgBouncer refuses or loses the settings of a connection.
_POSTGRESQL_BEGIN = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'"


class clock(sa.FunctionElement[float]):  # noqa: N801 (a SQL function)
    """The database's time in seconds. Leases go by it, since the workers' clocks may differ."""

    type, inherit_cache = sa.Double(), True


@compiles(clock)
def _read_clock(_: clock, compiler: Any, **__: Any) -> str:
    if compiler.dialect.name == "sqlite":
        return "((julianday('now') - 2440587.5) * 86400)"
    return "date_part('epoch', statement_timestamp())"


def connect(settings: Settings) -> sa.Engine:
    try:
        url = sa.make_url(
            settings.database_url
            or sa.URL.create("sqlite", database=str(settings.make_data_dir() / "elicitlab.db"))
        )
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    # At most half stay open when idle. The others are opened on demand.
    idle = min((settings.database_connections + 1) // 2, _MOST_IDLE_CONNECTIONS)
    options: dict[str, Any] = {
        "hide_parameters": True,
        "pool_size": idle,
        "max_overflow": settings.database_connections - idle,
        "isolation_level": "AUTOCOMMIT",  # only `begin_writing` opens a transaction
    }
    if url.get_backend_name() in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg", query=_POSTGRESQL_DEFAULTS | dict(url.query))
        unprepared = {"prepare_threshold": None}  # PgBouncer loses prepared statements
        return sa.create_engine(url, pool_pre_ping=True, connect_args=unprepared, **options)
    if url.get_backend_name() != "sqlite" or not url.database:
        raise Refusal("write ELICITLAB_DATABASE_URL as postgresql://user:password@host/database")
    engine = sa.create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, **options)
    sa.event.listen(engine, "connect", _set_up_sqlite)
    return engine


def _set_up_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # FULL flushes each commit, so that a power cut loses nothing that a caller was told is stored.
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL")
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:  # the switch to WAL ignores the busy time-out, so it is retried here
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def begin_writing(connection: sa.Connection) -> None:
    """SQLite takes its write lock at once: taken later, it fails if another has written since."""
    connection.exec_driver_sql(
        "BEGIN IMMEDIATE" if connection.dialect.name == "sqlite" else _POSTGRESQL_BEGIN
    )


def migrate(engine: sa.Engine) -> None:
    """In one transaction and under a lock, so any number of processes may start at once."""
    try:
        connection = engine.connect()
    except sa.exc.OperationalError as error:
        raise ConnectionError(f"cannot open the database: {error.orig}") from None
    with connection:
        connection.detach()
        if connection.dialect.name == "sqlite":
            # Altering a table copies and drops it, which would delete the rows that refer to it.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            begin_writing(connection)
        else:
            connection.exec_driver_sql("BEGIN")  # with no time-out
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        try:
            command.upgrade(alembic_config(connection), "head")
        except CommandError as error:
            raise Refusal(f"a newer Elicitlab wrote this database; upgrade ({error})") from error
        if not connection.scalar(sa.select(ProjectRecord.id).filter_by(name=DEFAULT_PROJECT)):
            connection.execute(
                sa.insert(ProjectRecord).values(id=new_id("prj"), name=DEFAULT_PROJECT)
            )
        connection.commit()


def service_id(engine: sa.Engine) -> str:
    """Tells one service's database from another's. It is the random id of the default project."""
    with engine.connect() as connection:
        return connection.scalars(sa.select(ProjectRecord.id).filter_by(name=DEFAULT_PROJECT)).one()


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    folder = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config
