"""Lets routers and lane workers tell each other how audits are set, and which models they have."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("audit_plan", sa.Text()))
    op.add_column("workers", sa.Column("models", sa.Text()))
