"""The routes that post, extend, list and forget conversations. None gives a conversation's text back."""

from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, HTTPException, Query, Request
from pydantic import BaseModel, Field

from memcurator.daemon.actions import conversations
from memcurator.daemon.records.curation import ProposalRecord
from memcurator.daemon.records.jobs import JobRecord
from memcurator.daemon.web.api.jobs import job_for
from memcurator.daemon.web.auth.callers import AgentToAdminister, AgentToReview, AgentToSubmit, Caller, TheCaller
from memcurator.daemon.web.paging import Page, ThePaging
from memcurator.daemon.web.request_bodies import Body, Label, TheKey
from memcurator.daemon.web.service import Service, TheService
from memcurator.storage.base.errors import NotFound
from memcurator.storage.conversations import posted
from memcurator.storage.conversations.intake import Received
from memcurator.storage.database.tables import StoredConversation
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


async def _raw_body(request: Request) -> bytes:
    return await request.body()


@router.post("/conversations", status_code=201)
def post_conversation(
    agent: AgentToSubmit, body: NewConversation, caller: TheCaller, key: TheKey, service: TheService
) -> PostedConversation:
    """Start a conversation. An unfinished one is read once it is idle, or when a person in it asks to remember."""
    received = conversations.post_turns(
        service.settings,
        service.db,
        agent,
        body.id,
        _turns_in(body, service),
        is_new=True,
        user=body.user,
        finished=body.finished,
        curate=body.curate,
        by=caller.name,
        key=key,
    )
    return _posted_conversation(service, caller, received)


@router.post("/conversations/{conversation}/turns")
def extend_conversation(
    agent: AgentToSubmit, conversation: str, body: Turns, caller: TheCaller, key: TheKey, service: TheService
) -> PostedConversation:
    """Add turns to a conversation. Send the new messages only. A finished conversation opens again."""
    received = conversations.post_turns(
        service.settings,
        service.db,
        agent,
        conversation,
        _turns_in(body, service),
        finished=body.finished,
        curate=body.curate,
        by=caller.name,
        key=key,
    )
    return _posted_conversation(service, caller, received)


@router.post("/conversations/{conversation}/finish")
def finish_conversation(
    agent: AgentToSubmit,
    conversation: str,
    caller: TheCaller,
    key: TheKey,
    service: TheService,
    body: Finishing | None = None,
) -> PostedConversation:
    """Finish a conversation, so that the next curation reads it.

    A curation is queued for `curate`, or if a person in the conversation asked to remember.
    """
    curate = bool(body and body.curate)
    received = conversations.post_turns(
        service.settings, service.db, agent, conversation, [], finished=True, curate=curate, by=caller.name, key=key
    )
    return _posted_conversation(service, caller, received)


@router.post("/transcripts", status_code=201, openapi_extra={"requestBody": _RAW})
def post_transcript(
    agent: AgentToSubmit,
    data: Annotated[bytes, Depends(_raw_body)],
    caller: TheCaller,
    key: TheKey,
    service: TheService,
    curate: Annotated[bool, Query(description=_CURATE)] = False,
) -> PostedTranscript:
    """Store an uncompressed transcript file. Its conversations count as finished. A longer copy adds what is new."""
    transcript = posted.TranscriptInMemory(data, service.secrets)
    found = _conversations_in(transcript)
    received, warnings = conversations.post_transcript(
        service.settings, service.db, agent, found, source=str(transcript.path), curate=curate, by=caller.name, key=key
    )
    return PostedTranscript(
        conversations=[ConversationRecord.of(stored) for stored in received.conversations],
        warnings=transcript.warnings() + warnings,
        job=_queued_job(service, caller, received),
    )


@router.get("/conversations")
def list_conversations(
    agent: AgentToReview,
    paging: ThePaging,
    service: TheService,
    user: Annotated[Label | None, Query(description="Only this user's.")] = None,
) -> Page[ConversationRecord]:
    """List conversations, newest first, including those that were read from files."""
    found = conversations.page(service.db, agent, user=user, before=paging.before, limit=paging.wanted)
    return paging.page(found, lambda stored: stored.id, ConversationRecord.of)


@router.delete("/conversations/{conversation:path}")
def forget_conversation(agent: AgentToAdminister, conversation: str, service: TheService) -> Forgotten:
    """Erase a conversation's text, its lessons and their quotes. Its id cannot be used again."""
    made = conversations.forget(service.db, agent, conversation)
    return Forgotten(forgotten=conversation, proposals=[ProposalRecord.of(proposal) for proposal in made])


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


def _turns_in(body: Turns, service: Service) -> list[Turn]:
    try:
        return posted.turns_from([dict(message) for message in body.messages], service.secrets)
    except RecursionError:
        raise HTTPException(422, _TOO_DEEP) from None


def _queued_job(service: Service, caller: Caller, received: Received) -> JobRecord | None:
    """Return the JSON of the curation that a post queued, and wake the queue for it."""
    if received.job is None:
        return None
    service.wake()
    return job_for(caller, received.job)


def _posted_conversation(service: Service, caller: Caller, received: Received) -> PostedConversation:
    job = _queued_job(service, caller, received)
    if not received.conversations:
        raise NotFound("This request was carried out, and its conversation has since been forgotten. Do not resend it.")
    return PostedConversation(**dict(ConversationRecord.of(received.conversations[0])), job=job)
