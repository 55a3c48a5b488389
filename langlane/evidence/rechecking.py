"""Sets a proposal against today's evidence, and says what now speaks against it."""

from sqlalchemy import Connection

from langlane.evidence.judging import case_for, standing
from langlane.reports.wording import points
from langlane.statistics.case import Case, Change
from langlane.statistics.standing import FILE_TRIAL
from langlane.storage.evidence import proposals, trials
from langlane.storage.evidence.pairs import gain_with_repeats
from langlane.storage.evidence.proposals import Proposal, State
from langlane.storage.evidence.trials import Trial
from langlane.storage.policies import policy_log
from langlane.storage.policies.store import PolicyStore


def recheck(
    connection: Connection, policies: PolicyStore, task: str, proposal: Proposal
) -> Proposal:
    """Of the stored case, only what cannot be counted again is kept."""
    resting = {each.id: each for each in trials.with_ids(connection, proposal.case.trial_ids)}
    changes = [
        _recounted(connection, change, resting.get(change.trial.id))
        for change in proposal.case.changes
    ]
    case = Case()
    if changes:
        shares = {each.language: each.traffic_share for each in proposal.case.languages}
        case = case_for(connection, task, policies.get(proposal.base), changes, shares)
    has_served = policy_log.has_served_since_proposed(connection, task, proposal.policy)
    today = proposal.model_copy(update={"case": case, "has_served": has_served})
    if proposal.state is State.STALE:
        return today
    objections = [_reversal(change) for change in changes]
    # Its own activation replaced its base and closed its trials, which is no cause against it.
    if not has_served:
        objections.append(proposal.stale_because)
        active = policies.serving(task, connection).policy
        if active.id != proposal.base:
            objections.append(
                f"it was made from policy {proposal.base}, so it would undo what policy "
                f"{active.id} has changed since"
            )
        objections += [
            _loss(connection, task, change, resting.get(change.trial.id)) for change in changes
        ]
    today.objections = [objection for objection in objections if objection is not None]
    return today


def _recounted(connection: Connection, change: Change, trial: Trial | None) -> Change:
    if trial is None:
        return change
    recounted = change.model_copy(update={"trial": standing(connection, trial)})
    # A closed trial's repeats are forgotten.
    if trial.closed_at is None:
        recounted.gain_with_repeats = gain_with_repeats(connection, trial)
    return recounted


def _reversal(change: Change) -> str | None:
    trial = change.trial
    if not trial.crossed:
        return f"labels were changed, and the trial of {trial.language} no longer crosses"
    if trial.estimate is not None and trial.estimate.gain < trial.least_gain:
        return f"the gain in {trial.language} has turned to {points(trial.estimate.gain)} points"
    if not change.holds_with_repeats:
        return (
            f"the gain in {trial.language} is {points(change.gain_with_repeats)} points once "
            "repeated texts and missing labels are counted"
        )
    return None


def _loss(connection: Connection, task: str, change: Change, trial: Trial | None) -> str | None:
    language = change.trial.language
    if change.trial.id != FILE_TRIAL:
        is_open = trial is not None and trial.closed_at is None
        return None if is_open else f"the trial of {language} was closed"
    judged_at = trials.last_judged_on_rows(connection, task, language)
    is_upheld = any(
        later.trial.id == FILE_TRIAL and later.trial.language == language
        for proposal in proposals.made_since(connection, task, judged_at)
        for later in proposal.case.changes
    )
    return None if is_upheld else f"learning has judged {language} again, and proved no gain"
