"""Posting, extending, listing and forgetting conversations. No route here gives a conversation's text back."""

from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from memcurator.daemon.records.curation import ProposalRecord
from memcurator.daemon.records.jobs import JobRecord
from memcurator.daemon.web.api.jobs import job_for
from memcurator.daemon.web.auth.callers import AgentToAdminister, AgentToReview, AgentToSubmit, Caller, TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.posts import Body, Label, TheKey
from memcurator.daemon.web.service import Service, TheService
from memcurator.storage.access import idempotency
from memcurator.storage.base.errors import NotFound
from memcurator.storage.conversations import forgetting, posted, store
from memcurator.storage.database.tables import Agent, StoredConversation, Trigger, now
from memcurator.storage.inbox import proposals
from memcurator.storage.queue import jobs
from memcurator.storage.transcripts.reading import TranscriptError
from memcurator.storage.transcripts.turns import Conversation, Turn

router = APIRouter(tags=["conversations"])

MAX_MESSAGES = 10_000
MAX_CONVERSATIONS = 1000
_TOO_DEEP = "The body is nested too deeply. Send tool arguments as a string."
_CURATE = "Queue a curation now, instead of leaving this to the scheduled one."
_RAW = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class Message(BaseModel):
    """A message as OpenAI's chat API has it. Other fields are ignored, and so are parts that are not text."""

    role: Label = Field(description="Only `user` messages teach.", examples=["user", "assistant", "tool", "system"])
    content: str | list[Any] | None = None
    name: Label | None = Field(None, description="The speaker, which matters where the agent has teachers.")
    tool_calls: list[Any] | None = None
    timestamp: str | float | None = Field(None, description="ISO 8601 or Unix time. By default, now.")


class Finishing(Body):
    curate: bool = Field(False, description=_CURATE)


class Turns(Finishing):
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES, fail_fast=True)
    finished: bool = Field(False, description="No more turns follow. `curate` implies it.")


class NewConversation(Turns):
    id: str | None = Field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:@-]{0,127}$", description="By default, a UUID.")
    user: Label | None = Field(None, description="Whose it is, where the agent has several users.")


class ConversationRecord(BaseModel):
    id: str
    format: str
    user: str | None
    turns: int
    finished: bool
    ended_at: datetime

    @classmethod
    def of(cls, stored: StoredConversation) -> Self:
        return cls(
            id=stored.name,
            format=stored.format,
            user=stored.user,
            turns=stored.length,
            finished=stored.open_until is None,
            ended_at=stored.ended_at,
        )


class PostedConversation(ConversationRecord):
    job: JobRecord | None = Field(description="The curation that this request queued.")


class PostedTranscript(BaseModel):
    conversations: list[ConversationRecord]
    warnings: list[str]
    job: JobRecord | None = Field(description="The curation that this request queued.")


class Forgotten(BaseModel):
    forgotten: str
    proposals: list[ProposalRecord] = Field(description="They undo what rested on that conversation alone.")


class _Receipt(BaseModel):
    """The ids of what a post made."""

    conversations: list[int]
    job: int | None


_Stored = tuple[Sequence[StoredConversation], Trigger | None]


async def _raw_body(request: Request) -> bytes:
    return await request.body()


@router.post("/conversations", status_code=201)
def post_conversation(
    agent: AgentToSubmit, body: NewConversation, caller: TheCaller, key: TheKey, service: TheService
) -> PostedConversation:
    """One that is not finished is read once it has been idle, or when a person in it asks to remember."""
    return _add_turns(service, agent, caller, key, body, lambda s: posted.start(s, agent, body.id, body.user))


@router.post("/conversations/{conversation}/turns")
def extend_conversation(
    agent: AgentToSubmit, conversation: str, body: Turns, caller: TheCaller, key: TheKey, service: TheService
) -> PostedConversation:
    """Takes the new messages only. A finished conversation opens again."""
    return _add_turns(service, agent, caller, key, body, lambda session: posted.find(session, agent, conversation))


@router.post("/conversations/{conversation}/finish")
def finish_conversation(
    agent: AgentToSubmit,
    conversation: str,
    caller: TheCaller,
    key: TheKey,
    service: TheService,
    body: Finishing | None = None,
) -> PostedConversation:
    """The next curation reads it. One is queued for `curate`, or where a person in it asked to remember."""

    def save(session: Session) -> _Stored:
        stored = posted.find(session, agent, conversation)
        return [stored], _finish(session, service, stored, curate=bool(body and body.curate))

    return _only(*_stored_once(service, agent, caller, key, save))


