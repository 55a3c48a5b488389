"""Connections to SQLite or PostgreSQL, and the little SQL that differs between them."""

import re
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import batched
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import (
    URL,
    Connection,
    Double,
    Engine,
    Table,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from langlane.errors import ConfigError, ServerError, first_line
from langlane.settings import Settings
from langlane.urls import Url, UrlError, parse_server_url

# Keeps every statement far below both databases' limits on bound parameters.
CHUNK_ROWS = 1024

_BUSY_WAIT_S = 60
# Every writer waits while a checkpoint waits for a reader, so its tries are short and far apart.
_SCRUB_WAIT_MS = 30
_SCRUB_PAUSE_S = 0.2


def chunks[T](items: Iterable[T], size: int = CHUNK_ROWS) -> Iterator[list[T]]:
    return map(list, batched(items, size, strict=False))


class Now(FunctionElement[float]):
    """The database's clock, in seconds since 1970."""

    type = Double()
    inherit_cache = True


@compiles(Now, "sqlite")
def _sqlite_now(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(Now, "postgresql")
def _postgresql_now(*_: Any, **__: Any) -> str:
    return "date_part('epoch', statement_timestamp())"


def upsert(connection: Connection, table: Table) -> Any:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    if connection.dialect.name == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def hold_lock(connection: Connection, name: str) -> None:
    """Keep a named lock until the transaction ends. SQLite has one writer anyway."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(name, 0))))


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.is_sqlite = isinstance(url, URL)
        if isinstance(url, URL):
            self.name, self._engine = str(url.database), _sqlite_engine(url)
        else:
            self.name, self._engine = url.shown, _postgresql_engine(url)
        self._thread_lock = threading.Lock()
        self._file_lock = FileLock(f"{self.name}.lock") if self.is_sqlite else None

    @contextmanager
    def read(self, *, snapshot: bool = False) -> Iterator[Connection]:
        """With `snapshot`, all queries see the database as the first one did."""
        with self._explaining_failures(), self._engine.connect() as connection:
            if not self.is_sqlite:
                level = "REPEATABLE READ" if snapshot else "AUTOCOMMIT"
                connection.execution_options(isolation_level=level)
            elif snapshot:
                connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, committed when the block ends."""
        with self._explaining_failures(), self._one_writer(), self._engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def scrub(self, patience_s: float = 0.0) -> bool:
        """Empty SQLite's log, which still holds what was deleted. False if a reader needs it."""
        deadline = time.monotonic() + patience_s
        while self.is_sqlite and not self._truncate_log():
            if time.monotonic() >= deadline:
                return False
            time.sleep(_SCRUB_PAUSE_S)
        return True

    def back_up(self, target: Path) -> None:
        if not self.is_sqlite:
            raise ConfigError("This copies the embedded database. For PostgreSQL, use pg_dump.")
        target.touch(mode=0o600, exist_ok=False)
        with self.read() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(target),))

    def close(self) -> None:
        self._engine.dispose()

    def _truncate_log(self) -> bool:
        with self._one_writer(), self.read() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_SCRUB_WAIT_MS}")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_WAIT_S * 1000}")

    def _one_writer(self) -> AbstractContextManager[object]:
        return nullcontext() if self._file_lock is None else self._holding(self._file_lock)

    @contextmanager
    def _holding(self, file_lock: FileLock) -> Iterator[None]:
        # SQLite's own wait sleeps for up to 100 ms, and before 3.51.3 it can corrupt a WAL
        # database when a write and a checkpoint race. Our lock covers both.
        with self._thread_lock, file_lock.acquire(poll_interval=0.002):
            yield

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except exc.IntegrityError, exc.DataError:
            raise
        except exc.DBAPIError as error:
            cause = first_line(error.orig or error)
            raise ServerError(f"Cannot use the database {self.name}: {cause}") from error


def _url(settings: Settings) -> URL | Url:
    """SQLite's as SQLAlchemy has it, or PostgreSQL's, which holds secrets."""
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.home / "langlane.db"))
    if re.match(r"postgres(ql)?(\+\w+)?://", settings.database_url):
        return _postgresql_url(settings.database_url)
    if re.match(r"sqlite(\+\w+)?:///", settings.database_url):
        url = make_url(settings.database_url)
        if url.database not in (None, "", ":memory:"):
            return url
    raise ConfigError(
        "The database URL must look like postgresql://user:password@host/database "
        "or sqlite:///path/to/file."
    )


def _postgresql_url(text: str) -> Url:
    from psycopg.pq import Conninfo

    try:
        url = parse_server_url(text)
        url.require_clear_options([option.keyword.decode() for option in Conninfo.get_defaults()])
    except UrlError as error:
        raise ConfigError(f"database_url: {error}") from None
    return url


def _sqlite_engine(url: URL) -> Engine:
    folder = Path(str(url.database)).parent
    try:
        # Tickets are private to the user who runs langlane.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"Cannot make the database's folder {folder}: {error.strerror}") from None
    engine = create_engine(
        url,
        hide_parameters=True,
        max_overflow=-1,
        connect_args={"timeout": _BUSY_WAIT_S, "isolation_level": None},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        # Switching to WAL ignores the busy timeout, so two first connections must not race.
        with FileLock(f"{url.database}.open.lock", poll_interval=0.002):
            connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA secure_delete=ON")

    return engine


def _postgresql_engine(server: Url) -> Engine:
    url = make_url(server.encoded(server.options)).set(drivername="postgresql+psycopg")
    # Without these, a server that vanishes leaves its clients waiting for a quarter of an hour.
    timeouts = {
        "connect_timeout": "5",
        "keepalives_idle": "10",
        "keepalives_interval": "5",
        "keepalives_count": "3",
        "tcp_user_timeout": "30000",
    }
    engine = create_engine(
        url.set(query=timeouts | dict(url.query)),
        hide_parameters=True,
        pool_pre_ping=True,
        pool_size=8,
        max_overflow=32,
        # A prepared plan that was made for an empty table would go on scanning it when it is full.
        connect_args={"prepare_threshold": None},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        # A client that freezes in a transaction must not keep its locks from the others.
        connection.execute("SET idle_in_transaction_session_timeout = '15s'")
        connection.execute("SET tcp_user_timeout = '15s'")
        # Compiling takes longer than any of our queries.
        connection.execute("SET jit = off")
        connection.commit()

    return engine
