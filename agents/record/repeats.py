"""Ties themes and lessons to the entries that state them, and counts how often each came up before and after."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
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
from memcurator.storage.inbox import evidence, proposals
from memcurator.storage.inbox.evidence import Failure, Quote
from memcurator.storage.memory.edits import Replace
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
    """Corrections, failures and the rule said again. Each list is oldest first."""
    rates: Mapping[Period, Rate]
    requests: Mapping[Period, int]
    """The conversations that asked for it. They are counted apart: to ask for a task breaks no rule about it."""
    spoken_in: Mapping[int, datetime]
    """The conversations with any sighting of it, even one that does not count against it, and when."""

    @property
    def trend(self) -> Trend:
        """Compare the conversations that had the rule with all those that began before it."""
        return trend(self.rates["before"] + self.rates["read_later"], self.rates["after"])

    @property
    def again(self) -> list[Seen]:
        """What was seen since the rule went into the memory. What breaks it comes last."""
        return self.seen["read_later"] + self.seen["after"]


def rules(session: Session, agent: Agent, origins: Mapping[Entry, Origin], folder: Path | None) -> list[Rule]:
    """Return the record of each of these entries that a lesson is tied to. Those broken most often come first."""
    conversations = read_conversations(session, agent)
    if not conversations:
        return []
    known, sharpening = _known_lessons(session, agent), _sharpening_lessons(session, agent)
    found: dict[frozenset[Topic], Rule] = {}
    for entry, origin in origins.items():
        topics = _topics(session, origin, known) or _topics(session, origin, sharpening)
        # One proposal may write several entries, such as a skill's steps. The first stands for them all.
        if topics and frozenset(topics) not in found:
            arrivals = {topic: arrival(form, conversations.values(), folder) for topic, form in topics.items()}
            found[frozenset(topics)] = _rule(entry, origin, arrivals, conversations)
    return sorted(found.values(), key=_urgency)


def _urgency(rule: Rule) -> tuple[int, ...]:
    return _STATUSES.index(rule.status), *(-rule.rates[period].came_up for period in reversed(PERIODS))


def _known_lessons(session: Session, agent: Agent) -> dict[str, list[Lesson]]:
    """Return the lessons that an entry already said, by its key."""
    found: dict[str, list[Lesson]] = defaultdict(list)
    for lesson in session.scalars(select(Lesson).where(Lesson.agent_id == agent.id, Lesson.known_entry.is_not(None))):
        found[lesson.known_entry or ""].append(lesson)
    return found


def _sharpening_lessons(session: Session, agent: Agent) -> dict[str, list[Lesson]]:
    """Return the recurring lessons for which a pending proposal sharpens an entry, by the entry's key."""
    found: dict[str, list[Lesson]] = defaultdict(list)
    for proposal in proposals.pending(session, agent):
        rewrites = [edit for edit in proposal.edits if isinstance(edit, Replace)]
        if proposal.kind == "replace" and len(rewrites) == 1 and _only_adds(rewrites[0].entry.text, rewrites[0].text):
            found[entry_key(rewrites[0].entry.text)] += filter(_was_said_again, proposal.lessons)
    return found


def _was_said_again(lesson: Lesson) -> bool:
    """Say whether people brought a lesson up repeatedly. Failures alone may come from obeying a wrong entry."""
    found = evidence.of_lessons([lesson])
    return found.conversations > 1 and not found.is_tool_output_only


def _only_adds(old: str, new: str) -> bool:
    keeps_words = words.terms(old) <= words.terms(new) and words.literals(old) <= words.literals(new)
    return keeps_words and not _is_reversal(old, new)


def _topics(session: Session, origin: Origin, known: Mapping[str, list[Lesson]]) -> dict[Topic, Origin]:
    """Return what an entry states, each with the earliest form of the entry that did."""
    pairs = []
    for form in _same_rule(origin):
        pairs += [(lesson, form) for lesson in form.lessons]
        pairs += [(lesson, _first_to_say_it(form)) for lesson in known.get(entry_key(form.text), ())]
    topics: dict[Topic, Origin] = {}
    for lesson, form in sorted(pairs, key=lambda pair: pair[1].revision.number):
        themes = [session.get_one(Theme, key) for key in {one.theme_id for one in lesson.sightings} if key]
        for theme in themes:
            if theme.verdict != "overruled":
                topics.setdefault(theme, form)
        if not themes and lesson.kind != "retraction":
            topics.setdefault(lesson, form)
    return topics


def _first_to_say_it(origin: Origin) -> Origin:
    """Return the earliest form that says all that this one does. A form that a lesson taught says something new."""
    earlier = [source for source in origin.sources if not _is_reversal(source.text, origin.text)]
    if origin.lessons or not earlier:
        return origin
    return min(map(_first_to_say_it, earlier), key=lambda form: form.revision.number)


def _same_rule(origin: Origin) -> Iterator[Origin]:
    """Yield an entry's present form, and its earlier ones back to where it became another rule."""
    yield origin
    proposal = origin.revision.proposal
    if proposal and proposal.kind == "replace" and proposal.engine == BUILTIN and origin.lessons:
        return  # That engine cannot sharpen a rule, so the lesson has changed it.
    for source in origin.sources:
        if not _is_reversal(source.text, origin.text):
            yield from _same_rule(source)


def _is_reversal(old: str, new: str) -> bool:
    return words.terms(old) == words.terms(new) and words.is_negative(old) != words.is_negative(new)


def _rule(entry: Entry, origin: Origin, arrivals: Mapping[Topic, Arrival], conversations: Conversations) -> Rule:
    since = min(arrivals.values(), key=lambda one: one.at)
    every = _seen_by_period(since, arrivals, conversations)
    seen = {period: [one for one in every[period] if not _is_request(one)] for period in PERIODS}
    requests = {period: len(_conversation_ids(filter(_is_request, every[period]))) for period in PERIODS}
    spoken_in = {one.place.conversation.id: one.place.at for topic in arrivals for one in _seen(topic)}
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
        came_up = _conversation_ids(seen[period])
        rates[period] = Rate(len(came_up), len(counted[period] | came_up))
    taught = (form.revision for form in _same_rule(origin) if form.lessons)
    sharpened_at = max((one.created_at for one in taught if one.number > since.revision.number), default=None)
    latest = max(one.ended_at for one in conversations.values())
    return Rule(entry, since, sharpened_at, _status(seen, latest), seen, rates, requests, spoken_in)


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


def _conversation_ids(seen: Iterable[Seen]) -> set[int]:
    return {one.place.conversation.id for one in seen}


def _is_request(seen: Seen) -> bool:
    return isinstance(seen, Quote) and seen.kind == "request"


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
