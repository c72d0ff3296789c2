"""Keeps failed tool calls as sightings, and reports those that recur. Both engines do this, with no model."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy.orm import Session

from memcurator.agents.curator import unread
from memcurator.agents.curator.failures import failures
from memcurator.agents.curator.run import Curation, RecurringFailure
from memcurator.storage.base.text import digest
from memcurator.storage.database.tables import FailedCall, Sighting, StoredConversation
from memcurator.storage.inbox import evidence, themes
from memcurator.storage.transcripts.turns import Turn

FEWEST_CONVERSATIONS = 3
"""Tool output is not the person, so a failure counts only when it has happened in this many conversations."""
_MOST_REPORTED = 3


def store_failures(session: Session, conversation: StoredConversation, turns: Sequence[Turn], start: int) -> set[str]:
    """Store a sighting for each kind of failure from `start` on, and return their signatures."""
    found = failures(turns, start)
    for failure in found:
        sighting = Sighting(
            agent_id=conversation.agent_id,
            conversation_id=conversation.id,
            position=failure.position,
            fingerprint=digest(conversation.identity, failure.signature),
            moment=unread.moment_of(conversation, turns, failure.position),
            kind="failure",
            point=failure.signature,
            failure=FailedCall(failure.command, failure.error, failure.fix),
            seen_at=unread.time_of(conversation, turns[failure.position]),
        )
        themes.add_sighting(session, sighting)
    return {failure.signature for failure in found}


def by_signature(sightings: Iterable[Sighting]) -> list[list[Sighting]]:
    """Group the failures among these sightings by their signature."""
    groups: dict[str, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        if sighting.failure:
            groups[sighting.point].append(sighting)
    return list(groups.values())


def report_recurring(run: Curation, signatures: set[str]) -> None:
    """Add the most frequent of these failures to the run's report. The built-in engine cannot make rules of them."""
    if not signatures:
        return
    with run.db.transaction() as session:
        groups = [
            evidence.of_sightings(group) for group in by_signature(themes.failures_like(session, run.agent, signatures))
        ]
    for group in sorted(groups, key=lambda group: -group.conversations)[:_MOST_REPORTED]:
        if group.conversations >= FEWEST_CONVERSATIONS:
            call = group.best_failures()[0].call
            run.report.recurring_failures.append(
                RecurringFailure(call.command, call.error, call.fix, group.conversations)
            )
