"""The schema of audits, labels, trials and proposals."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)

from langlane.storage.schema.tables import JsonText, RowId, metadata

# Calls that came in several chunks, until the monitor has put their sample in order.
long_calls = Table(
    "long_calls",
    metadata,
    Column("task", Text, primary_key=True),
    Column("call", Double, primary_key=True),
    # More chunks may come until then.
    Column("open_until", Double, nullable=False),
    # By language or challenger's way, the lowest rate at which any chunk was sampled.
    Column("rates", JsonText, nullable=False),
)

shadow_runs = Table(
    "shadow_runs",
    metadata,
    Column("message_id", RowId, primary_key=True, autoincrement=False),
    Column("policy_id", Text, primary_key=True),
    Column("lane", Text, primary_key=True),
    # None where the lane could not be run.
    Column("label", Text),
)

feedback = Table(
    "feedback",
    metadata,
    Column("message_id", RowId, primary_key=True, autoincrement=False),
    Column("task", Text, nullable=False),
    # Given without seeing a result. Only these are evidence.
    Column("blind_label", Text),
    Column("is_complete", Boolean, nullable=False),
    Column("correction", Text),
    Column("labelled_by", Text),
    Column("labelled_at", Double),
    # Whether it was handed out for a blind label, and while it has none, to whom and since when.
    Column("is_asked", Boolean, nullable=False),
    Column("reviewer", Text),
    Column("awaited_since", Double),
    Index(None, "task", "awaited_since"),
    Index(None, "task", "labelled_at"),
)

error_budgets = Table(
    "error_budgets",
    metadata,
    Column("task", Text, primary_key=True),
    Column("language", Text, primary_key=True),
    Column("share", Double, nullable=False),
    Column("uses", Integer, nullable=False),
)

trials = Table(
    "trials",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("task", Text, nullable=False),
    Column("language", Text, nullable=False),
    Column("serving_lane", Text, nullable=False),
    Column("serving_way", Text, nullable=False),
    Column("challenger_lane", Text, nullable=False),
    Column("challenger_way", Text, nullable=False),
    Column("challenger_policy", Text, nullable=False),
    # How many labels of its language a learned challenger was trained on.
    Column("training_labels", Integer, nullable=False),
    Column("threshold", Double, nullable=False),
    Column("delta", Double, nullable=False),
    Column("opened_at", Double, nullable=False),
    Column("closed_at", Double),
    # Positions of pairs: the last that has one, the last that is counted, the last that a complete
    # source labelled, and the first that changed since it was counted.
    Column("compared", BigInteger, nullable=False),
    Column("counted", BigInteger, nullable=False),
    Column("complete_until", BigInteger, nullable=False),
    Column("changed_from", BigInteger),
    Column("progress", JsonText),
    Column("crossed_at", BigInteger),
    Column("crossing_counts", JsonText),
    Column("alarmed_at", Double),
    Column("last_asked_at", Double, nullable=False),
    # How many labels it had when it was last weighed for a proposal.
    Column("weighed_at", BigInteger, nullable=False),
    Index(None, "task", "closed_at"),
    sqlite_autoincrement=True,
)

# How many sampled messages had each text. Only routers write here, so none waits for a monitor.
sampled_texts = Table(
    "sampled_texts",
    metadata,
    Column("trial_id", RowId, primary_key=True, autoincrement=False),
    # A keyed hash of the normalised text.
    Column("text_key", Text, primary_key=True),
    Column("copies", Integer, nullable=False),
)

pairs = Table(
    "pairs",
    metadata,
    Column("message_id", RowId, primary_key=True, autoincrement=False),
    Column("trial_id", RowId, primary_key=True, autoincrement=False),
    # None once the message is erased.
    Column("text_key", Text),
    Column("call", Double, nullable=False),
    Column("draw", Double, nullable=False),
    Column("rank", BigInteger, nullable=False),
    # The rest is set once both lanes have run, in the order of `call` and `rank`.
    Column("position", BigInteger),
    Column("served", Text),
    Column("challenged", Text),
    Column("kind", Integer),
    Index(None, "trial_id", "position", "call", "rank"),
    Index(None, "trial_id", "kind", "position"),
)

# A trial's progress now and then, so that a late label is recounted from just before its pair.
checkpoints = Table(
    "checkpoints",
    metadata,
    Column("trial_id", RowId, primary_key=True, autoincrement=False),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("progress", JsonText, nullable=False),
)

proposals = Table(
    "proposals",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("task", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("stale_because", Text),
    Column("made_at", Double, nullable=False),
    Column("made_by", Text, nullable=False),
    Column("policy", Text, nullable=False),
    Column("base", Text, nullable=False),
    Column("case", JsonText, nullable=False),
    Index(None, "task", "id"),
    sqlite_autoincrement=True,
)

# The rows of the files that `learn` was given.
examples = Table(
    "examples",
    metadata,
    Column("task", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("language", Text, primary_key=True),
    Column("text", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("added_at", Double, nullable=False),
)

# Keyed hashes of the texts that a model has learned, which no later trial may use.
trained_texts = Table(
    "trained_texts",
    metadata,
    Column("task", Text, primary_key=True),
    Column("text_key", Text, primary_key=True),
    Column("since", Double, nullable=False),
)

learned_models = Table(
    "learned_models",
    metadata,
    Column("id", Text, primary_key=True),
    Column("stored_at", Double, nullable=False),
    Column("body", LargeBinary, nullable=False),
)
