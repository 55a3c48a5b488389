"""API keys and dashboard sign-ins. Both are random, and only their hashes are stored."""

import hashlib
import hmac
import secrets
from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from langlane.errors import InputError
from langlane.messages import storable
from langlane.storage.database import Database, Now, upsert
from langlane.storage.schema.access_tables import api_keys, sign_ins

SIGN_IN_S = 12 * 3600


class Right(StrEnum):
    # Send messages, and read them and their results.
    SUBMIT = "submit"
    # Label audits and send feedback. It shows no result, so that labels stay blind.
    REVIEW = "review"
    # Read status, metrics and policies, which hold no message text.
    OBSERVE = "observe"
    ADMIN = "admin"


class Key(NamedTuple):
    name: str
    rights: frozenset[Right]

    def may(self, right: Right) -> bool:
        return right in self.rights or Right.ADMIN in self.rights


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, rights: Collection[str]) -> str:
        """Returns the secret, which cannot be read again."""
        if not rights or not set(rights) <= set(Right):
            raise InputError(f"The rights are: {', '.join(Right)}.")
        secret = f"ll_{secrets.token_urlsafe(32)}"
        row = {"digest": digest_of(secret), "name": storable(name), "rights": sorted(set(rights))}
        with self._database.write() as connection:
            new = upsert(connection, api_keys).values(made_at=Now(), **row)
            if connection.scalar(new.on_conflict_do_nothing().returning(api_keys.c.name)) is None:
                raise InputError(f"A key named {name!r} exists. Revoke it, or choose another name.")
        return secret

    def revoke(self, name: str) -> None:
        with self._database.write() as connection:
            if not connection.execute(delete(api_keys).filter_by(name=storable(name))).rowcount:
                raise InputError(f"No key is named {name!r}.")

    def by_digest(self) -> dict[str, Key]:
        with self._database.read() as connection:
            rows = connection.execute(select(api_keys).order_by(api_keys.c.made_at))
            return {row.digest: Key(row.name, frozenset(map(Right, row.rights))) for row in rows}

    def sign_in(self, key_digest: str) -> str:
        token = secrets.token_urlsafe(32)
        row = {"digest": digest_of(token), "key_proof": _proof(token, key_digest)}
        with self._database.write() as connection:
            connection.execute(delete(sign_ins).where(sign_ins.c.ends_at < Now()))
            connection.execute(insert(sign_ins).values(ends_at=Now() + SIGN_IN_S, **row))
        return token

    def signed_in(self, token: str, keys: Mapping[str, Key]) -> Key | None:
        query = select(sign_ins.c.key_proof).filter_by(digest=digest_of(token))
        with self._database.read() as connection:
            proof = connection.scalar(query.where(sign_ins.c.ends_at > Now()))
        return next((key for digest, key in keys.items() if _proof(token, digest) == proof), None)

    def sign_out(self, token: str) -> None:
        with self._database.write() as connection:
            connection.execute(delete(sign_ins).filter_by(digest=digest_of(token)))


def _proof(token: str, key_digest: str) -> str:
    return hmac.new(token.encode(errors="replace"), key_digest.encode(), "sha256").hexdigest()