@router.post("/transcripts", status_code=201, openapi_extra={"requestBody": _RAW})
def post_transcript(
    agent: AgentToSubmit,
    data: Annotated[bytes, Depends(_raw_body)],
    caller: TheCaller,
    key: TheKey,
    service: TheService,
    curate: Annotated[bool, Query(description=_CURATE)] = False,
) -> PostedTranscript:
    """A transcript file, uncompressed. Its conversations count as finished; a longer copy adds only what is new."""
    transcript = posted.TranscriptInMemory(data, service.secrets)
    found = [posted.vetted(conversation, agent) for conversation in _conversations_in(transcript)]
    taught = [conversation for conversation in found if conversation.last_human()]
    warnings = transcript.warnings()
    if not taught and any(turn.role == "injected" for one in found for turn in one.turns) and agent.teachers:
        warnings.append("No user message has the `name` of one of this agent's teachers.")

    def save(session: Session) -> _Stored:
        for one in taught:
            store.save(session, agent, one, str(transcript.path), one.ended_at or now())
        kept = [(row, one) for one in taught if (row := store.stored_as(session, agent, one)) and not row.forgotten]
        unread = (turn for row, one in kept for turn in one.turns[row.builtin_cursor :])
        is_asked = posted.asks_to_remember(unread, service.settings.remember_phrases)
        return [row for row, _ in kept], "remember" if is_asked else "finished" if curate else None

    conversations, job = _stored_once(service, agent, caller, key, save)
    return PostedTranscript(conversations=conversations, warnings=warnings, job=job)


@router.get("/conversations")
def list_conversations(agent: AgentToReview, paging: ThePaging, service: TheService) -> Page[ConversationRecord]:
    """Newest first, with those that were read from files."""
    with service.db.transaction() as session:
        found = posted.listed(session, agent, before=paging.before, limit=paging.wanted)
    return paging.page(found, lambda stored: stored.id, ConversationRecord.of)


@router.delete("/conversations/{conversation:path}")
def forget_conversation(agent: AgentToAdminister, conversation: str, service: TheService) -> Forgotten:
    """Erase its text, its lessons and their quotes. Its id cannot be used again."""
    made = forgetting.forget(service.db, agent, conversation)
    with service.db.transaction() as session:
        records = [ProposalRecord.of(proposals.find(session, agent, proposal)) for proposal in made]
    return Forgotten(forgotten=conversation, proposals=records)


def _conversations_in(transcript: posted.TranscriptInMemory) -> list[Conversation]:
    try:
        found = list(islice(transcript.conversations(), MAX_CONVERSATIONS + 1))
    except TranscriptError as error:
        raise HTTPException(422, str(error)) from None
    except RecursionError:
        raise HTTPException(422, _TOO_DEEP) from None
    if len(found) > MAX_CONVERSATIONS:
        raise HTTPException(422, f"The transcript has over {MAX_CONVERSATIONS:,} conversations. Send it in parts.")
    return found


def _turns_in(body: Turns, agent: Agent, service: Service) -> list[Turn]:
    try:
        return posted.turns_from([dict(message) for message in body.messages], agent, service.secrets)
    except RecursionError:
        raise HTTPException(422, _TOO_DEEP) from None


def _add_turns(
    service: Service,
    agent: Agent,
    caller: Caller,
    key: idempotency.Key | None,
    body: Turns,
    conversation: Callable[[Session], StoredConversation],
) -> PostedConversation:
    turns = _turns_in(body, agent, service)
    is_asked = posted.asks_to_remember(turns, service.settings.remember_phrases)

    def save(session: Session) -> _Stored:
        stored = conversation(session)
        posted.extend(session, agent, stored, turns, service.settings.idle)
        trigger = _finish(session, service, stored, curate=body.curate) if body.finished or body.curate else None
        if is_asked:
            posted.make_readable(stored)
        return [stored], "remember" if is_asked else trigger

    return _only(*_stored_once(service, agent, caller, key, save))


def _finish(session: Session, service: Service, stored: StoredConversation, *, curate: bool) -> Trigger | None:
    posted.finish(stored)
    is_wanted = curate or posted.asks_to_remember(store.turns_of(session, stored), service.settings.remember_phrases)
    return "finished" if is_wanted else None


def _stored_once(
    service: Service, agent: Agent, caller: Caller, key: idempotency.Key | None, save: Callable[[Session], _Stored]
) -> tuple[list[ConversationRecord], JobRecord | None]:
    """The turns, the curation that they call for and the idempotency key are committed together."""

    def make() -> str:
        rows, trigger = save(session)
        queued = jobs.request_curation(session, agent, trigger, caller.name).id if trigger else None
        return _Receipt(conversations=list(dict.fromkeys(row.id for row in rows)), job=queued).model_dump_json()

    with service.db.transaction() as session:
        receipt = _Receipt.model_validate_json(idempotency.once(session, key, make))
        rows = [session.get_one(StoredConversation, number) for number in receipt.conversations]
        job = job_for(caller, jobs.find(session, receipt.job, agent)) if receipt.job else None
    if job:
        service.wake()
    return [ConversationRecord.of(row) for row in rows if not row.forgotten], job


def _only(conversations: list[ConversationRecord], job: JobRecord | None) -> PostedConversation:
    if not conversations:
        raise NotFound("This request was carried out, and its conversation has since been forgotten. Do not resend it.")
    return PostedConversation(**dict(conversations[0]), job=job)
