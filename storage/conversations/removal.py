"""Removes an agent, with all that the database holds of it. No file in its folder is touched."""

from contextlib import ExitStack

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.hints import SeeList
from memcurator.storage.database.connection import Database, serialize
from memcurator.storage.database.tables import (
    Agent,
    Content,
    Intent,
    Job,
    Lesson,
    Notice,
    Proposal,
    Revision,
    Token,
    Trial,
)
from memcurator.storage.inbox import lessons


def remove_agent(db: Database, agent: Agent) -> list[str]:
    """Delete an agent. Return the names of the tokens that reached no other agent, and so are revoked."""
    with db.lock("agents"), db.lock(f"curation-{agent.id}", wait=0), ExitStack() as locks:
        with db.transaction() as session:
            everyone = list(session.scalars(select(Agent).order_by(Agent.folder.is_(None), Agent.id)))
        # Agents share the stored text of equal files, so none may add a revision meanwhile.
        for other in everyone:
            locks.enter_context(db.lock(f"memory-{other.id}"))
        with db.transaction() as session:
            _refuse_if_running(session, agent)
            revoked = _narrow_tokens(session, agent)
            _hand_over_proposals(session, agent)
            _release_others_lessons(session, agent)
            _delete_notices(session, agent)
            _delete_history(session, agent)
            session.execute(delete(Lesson).where(Lesson.agent_id == agent.id))
            session.execute(delete(Job).where(Job.agent_id == agent.id))
            session.execute(delete(Agent).where(Agent.id == agent.id))
    db.scrub()
    return revoked


def _refuse_if_running(session: Session, agent: Agent) -> None:
    serialize(session, f"jobs-{agent.id}")
    if running := session.scalar(select(Job.id).where(Job.agent_id == agent.id, Job.status == "running")):
        raise CuratorError(f"Job {running} of {agent.name} is running. Wait for it, or cancel it.", SeeList("jobs"))


def _narrow_tokens(session: Session, agent: Agent) -> list[str]:
    """Take the agent's name from every token, so that none reaches a later agent of that name."""
    serialize(session, "tokens")
    revoked = []
    for token in list(session.scalars(select(Token).order_by(Token.name))):
        if token.agents == [agent.name]:
            session.delete(token)  # With no name left, it would reach all agents.
            revoked.append(token.name)
        elif agent.name in token.agents:
            token.agents = [name for name in token.agents if name != agent.name]
    return revoked


def _hand_over_proposals(session: Session, agent: Agent) -> None:
    """Keep the proposals that changed the person's own files, since that memory's history names them."""
    elsewhere = select(Proposal, Revision.agent_id).join(Revision, Revision.proposal_id == Proposal.id)
    for proposal, owner_id in session.execute(
        elsewhere.where(Proposal.agent_id == agent.id, Revision.agent_id != agent.id)
    ).all():
        proposal.agent_id = owner_id
        proposal.reason = "Its project was removed, with its evidence."
        proposal.notes = []
        proposal.replay = []
    session.flush()


def _release_others_lessons(session: Session, agent: Agent) -> None:
    """Give other projects back the lessons that this one's offer for all projects took over."""
    ours = select(Proposal.id).where(Proposal.agent_id == agent.id)
    for lesson in session.scalars(
        select(Lesson).where(Lesson.agent_id != agent.id, Lesson.proposal_id.in_(ours))
    ).all():
        lessons.detach(lesson)
    session.flush()


def _delete_notices(session: Session, agent: Agent) -> None:
    """Delete the records of what was announced. SQLite reuses ids, so later news would pass for announced."""
    for kinds, table in ((["proposal"], Proposal), (["failure", "pause"], Job), (["trial"], Trial)):
        ours = select(table.id).where(table.agent_id == agent.id)
        session.execute(delete(Notice).where(Notice.kind.in_(kinds), Notice.subject_id.in_(ours)))


def _delete_history(session: Session, agent: Agent) -> None:
    """Delete the agent's revisions, and the texts that no other agent has."""
    ours: set[str] = set()
    theirs: set[str] = set()
    for table in (Revision, Intent):
        for agent_id, digests in session.execute(select(table.agent_id, table.digests)):
            (ours if agent_id == agent.id else theirs).update(digests.values())
        session.execute(delete(table).where(table.agent_id == agent.id))
    for key in ours - theirs:
        session.execute(delete(Content).where(Content.digest == key))
