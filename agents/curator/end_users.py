"""What an end user says is for their own memory. It counts for all users only once several have said it."""

from collections.abc import Iterable, Sequence

from sqlalchemy.orm import Session

from memcurator.agents.curator import unread
from memcurator.agents.curator.engines.excerpts import labelled
from memcurator.agents.curator.plan import Finding
from memcurator.agents.language.words import coverage, terms
from memcurator.storage.base.redaction import redact
from memcurator.storage.database.tables import Agent, Preference, Sighting, StoredConversation
from memcurator.storage.transcripts.turns import Turn
from memcurator.storage.users import preferences

SEVERAL = 3
_TAKES_BACK = 0.6


def user_of(conversation: StoredConversation, turns: Iterable[Turn]) -> str | None:
    """Return a conversation's end user. One in which only teachers speak has none."""
    return conversation.user if any(turn.role == "human" and not turn.teacher for turn in turns) else None


def is_users_own(conversation: StoredConversation, turn: Turn) -> bool:
    return bool(conversation.user) and not turn.teacher


def counting_for_all(sightings: Sequence[Sighting]) -> list[Sighting]:
    """Return the sightings that may shape the shared memory. End users' do only where several users agree."""
    if len({sighting.user for sighting in sightings} - {None}) >= SEVERAL:
        return list(sightings)
    return [sighting for sighting in sightings if not sighting.user]


def known(session: Session, agent: Agent, user: str) -> list[Preference]:
    """Return what a model is shown of a user's memory."""
    rejected = preferences.of_user(session, agent, user, ["rejected"])[-preferences.MOST :]
    return preferences.of_user(session, agent, user, ["approved", "pending"]) + rejected


def render(shown: Sequence[Preference]) -> str:
    lines = (
        labelled(f"P{number}", f"(rejected) {one.text}" if one.status == "rejected" else one.text)
        for number, one in enumerate(shown, 1)
    )
    return f"KEPT FOR THIS USER\n{''.join(lines)}\n" if shown else "Nothing is kept for this user yet.\n\n"


def learn(
    session: Session,
    agent: Agent,
    conversation: StoredConversation,
    turns: Sequence[Turn],
    said: Finding,
    replaces: Iterable[int] = (),
) -> Preference | None:
    """End the preferences with the ids in `replaces`, and store what the user said. Returns it if it is new."""
    assert conversation.user
    taught_at = unread.time_of(conversation, turns[said.position])
    for number in replaces:
        old = session.get(Preference, number)
        if old and old.user == conversation.user and old.taught_at <= taught_at and old.text != said.statement:
            preferences.end(old)
    new = Preference(
        agent_id=agent.id,
        user=conversation.user,
        text=redact(said.statement),
        quote=redact(said.quote),
        conversation_id=conversation.id,
        position=said.position,
        taught_at=taught_at,
    )
    return new if preferences.add(session, agent, new) else None


def learn_plainly(
    session: Session, agent: Agent, conversation: StoredConversation, turns: Sequence[Turn], said: Finding
) -> Preference | None:
    """Store a user's plain standing instruction, for the built-in engine. Returns it if it is new."""
    assert conversation.user
    if said.kind == "retraction":
        kept = known(session, agent, conversation.user)
        named = [one.id for one in kept if coverage(terms(one.text), terms(said.quote)) >= _TAKES_BACK]
        return learn(session, agent, conversation, turns, said.model_copy(update={"statement": ""}), named)
    return learn(session, agent, conversation, turns, said) if said.basis == "stated" else None
