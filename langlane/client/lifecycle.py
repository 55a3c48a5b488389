"""A task's policy life cycle: propose, freeze, activate, roll back."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from langlane.client.refusals import (
    refusal_to_activate,
    require_current,
    require_not_withdrawn,
    require_own,
    require_state,
)
from langlane.deployment import Deployment
from langlane.errors import ConfigError, StaleError
from langlane.evidence.judging import standings
from langlane.evidence.monitor import Monitor
from langlane.evidence.proposing import MONITOR, propose
from langlane.evidence.rechecking import recheck
from langlane.next_steps import command
from langlane.policies.policy import Policy
from langlane.statistics.case import Case
from langlane.statistics.standing import Standing
from langlane.storage.evidence import proposals, trials
from langlane.storage.evidence.proposals import Proposal, State
from langlane.storage.policies import learning, policy_log
from langlane.storage.policies.policy_log import Action, LogEntry
from langlane.storage.policies.store import StoredPolicy, store_policy


class Lifecycle:
    """Each step is logged under the name `by`.

    `expect` is what the caller saw: a `state()`, or only the active policy's id. If that no longer
    holds when the change would be made, `StaleError` is raised and nothing changes.
    """

    def __init__(self, deployment: Deployment, by: str) -> None:
        self._deployment = deployment
        self._task = deployment.settings.task
        self._by = by

    def catch_up(self) -> None:
        """Do what a monitor has not done yet."""
        self._run_monitor()
        self._reweigh()

    def catch_up_for(self, policy: Policy) -> None:
        """Bring the evidence of the policy's proposal up to date, in case no monitor runs."""
        with self._deployment.database.read() as connection:
            proposal = proposals.deciding(connection, self._task, policy.id)
        if proposal is not None and proposal.case.trial_ids:
            self._run_monitor()

    def trials(self) -> list[Standing]:
        with self._deployment.database.read() as connection:
            return standings(connection, self._task)

    def state(self) -> str | None:
        """Names the active policy and the switch that led to it. None before the first."""
        with self._deployment.database.read() as connection:
            switch = policy_log.last_switch(connection, self._task)
        return None if switch is None else switch.state

    def proposal(self, policy: Policy | None = None) -> Proposal | None:
        """The latest one in whatever state, or the open or frozen one of `policy`, with its
        evidence as it stands today."""
        with self._deployment.database.read() as connection:
            if policy is None:
                return self._rechecked(connection, proposals.latest(connection, self._task))
            return self._rechecked(
                connection, proposals.deciding(connection, self._task, policy.id)
            )

    def frozen_proposals(self) -> list[Proposal]:
        """Those that wait to be activated, the last frozen first."""
        found = (self.proposal(each.policy) for each in self.frozen_policies())
        return [its for its in found if its and its.state is State.FROZEN and its.is_waiting]

    def frozen_policies(self) -> list[StoredPolicy]:
        """The last frozen first."""
        frozen = [each for each in self._deployment.policies.of_task(self._task) if each.frozen_at]
        return sorted(frozen, key=lambda each: each.frozen_at or 0, reverse=True)

    def served_before(self) -> list[str]:
        """The ids of the policies that rollbacks would return to, the next one last."""
        with self._deployment.database.read() as connection:
            return policy_log.served_before(connection, self._task)

    def rollback_target(self) -> Policy:
        if not (history := self.served_before()):
            raise ConfigError(f"The task {self._task} has no earlier policy to return to.")
        return self._deployment.policies.get(history[-1])

    def require_state(self, expect: str | None) -> None:
        with self._deployment.database.read() as connection:
            require_state(connection, self._task, expect)

    def log(self, limit: int = 1000) -> list[LogEntry]:
        with self._deployment.database.read() as connection:
            return policy_log.read_log(connection, self._task, limit)

    def propose(self, policy: Policy, case: Case | None = None) -> None:
        with self._changing() as connection:
            base = self._deployment.policies.serving(self._task, connection).policy
            if policy.id == base.id:
                raise ConfigError(f"That is the active policy, {base.id}. Nothing would change.")
            self._require_own(connection, policy)
            store_policy(connection, self._task, policy)
            proposals.add(connection, self._task, policy.id, base.id, case or Case(), self._by)
            policy_log.log(connection, self._task, self._by, Action.PROPOSE, policy.id, policy.name)

    def dismiss(self) -> None:
        """Withdraw a person's proposal. The monitor's follows the evidence, and would come back."""
        with self._changing() as connection:
            latest = proposals.latest(connection, self._task)
            if latest is None or latest.state is not State.OPEN or latest.made_by == MONITOR:
                raise ConfigError("No proposal of a person's is open.")
            proposals.withdraw(connection, self._task, f"{self._by} dismissed it")
            policy_log.log(connection, self._task, self._by, Action.DISMISS, latest.policy)

    def freeze(self, policy: Policy | None = None, *, expect: str | None = None) -> Policy:
        """Make a policy ready to activate. The default is the latest proposal's."""
        policy = policy or self._proposed_policy()
        self._reweigh()
        with self._changing(expect) as connection:
            self._require_own(connection, policy)
            if (proposal := proposals.latest(connection, self._task, policy.id)) is not None:
                active = self._deployment.policies.serving(self._task, connection).policy
                require_current(self._task, proposal, active)
                if expect is not None and proposal.state is State.FROZEN:
                    raise StaleError(f"Nothing was changed: {policy.id} is frozen already.")
                proposals.mark_frozen(connection, proposal)
            store_policy(connection, self._task, policy)
            policy_log.mark_frozen(connection, self._task, policy, self._by)
        return policy

    def activate(
        self,
        policy: Policy | None = None,
        *,
        check: bool = True,
        expect: str | None = None,
        force: bool = False,
    ) -> Policy:
        """Serve a frozen policy. The default is the one that was frozen last.

        A proposal that has `objections` is refused, unless `force` is set.
        """
        self.require_state(expect)
        policy = self._frozen_policy(policy)
        self.catch_up_for(policy)
        if check:
            self._check_models(policy)
        with self._changing(expect) as connection:
            self._activate(connection, policy, force=force)
        return policy

    def install(self, policy: Policy) -> None:
        """Freeze and activate in one step. Models are fetched when they are first needed."""
        self.catch_up_for(policy)
        with self._changing() as connection:
            self._require_own(connection, policy)
            proposal = proposals.latest(connection, self._task, policy.id)
            # One without evidence is no more than labels and lanes, which anyone may ask for anew.
            if proposal is not None and proposal.case.changes:
                require_not_withdrawn(connection, self._task, proposal)
            store_policy(connection, self._task, policy)
            policy_log.mark_frozen(connection, self._task, policy, self._by)
            self._activate(connection, policy, force=False)

    def rollback(
        self, *, check: bool = True, expect: str | None = None, to: str | None = None
    ) -> Policy:
        """Undo the latest activation that has not been undone. `to` is the id that the caller saw
        it lead to, which changes also when a learned model is erased."""
        # Read first: the target below is this state's, or the switch is refused.
        seen = self.state()
        self.require_state(expect)
        policy = self.rollback_target()
        if to not in (None, policy.id):
            raise StaleError(f"Nothing was changed: a rollback now leads to {policy.id}.")
        if check:
            self._check_models(policy)
        with self._changing(seen) as connection:
            self._switch(connection, policy, Action.ROLLBACK)
        return policy

    def _proposed_policy(self) -> Policy:
        with self._deployment.database.read() as connection:
            latest = proposals.latest(connection, self._task)
        if latest is None:
            propose = command(self._task, "policy propose")
            raise ConfigError(f"There is no proposal to freeze. See `{propose}`.")
        return self._deployment.policies.get(latest.policy)

    def _frozen_policy(self, policy: Policy | None) -> Policy:
        frozen = {each.policy.id: each.policy for each in self.frozen_policies()}
        if policy is None:
            if not frozen:
                freeze = command(self._task, "policy freeze")
                raise ConfigError(f"No policy is frozen. See `{freeze}`.")
            return next(iter(frozen.values()))
        if policy.id not in frozen:
            with self._deployment.database.read() as connection:
                self._require_own(connection, policy)
            freeze = command(self._task, f"policy freeze {policy.id}")
            raise ConfigError(f"The policy {policy.id} is not frozen. Run `{freeze}` first.")
        return policy

    def _activate(self, connection: Connection, policy: Policy, *, force: bool) -> None:
        objections = self._objections(connection, policy)
        if objections and not force:
            raise refusal_to_activate(self._task, policy, objections)
        self._switch(connection, policy, Action.ACTIVATE, "; ".join(objections))

    def _objections(self, connection: Connection, policy: Policy) -> list[str]:
        policies = self._deployment.policies
        proposal = proposals.deciding(connection, self._task, policy.id)
        if proposal is None or policies.serving(self._task, connection).policy.id == policy.id:
            return []
        Monitor(self._deployment).count_labels(connection, self._task, proposal.case.trial_ids)
        return recheck(connection, policies, self._task, proposal).objections

    def _rechecked(self, connection: Connection, proposal: Proposal | None) -> Proposal | None:
        if proposal is None:
            return None
        return recheck(connection, self._deployment.policies, self._task, proposal)

    def _require_own(self, connection: Connection, policy: Policy) -> None:
        require_own(connection, self._deployment.policies, self._task, policy)

    def _run_monitor(self) -> None:
        monitor = Monitor(self._deployment)
        while monitor.step_task(self._task):
            pass

    def _reweigh(self) -> None:
        """Texts may have been repeated since the monitor last weighed its proposal."""
        with self._deployment.database.read() as connection:
            if all(each.crossed_at is None for each in trials.open_trials(connection, self._task)):
                return
        with self._changing() as connection:
            propose(connection, self._deployment.policies, self._task)

    def _switch(
        self, connection: Connection, policy: Policy, action: Action, despite: str = ""
    ) -> None:
        # This process may still hold a model that has left the database.
        for model in policy.served_learned_models:
            learning.load_model(connection, model)
        policy_log.switch(
            connection, self._deployment.policies, self._task, policy, self._by, action, despite
        )

    @contextmanager
    def _changing(self, expect: str | None = None) -> Iterator[Connection]:
        with self._deployment.database.write() as connection:
            trials.hold_evidence(connection, self._task)
            require_state(connection, self._task, expect)
            yield connection

    def _check_models(self, policy: Policy) -> None:
        from langlane.client.models import Models

        Models(self._deployment).check(policy)
