"""Tells the other hosts that this one lives, and finds those that do not."""

from dataclasses import dataclass, field
from datetime import datetime

from memcurator.daemon.telemetry.logs import log
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import now
from memcurator.storage.queue import hosts

INTERVAL_S = 5
_FEWEST_BEATS = 2


@dataclass
class Heartbeat:
    """Silence is counted in this host's own beats. So clocks need not agree, and a host that slept blames nobody.

    Where the clock agrees that the time is up, a few beats are enough. Else a row of new hosts would each start over.
    """

    db: Database
    host: str
    address: str
    has_model: bool = False
    _silent: dict[tuple[str, datetime | None], int] = field(default_factory=dict)

    def beat(self) -> None:
        hosts.beat(self.db, self.host, self.address, has_model=self.has_model)

    def bury_the_dead(self) -> bool:
        """Call it once a beat. True where there were any."""
        seen = hosts.last_seen(self.db).items()
        self._silent = {last: self._silent.get(last, -1) + 1 for last in seen if last[0] != self.host}
        dead = [host for (host, seen_at), beats in self._silent.items() if beats >= self._patience(seen_at)]
        for host in dead:
            hosts.bury(self.db, host)
            log.warning("host_dead", dead=host)
        return bool(dead)

    def _patience(self, seen_at: datetime | None) -> float:
        if self.db.file:  # SQLite has one daemon, so any other in the table has died.
            return 0
        return (
            _FEWEST_BEATS if seen_at and now() - seen_at > hosts.SILENCE else hosts.SILENCE.total_seconds() / INTERVAL_S
        )
