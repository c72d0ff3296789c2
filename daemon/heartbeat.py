"""Tells the other hosts that this one lives, and finds those that do not."""

from datetime import datetime

from memcurator.daemon.logs import log
from memcurator.storage import hosts
from memcurator.storage.database import Database

INTERVAL_S = 5


class Heartbeat:
    """Silence is counted in this host's own beats. So clocks need not agree, and a host that slept blames nobody."""

    def __init__(self, db: Database, host: str, address: str) -> None:
        self.db, self.host, self.address = db, host, address
        self._silent: dict[tuple[str, datetime | None], int] = {}

    def beat(self) -> None:
        hosts.beat(self.db, self.host, self.address)

    def bury_the_dead(self) -> bool:
        """Call it once a beat. True where there were any."""
        seen = hosts.last_seen(self.db).items()
        self._silent = {last: self._silent.get(last, -1) + 1 for last in seen if last[0] != self.host}
        # SQLite has one daemon, so any other in the table has died.
        patience = 0 if self.db.file else hosts.SILENCE.total_seconds() / INTERVAL_S
        dead = [host for (host, _), beats in self._silent.items() if beats >= patience]
        for host in dead:
            hosts.bury(self.db, host)
            log.warning("host_dead", dead=host)
        return bool(dead)
