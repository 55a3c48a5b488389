"""Removes the text that outlived its deletion, and keys translations by what was translated."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

IS_COPY = sa.text("run <> ''")
HOLDING_TEXT = {
    "messages": ("text", "input"),
    "batches": ("entries",),
    "results": ("translation",),
    "translations": ("english",),
    "examples": ("text",),
    "rejected_deliveries": ("body",),
}


def upgrade() -> None:
    op.create_index(
        "ix_messages_copies",
        "messages",
        ["text_digest"],
        sqlite_where=IS_COPY,
        postgresql_where=IS_COPY,
    )
    _key_translations_by_source()
    # An update sets `enqueued_at` anew, so a result from before it is of the replaced text.
    op.execute(
        """
        UPDATE results SET translation = NULL
        WHERE translation IS NOT NULL AND EXISTS (
            SELECT 1 FROM messages
            WHERE messages.id = results.message_id AND messages.revision > results.revision
                AND messages.enqueued_at >= results.finished_at
        )
        """
    )
    _shorten_trained_keys()
    if op.get_bind().dialect.name == "postgresql":
        _keep_text_out_of_statistics()


def _key_translations_by_source() -> None:
    # Nothing says how their texts were prepared, and some outlived their messages.
    op.execute("DELETE FROM translations WHERE translator NOT LIKE 'imported:%'")
    op.add_column("translations", sa.Column("source_digest", sa.Text()))
    op.execute("UPDATE translations SET source_digest = ''")
    with op.batch_alter_table("translations") as table:
        table.alter_column("source_digest", nullable=False)
        table.drop_constraint("pk_translations", type_="primary")
        table.create_primary_key(
            "pk_translations", ["translator", "language", "text_digest", "source_digest"]
        )


def _shorten_trained_keys() -> None:
    # The retrainer marked every task's texts under its worker's task, so each task gets all marks.
    # Those of another task's key only leave a few more texts out of trials, at random.
    op.execute(
        """
        INSERT INTO trained_texts (task, text_key, since)
        SELECT tasks.name, substr(text_key, 1, 6), min(since) FROM trained_texts CROSS JOIN tasks
        GROUP BY tasks.name, substr(text_key, 1, 6)
        """
    )
    op.execute("DELETE FROM trained_texts WHERE length(text_key) > 6")


def _keep_text_out_of_statistics() -> None:
    """ANALYZE copies sample values into `pg_statistic`, where no DELETE reaches them."""
    for table, columns in HOLDING_TEXT.items():
        for column in columns:
            # Setting the same type rewrites nothing, and drops the samples taken so far.
            op.execute(f'ALTER TABLE {table} ALTER COLUMN "{column}" TYPE text')
            op.execute(f'ALTER TABLE {table} ALTER COLUMN "{column}" SET STATISTICS 0')
