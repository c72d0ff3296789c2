"""Tells people, through Apprise, what waits for them. A message holds titles and links, and no conversation text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from memcurator.daemon.settings import Settings
from memcurator.daemon.telemetry.logs import log
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted, digest, shorten
from memcurator.storage.database.connection import Database
from memcurator.storage.inbox import notices

_MOST_LINES = 10


class Notifier:
    def __init__(self, settings: Settings) -> None:
        from apprise import Apprise  # It takes a second and 30 MB, so only those who set a recipient load it.

        self._rest = timedelta(seconds=settings.retry_seconds)
        self._recipients: dict[str, Any] = {}
        for number, url in enumerate((url.get_secret_value() for url in settings.notify), 1):
            self._recipients[digest(url)] = recipient = Apprise()
            if not recipient.add(url):
                raise CuratorError(
                    f"Apprise cannot use URL number {number} of MEMCURATOR_NOTIFY. Write it like json://host/path."
                )

    def tell(self, db: Database, address: str, at: datetime) -> None:
        for number, (key, recipient) in enumerate(self._recipients.items(), 1):
            with db.transaction() as session:
                news = notices.claim(session, key, at)
            if not news:
                continue
            was_sent = _send(recipient, f"memcurator: {_headline(news)}", "\n".join(_lines(news, address)))
            with db.transaction() as session:
                if was_sent:
                    notices.delivered(session, key, news, at)
                else:
                    notices.undelivered(session, key, at, self._rest)
            (log.info if was_sent else log.warning)("notified" if was_sent else "notification_failed", recipient=number)

    def test(self) -> None:
        for number, recipient in enumerate(self._recipients.values(), 1):
            if not _send(recipient, "memcurator: a test", "Notifications arrive here."):
                raise CuratorError(f"A test to URL number {number} of MEMCURATOR_NOTIFY did not arrive. Check it.")


def _send(recipient: Any, title: str, body: str) -> bool:
    return bool(recipient.notify(title=title, body=body, body_format="text"))


def _headline(news: notices.News) -> str:
    parts = (
        (news.proposals, "new proposal"),
        (news.failed, "failed job"),
        (news.paused, "paused job"),
        (news.overdue, "overdue proposal"),
    )
    return ", ".join(counted(len(found), noun) for found, noun in parts if found)


def _lines(news: notices.News, address: str) -> Iterator[str]:
    titles = (f"{name}: {_harmless(p.title)}{' (held)' * (p.status == 'held')}" for p, name in news.proposals)
    yield from _some(list(titles))
    overdue = Counter(name for _, name in news.overdue)
    yield from _some([f"{name}: {counted(count, 'proposal')} from over a week ago" for name, count in overdue.items()])
    if news.proposals or news.overdue:
        yield f"Review: {address}/ui/"
    for jobs, what in ((news.failed, "failed"), (news.paused, "waits for an answer")):
        yield from _some([f"{job.agent.name}: {job.kind} {job.id} {what}. {address}/ui/jobs/{job.id}" for job in jobs])


def _some(lines: Sequence[str]) -> list[str]:
    return [*lines[:_MOST_LINES], *[f"and {len(lines) - _MOST_LINES} more"] * (len(lines) > _MOST_LINES)]


def _harmless(title: str) -> str:
    """A file's name may be a model's choice. Without these signs it can be no mention, markup or link of its own."""
    return re.sub(r"[^\w ./'-]", "_", shorten(title, 100))
