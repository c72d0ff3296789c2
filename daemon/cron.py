"""Checks cron expressions and finds their next times. Weekdays and clock changes mean what they do in cron."""

from datetime import UTC, datetime, tzinfo
from typing import cast
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import dateutil.tz
import tzlocal
from cronsim import CronSim, CronSimError

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.tables import Agent, ScheduledJob, now
from memcurator.storage.queue.hosts import MOST_SKEW

_ALIASES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


def checked(expression: str) -> str:
    """Return the expression as its five fields. Raise if it is invalid or never fires."""
    fields = _ALIASES.get(expression.strip().lower(), expression).split()
    try:
        if len(fields) != 5:
            raise CronSimError("It needs five fields")
        next(CronSim(" ".join(fields), datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        cause = str(error) or "It never fires"
        raise CuratorError(
            f"{expression!r} is not a schedule. {cause}. Write it like '0 3 * * *', in quotes."
        ) from None
    return " ".join(fields)


def zone(name: str) -> ZoneInfo:
    """Return the time zone with this name, in any letter case. Raise if there is none."""
    known = next((key for key in available_timezones() if key.lower() == name.strip().lower()), None)
    if known is None:
        raise CuratorError(f"There is no time zone {name!r}. Write it like Europe/Berlin or UTC.")
    return ZoneInfo(known)


def next_slot(expression: str, zone_name: str | None, after: datetime) -> datetime:
    """Return the first time after `after` at which the expression fires. Without a zone, use this machine's."""
    local = ZoneInfo(zone_name) if zone_name else _local_zone()
    # Started inside a repeated hour, cronsim may answer with an instant that has passed.
    slots = (slot.astimezone(UTC) for slot in CronSim(expression, after.astimezone(local)))
    return next(slot for slot in slots if slot > after)


def next_run(of: Agent | ScheduledJob, default_zone: str | None, at: datetime | None = None) -> datetime | None:
    """Return when a schedule fires next, or None if it is off. The time lies in the past if a slot was missed."""
    agent = of if isinstance(of, Agent) else of.agent
    at = at or now()
    after = at if of.scheduled_until > at + MOST_SKEW else of.scheduled_until
    return next_slot(of.schedule, agent.timezone or default_zone, after) if of.schedule else None


def _local_zone() -> tzinfo:
    """Return this machine's zone. If TZ names none, as with `TZ=CET-1CEST`, follow the C library's reading of it."""
    try:
        return tzlocal.get_localzone()
    except (ZoneInfoNotFoundError, ValueError):
        return cast(tzinfo, dateutil.tz.tzlocal())
