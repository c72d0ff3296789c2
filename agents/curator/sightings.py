"""Stores what a model noticed in a conversation as sightings, once their quotes are found in the person's turns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import update
from sqlalchemy.orm import Session

from memcurator.agents.curator import end_users, notice_failures, unread
from memcurator.agents.curator.engines.excerpts import Window
from memcurator.agents.curator.plan import Finding
from memcurator.agents.curator.run import Curation
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import digest
from memcurator.storage.conversations import cursors
from memcurator.storage.database.tables import CHAT, STATED, Lesson, Sighting, StoredConversation
from memcurator.storage.inbox import lessons, themes
from memcurator.storage.transcripts.pasted import own_words
from memcurator.storage.transcripts.turns import Turn


class Noticed(BaseModel):
    conversation: int = 1
    kind: Literal["rule", "fact", "retraction", "correction", "request"] = "correction"
    quote: str
    point: str


class NoticedOfUser(Noticed):
    preference: str | None = None
    replaces: list[int] = []
    point: str = ""


@dataclass
class Reading:
    """What came of reading some conversations."""

    conversations: int = 0
    human_turns: int = 0
    preferences: int = 0
    dropped: list[str] = field(default_factory=list)
    """Why sightings were dropped."""
    warnings: list[str] = field(default_factory=list)


def store_sightings(
    run: Curation,
    session: Session,
    conversation: StoredConversation,
    turns: Sequence[Turn],
    found: list[tuple[Noticed, Window]],
    read: Reading,
) -> None:
    """Store one conversation's sightings and preferences, move its cursor, and add what came of it to `read`."""
    start = conversation.chat_cursor
    sightings: list[Sighting] = []
    for noticed, window in found:
        positions = [at for at in window.positions if at < len(turns)]
        # The same words twice are two sightings, where two turns hold them.
        used = {earlier.position for earlier in sightings if earlier.quote == noticed.quote}
        for at in sorted(positions, key=used.__contains__):
            if quote := find_quote(noticed.quote, own_words(turns[at].text)):
                if isinstance(noticed, NoticedOfUser) and not turns[at].teacher:
                    text = noticed.preference or ""
                    said = Finding(position=at, quote=quote, statement=text, kind="rule", basis="stated")
                    if end_users.learn(session, run.agent, conversation, turns, said, noticed.replaces):
                        read.preferences += 1
                if noticed.point or not isinstance(noticed, NoticedOfUser):
                    sightings.append(_sighting(conversation, turns, at, noticed.model_copy(update={"quote": quote})))
                break
        else:
            if positions and noticed.kind in STATED and not isinstance(noticed, NoticedOfUser):
                read.dropped += _store_unconfirmed(session, conversation, turns, positions, noticed)
    requests = unread.requests_to_remember(run, turns, start).items()
    asked = {at: words for at, words in requests if not end_users.is_users_own(conversation, turns[at])}
    for sighting in _with_remembered(conversation, turns, sightings, asked):
        themes.add_sighting(session, sighting)
    if bare_requests := [at for at, said in asked.items() if not said]:
        _confirm_corrections(session, conversation, bare_requests[-1])
    notice_failures.store_failures(session, conversation, turns, start)
    cursors.advance(session, conversation, CHAT)


def find_quote(quote: str, text: str) -> str | None:
    """Return a quote as the text has it, whatever the model did to its spacing, case and punctuation."""
    words = re.findall(r"\w+", quote)
    if len("".join(words)) < 2:
        return None
    if quote in text:
        return quote
    match = re.search(r"[^\w\s]*" + r"\W*".join(map(re.escape, words)) + r"[^\w\s]*", text, re.IGNORECASE)
    return match[0] if match else None


def _sighting(conversation: StoredConversation, turns: Sequence[Turn], position: int, noticed: Noticed) -> Sighting:
    moment = unread.moment_of(conversation, turns, position)
    return Sighting(
        agent_id=conversation.agent_id,
        conversation_id=conversation.id,
        position=position,
        fingerprint=digest(moment, noticed.quote, noticed.point),
        moment=moment,
        kind=noticed.kind,
        point=redact(noticed.point),
        quote=redact(noticed.quote),
        seen_at=unread.time_of(conversation, turns[position]),
        teacher=turns[position].teacher,
    )


def _store_unconfirmed(
    session: Session, conversation: StoredConversation, turns: Sequence[Turn], positions: list[int], noticed: Noticed
) -> list[str]:
    """Store a rule whose quote is not the person's as a dropped lesson, which they can promote.

    Returns why, if it is new.
    """
    pasted = [at for at in positions if find_quote(noticed.quote, turns[at].text)]
    why = "its quote is in pasted text" if pasted else "its quote is not in a human turn"
    position = (pasted or positions)[0]
    moment = unread.moment_of(conversation, turns, position)
    lesson = Lesson(
        agent_id=conversation.agent_id,
        conversation_id=conversation.id,
        position=position,
        engine=CHAT,
        fingerprint=digest(moment, noticed.quote, noticed.point),
        moment=moment,
        kind="rule",
        basis="stated",
        statement=redact(noticed.point),
        quote="",
        is_quoted=False,
        taught_at=unread.time_of(conversation, turns[position]),
        teacher=turns[position].teacher,
    )
    lessons.drop(lesson, why)
    return [why] if lessons.add(session, lesson) else []


def _with_remembered(
    conversation: StoredConversation, turns: Sequence[Turn], sightings: list[Sighting], asked: dict[int, str]
) -> list[Sighting]:
    """Make a stated sighting of what follows a request to remember, whatever the model made of it."""
    for at, said in asked.items():
        if not said:
            continue
        if all(sighting.position != at for sighting in sightings):
            sightings.append(_sighting(conversation, turns, at, Noticed(kind="rule", quote=said, point=said)))
        for sighting in sightings:
            if sighting.position == at:
                sighting.is_asked_for = True
                if sighting.kind not in STATED:
                    sighting.kind = "rule"
    return sightings


def _confirm_corrections(session: Session, conversation: StoredConversation, position: int) -> None:
    """Count the corrections up to a bare `/remember` as stated rules."""
    earlier = (Sighting.conversation_id == conversation.id, Sighting.position <= position)
    session.execute(update(Sighting).where(*earlier, Sighting.kind == "correction").values(kind="rule"))
    lessons.confirm(session, conversation, position)
