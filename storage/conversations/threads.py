"""The conversations that an agent's runs take place in. Each is private to its user."""

import re
import secrets
from collections.abc import Iterable

from sqlalchemy import bindparam, delete, exists, select, update
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import digest
from memcurator.storage.conversations import store, stored_turns
from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import (
    UNFINISHED,
    Agent,
    CachedResult,
    Checkpoint,
    CheckpointWrite,
    Feedback,
    Job,
    Pause,
    Run,
    Scenario,
    Step,
    StoredConversation,
    Vector,
    now,
)
from memcurator.storage.transcripts.turns import Conversation, Role

FORMAT = "thread"
_NAME = re.compile(r"\w[\w.:@-]{0,127}")
# Built once, since every step of a run asks it.
_LENGTHEN = (
    update(StoredConversation)
    .where(StoredConversation.id == bindparam("thread"))
    .values(length=StoredConversation.length + bindparam("added"))
    .returning(StoredConversation.length)
)


def thread(session: Session, agent: Agent, name: str | None, user: str | None) -> StoredConversation:
    """Return a user's thread, and make it if it is new."""
    name = f"thread-{secrets.token_hex(5)}" if name is None else name
    if not _NAME.fullmatch(name):
        raise CuratorError(f"{name[:40]!r} cannot name a thread. Use up to 128 letters, digits, dots and hyphens.")
    stored = store.named(session, agent, name)
    if stored is None:
        return store.start_empty(session, agent, name, user, format=FORMAT, identity=identity(name))
    if stored.format != FORMAT or stored.forgotten or stored.user != user:
        whose = f"the user {user!r}" if user else "a job without a user"
        raise CuratorError(f"The thread {name!r} is not open to {whose}. Give its own user, or another thread.")
    return stored


def identity(name: str) -> str:
    return digest(FORMAT, name)


def add_turns(session: Session, job: Job, said: Iterable[tuple[Role, str]], known: Iterable[str] = ()) -> None:
    """Add turns to the thread of a run. `known` are secrets to redact."""
    new = Conversation("", FORMAT)
    for role, text in said:
        new.add(role, text, now())
    _append(session, job, new, known)


def add_words(session: Session, job: Job, speaker: str | None, text: str) -> None:
    """Add what a person said to the thread of a run.

    The thread's user teaches about themselves. Anybody else teaches for all, unless the agent has other teachers.
    """
    assert job.run
    user = job.run.thread.user
    new = Conversation("", FORMAT, user=user)
    new.add("human", text, now(), speaker)
    is_someone_else = user and speaker and speaker != user
    teachers = job.agent.teachers or ([speaker] if speaker and is_someone_else else [])
    _append(session, job, new.taught_by(teachers), ())


def add_call(session: Session, job: Job, step: Step, known: Iterable[str] = ()) -> None:
    """Add a tool call and its result to the thread of a run. `known` are secrets to redact."""
    new = Conversation("", FORMAT)
    new.add_call(step.name, step.name, step.given, now())
    new.add_result(step.name, step.text, now(), failed=True if step.failed else None)
    _append(session, job, new, known)


def _append(session: Session, job: Job, new: Conversation, known: Iterable[str]) -> None:
    assert job.run
    new.redact(set(known))
    serialize(session, f"conversations-{job.agent_id}")
    if new.turns:
        given = {"thread": job.run.conversation_id, "added": len(new.turns), "ended_at": now()}
        length = session.connection().execute(_LENGTHEN, given).scalar_one()
        stored_turns.insert_turns(session, job.run.thread, new.turns, length - len(new.turns))


def is_in_use(session: Session, conversation: StoredConversation) -> bool:
    unfinished = exists().where(
        Run.conversation_id == conversation.id, Job.id == Run.job_id, Job.status.in_(UNFINISHED)
    )
    return bool(session.scalar(select(unfinished)))


def supervisors_words(session: Session, thread: StoredConversation) -> list[StoredConversation]:
    """Return the conversations that hold what supervisors said of a thread's replies. They quote those replies."""
    c = StoredConversation
    of_thread = select(Feedback.conversation_id).join(Run).where(Run.conversation_id == thread.id)
    return list(session.scalars(select(c).where(c.id.in_(of_thread), ~c.forgotten).order_by(c.id)))


def erase_runs(session: Session, conversation: StoredConversation) -> None:
    """Erase a conversation's text from its runs, caches and checkpoints. The caller erases its turns."""
    for table in (CachedResult, Checkpoint, CheckpointWrite, Vector):
        session.execute(delete(table).where(table.conversation_id == conversation.id))
    taught = Feedback.conversation_id == conversation.id
    session.execute(update(Feedback).where(taught).values(comment="", corrected_reply=""))
    own = select(Run.job_id).where(Run.conversation_id == conversation.id)
    session.execute(
        update(Job).where(Job.id.in_(own), Job.status.in_(UNFINISHED)).values(status="cancelled", ended_at=now())
    )
    session.execute(update(Job).where(Job.id.in_(own), Job.failure.is_not(None)).values(failure="Its text was erased."))
    session.execute(update(Step).where(Step.job_id.in_(own)).values(given="", text=""))
    session.execute(update(Feedback).where(Feedback.job_id.in_(own)).values(comment="", corrected_reply=""))
    session.execute(delete(Scenario).where(Scenario.job_id.in_(own)))
    session.execute(delete(Pause).where(Pause.job_id.in_(own)))
    session.execute(
        update(Run)
        .where(Run.conversation_id == conversation.id)
        .values(text="", job_metadata={}, reply=None, draft=None, open_calls=[])
    )
