"""Ties themes and lessons to the entries that state them, and counts how often each came up before and after."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.agents.language import words
from memcurator.agents.record.disuse import LONG_AGO
from memcurator.agents.record.periods import PERIODS, Arrival, Period, ReadConversation, arrival, read_conversations
from memcurator.agents.record.rates import Rate, Trend, trend
from memcurator.storage.database.tables import BUILTIN, Agent, Lesson, Theme
from memcurator.storage.history.lineage import Origin, entry_key
from memcurator.storage.inbox import evidence
from memcurator.storage.inbox.evidence import Failure, Quote
from memcurator.storage.memory.entries import Entry

Status = Literal["broken", "came up again", "quiet"]
Seen = Quote | Failure
Topic = Theme | Lesson
"""What an entry states: a theme, or a lesson that has none."""
Conversations = Mapping[int, ReadConversation]

_STATUSES: tuple[Status, ...] = ("broken", "came up again", "quiet")


@dataclass(frozen=True)
class Rule:
    """An entry that people have spoken of, with each time that they did."""

    entry: Entry
    since: Arrival
    sharpened_at: datetime | None
    """When a later lesson last changed it."""
    status: Status
    seen: Mapping[Period, list[Seen]]
    """Each list is oldest first."""
    rates: Mapping[Period, Rate]

    @property
    def rate_without(self) -> Rate:
        """The rate in all conversations that began before the rule."""
        return self.rates["before"] + self.rates["read_later"]

    @property
    def trend(self) -> Trend:
        return trend(self.rate_without, self.rates["after"])

    @property
    def again(self) -> list[Seen]:
        """What was seen since the rule went into the memory. What breaks it comes last."""
        return self.seen["read_later"] + self.seen["after"]


def rules(session: Session, agent: Agent, origins: Mapping[Entry, Origin], folder: Path | None) -> list[Rule]:
    """Return the record of each of these entries that a lesson is tied to. Those broken most often come first."""
    conversations = read_conversations(session, agent)
    if not conversations:
        return []
    known: dict[str | None, list[Lesson]] = defaultdict(list)
    for lesson in session.scalars(select(Lesson).where(Lesson.agent_id == agent.id, Lesson.known_entry.is_not(None))):
        known[lesson.known_entry].append(lesson)
    found: dict[frozenset[Topic], Rule] = {}
    for entry, origin in origins.items():
        topics = _topics(session, origin, known)
        # One proposal may write several entries, such as a skill's steps. The first stands for them all.
        if topics and frozenset(topics) not in found:
            arrivals = {topic: arrival(form, conversations.values(), folder) for topic, form in topics.items()}
            found[frozenset(topics)] = _rule(entry, origin, arrivals, conversations)
    return sorted(found.values(), key=_urgency)


def _urgency(rule: Rule) -> tuple[int, ...]:
    return _STATUSES.index(rule.status), *(-rule.rates[period].came_up for period in reversed(PERIODS))


def _topics(session: Session, origin: Origin, known: Mapping[str | None, list[Lesson]]) -> dict[Topic, Origin]:
    """Return what an entry states, each with the earliest form of the entry that did."""
    pairs = []
    for form in _same_rule(origin):
        pairs += [(lesson, form) for lesson in form.lessons]
        earliest = min(_same_rule(form), key=lambda earlier: earlier.revision.number)
        pairs += [(lesson, earliest) for lesson in known.get(entry_key(form.text), ())]
    topics: dict[Topic, Origin] = {}
    for lesson, form in sorted(pairs, key=lambda pair: pair[1].revision.number):
        themes = [session.get_one(Theme, key) for key in {one.theme_id for one in lesson.sightings} if key]
        for theme in themes:
            if theme.verdict != "overruled":
                topics.setdefault(theme, form)
        if not themes and lesson.kind != "retraction":
            topics.setdefault(lesson, form)
    return topics


def _same_rule(origin: Origin) -> Iterator[Origin]:
    """Yield an entry's present form, and its earlier ones back to where it became another rule."""
    yield origin
    proposal = origin.revision.proposal
    if proposal and proposal.kind == "replace" and proposal.engine == BUILTIN:
        return  # That engine cannot sharpen a rule.
    for source in origin.sources:
        if not _is_reversal(source.text, origin.text):
            yield from _same_rule(source)


def _is_reversal(old: str, new: str) -> bool:
    return words.terms(old) == words.terms(new) and words.is_negative(old) != words.is_negative(new)


def _rule(entry: Entry, origin: Origin, arrivals: Mapping[Topic, Arrival], conversations: Conversations) -> Rule:
    since = min(arrivals.values(), key=lambda one: one.at)
    seen = _seen_by_period(since, arrivals, conversations)
    needs_sightings = any(isinstance(topic, Theme) for topic in arrivals)
    counted: dict[Period, set[int]] = {period: set() for period in PERIODS}
    for key, one in conversations.items():
        period = since.period(one)
        # Retention keeps the evidence for a rule, but not what came up later. That must not look like a fall.
        is_known = (one.has_sightings or not needs_sightings) and (period == "before" or not one.is_erased)
        if is_known and not one.is_note:
            counted[period].add(key)
    rates = {}
    for period in PERIODS:
        came_up = {one.place.conversation.id for one in seen[period]}
        rates[period] = Rate(len(came_up), len(counted[period] | came_up))
    taught = (form.revision for form in _same_rule(origin) if form.lessons)
    sharpened_at = max((one.created_at for one in taught if one.number > since.revision.number), default=None)
    latest = max(one.ended_at for one in conversations.values())
    return Rule(entry, since, sharpened_at, _status(seen, latest), seen, rates)


def _seen_by_period(
    since: Arrival, arrivals: Mapping[Topic, Arrival], conversations: Conversations
) -> dict[Period, list[Seen]]:
    """Sort what was seen into the periods of `since`. A turn counts once, even where a fork repeats it."""
    by_moment: dict[str, tuple[Period, Seen]] = {}
    for topic, own in arrivals.items():
        for one in _seen(topic):
            if conversation := conversations.get(one.place.conversation.id):
                period = since.period(conversation, one.place.at)
                # What taught a later addition to the entry does not break it.
                if period == "before" or own.period(conversation, one.place.at) != "before":
                    by_moment.setdefault(one.place.moment, (period, one))
    seen: dict[Period, list[Seen]] = {period: [] for period in PERIODS}
    for period, one in sorted(by_moment.values(), key=lambda pair: pair[1].place.at):
        seen[period].append(one)
    return seen


def _seen(topic: Topic) -> list[Seen]:
    found = evidence.of_sightings(topic.sightings) if isinstance(topic, Theme) else evidence.of_lessons([topic])
    return [*(quote for quote in found.quotes if quote.kind != "retraction"), *found.failures]


def _status(seen: Mapping[Period, list[Seen]], latest: datetime) -> Status:
    """Say how a rule stands. Time is measured to the latest conversation, so that a holiday changes nothing."""
    if seen["after"] and latest - seen["after"][-1].place.at < LONG_AGO:
        return "broken"
    if seen["read_later"] and latest - seen["read_later"][-1].place.at < LONG_AGO:
        return "came up again"
    return "quiet"
