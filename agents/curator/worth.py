"""Worth: decides which themes become lessons. The model has said which are lasting; code counts the evidence."""

from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.agents.curator import end_users, notice_failures
from memcurator.agents.curator.plan import DISPUTED, NEEDS_SECOND, NOT_LASTING, OVERRULED
from memcurator.agents.curator.run import Curation
from memcurator.agents.language.words import coverage, terms
from memcurator.storage.base.text import digest
from memcurator.storage.database.tables import (
    CHAT,
    STATED,
    SUPERVISED,
    Lesson,
    LessonBasis,
    LessonKind,
    Proposal,
    Sighting,
    Theme,
)
from memcurator.storage.history.snapshot import snapshot
from memcurator.storage.inbox import evidence, lessons, themes

_FEWEST_REQUESTS = 3
"""In conversations. A correction needs only a second one, and a stated rule counts at once."""
_FEWEST_REPEATS = 2
"""The conversations in which a theme must come up again before a settled lesson is looked at anew."""
_LIKE_AN_ENTRY = 0.5


def weigh(run: Curation) -> None:
    """Make or update a lesson for each theme that has gained sightings and has enough evidence."""
    with run.db.transaction() as session:
        if not themes.unweighed(session, run.agent):
            return
    memory = snapshot(run.db, run.agent, nested=False)
    entries = [terms(entry.text) for document in memory.documents() for entry in document.entries if entry.is_content]
    with run.db.transaction() as session:
        for theme in themes.unweighed(session, run.agent):
            theme.is_weighed = True
            weighing = _Weighing(session, theme, entries)
            lesson = weighing.settle()
            if weighing.supported_id:
                run.report.supported_ids.add(weighing.supported_id)
            if lesson and lesson.why:
                run.report.lessons[lesson.why] += 1


