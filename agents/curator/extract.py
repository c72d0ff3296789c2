"""Extract: the built-in engine's way from conversations to lessons, in place of notice, gather and worth."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from memcurator.agents.curator import end_users, notice_failures, unread
from memcurator.agents.curator.engines.builtin.sentences import findings
from memcurator.agents.curator.plan import Finding
from memcurator.agents.curator.run import Curation
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import digest
from memcurator.storage.conversations import cursors, stored_turns
from memcurator.storage.database.tables import BUILTIN, Lesson, Preference, StoredConversation
from memcurator.storage.inbox import lessons
from memcurator.storage.transcripts.turns import Turn
from memcurator.storage.users import preferences


def extract(run: Curation) -> None:
    """Store a lesson for each plain instruction in the unread conversations, and report the failures that recur."""
    conversations = unread.unread_conversations(run)
    # A user's later words change or take back their earlier ones.
    conversations = [one for one in conversations if not one.user] + [one for one in conversations[::-1] if one.user]
    signatures: set[str] = set()
    for done, conversation in enumerate(conversations):
        run.progress("Looking for lessons", done, len(conversations))
        turns, start = unread.turns_and_start(run, conversation)
        human = unread.human_positions(turns, start)
        asked = unread.requests_to_remember(run, turns, start)
        found = _with_remembered([one for at in human for one in findings(turns[at].text, at)], asked)
        bare_requests = [
            at for at, said in asked.items() if not said and not end_users.is_users_own(conversation, turns[at])
        ]
        # Lessons and cursor move together, so a conversation is either read or will be.
        with run.db.transaction() as session:
            for one in found:
                if not end_users.is_users_own(conversation, turns[one.position]):
                    lessons.add(session, _lesson(conversation, turns, one))
                elif new := end_users.learn_plainly(session, run.agent, conversation, turns, one):
                    run.report.preferences += 1
                    _add_shared(session, preferences.with_text(session, run.agent, new.text))
            if bare_requests:
                lessons.confirm(session, conversation, bare_requests[-1])
            signatures |= notice_failures.store_failures(session, conversation, turns, start)
            cursors.advance(session, conversation, BUILTIN)
        run.report.conversations += 1
        run.report.human_turns += len(human)
    notice_failures.report_recurring(run, signatures)


def _with_remembered(found: list[Finding], asked: dict[int, str]) -> list[Finding]:
    """Make a stated lesson of what follows a request to remember, whatever the engine made of it."""
    for at, said in asked.items():
        if not said:
            continue
        own = [one for one in found if one.position == at]
        for one in own:
            one.basis = "stated"
        if not own:
            found.append(Finding(position=at, quote=said, statement=said, kind="rule", basis="stated"))
    return found


def _add_shared(session: Session, alike: list[Preference]) -> None:
    """Make a lesson of each of these preferences, which are in the same words, if several users have one."""
    if len({one.user for one in alike}) < end_users.SEVERAL:
        return
    for one in alike:
        turns = stored_turns.turns_of(session, one.conversation)
        if one.position < len(turns):
            found = Finding(position=one.position, quote=one.quote, statement=one.text, kind="rule", basis="stated")
            lessons.add(session, _lesson(one.conversation, turns, found))


def _lesson(conversation: StoredConversation, turns: Sequence[Turn], found: Finding) -> Lesson:
    moment = unread.moment_of(conversation, turns, found.position)
    return Lesson(
        agent_id=conversation.agent_id,
        conversation_id=conversation.id,
        position=found.position,
        engine=BUILTIN,
        fingerprint=digest(moment, found.quote, found.statement),
        moment=moment,
        kind=found.kind,
        basis=found.basis,
        statement=redact(found.statement),
        quote=redact(found.quote),
        taught_at=unread.time_of(conversation, turns[found.position]),
        teacher=turns[found.position].teacher,
    )
