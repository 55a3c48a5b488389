"""Stored policies, and which one each task serves."""

from contextlib import nullcontext
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, select, update

from langlane.errors import ConfigError
from langlane.next_steps import command
from langlane.policies.policy import Policy, content_hash
from langlane.statistics.sampling import AuditPlan
from langlane.storage.database import Database, Now, upsert
from langlane.storage.schema.tables import policies, tasks

MIN_ID_PREFIX = 4

_TASK = select(tasks).where(tasks.c.name == bindparam("task"))


@dataclass(frozen=True)
class StoredPolicy:
    policy: Policy
    stored_at: float
    frozen_at: float | None
    active: bool


@dataclass(frozen=True)
class Serving:
    task: str
    policy: Policy
    replaced: Policy | None
    audit_key: str
    # None until a message has been routed.
    audit_plan: AuditPlan | None


class PolicyStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_id: dict[str, Policy] = {}

    def save(self, task: str, policy: Policy) -> None:
        with self._database.write() as connection:
            store_policy(connection, task, policy)

    def get(self, policy_id: str) -> Policy:
        if policy_id not in self._by_id:
            with self._database.read() as connection:
                body = connection.scalar(select(policies.c.body).where(policies.c.id == policy_id))
            if content_hash(body) != policy_id:
                raise ConfigError(f"The stored policy {policy_id} is missing or was edited.")
            self._by_id[policy_id] = Policy.model_validate(body)
        return self._by_id[policy_id]

    def was_taken_by_id(self, policy: Policy) -> bool:
        """False for an equal policy that was built anew or read from an export."""
        return self._by_id.get(policy.id) is policy

    def find(self, id_prefix: str, task: str | None = None) -> Policy | None:
        matching = policies.c.id.startswith(id_prefix.lower(), autoescape=True)
        if task is not None:
            matching &= policies.c.task == task
        with self._database.read() as connection:
            ids = connection.scalars(select(policies.c.id).where(matching).distinct()).all()
        if len(ids) > 1:
            raise ConfigError(f"Several policies start with {id_prefix!r}: {', '.join(ids)}.")
        return self.get(ids[0]) if ids else None

    def active_by_task(self) -> dict[str, Policy]:
        with self._database.read() as connection:
            rows = connection.execute(select(tasks.c.name, tasks.c.active_policy)).all()
        return {task: self.get(policy_id) for task, policy_id in rows}

    def task_names(self) -> list[str]:
        """Also those that only `classify` or a replay has used."""
        with self._database.read() as connection:
            return list(connection.scalars(select(policies.c.task).distinct()))

    def active(self, task: str) -> Policy:
        return self.serving(task).policy

    def active_if_set_up(self, task: str) -> Policy | None:
        return self.active_by_task().get(task)

    def serving(self, task: str, connection: Connection | None = None) -> Serving:
        with nullcontext(connection) if connection else self._database.read() as reader:
            row = reader.execute(_TASK, {"task": task}).first()
        if row is None:
            known = ", ".join(sorted(self.active_by_task()))
            others = f" The tasks here are: {known}." if known else ""
            init = command(task, "init --labels FILE")
            raise ConfigError(f"The task {task!r} is not set up. Run `{init}` first.{others}")
        replaced = self.get(row.replaced_policy) if row.replaced_policy else None
        return Serving(
            task=task,
            policy=self.get(row.active_policy),
            replaced=replaced,
            audit_key=row.audit_key,
            audit_plan=row.audit_plan and AuditPlan.model_validate(row.audit_plan),
        )

    def note_audit_plan(self, task: str, plan: AuditPlan) -> None:
        with self._database.write() as connection:
            noted = update(tasks).values(audit_plan=plan.model_dump(mode="json"))
            connection.execute(noted.filter_by(name=task))

    def of_task(self, task: str) -> list[StoredPolicy]:
        active = self.active_if_set_up(task)
        query = select(*policies.c["id", "stored_at", "frozen_at"]).where(policies.c.task == task)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(policies.c.stored_at)).all()
        return [
            StoredPolicy(
                self.get(policy_id), at, frozen_at, active is not None and active.id == policy_id
            )
            for policy_id, at, frozen_at in rows
        ]


def store_policy(connection: Connection, task: str, policy: Policy) -> None:
    connection.execute(
        upsert(connection, policies)
        .values(id=policy.id, task=task, body=policy.model_dump(mode="json"), stored_at=Now())
        .on_conflict_do_nothing()
    )
