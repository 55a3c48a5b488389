"""Closes the open trials, whose lanes now read messages differently.

Trials of a learned lane may also have counted texts that its model was trained on.
"""

import time

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute(
        sa.text("UPDATE trials SET closed_at = :now WHERE closed_at IS NULL").bindparams(
            now=time.time()
        )
    )
    op.execute(
        """
        UPDATE proposals SET state = 'stale', stale_because = 'an upgrade closed its trials'
        WHERE state = 'open' AND made_by = 'monitor'
        """
    )
