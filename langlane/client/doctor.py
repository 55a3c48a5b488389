"""Checks a set-up, and says what to do about each fault."""

from collections.abc import Callable, Iterator
from contextlib import closing
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import text

from langlane.client.models import needed_models
from langlane.deployment import Deployment
from langlane.errors import LanglaneError
from langlane.inference.sealed_folders import Condition
from langlane.lanes.ways import used_queues
from langlane.migrations import HEAD, schema_version
from langlane.next_steps import naming_task
from langlane.policies.models import EncoderRuntime, EncoderSpec
from langlane.queues.streams import RedisStream, open_stream
from langlane.router.ngram_model import inspect_ngram_cache
from langlane.storage.database import Database
from langlane.storage.metrics.health import stalled_queues
from langlane.storage.metrics.status import read_status


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAULT = "fault"


class Finding(NamedTuple):
    level: Level
    subject: str
    detail: str


Findings = Iterator[tuple[Level, str]]


def diagnose(deployment: Deployment) -> list[Finding]:
    found = _run("database", _database, deployment)
    checks = {"broker": _broker, "ingest": _ingest}
    if all(finding.level is not Level.FAULT for finding in found):
        checks |= {"models": _models, "queues": _queues}
    found += [each for name, check in checks.items() for each in _run(name, check, deployment)]
    task = deployment.settings.task
    return [each._replace(detail=naming_task(task, each.detail)) for each in found]


def _run(
    subject: str, check: Callable[[Deployment], Findings], deployment: Deployment
) -> list[Finding]:
    found = []
    try:
        for level, detail in check(deployment):
            found.append(Finding(level, subject, detail))
    except LanglaneError as error:
        found.append(Finding(Level.FAULT, subject, str(error)))
    return found


def _database(deployment: Deployment) -> Findings:
    with closing(Database(deployment.settings)) as database, database.read() as connection:
        version = schema_version(connection)
        if version == HEAD:
            yield Level.OK, f"{database.name} has schema {HEAD}."
        else:
            fix = (
                "Run `langlane init`."
                if version is None
                else "Upgrade langlane, or run `langlane migrate`."
            )
            yield Level.FAULT, f"{database.name} has schema {version}, and {HEAD} is needed. {fix}"
        for name in () if database.is_sqlite else ("fsync", "synchronous_commit"):
            if connection.scalar(text(f"SHOW {name}")) == "off":
                yield (
                    Level.FAULT,
                    f"{name} is off, so a crash can lose accepted messages. Turn it on.",
                )


def _broker(deployment: Deployment) -> Findings:
    if deployment.broker is None:
        yield Level.OK, "None is needed: the workers look in the database."
    else:
        # What this Redis loses is found again in SQL, a little later.
        yield from _redis_settings(deployment.broker.server_info(), Level.WARNING)


def _ingest(deployment: Deployment) -> Findings:
    settings = deployment.settings
    if settings.ingest_url is not None:
        with closing(open_stream(settings.ingest_url, settings.ingest_queue)) as stream:
            waiting = stream.depth()
            hint = " Is `langlane worker ingest` running?" if waiting else ""
            yield (
                Level.WARNING if waiting else Level.OK,
                f"{waiting:,} wait on the queue {stream.queue}.{hint}",
            )
            if isinstance(stream, RedisStream):
                yield from _redis_settings(stream.server_info(), Level.FAULT)


def _redis_settings(info: dict[str, object], level: Level) -> Findings:
    yield Level.OK, f"Redis {info['redis_version']} answers."
    if not info.get("aof_enabled"):
        yield level, "Redis forgets its queues when it restarts. Set `appendonly yes`."
    if (policy := info.get("maxmemory_policy")) != "noeviction":
        yield level, f"Redis may evict queues under {policy}. Set `maxmemory-policy noeviction`."


def _models(deployment: Deployment) -> Findings:
    policy, absent = deployment.policies.active(deployment.settings.task), []
    for needed in needed_models(policy):
        spec = needed.spec
        files = needed.inspect(deployment.resources)
        runs_in_torch = (
            isinstance(spec, EncoderSpec) and spec.runtime is not EncoderRuntime.ONNX_INT8
        )
        may_never_be_needed = bool(needed.languages)
        if files.condition is Condition.DAMAGED:
            yield Level.FAULT, needed.explain(files)
        elif files.condition is Condition.UNVERIFIED:
            yield Level.WARNING, needed.explain(files)
        elif files.condition is Condition.ABSENT and (may_never_be_needed or not runs_in_torch):
            absent.append(spec.model)
        elif isinstance(spec, EncoderSpec):
            deployment.models.classifier(spec, policy.labels)
            yield Level.OK, f"{spec.model} is whole, and loads."
        else:
            yield Level.OK, f"{spec.model} is whole."
    detector = inspect_ngram_cache(deployment.resources.cache_dir)
    if detector.condition is Condition.DAMAGED:
        yield Level.WARNING, f"{detector.cause}. The language detector's next use replaces it."
    for model in policy.served_learned_models:
        deployment.models.learned(model)
        yield Level.OK, f"The learned model {model} loads."
    if absent:
        yield (
            Level.WARNING,
            (
                f"Not on this machine yet: {absent[0]} and {len(absent) - 1} more. "
                "Each is fetched when it is first needed, or by "
                "`langlane models pull --languages CODES`."
            ),
        )


def _queues(deployment: Deployment) -> Findings:
    task = deployment.settings.task
    policy = deployment.policies.active(task)
    used = used_queues(policy)
    with deployment.database.read() as connection:
        stalled = stalled_queues(connection)
    for queue, its in read_status(deployment.database, task).queues.items():
        if not its.workers and (its.depth or its.shadow_depth or queue in used):
            level = Level.FAULT if its.depth else Level.WARNING
            yield (
                level,
                f"{queue} has no consumer, and {its.depth:,} messages wait. Start its worker.",
            )
        elif queue in stalled:
            yield (
                Level.FAULT,
                f"{queue} is stalled: messages wait, and none finishes. See its workers' logs.",
            )
        elif its.workers:
            yield Level.OK, f"{queue}: {its.workers} at work, {its.depth:,} waiting."
