"""Reflect: find the lessons in what this engine has not read yet."""

from datetime import timedelta
from functools import partial

from langsmith.utils import ContextThreadPoolExecutor

from memcurator.agents.curator.plan import Finding
from memcurator.agents.curator.run import Curation
from memcurator.agents.models.errors import BadAnswer, LimitReached
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import counted, digest
from memcurator.storage.conversations import store
from memcurator.storage.database.tables import CHAT, Lesson, StoredConversation
from memcurator.storage.inbox import lessons, proposals
from memcurator.storage.transcripts.readers import codex
from memcurator.storage.transcripts.remembering import asked_to_remember
from memcurator.storage.transcripts.turns import Turn

_RECENT = timedelta(days=1)


def reflect(run: Curation) -> None:
    with run.db.transaction() as session:
        unread = store.unread(session, run.agent, run.engine.name)
    if run.request.skips_backlog:
        unread = _without_backlog(run, unread)
    if run.request.announce and (forecast := run.engine.forecast(_new_part(run, one) for one in unread)):
        run.request.announce(forecast)
    failures: list[CuratorError] = []
    pool = ContextThreadPoolExecutor(run.engine.concurrency)
    try:
        for done, future in enumerate([pool.submit(partial(_read, run, conversation)) for conversation in unread]):
            run.progress("Looking for lessons", done, len(unread))
            try:
                human_turns, dropped = future.result()
            except LimitReached as error:
                failures.append(error)
            except BadAnswer as error:
                failures.append(error)
                run.report.warnings.append(f"Conversation {unread[done].name} will be read again. {error}")
            else:
                run.report.conversations += 1
                run.report.human_turns += human_turns
                run.report.lessons.update(dropped)
    finally:
        pool.shutdown(cancel_futures=True)
    if failures and len(failures) == len(unread):
        raise failures[0]
    if run.engine.name == CHAT:
        with run.db.transaction() as session:
            proposals.supersede_builtin(session, run.agent)
    if unpaid := [error for error in failures if isinstance(error, LimitReached)]:
        run.report.warnings.append(f"{counted(len(unpaid), 'conversation')} not read yet. {unpaid[0]}")


def _without_backlog(run: Curation, unread: list[StoredConversation]) -> list[StoredConversation]:
    files = [one for one in unread if one.path.startswith("/")]
    if run.request.sources is None:  # Without a text to remember, the latest conversation is meant, however old.
        files = files[1:]
    since = run.request.clock() - _RECENT
    backlog = {one.id for one in files if one.ended_at < since}
    return [one for one in unread if one.id not in backlog]


def _new_part(run: Curation, conversation: StoredConversation) -> tuple[list[Turn], int]:
    with run.db.transaction() as session:
        return store.turns_of(session, conversation), store.cursor(conversation, run.engine.name)


def _read(run: Curation, conversation: StoredConversation) -> tuple[int, list[str]]:
    """Returns how many human turns were new, and why lessons were dropped."""
    turns, start = _new_part(run, conversation)
    human = [at for at in range(start, len(turns)) if turns[at].role == "human"]
    requests = {at: asked_to_remember(turns[at].text, run.request.remember_phrases) for at in human}
    asked = {at: said for at, said in requests.items() if said is not None}
    findings = _with_remembered(run.engine.reflect(turns, start), asked) if human else []
    # Lessons and cursor move together, so a conversation is either read or will be.
    with run.db.transaction() as session:
        new = [found for found in findings if lessons.add(session, _lesson(run, conversation, turns, found))]
        if bare := [at for at, said in asked.items() if not said]:
            lessons.confirm(session, conversation, bare[-1])
        store.advance(session, conversation, run.engine.name)
    return len(human), [found.fault for found in new if found.fault]


def _with_remembered(findings: list[Finding], asked: dict[int, str]) -> list[Finding]:
    """What follows `/remember` is a stated lesson, whatever the engine made of it."""
    for at, said in asked.items():
        own = [found for found in findings if found.position == at and not found.fault]
        for found in own if said else ():
            found.basis = "stated"
        if said and not own:
            findings.append(Finding(position=at, quote=said, statement=said, kind="rule", basis="stated"))
    return findings


def _lesson(run: Curation, conversation: StoredConversation, turns: list[Turn], found: Finding) -> Lesson:
    turn = turns[found.position]
    taught_at = turn.at or conversation.ended_at
    # A fork repeats its parent's turns with their times. Codex stamps them anew, so there the replies must tell.
    around = [near.text for near in turns[max(found.position - 2, 0) : found.position + 2] if near.role != "injected"]
    moment = digest(around) if conversation.format == codex.FORMAT else digest(turn.text, taught_at.isoformat())
    return Lesson(
        agent_id=run.agent.id,
        conversation_id=conversation.id,
        position=found.position,
        engine=run.engine.name,
        fingerprint=digest(moment, found.quote, found.statement),
        moment=moment,
        kind=found.kind,
        basis=found.basis,
        statement=redact(found.statement),
        quote=redact(found.quote),
        taught_at=taught_at,
        state="dropped" if found.fault else "waiting",
        why=found.fault,
    )
