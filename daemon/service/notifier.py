"""Notifies people, through Apprise, of what waits for them. A message has titles and links, no conversation text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from memcurator.daemon.records.trials import ENDINGS
from memcurator.daemon.settings import Settings
from memcurator.daemon.telemetry.logs import log
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted, digest, shorten
from memcurator.storage.database.connection import Database
from memcurator.storage.inbox import notifications

_MOST_LINES = 10


class Notifier:
    def __init__(self, settings: Settings) -> None:
        from apprise import Apprise  # It takes a second and 30 MB, so only those who set a recipient load it.

        self._retry_after = timedelta(seconds=settings.retry_seconds)
        self._recipients: dict[str, Any] = {}
        for number, url in enumerate((url.get_secret_value() for url in settings.notify), 1):
            self._recipients[digest(url)] = recipient = Apprise()
            if not recipient.add(url):
                raise CuratorError(
                    f"Apprise cannot use URL number {number} of MEMCURATOR_NOTIFY. Write it like json://host/path."
                )

    def tell(self, db: Database, address: str, at: datetime) -> None:
        """Send each recipient one message with the news that it has not had yet. Links start with `address`."""
        for number, (key, recipient) in enumerate(self._recipients.items(), 1):
            with db.transaction() as session:
                news = notifications.claim(session, key, at)
            if not news:
                continue
            was_sent = _send(recipient, f"memcurator: {_headline(news)}", "\n".join(_lines(news, address)))
            with db.transaction() as session:
                if was_sent:
                    notifications.delivered(session, key, news, at)
                else:
                    notifications.undelivered(session, key, at, self._retry_after)
            if was_sent:
                log.info("notified", recipient=number)
            else:
                log.warning("notification_failed", recipient=number)

    def test(self) -> None:
        """Send each recipient a test message, and raise an error if one does not arrive."""
        for number, recipient in enumerate(self._recipients.values(), 1):
            if not _send(recipient, "memcurator: a test", "Notifications arrive here."):
                raise CuratorError(f"A test to URL number {number} of MEMCURATOR_NOTIFY did not arrive. Check it.")


def _send(recipient: Any, title: str, body: str) -> bool:
    return bool(recipient.notify(title=title, body=body, body_format="text"))


def _headline(news: notifications.News) -> str:
    parts = (
        (news.proposals, "new proposal"),
        (news.failed, "failed job"),
        (news.paused, "paused job"),
        (news.overdue, "overdue proposal"),
        (news.trials, "trial result"),
    )
    return ", ".join(counted(len(found), noun) for found, noun in parts if found)


def _lines(news: notifications.News, address: str) -> Iterator[str]:
    titles = []
    for proposal, name in news.proposals:
        title = f"{name}: {_harmless(proposal.title)}"
        titles.append(f"{title} (held)" if proposal.status == "held" else title)
    yield from _first(titles)
    overdue = Counter(name for _, name in news.overdue)
    yield from _first([f"{name}: {counted(count, 'proposal')} from over a week ago" for name, count in overdue.items()])
    if news.proposals or news.overdue:
        yield f"Review: {address}/ui/"
    for trial, name in news.trials:
        result = f"has ended. {ENDINGS[trial.ending]}" if trial.ending else "shows that it is clearly better."
        page = f"{address}/ui/agents/{quote(name)}/proposals/{trial.proposal_id}"
        yield f"{name}: the trial of proposal {trial.proposal_id} {result} {page}"
    for jobs, what in ((news.failed, "failed"), (news.paused, "waits for an answer")):
        yield from _first([f"{job.agent.name}: {job.kind} {job.id} {what}. {address}/ui/jobs/{job.id}" for job in jobs])


def _first(lines: Sequence[str]) -> Iterator[str]:
    """Yield the first few lines, and then say how many were left out."""
    yield from lines[:_MOST_LINES]
    if len(lines) > _MOST_LINES:
        yield f"and {len(lines) - _MOST_LINES} more"


def _harmless(title: str) -> str:
    """Return the title without the characters that could make a mention, markup or a link.

    A title may hold a file name that a model chose.
    """
    return re.sub(r"[^\w ./'-]", "_", shorten(title, 100))
