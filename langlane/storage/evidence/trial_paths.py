"""A trial's evidence over time, thinned for a chart."""

import numpy as np
from sqlalchemy import Connection, func, select

from langlane.statistics.progress import OUTCOMES
from langlane.storage.evidence.pairs import CHECKPOINT_PAIRS, read_kinds
from langlane.storage.evidence.trials import Trial, read_progress
from langlane.storage.schema.evidence_tables import checkpoints

_POINTS = 100


def evidence_path(connection: Connection, trial: Trial) -> list[tuple[float, float]]:
    """Pairs so far, and ln E. A short trial is read pair by pair, and a long one by checkpoint."""
    rows = trial.progress.counts.rows
    if rows <= 8 * CHECKPOINT_PAIRS:
        outcomes = OUTCOMES[read_kinds(connection, trial.id, 0, rows)[1]]
        counts = np.stack([np.cumsum(outcomes == each) for each in (1, -1, 0)])[
            :, :: rows // _POINTS + 1
        ]
    else:
        numbered = select(
            checkpoints.c.progress,
            func.row_number().over(order_by=checkpoints.c.position).label("place"),
        )
        its_own = numbered.where(checkpoints.c.trial_id == trial.id).subquery()
        thinned = select(its_own.c.progress).where(
            its_own.c.place % (rows // CHECKPOINT_PAIRS // _POINTS + 1) == 0
        )
        stored = connection.scalars(thinned.order_by(its_own.c.place))
        counts = np.array([read_progress(each).counts.wins_losses_ties for each in stored]).T
    line = zip(counts.sum(axis=0).tolist(), trial.rule.log_e(*counts).tolist(), strict=True)
    return [(0, 0.0), *line, (rows, trial.log_e)]
