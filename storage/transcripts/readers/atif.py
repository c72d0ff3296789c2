"""Trajectories in the Agent Trajectory Interchange Format. Those of subagents are left out: an agent prompts them."""

from collections.abc import Iterable, Iterator

from memcurator.storage.transcripts.fields import Record, mapping, mappings, moment, string, text_parts
from memcurator.storage.transcripts.turns import Conversation, Role

FORMAT = "atif"

_ROLES: dict[str, Role] = {"user": "human", "agent": "assistant"}


def recognizes(record: Record) -> bool:
    return (string(record.get("schema_version")) or "").upper().startswith("ATIF")


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    for number, record in enumerate(records, 1):
        own = string(record.get("trajectory_id")) or string(record.get("session_id"))
        conversation = Conversation(own or f"{name}:{number}", FORMAT)
        for step in (step for step in mappings(record.get("steps")) if not step.get("is_copied_context")):
            at = moment(step.get("timestamp"))
            role = _ROLES.get(str(step.get("source")), "injected")
            conversation.add(role, "\n".join(text_parts(step.get("message"))), at)
            for call in mappings(step.get("tool_calls")):
                conversation.add_call(call.get("tool_call_id"), call.get("function_name"), call.get("arguments"), at)
            for result in mappings(mapping(step.get("observation")).get("results")):
                conversation.add_result(result.get("source_call_id"), "\n".join(text_parts(result.get("content"))), at)
        yield conversation
