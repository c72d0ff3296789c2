"""Makes a request that is sent twice take effect once."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Self

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import digest
from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import IdempotencyKey, now

LIFETIME = timedelta(days=1)


@dataclass(frozen=True)
class Key:
    """An Idempotency-Key and the request that it came with, as digests."""

    key_digest: str
    request_digest: str

    @classmethod
    def of(cls, sender: str, key: str, *request: str) -> Self:
        """Make the key for one sender's request. Two senders may use the same key without a clash."""
        # The key salts the request's digest, against which a guess at a short text could otherwise be checked.
        return cls(digest(sender, key), digest(sender, key, *request))


def once(session: Session, key: Key | None, make: Callable[[], str]) -> str:
    """Call `make` once for each key, and return the id that it made. A repeat gets the first call's id.

    `make` must use the same session. Without a key it is always called.
    """
    if key is None:
        return make()
    if (resource := recall(session, key)) is None:
        resource = make()
        keep(session, key, resource)
    return resource


def recall(session: Session, key: Key) -> str | None:
    """Return the id that an earlier request with this key made, or None.

    It locks the key: any other transaction with this key waits until this one ends.
    """
    serialize(session, f"idempotency-{key.key_digest}")
    kept = session.get(IdempotencyKey, key.key_digest)
    if kept is None or kept.created_at <= now() - LIFETIME:
        return None
    if kept.request_digest != key.request_digest:
        raise CuratorError("This Idempotency-Key was used for another request. Give each request a key of its own.")
    return kept.resource


def keep(session: Session, key: Key, resource: str) -> None:
    """Store the id that the request with this key made. Call it after `recall`, in the same transaction."""
    expired = select(IdempotencyKey.key_digest).where(IdempotencyKey.created_at <= now() - LIFETIME)
    # Waiting for a row that another transaction is clearing could deadlock.
    expired = expired.with_for_update(skip_locked=True)
    session.execute(delete(IdempotencyKey).where(IdempotencyKey.key_digest.in_(expired)))
    session.merge(IdempotencyKey(**asdict(key), resource=resource, created_at=now()))
