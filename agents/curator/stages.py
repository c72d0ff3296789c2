"""One curation, stage by stage: collect → notice → gather → worth, and then the graph that drafts the proposals.

After that the memory is held against its repository, main files that differ are joined, sections move out to meet the
budget, and broken rules get guards. The built-in engine has one stage, extract, in place of notice, gather and worth,
and drafts no guards.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from memcurator.agents.collect.files import collect
from memcurator.agents.curator.align import align
from memcurator.agents.curator.budget.stage import move_out, view_to_condense, warn_of_size
from memcurator.agents.curator.consolidate import next_view
from memcurator.agents.curator.disputes import ask_reviewer
from memcurator.agents.curator.engines.builtin.engine import BuiltinEngine
from memcurator.agents.curator.engines.chat import ChatEngine
from memcurator.agents.curator.extract import extract
from memcurator.agents.curator.gather import gather
from memcurator.agents.curator.guards.stage import propose_guards
from memcurator.agents.curator.notice import notice
from memcurator.agents.curator.run import Curation, Engine, Progress, Report, Request
from memcurator.agents.curator.stale import correct_stale
from memcurator.agents.curator.touch import touch
from memcurator.agents.curator.worth import weigh
from memcurator.agents.models.chat import ChatModel
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import LimitReached
from memcurator.agents.models.meter import Meter
from memcurator.storage.agents import change_agent
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.tracing import span
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Proposal
from memcurator.storage.inbox import evidence
from memcurator.storage.inbox.approval import approve_all
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.conflicts import refuse_conflicts
from memcurator.storage.usage.answers import AnswerCache


def curate(db: Database, agent: Agent, request: Request, endpoint: Endpoint | None, progress: Progress) -> Report:
    """Run one curation. A failed one keeps what it has stored, and the next goes on from there."""
    with db.lock(f"curation-{agent.id}", wait=request.patience), ExitStack() as stack:
        try:
            refuse_conflicts(agent.folder, sync_memory(db, agent).files)
            engine, model = _engine(db, agent, request, endpoint, stack)
            run = Curation(db, agent, request, Report(engine.name, usage=engine.usage), progress, engine)
            with _until_limit(run):
                _run_stages(run, model)
            # An approval may free entries that could not move, or withdraw a move.
            if _approve(run) and run.budget:
                with _until_limit(run), span("move"):
                    move_out(run)
                _approve(run)
            warn_of_size(run)
        except CuratorError as error:
            change_agent(db, agent, failure=str(error))
            raise
        change_agent(db, agent, failure=None, curated_at=request.clock())
    return run.report


def _run_stages(run: Curation, model: ChatModel | None) -> None:
    with span("collect"):
        collect(run)
        touch(run)
    if model:
        with span("notice"):
            notice(run, model)
        with span("gather"):
            gather(run, model)
        with span("worth"):
            weigh(run)
            ask_reviewer(run)
    else:
        with span("extract"):
            extract(run)
    if next_view(run, set(), set()) or view_to_condense(run):
        # LangGraph takes a second to import, which a quiet night need not pay.
        from memcurator.agents.curator.graph import draft_proposals

        draft_proposals(run)
    with span("repository"):
        correct_stale(run, model)
    with span("align"):
        align(run)
    with span("move"):
        move_out(run)
    if model:
        with span("guard"):
            propose_guards(run, model)


@contextmanager
def _until_limit(run: Curation) -> Iterator[None]:
    """End some work at the token limit, with a warning. If that allowed no call at all, it is an error."""
    try:
        yield
    except LimitReached as error:
        if not run.report.usage.calls:
            raise
        run.report.warnings.append(str(error))


def _approve(run: Curation) -> bool:
    """Approve what auto-approval takes, and all else if the person asked for that. Return whether there was any."""
    agent = run.agent
    approved = []
    if agent.auto_approve:
        approved += approve_all(run.db, agent, lambda one: _is_automatic(agent, one), by="auto-approval")
    if run.request.approves_as:
        approved += approve_all(run.db, agent, by=run.request.approves_as)
    run.report.approved_ids += approved
    return bool(approved)


def _is_automatic(agent: Agent, proposal: Proposal) -> bool:
    """Say whether the agent's auto-approval takes a proposal.

    What rests on tool output alone, on the repository or on end users' words always needs a person.
    """
    if evidence.of_proposal(proposal).users:
        return False
    if proposal.places or any(evidence.of_lessons([lesson]).is_tool_output_only for lesson in proposal.lessons):
        return False
    return proposal.kind in agent.auto_approve


def _engine(
    db: Database, agent: Agent, request: Request, endpoint: Endpoint | None, stack: ExitStack
) -> tuple[Engine, ChatModel | None]:
    if endpoint is None:
        return BuiltinEngine(), None
    model = stack.enter_context(closing(ChatModel(endpoint, AnswerCache(db, agent), Meter(db, agent, endpoint))))
    return ChatEngine(model, request.secrets), model
