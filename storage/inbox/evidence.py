"""What a proposal rests on: the person's words, a failed command and its fix, or a place in the repository."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from memcurator.storage.base.text import counted
from memcurator.storage.database.tables import (
    FailedCall,
    Lesson,
    Proposal,
    RepositoryPlace,
    Sighting,
    SightingKind,
    StoredConversation,
)

QUOTES_SHOWN = 3
PLACES_SHOWN = 5
_FAILURES_SHOWN = 2
_VERBS: dict[SightingKind, str] = {"correction": "corrected", "request": "asked for"}


@dataclass(frozen=True)
class Place:
    """The turn that a piece of evidence comes from."""

    conversation: StoredConversation
    position: int
    at: datetime
    moment: str
    """Equal where a fork repeats the turn."""
    lesson_id: int | None
    sighting_id: int | None = None
    teacher: str | None = None

    @property
    def user(self) -> str | None:
        """The end user whose turn it is, if it is one's."""
        return None if self.teacher else self.conversation.user

    @property
    def author(self) -> str | None:
        """Who said it, where that is known."""
        return self.teacher or self.conversation.user or self.conversation.author


@dataclass(frozen=True)
class Quote:
    """Words that code has found in the person's own turn."""

    place: Place
    text: str
    kind: SightingKind


@dataclass(frozen=True)
class Failure:
    """A failed command. Its error is tool output, and never the person's words."""

    place: Place
    call: FailedCall


@dataclass(frozen=True)
class Evidence:
    """All that supports a proposal, a lesson or a theme. Quotes and failures are oldest first."""

    quotes: list[Quote]
    failures: list[Failure]
    repository: list[RepositoryPlace] = field(default_factory=list)

    @property
    def places(self) -> list[Place]:
        return sorted([*(one.place for one in self.quotes), *(one.place for one in self.failures)], key=lambda p: p.at)

    @property
    def conversations(self) -> int:
        """How many conversations it comes from. A fork that only repeats its parent's turn is not counted."""
        return _count_conversations(self.places)

    @property
    def authors(self) -> set[str]:
        """The people whose words it quotes, where the conversations name them."""
        return {author for quote in self.quotes if (author := quote.place.conversation.author)}

    @property
    def is_tool_output_only(self) -> bool:
        return bool(self.failures) and not self.quotes

    @property
    def users(self) -> set[str]:
        """The end users whom it comes from."""
        return {place.user for place in self.places if place.user}

    def summary(self) -> str:
        """Say why this matters, like "corrected in 9 conversations since 5 January". Empty for one conversation."""
        if self.conversations < 2:
            return ""
        parts = []
        if self.quotes:
            kinds = [quote.kind for quote in self.quotes]
            verb = _VERBS.get(max(kinds, key=kinds.count), "said")
            if self.users:
                verb += f" by {counted(len(self.users), 'user')}"
            elif len(self.authors) > 1:
                verb += f" by {len(self.authors)} people"
            parts.append(f"{verb} in {counted(_count_conversations(q.place for q in self.quotes), 'conversation')}")
        if self.failures:
            parts.append(f"failed in {counted(_count_conversations(f.place for f in self.failures), 'conversation')}")
        first, last = self.places[0].at, self.places[-1].at
        year = "" if first.year == last.year else f" {first.year}"
        return f"{' and '.join(parts)} since {first.day} {first:%B}{year}"

    def best_quotes(self, most: int = QUOTES_SHOWN) -> list[Quote]:
        """Pick the quotes to show, oldest first. Each person's best comes before anybody's second.

        Rules and corrections beat requests, and later beats earlier.
        """
        if len(self.quotes) <= most:
            return self.quotes
        ranked = sorted(self.quotes, key=lambda quote: (quote.kind != "request", quote.place.at), reverse=True)
        first_by_words: dict[str, Quote] = {}
        for quote in ranked:
            first_by_words.setdefault(quote.text.casefold(), quote)
        best = {quote.place.author: quote for quote in reversed(first_by_words.values())}
        chosen = sorted(first_by_words.values(), key=lambda quote: quote not in best.values())[:most]
        return [quote for quote in self.quotes if quote in chosen]

    def best_failures(self, most: int = _FAILURES_SHOWN) -> list[Failure]:
        """Pick the failures to show: the latest with a fix, and none with the same error twice."""
        ranked = sorted(self.failures, key=lambda failure: (bool(failure.call.fix), failure.place.at), reverse=True)
        first_by_error: dict[str, Failure] = {}
        for failure in ranked:
            first_by_error.setdefault(failure.call.error, failure)
        return list(first_by_error.values())[:most]


def of_sightings(sightings: Iterable[Sighting]) -> Evidence:
    evidence = Evidence([], [])
    for sighting in sightings:
        place = Place(
            sighting.conversation,
            sighting.position,
            sighting.seen_at,
            sighting.moment,
            sighting.lesson_id,
            sighting.id,
            sighting.teacher,
        )
        if sighting.failure:
            evidence.failures.append(Failure(place, sighting.failure))
        else:
            evidence.quotes.append(Quote(place, sighting.quote, sighting.kind))
    return evidence


def of_lessons(lessons: Sequence[Lesson]) -> Evidence:
    """Return the evidence of these lessons. A quote that was not found in the person's words is left out."""
    evidence = of_sightings(sighting for lesson in lessons for sighting in lesson.sightings)
    for lesson in lessons:
        if lesson.is_quoted and not lesson.sightings:
            place = Place(
                lesson.conversation, lesson.position, lesson.taught_at, lesson.moment, lesson.id, teacher=lesson.teacher
            )
            evidence.quotes.append(Quote(place, lesson.quote, "correction" if lesson.basis == "inferred" else "rule"))
    evidence.quotes.sort(key=lambda quote: quote.place.at)
    evidence.failures.sort(key=lambda failure: failure.place.at)
    return evidence


def of_proposal(proposal: Proposal) -> Evidence:
    if proposal.kind == "guard" or (proposal.sightings and not proposal.lessons):
        return of_sightings(proposal.sightings)
    return replace(of_lessons(proposal.lessons), repository=proposal.places)


def _count_conversations(places: Iterable[Place]) -> int:
    first_by_moment: dict[str, int] = {}
    for place in places:
        first_by_moment.setdefault(place.moment, place.conversation.id)
    return len(set(first_by_moment.values()))
