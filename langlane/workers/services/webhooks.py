"""Sends each result to the task's webhooks, at least once, signed as Standard Webhooks."""

import base64
import json
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING

from langlane.deployment import Deployment
from langlane.messages import Result
from langlane.reports.results import result_json
from langlane.storage.delivery import webhooks
from langlane.storage.delivery.webhooks import Webhook
from langlane.storage.messages.results import results_at
from langlane.urls import UrlError, parse_webhook_url

if TYPE_CHECKING:
    import httpx2

AT_ONCE = 16
MOST_ROUNDS = 16
ROUND_WAIT_S = 0.1
TIMEOUT_S = 10.0
# While a receiver fails, results beyond these stay in the outbox and use up no attempts.
MOST_WAITING = 200
PROBE_S = 5.0


class WebhookSender:
    def __init__(self, deployment: Deployment) -> None:
        self._database = deployment.database
        self._threads = ThreadPoolExecutor(AT_ONCE * MOST_ROUNDS, "webhook")
        self._leaders = ThreadPoolExecutor(MOST_ROUNDS, "webhook-round")
        self._rounds: dict[str, Future[bool]] = {}
        self._failing: set[str] = set()
        self._probed_at: dict[str, float] = {}

    def step(self) -> bool:
        """Each webhook has a round of its own under way, so that a slow one holds up no other."""
        for webhook in webhooks.all_webhooks(self._database):
            if webhook.id not in self._rounds:
                self._rounds[webhook.id] = self._leaders.submit(self._serve, webhook)
        wait(self._rounds.values(), ROUND_WAIT_S)
        ended = [self._rounds.pop(id_) for id_, its in list(self._rounds.items()) if its.done()]
        return any(its.result() for its in ended) or bool(self._rounds)

    def _serve(self, webhook: Webhook) -> bool:
        if not (positions := webhooks.lease_due(self._database, webhook, AT_ONCE)):
            if webhook.id in self._failing:
                with self._database.read() as connection:
                    if webhooks.state_of(connection, webhook, listed=0).waiting >= MOST_WAITING:
                        return self._probe(webhook)
            return webhooks.take_from_outbox(self._database, webhook, 4 * AT_ONCE)
        # An erased result is missing here, and is not sent.
        found = results_at(self._database, positions)
        errors = dict(
            zip(found, self._threads.map(partial(self._send, webhook), found.items()), strict=True)
        )
        webhooks.record_attempts(self._database, webhook, dict.fromkeys(positions) | errors)
        if all(errors.values()):
            self._failing.add(webhook.id)
        else:
            self._failing.discard(webhook.id)
        return True

    def _probe(self, webhook: Webhook) -> bool:
        """One more now and then, so that results which it will never take do not block the rest."""
        if time.monotonic() < self._probed_at.get(webhook.id, 0) + PROBE_S:
            return False
        self._probed_at[webhook.id] = time.monotonic()
        return webhooks.take_from_outbox(self._database, webhook, 1)

    @cached_property
    def _transport(self) -> httpx2.HTTPTransport:
        import httpx2

        # Unlike a client, it follows no redirect, takes no proxy from the environment, and does
        # not log each URL with its tokens.
        return httpx2.HTTPTransport(trust_env=False)

    def _send(self, webhook: Webhook, stored: tuple[int, tuple[float, Result]]) -> str | None:
        from standardwebhooks import Webhook as Signer

        position, (finished_at, result) = stored
        event_id, now = f"msg_{webhook.id}_{position}", datetime.now(UTC)
        head = {
            "type": "result.stored",
            "timestamp": datetime.fromtimestamp(finished_at, UTC).isoformat(),
            "task": webhook.task,
        }
        body = f'{json.dumps(head)[:-1]}, "data": {result_json(result)}}}'
        headers = {
            "content-type": "application/json",
            "webhook-id": event_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Signer(webhook.secret).sign(event_id, now, body),
        }
        try:
            request = _request(webhook.url, headers, body.encode())
            with closing(self._transport.handle_request(request)) as answer:
                if answer.headers.get("content-length") in ("0", "2"):
                    # Reading a tiny answer keeps the connection. A long one is never read.
                    answer.read()
                return None if answer.is_success else f"HTTP {answer.status_code}"
        except UrlError as error:
            return f"Add this webhook again. {error}"
        # A bad host name raises errors outside of the library's own family. Any may quote the URL.
        except Exception as error:
            return type(error).__name__


def _request(text: str, headers: dict[str, str], body: bytes) -> httpx2.Request:
    import httpx2

    url = parse_webhook_url(text)
    headers = headers | {"accept": "*/*", "user-agent": "langlane"}
    if url.user or url.password:
        credentials = base64.b64encode(f"{url.user}:{url.password}".encode()).decode()
        headers["authorization"] = f"Basic {credentials}"
    return httpx2.Request(
        "POST",
        url.origin + url.path + (f"?{url.query}" if url.query else ""),
        headers=headers,
        content=body,
        extensions={"timeout": httpx2.Timeout(TIMEOUT_S).as_dict()},
    )
