"""Moves a trial forward: pairs up the lanes' labels in order, and counts the pairs."""

from sqlalchemy import Connection

from langlane.messages import OWN_FALLBACKS, Status
from langlane.policies.policy import Policy
from langlane.statistics.progress import advance, countable, kind_of
from langlane.storage.evidence.pairs import (
    CHECKPOINT_PAIRS,
    UPDATE_PAIR,
    add_checkpoints,
    drop_pairs,
    next_pairs,
    read_kinds,
    rewind,
)
from langlane.storage.evidence.trials import Trial

# One transaction's worth, since SQLite's other writers wait for it.
COMPARED_AT_ONCE = 2048
COUNTED_AT_ONCE = 32_768


def can_compare(connection: Connection, trial: Trial, horizon: float) -> bool:
    return any(row.status and row.shadow_lane for row in next_pairs(connection, trial, horizon, 1))


def compare(connection: Connection, trial: Trial, horizon: float, policy: Policy) -> bool:
    """Give positions to the next pairs whose lanes have both run. Says whether there were any."""
    void, changes = [], []
    for row in next_pairs(connection, trial, horizon, COMPARED_AT_ONCE):
        if row.status is None or row.shadow_lane is None:
            break
        has_run = row.status == Status.DONE and row.fallback_reason in (None, *OWN_FALLBACKS)
        # A message whose language was corrected was served on that language's lane.
        if not has_run or row.language != trial.language or row.challenged is None or row.since:
            void.append(row.message_id)
            continue
        trial.compared += 1
        if row.is_complete:
            trial.complete_until = trial.compared
        # The label may have been given under an earlier name.
        truth = row.blind_label and (policy.label_named(row.blind_label) or row.blind_label)
        kind = kind_of(row.served, row.challenged, truth, asked=bool(row.is_asked))
        changes.append(
            {"trial": trial.id, "message": row.message_id, "position": trial.compared}
            | {"served": row.served, "challenged": row.challenged, "kind": int(kind)}
        )
    if void:
        drop_pairs(connection, trial, void)
    if changes:
        connection.execute(UPDATE_PAIR, changes)
        trial.changed_from = trial.changed_from or trial.counted + 1
    return bool(void or changes)


def count(connection: Connection, trial: Trial) -> bool:
    """Count from the first pair that changed. Says whether the drift statistic hit its alarm."""
    if trial.changed_from is None:
        return False
    if trial.changed_from <= trial.counted:
        rewind(connection, trial, trial.changed_from)
    positions, kinds = read_kinds(connection, trial.id, trial.counted, COUNTED_AT_ONCE)
    taken = int(countable(kinds, positions, trial.complete_until).sum())
    is_alarming, saved, start = False, {}, 0
    while start < taken:
        before = trial.progress
        end = min(taken, start + CHECKPOINT_PAIRS - before.counts.rows % CHECKPOINT_PAIRS)
        trial.progress, crossing, alarm = advance(before, kinds[start:end], trial.rule)
        trial.counted = positions[end - 1]
        if crossing is not None and trial.crossed_at is None:
            trial.crossed_at = positions[start + crossing]
            trial.crossing_counts = before.counts.plus(kinds[start : start + crossing + 1])
        if alarm is not None:
            is_alarming |= trial.crossed_at is None or positions[start + alarm] < trial.crossed_at
        if trial.progress.counts.rows % CHECKPOINT_PAIRS == 0:
            saved[trial.counted] = trial.progress
        start = end
    add_checkpoints(connection, trial, saved)
    trial.changed_from = trial.counted + 1 if taken == COUNTED_AT_ONCE else None
    return is_alarming