class _Weighing:
    """One theme, with the lesson that it has given before, if any."""

    def __init__(self, session: Session, theme: Theme, entries: list[frozenset[str]]) -> None:
        self.session = session
        self.theme = theme
        self.entries = entries
        self.supported_id: int | None = None
        """The pending proposal that `settle` added the new sightings to."""
        self._adopt_older_lessons()
        self.new = [sighting for sighting in theme.sightings if not sighting.lesson_id]
        if not (self.earlier and self.earlier.state == "proposed"):
            self.new = end_users.counting_for_all(self.new)
        self.stated = [sighting for sighting in self.new if _is_stated(sighting) and not sighting.user]

    @cached_property
    def earlier(self) -> Lesson | None:
        lesson_ids = [sighting.lesson_id for sighting in self.theme.sightings if sighting.lesson_id]
        return self.session.get_one(Lesson, max(lesson_ids)) if lesson_ids else None

    def settle(self) -> Lesson | None:
        """Act on the new sightings. Returns the lesson if one was made or changed."""
        theme, earlier = self.theme, self.earlier
        is_asked_for = any(sighting.is_asked_for for sighting in self.new)
        if theme.verdict == "disputed":
            return self._drop(DISPUTED)
        if theme.verdict == "overruled" or (theme.verdict == "not_lasting" and not is_asked_for):
            return self._drop(OVERRULED if theme.verdict == "overruled" else NOT_LASTING)
        if not self.new:
            return None
        if earlier and earlier.state != "waiting" and not self.stated:
            if earlier.state == "proposed":
                earlier.sightings += self.new
                self.supported_id = earlier.proposal_id
                return None
            if not self._has_come_back(earlier):
                return None
        if self._has_enough_evidence():
            return self._lesson()
        if any(sighting.kind == "correction" for sighting in self.new):
            lesson = self._lesson()
            if lesson.basis == "inferred" and not self._is_like_an_entry():
                lessons.keep_waiting(lesson, NEEDS_SECOND)
            return lesson
        return None

    def _adopt_older_lessons(self) -> None:
        """Tie sightings to the lessons that 0.1.0 drew from the same words, so that none is proposed twice."""
        for sighting in self.theme.sightings:
            if sighting.lesson_id or sighting.failure:
                continue
            same_turn = (Lesson.conversation_id == sighting.conversation_id, Lesson.position == sighting.position)
            older = select(Lesson).where(*same_turn, Lesson.engine == CHAT, Lesson.is_quoted, ~Lesson.sightings.any())
            for lesson in self.session.scalars(older):
                if coverage(terms(sighting.quote), terms(lesson.quote)) >= _LIKE_AN_ENTRY:
                    sighting.lesson_id = lesson.id

    def _drop(self, why: str) -> Lesson | None:
        """Drop the theme's waiting lesson.

        A rule that the person stated is listed as dropped, so that they can promote it.
        """
        is_waiting = self.earlier and self.earlier.state == "waiting"
        if not (is_waiting or self.stated) or (self.earlier and is_waiting and self.earlier.basis == "promoted"):
            return None
        lesson = self._lesson()
        lessons.drop(lesson, why)
        return lesson

    def _has_come_back(self, earlier: Lesson) -> bool:
        """Say whether a theme whose lesson is learned or dropped has recurred enough to look at it again."""
        since = self.new
        if earlier.state == "learned" and earlier.proposal_id and earlier.statement == self.theme.statement:
            # What was said before the approval does not show that the rule is being broken.
            approved_at = self.session.get_one(Proposal, earlier.proposal_id).decided_at
            since = [sighting for sighting in self.new if approved_at and sighting.seen_at > approved_at]
        return evidence.of_sightings(since).conversations >= _FEWEST_REPEATS

    def _has_enough_evidence(self) -> bool:
        counted = [sighting for sighting in self.theme.sightings if sighting.lesson_id or sighting in self.new]
        found = evidence.of_sightings(counted)
        if not found.quotes:
            return found.conversations >= notice_failures.FEWEST_CONVERSATIONS
        if self.theme.overrules_lesson or any(map(_is_stated, counted)):
            return True
        if any(quote.kind == "correction" for quote in found.quotes):
            return len({place.moment for place in found.places}) > 1
        return found.conversations >= _FEWEST_REQUESTS

    def _is_like_an_entry(self) -> bool:
        """Say whether a lone correction is close to an entry. It may be one more case of that rule, or change it."""
        wanted = terms(self.theme.statement)
        return any(len(wanted & entry) >= 2 and coverage(wanted, entry) >= _LIKE_AN_ENTRY for entry in self.entries)

    def _lesson(self) -> Lesson:
        """Return a waiting lesson with the theme's statement and evidence.

        An earlier one that was never proposed is used again.
        """
        lesson = self.earlier
        if not lesson or (lesson.state != "waiting" and lesson.proposal_id):
            lesson = Lesson(agent_id=self.theme.agent_id, engine=CHAT, basis="inferred", sightings=[])
            lesson.fingerprint = digest(sorted(sighting.fingerprint for sighting in self.new))
        with self.session.no_autoflush:
            lesson.sightings += self.new
            latest = themes.strongest(lesson.sightings)
            lessons.rest_on(lesson, latest)
            lesson.statement = self.theme.statement
            lesson.kind = _kind(latest)
            if lesson.basis != "promoted":
                lesson.basis = _basis(latest)
            lessons.reconsider(lesson)
            self.session.add(lesson)
        self.session.flush()
        return lesson


def _is_stated(sighting: Sighting) -> bool:
    """Say whether a sighting counts at once. A supervisor's does, since they give feedback in order to teach."""
    return sighting.kind in STATED or sighting.conversation.format == SUPERVISED


def _kind(latest: Sighting) -> LessonKind:
    if latest.kind == "fact" or latest.kind == "retraction":
        return latest.kind
    return "rule"


def _basis(latest: Sighting) -> LessonBasis:
    if latest.failure:
        return "observed"
    return "stated" if _is_stated(latest) else "inferred"
