"""Webhooks, and the deliveries that each still owes."""

import base64
import secrets
from collections.abc import Mapping
from typing import NamedTuple

from pydantic import BaseModel
from sqlalchemy import Connection, case, delete, func, insert, select, update

from langlane.errors import InputError, NotFoundError
from langlane.storage.database import Database, Now
from langlane.storage.delivery import outbox
from langlane.storage.messages.results import results_after
from langlane.storage.metrics import counters
from langlane.storage.schema.access_tables import deliveries, webhooks
from langlane.storage.schema.tables import messages, outbox_readers, results
from langlane.urls import UrlError, require_clear_webhook_url, shown_webhook_url

# Quick at first, for a restart of the receiver, and then for two days.
RETRY_DELAYS_S = (1, 2, 5, 10, 15, 15, 15, 30, 30, 60, 300, 1800, 7200, 18_000, 36_000, 86_400)
# Longer than any attempt takes.
LEASE_S = 30.0
MAX_URL_CHARACTERS = 2000


class Webhook(NamedTuple):
    id: str
    task: str
    url: str
    secret: str

    @property
    def shown_url(self) -> str:
        return shown_webhook_url(self.url)

    @property
    def reader(self) -> str:
        return f"webhook/{self.id}"


class Failure(BaseModel):
    id: str
    attempts: int
    error: str
    given_up: bool


class WebhookState(BaseModel):
    id: str
    # Without its secrets.
    url: str
    # Deliveries in hand. More results may wait behind them.
    waiting: int
    given_up: int
    failures: list[Failure]


class Webhooks:
    """One task's."""

    def __init__(self, database: Database, task: str) -> None:
        self._database = database
        self._task = task

    def add(self, url: str) -> Webhook:
        """It gets the results from now on."""
        try:
            parts = require_clear_webhook_url(url)
        except UrlError as error:
            raise InputError(str(error)) from None
        if parts.scheme not in ("http", "https") or not parts.host or len(url) > MAX_URL_CHARACTERS:
            raise InputError("A webhook's URL must look like https://host/path.")
        secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        webhook = Webhook(id=secrets.token_hex(6), task=self._task, url=url, secret=secret)
        with self._database.write() as connection:
            connection.execute(insert(webhooks).values(webhook._asdict()))
            place = {"position": counters.last_position(connection), "held_until": 0}
            connection.execute(insert(outbox_readers).values(name=webhook.reader, **place))
        return webhook

    def remove(self, webhook_id: str) -> None:
        webhook = self._find(webhook_id)
        with self._database.write() as connection:
            connection.execute(delete(outbox_readers).filter_by(name=webhook.reader))
            connection.execute(delete(deliveries).filter_by(webhook_id=webhook.id))
            connection.execute(delete(webhooks).filter_by(id=webhook.id))

    def retry(self, webhook_id: str) -> int:
        """Try its failed deliveries again now. Returns how many."""
        its_own = update(deliveries).filter_by(webhook_id=self._find(webhook_id).id)
        failed = its_own.where(deliveries.c.error.is_not(None))
        with self._database.write() as connection:
            return connection.execute(failed.values(due_at=0, attempts=0)).rowcount

    def states(self, listed: int = 50) -> list[WebhookState]:
        found = all_webhooks(self._database, self._task)
        with self._database.read() as connection:
            return [state_of(connection, each, listed) for each in found]

    def _find(self, webhook_id: str) -> Webhook:
        for webhook in all_webhooks(self._database, self._task):
            if webhook.id == webhook_id:
                return webhook
        raise NotFoundError(f"The task {self._task} has no webhook with that id.")


def all_webhooks(database: Database, task: str | None = None) -> list[Webhook]:
    query = select(webhooks).order_by(webhooks.c.id)
    with database.read() as connection:
        return [
            Webhook(**row._asdict())
            for row in connection.execute(query.filter_by(task=task) if task else query)
        ]


def state_of(connection: Connection, webhook: Webhook, listed: int) -> WebhookState:
    its_own = deliveries.c.webhook_id == webhook.id
    total, waiting = connection.execute(
        select(func.count(), func.count(deliveries.c.due_at)).where(its_own)
    ).one()
    latest = (
        select(messages.c.key, deliveries.c.attempts, deliveries.c.error, deliveries.c.due_at)
        .join_from(deliveries, results, results.c.position == deliveries.c.position)
        .join(messages, messages.c.id == results.c.message_id)
        .where(its_own, deliveries.c.error.is_not(None))
    )
    failures = [
        Failure(id=key, attempts=attempts, error=error, given_up=due_at is None)
        for key, attempts, error, due_at in connection.execute(
            latest.order_by(deliveries.c.position.desc()).limit(listed)
        )
    ]
    return WebhookState(
        id=webhook.id,
        url=webhook.shown_url,
        waiting=waiting,
        given_up=total - waiting,
        failures=failures,
    )


def take_from_outbox(database: Database, webhook: Webhook, most: int) -> bool:
    """Make deliveries of the next results. Says whether the webhook was behind."""
    if (position := outbox.position_if_behind(database, webhook.reader)) is None:
        return False
    page = results_after(database, webhook.task, position, most)
    with database.write() as connection:
        if outbox.advance(connection, webhook.reader, position, page.cursor) and page.positions:
            rows = [{"position": each} for each in page.positions]
            connection.execute(
                insert(deliveries).values(webhook_id=webhook.id, attempts=0, due_at=0), rows
            )
    return True


def lease_due(database: Database, webhook: Webhook, most: int) -> list[int]:
    its_own = deliveries.c.webhook_id == webhook.id
    due = select(deliveries.c.position).where(its_own, deliveries.c.due_at <= Now())
    due = due.order_by(deliveries.c.due_at, deliveries.c.position).limit(most)
    with database.read() as connection:
        if connection.scalar(due) is None:
            return []
    with database.write() as connection:
        positions = list(connection.scalars(due.with_for_update(skip_locked=True)))
        leased = update(deliveries).where(its_own, deliveries.c.position.in_(positions))
        connection.execute(leased.values(due_at=Now() + LEASE_S))
    return positions


def record_attempts(database: Database, webhook: Webhook, errors: Mapping[int, str | None]) -> None:
    """By position. None is a success."""
    its_own = deliveries.c.webhook_id == webhook.id
    delay_s = case(dict(enumerate(RETRY_DELAYS_S)), value=deliveries.c.attempts)
    with database.write() as connection:
        for error in set(errors.values()):
            these = its_own & deliveries.c.position.in_(
                [at for at, its in errors.items() if its == error]
            )
            again = update(deliveries).values(
                error=error, attempts=deliveries.c.attempts + 1, due_at=Now() + delay_s
            )
            connection.execute((delete(deliveries) if error is None else again).where(these))
