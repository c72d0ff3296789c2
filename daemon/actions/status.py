"""What waits and what failed: for one agent, and as a line for each agent."""

from dataclasses import dataclass
from datetime import datetime

from memcurator.daemon import cron
from memcurator.daemon.actions import agents
from memcurator.daemon.settings import Settings
from memcurator.storage.conversations import cursors, store
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import BUILTIN, CHAT, PENDING, UNFINISHED, Agent, Host, Job, ProposalStatus
from memcurator.storage.inbox import lessons, proposals, ranking
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.layout import Memory
from memcurator.storage.queue import hosts, jobs
from memcurator.storage.users import preferences


@dataclass(frozen=True)
class AgentSummary:
    agent: Agent
    inbox: int
    next_run: datetime | None
    failure: str | None


@dataclass(frozen=True)
class AgentStatus:
    agent: Agent
    model: str | None
    """The chat model. Without one, the built-in engine curates."""
    memory: Memory
    proposals: dict[ProposalStatus, int]
    """How many are open, held and deferred."""
    waiting_lessons: int
    pending_preferences: int
    stored_conversations: int
    unread_conversations: int
    unfinished_jobs: list[Job]
    failed_jobs: list[Job]


def daemons(db: Database) -> list[Host]:
    """Return the daemons that are running on this database."""
    with db.transaction() as session:
        return hosts.running(session)


def inbox_sizes(db: Database) -> dict[int, int]:
    """Return how many proposals each inbox shows, by agent id. Empty inboxes are left out."""
    with db.transaction() as session:
        return ranking.inbox_sizes(session)


def of_all(settings: Settings, db: Database) -> list[AgentSummary]:
    """Return a summary of each agent, from the database alone."""
    sizes = inbox_sizes(db)
    with db.transaction() as session:
        job_failures = {job.agent_id: job.failure for job in jobs.failing(session)}
    return [
        AgentSummary(
            agent,
            inbox=sizes.get(agent.id, 0),
            next_run=cron.next_run(agent, settings.timezone),
            failure=agent.failure or job_failures.get(agent.id),
        )
        for agent in agents.listed(db)
    ]


def of_agent(settings: Settings, db: Database, agent: Agent) -> AgentStatus:
    """Sync an agent's memory, and return its status."""
    model = settings.model_label(agent)
    memory = sync_memory(db, agent)
    with db.transaction() as session:
        statuses = [proposal.status for proposal in proposals.with_status(session, agent, PENDING)]
        return AgentStatus(
            agent=agent,
            model=model,
            memory=memory,
            proposals={status: statuses.count(status) for status in PENDING},
            waiting_lessons=len(lessons.with_status(session, agent, ["waiting"])),
            pending_preferences=preferences.count_pending(session, agent),
            stored_conversations=len(store.listed(session, agent)),
            unread_conversations=cursors.count_unread(session, agent, CHAT if model else BUILTIN),
            unfinished_jobs=jobs.listed(session, agent, UNFINISHED, limit=10**6),
            failed_jobs=jobs.failing(session, agent),
        )
