"""The `ingest` role: rows come from a queue of the user's, and results go to another."""

import json
import time
import uuid

from langlane.admission.rows import KeyedRow
from langlane.admission.submission import submit
from langlane.deployment import Deployment
from langlane.intake.formats.input_file import MAX_ROW_CHARACTERS, ROW_TOO_LONG
from langlane.intake.formats.json_records import describe_json_error
from langlane.intake.message_file import parse_item
from langlane.messages import Rejection, storable
from langlane.queues.streams import Delivery, Stream
from langlane.reports.results import result_json
from langlane.storage.delivery import outbox
from langlane.storage.delivery.set_aside import set_aside
from langlane.storage.messages.admission import Scope
from langlane.storage.messages.results import results_after

OTHER_PUBLISHER_WAIT_S = 0.2


class Ingestor:
    def __init__(self, deployment: Deployment, stream: Stream) -> None:
        self._deployment = deployment
        self._stream = stream
        self._held: list[Delivery] = []

    def step(self) -> bool:
        """Deliveries are acknowledged only after their commit, and kept in hand until then."""
        self._held = self._held or self._stream.take()
        if not self._held:
            return self._stream.depth() > 0
        deployment, task = self._deployment, self._deployment.settings.task
        rows = [_read(number, delivery) for number, delivery in enumerate(self._held)]
        receipt = submit(deployment, deployment.wake, Scope(task), rows)
        bad = [(each.id, each.cause, self._held[each.number].body) for each in receipt.rejected]
        set_aside(deployment.database, task, bad)
        self._held = []
        self._stream.acknowledge()
        return True


def _read(number: int, delivery: Delivery) -> KeyedRow | Rejection:
    if len(delivery.body) > MAX_ROW_CHARACTERS:
        return Rejection(number, ROW_TOO_LONG)
    try:
        row = parse_item(number, json.loads(delivery.body))
    except (ValueError, RecursionError) as error:
        return Rejection(number, describe_json_error(error))
    return (
        row
        if isinstance(row, Rejection)
        else KeyedRow(row.message.id or storable(delivery.id), row)
    )


class ResultPublisher:
    """Publishes each of the task's results at least once, in the order of their commits."""

    def __init__(self, deployment: Deployment, stream: Stream) -> None:
        self._deployment = deployment
        self._stream = stream
        self._name = uuid.uuid4().hex

    def step(self) -> bool:
        database, task = self._deployment.database, self._deployment.settings.task
        reader = f"{task}/queue/{self._stream.queue}"
        if outbox.position_if_behind(database, reader) is None:
            return False
        if (position := outbox.lease(database, reader, self._name)) is None:
            time.sleep(OTHER_PUBLISHER_WAIT_S)
            return True
        page = results_after(database, task, position)
        if page.results:
            self._stream.publish([result_json(result).encode() for result in page.results])
        with database.write() as connection:
            outbox.advance(connection, reader, position, page.cursor)
        return True
