"""Drops `discovery_pairs`, which nothing read. A discovery's predictions stay in `results`."""

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.drop_table("discovery_pairs")
