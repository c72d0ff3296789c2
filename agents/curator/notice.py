"""Notice: a chat model reads new conversations, several to a call, and its sightings are stored.

Nothing is judged here. An end user's conversations are read apart from all others, and also give their preferences.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from pydantic import BaseModel

from memcurator.agents.curator import end_users, unread
from memcurator.agents.curator.engines.excerpts import Window, cost, pack, request_text, room_in, windows
from memcurator.agents.curator.run import Curation
from memcurator.agents.curator.sightings import Noticed, NoticedOfUser, Reading, find_quote, store_sightings
from memcurator.agents.models.chat import ChatModel
from memcurator.agents.models.errors import AnswerCut, BadAnswer, ContextOverflow, LimitReached, Unanswered
from memcurator.skills import instructions
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted, tokens
from memcurator.storage.base.tracing import ThreadPool
from memcurator.storage.conversations import stored_turns
from memcurator.storage.database.tables import StoredConversation
from memcurator.storage.inbox import proposals

# The rest of a run's tokens is kept for turning its sightings into proposals.
_NOTICING_SHARE = 0.7
_WORTH_ANNOUNCING = 10_000
_SMALLEST_ROOM = 500


class Sightings(BaseModel):
    sightings: list[Noticed]


class SightingsOfUser(BaseModel):
    sightings: list[NoticedOfUser]


@dataclass(frozen=True)
class _Unread:
    conversation: StoredConversation
    user: str | None
    windows: list[Window]

    @property
    def size(self) -> int:
        return sum(tokens(window.text) for window in self.windows)


def notice(run: Curation, model: ChatModel) -> None:
    """Find and store the sightings in the unread conversations, newest first, within the token limit."""
    room = room_in(model.context, model.endpoint.token_limit)
    waiting = [
        _windowed(run, conversation, room)
        for conversation in unread.unread_conversations(run)
        if not model.is_set_aside("reflect", conversation.id, conversation.length)
    ]
    batches = _batches(waiting, room)
    _announce(run, model, batches, room)
    errors: list[CuratorError] = []
    unpaid = done = 0
    pool = ThreadPool(model.endpoint.concurrency)
    try:
        for batch, future in [(batch, pool.submit(_read, run, model, batch, room, Reading())) for batch in batches]:
            run.progress("Reading conversations", done, len(waiting))
            done += len(batch)
            try:
                read = future.result()
            except LimitReached as error:
                errors.append(error)
                unpaid += len(batch)
            except BadAnswer as error:
                errors.append(error)
                names = ", ".join(one.conversation.name for one in batch)
                run.report.warnings.append(
                    f"{counted(len(batch), 'conversation')} will be read again ({names}). {error}"
                )
            else:
                run.report.conversations += read.conversations
                run.report.human_turns += read.human_turns
                run.report.preferences += read.preferences
                run.report.lessons.update(read.dropped)
                run.report.warnings += read.warnings
    finally:
        pool.shutdown(cancel_futures=True)
    if errors and len(errors) == len(batches):
        raise errors[0]
    with run.db.transaction() as session:
        proposals.supersede_builtin(session, run.agent)
    if unpaid:
        limit = next(error for error in errors if isinstance(error, LimitReached))
        run.report.warnings.append(f"{counted(unpaid, 'conversation')} not read yet. {limit}")


def _windowed(run: Curation, conversation: StoredConversation, room: int) -> _Unread:
    turns, start = unread.turns_and_start(run, conversation)
    user = end_users.user_of(conversation, turns)
    return _Unread(conversation, user, list(windows(turns, start, room, marks_teachers=bool(user))))


def _batches(waiting: list[_Unread], room: int) -> list[list[_Unread]]:
    """Group the conversations for reading. Each end user has one batch, so that no answer can mix two users' words.

    The users who wrote least go first, so that one who writes a great deal cannot use up the others' tokens.
    """
    by_user: dict[str | None, list[_Unread]] = defaultdict(list)
    for one in waiting:
        by_user[one.user].append(one)
    shared = by_user.pop(None, [])
    spans = pack([one.size for one in shared], room)
    of_users = sorted(by_user.values(), key=lambda batch: sum(one.size for one in batch))
    return [*(shared[span.start : span.stop] for span in spans), *of_users]


def _announce(run: Curation, model: ChatModel, batches: list[list[_Unread]], room: int) -> None:
    """Say what a long reading will cost, before it begins."""
    costs = [cost([window for one in batch for window in one.windows], room) for batch in batches]
    if not run.request.announce or sum(costs) < _WORTH_ANNOUNCING:
        return
    endpoint = model.endpoint
    conversations = counted(sum(map(len, batches)), "conversation")
    said = f"Reading {conversations} sends about {sum(costs):,} tokens to {endpoint.address}."
    affordable = bisect(list(accumulate(costs)), endpoint.token_limit * _NOTICING_SHARE)
    if affordable < len(batches):
        said += (
            f" This run takes about {sum(map(len, batches[:affordable]))} of them, newest first, and stays within "
            f"{endpoint.token_limit:,} tokens (MEMCURATOR_TOKEN_LIMIT). The next goes on from there."
        )
    run.request.announce(said)


def _read(run: Curation, model: ChatModel, batch: list[_Unread], room: int, read: Reading) -> Reading:
    """Ask about some conversations, store the sightings, and add what came of it to `read`."""
    context = model.context
    try:
        noticed = _ask(run, model, batch, room)
    except ContextOverflow:
        model.narrow(min(context, room * 4))
        room = room_in(model.context, model.endpoint.token_limit)
        return _read(run, model, [_windowed(run, one.conversation, room) for one in batch], room, read)
    except Unanswered as error:
        return _read_less(run, model, batch, room, read, error)
    # Sightings and cursors move together, so a conversation is either read or will be.
    with run.db.transaction() as session:
        for one in reversed(batch) if batch[0].user else batch:  # A user's later wish comes last.
            turns = stored_turns.turns_to_read(session, one.conversation, one.conversation.chat_cursor)
            read.conversations += 1
            read.human_turns += len(unread.human_positions(turns, one.conversation.chat_cursor))
            store_sightings(run, session, one.conversation, turns, noticed[one.conversation.id], read)
    return read


def _read_less(
    run: Curation, model: ChatModel, batch: list[_Unread], room: int, read: Reading, error: Unanswered
) -> Reading:
    """Ask about each half of what got no answer. A conversation that gets none by itself is set aside, unread."""
    if len(batch) > 1:
        middle = len(batch) // 2
        _read(run, model, batch[:middle], room, read)
        return _read(run, model, batch[middle:], room, read)
    conversation = batch[0].conversation
    half = min(room, batch[0].size) // 2
    if isinstance(error, AnswerCut) and half >= _SMALLEST_ROOM:
        return _read(run, model, [_windowed(run, conversation, half)], half, read)
    model.set_aside("reflect", conversation.id, conversation.length)
    read.warnings.append(
        f"The conversation {conversation.name} is set aside until it grows or the model changes. {error}"
    )
    return read


def _ask(run: Curation, model: ChatModel, batch: list[_Unread], room: int) -> dict[int, list[tuple[Noticed, Window]]]:
    """Return what the model noticed, by conversation id. The oldest conversation is shown first."""
    parts = [(one.conversation.id, window) for one in reversed(batch) for window in one.windows]
    found: dict[int, list[tuple[Noticed, Window]]] = defaultdict(list)
    for span in pack([tokens(window.text) for _, window in parts], room):
        shown = parts[span.start : span.stop]
        for noticed in _noticed_in(run, model, request_text([window for _, window in shown]), batch[0].user):
            named = shown[min(max(noticed.conversation, 1), len(shown)) - 1]
            # A model may miscount the conversations. The quote tells which one it means.
            holders = (part for part in (named, *shown) if find_quote(noticed.quote, part[1].text))
            conversation_id, window = next(holders, named)
            found[conversation_id].append((noticed, window))
    return found


def _noticed_in(run: Curation, model: ChatModel, text: str, user: str | None) -> Sequence[Noticed]:
    """Make one request. In a user's sightings, `replaces` comes back as the ids of their preferences."""
    if user is None:
        messages = [("system", instructions("notice")), ("user", text)]
        return model.ask(messages, Sightings, "reflect", share=_NOTICING_SHARE).sightings
    with run.db.transaction() as session:
        known = end_users.known(session, run.agent, user)
    messages = [("system", instructions("user")), ("user", end_users.render(known) + text)]
    found = model.ask(messages, SightingsOfUser, "reflect", share=_NOTICING_SHARE).sightings
    for noticed in found:
        noticed.replaces = [known[number - 1].id for number in noticed.replaces if 0 < number <= len(known)]
    return found
