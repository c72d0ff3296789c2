"""opencode sessions, as `opencode export` prints them: messages that consist of parts."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from memcurator.storage.transcripts.fields import Record, mapping, mappings, moment, string, text_parts
from memcurator.storage.transcripts.machine_text import without_blocks
from memcurator.storage.transcripts.turns import PROGRAM, Conversation

FORMAT = "opencode"

_REJECTED = ("The user rejected permission to use this specific tool call", "The user dismissed this question")
_FEEDBACK = "with the following feedback:"
_INTERRUPTED = "Tool execution aborted"
_ASKING_TOOL = "question"


def recognizes(record: Record) -> bool:
    return "messages" in record and "directory" in mapping(record.get("info"))


def read(records: Iterable[Record], name: str) -> Iterator[Conversation]:
    for record in records:
        yield conversation_of(mapping(record.get("info")), mappings(record.get("messages")), name)


def conversation_of(session: Record, messages: Iterable[Record], name: str) -> Conversation:
    conversation = Conversation(string(session.get("id")) or name, FORMAT, string(session.get("directory")))
    conversation.delegated = bool(session.get("parentID"))
    # `opencode run` has nobody to answer a question, so it forbids that tool.
    rules = mappings(session.get("permission"))
    is_headless = any((rule.get("permission"), rule.get("action")) == (_ASKING_TOOL, "deny") for rule in rules)
    # What `/undo` took back stays stored until the next prompt.
    undone = mapping(session.get("revert")).get("messageID")
    for message in messages:
        about, parts = mapping(message.get("info")), mappings(message.get("parts"))
        if undone and about.get("id") == undone:
            break
        at = moment(mapping(about.get("time")).get("created"))
        if about.get("role") == "user":
            _add_prompt(conversation, parts, at, is_headless=is_headless)
            continue
        for part in parts:
            if part.get("type") == "text":
                conversation.add(
                    "injected" if about.get("summary") else "assistant", string(part.get("text")) or "", at
                )
            elif part.get("type") == "tool":
                _add_call(conversation, part, at, is_headless=is_headless)
    return conversation


def _add_prompt(conversation: Conversation, parts: list[Record], at: datetime | None, *, is_headless: bool) -> None:
    texts = [part for part in parts if part.get("type") == "text"]
    typed = [part for part in texts if not (part.get("synthetic") or part.get("ignored") or conversation.delegated)]
    words = without_blocks("\n".join(text_parts(typed)))
    if not words:
        conversation.add("injected", "\n".join(text_parts(texts)), at)
    elif is_headless:
        # It puts quotes around an argument that holds a space.
        is_quoted = words.startswith('"') and words.endswith('"')
        conversation.add("human", words[1:-1].replace('\\"', '"') if is_quoted else words, at, PROGRAM)
    else:
        conversation.add("human", words, at)


def _add_call(conversation: Conversation, part: Record, at: datetime | None, *, is_headless: bool) -> None:
    key, state = len(conversation.turns), mapping(part.get("state"))
    details, error = mapping(state.get("metadata")), string(state.get("error")) or ""
    conversation.add_call(key, part.get("tool"), state.get("input"), at)
    if error.startswith(_REJECTED):
        conversation.add_rejection(key, error.partition(_FEEDBACK)[2], at, PROGRAM if is_headless else None)
    elif error == _INTERRUPTED:
        conversation.reject_call(key)
    elif part.get("tool") == _ASKING_TOOL and isinstance(answers := details.get("answers"), list):
        questions = [
            string(one.get("question")) or "" for one in mappings(mapping(state.get("input")).get("questions"))
        ]
        said = ["\n".join(text_parts(answer)) for answer in answers]
        conversation.add_answers(key, list(zip(questions, said, strict=False)), at)
    elif state.get("status") in ("completed", "error"):
        output = error or string(state.get("output")) or ""
        conversation.add_result(key, output, at, failed=bool(error or details.get("exit")))
