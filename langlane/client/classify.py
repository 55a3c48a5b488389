"""The main job in one step: enqueue a run, wait for it, and read it back in order."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from langlane.admission.rows import GivenRows, KeyedRow
from langlane.admission.submission import submit
from langlane.client.runs import Runner
from langlane.deployment import Deployment
from langlane.errors import ServerError
from langlane.messages import Rejection, Result, text_digest
from langlane.policies.policy import Policy, content_hash
from langlane.progress import ProgressListener
from langlane.storage.database import Database, chunks
from langlane.storage.messages.admission import Scope, requeue
from langlane.storage.messages.copies import FILE_RUN, LIST_RUN, ROW_KEY_PREFIX, reported_id
from langlane.storage.messages.results import results_by_key
from langlane.storage.messages.runs import forget_list
from langlane.text.preparation import RULES

_GONE = (
    "it was erased meanwhile, the file changed, or another command was classifying it too. "
    "Classify it again"
)


def classify(
    deployment: Deployment,
    runner: Runner,
    source: GivenRows,
    policy: Policy,
    on_progress: ProgressListener | None,
) -> Iterator[Result]:
    """Do the work now, and return a reader of one result for each row."""
    database, is_file = deployment.database, source.file is not None
    # The same file under the same policy is the same run, which resumes where it was stopped.
    run = (FILE_RUN if is_file else LIST_RUN) + content_hash(
        [policy.id, RULES, source.fingerprint()]
    )
    scope = Scope(deployment.settings.task, run, policy.id)
    try:
        with runner.serving([scope]) as pool:
            runner.check_models(pool, policy)
            source.announce(deployment.settings.cache)
            deployment.policies.save(scope.task, policy)
            if is_file:
                requeue(database, scope)
            receipt = submit(deployment, pool.wake, scope, source.keyed(ROW_KEY_PREFIX))
            stored = receipt.accepted + receipt.duplicates
            runner.wait(pool, [scope], stored, on_progress)
        results = _results_in_order(database, scope, source, stored + len(receipt.rejected))
        return results if is_file else iter(list(results))
    finally:
        if not is_file:
            # Nothing could read these rows again. After an outage, the monitor deletes them.
            with suppress(ServerError):
                forget_list(database, scope)


def _results_in_order(
    database: Database, scope: Scope, source: GivenRows, row_count: int
) -> Iterator[Result]:
    for chunk in chunks(islice(source.keyed(ROW_KEY_PREFIX), row_count)):
        keys = [row.key for row in chunk if isinstance(row, KeyedRow)]
        stored = results_by_key(database, scope, keys)
        for row in chunk:
            if isinstance(row, Rejection):
                yield row.as_result()
                continue
            id_, message = reported_id(scope.run, row.key), row.row.message
            if row.key not in stored:
                yield Rejection(row.row.number, _GONE, id_, message.input).as_result()
            elif stored[row.key].text_digest != text_digest(message.text):
                yield row.conflict().as_result()
            else:
                yield stored[row.key].result.model_copy(update={"id": id_, "input": message.input})
