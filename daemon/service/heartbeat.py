"""Tells the other hosts that this one is alive, and finds the hosts that are dead."""

import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from memcurator.daemon.telemetry.logs import log
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import now
from memcurator.storage.queue import hosts

_FEWEST_BEATS = 2


@dataclass
class Heartbeat:
    """Sends this host's heartbeats, and watches those of the others.

    Another host's silence is counted in this host's own beats. So their clocks need not agree, and a host that was
    suspended does not take the others for dead when it wakes.
    """

    db: Database
    host: str
    address: str
    has_model: bool = False
    interval_s: float = hosts.LONGEST_BEAT_S
    harness: str | None = None
    _missed: dict[tuple[str, datetime | None], int] = field(default_factory=dict)
    """For each other host and the time of its last heartbeat: the beats that it has missed since."""
    _stored_at: float | None = None

    def beat(self) -> None:
        try:
            hosts.beat(self.db, self.host, self.address, has_model=self.has_model, harness=self.harness)
        except CuratorError:
            self._stored_at = None
            raise
        self._stored_at = time.monotonic()

    def is_stored(self) -> bool:
        """Return whether the last heartbeat reached the database, and the next has not hung."""
        patience = hosts.LONGEST_BEAT_S * hosts.MISSED_BEATS
        return self._stored_at is not None and time.monotonic() - self._stored_at < patience

    def remove_dead_hosts(self) -> bool:
        """Remove the hosts that missed too many beats, and return whether there were any. Call it once a beat."""
        others = [(host, seen_at) for host, seen_at in hosts.last_seen(self.db).items() if host != self.host]
        self._missed = {other: self._missed.get(other, -1) + 1 for other in others}
        dead = [host for (host, seen_at), missed in self._missed.items() if missed >= self._beats_to_wait(seen_at)]
        for host in dead:
            hosts.remove_dead(self.db, host)
            log.warning("host_dead", dead=host)
        return bool(dead)

    def _beats_to_wait(self, seen_at: datetime | None) -> int:
        """Return how many beats a host that was last seen at `seen_at` must miss to be dead.

        Fewer are needed if the clock also says that its time is up. Otherwise each new host would count from the start,
        and hosts that keep restarting would never find it dead.
        """
        if self.db.file:  # SQLite has one daemon, so any other in the table has died.
            return 0
        if seen_at and now() - seen_at > timedelta(seconds=self.interval_s * hosts.MISSED_BEATS):
            return _FEWEST_BEATS
        return hosts.MISSED_BEATS
