"""The tables."""

# Importing a module of tables adds them to the schema.
from langlane.storage.schema import access_tables, evidence_tables

__all__ = ["access_tables", "evidence_tables"]
