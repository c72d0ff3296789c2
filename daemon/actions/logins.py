"""Signing in to the web inbox, and out of it."""

from memcurator.daemon.settings import Settings
from memcurator.storage.access import logins
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Login
from memcurator.storage.queue import hosts


def one_time_link(settings: Settings, db: Database, name: str) -> str:
    """Return an address that signs this person in as an admin, once."""
    with db.transaction() as session:
        daemons = hosts.running(session)
        if not daemons:
            raise CuratorError("No daemon is running, and it serves the inbox. Start one with `memcurator serve`.")
        return f"{settings.public_url or daemons[0].address}/ui/sign-in?link={logins.link(session, name)}"


def sign_in_with_link(db: Database, link_secret: str) -> str | None:
    """Use up a one-time link, and return the new login's secret. Return None if the link is used or too old."""
    with db.transaction() as session:
        return logins.redeem(session, link_secret)


def sign_in_with_token(db: Database, name: str, token_digest: str) -> str:
    """Start a login for the holder of a token that the caller has checked, and return its secret."""
    with db.transaction() as session:
        return logins.start(session, name, token_digest)


def find(db: Database, secret: str) -> Login | None:
    with db.transaction() as session:
        return logins.find(session, secret)


def sign_out(db: Database, secret: str) -> None:
    with db.transaction() as session:
        logins.end(session, secret)
