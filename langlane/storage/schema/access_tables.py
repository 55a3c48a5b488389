"""The schema of API keys, sign-ins and webhooks."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, Table, Text

from langlane.storage.schema.tables import JsonText, metadata

api_keys = Table(
    "api_keys",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("rights", JsonText, nullable=False),
    Column("made_at", Double, nullable=False),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    # A keyed hash of its key's digest, so that it ends with the key and reveals nothing of it.
    Column("key_proof", Text, nullable=False),
    Column("ends_at", Double, nullable=False),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("task", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("secret", Text, nullable=False),
)

# Results that a webhook's receiver has not taken yet. The body is read from `results` each time.
deliveries = Table(
    "deliveries",
    metadata,
    Column("webhook_id", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("attempts", Integer, nullable=False),
    # None once it is given up.
    Column("due_at", Double),
    Column("error", Text),
    Index(None, "webhook_id", "due_at"),
)
