"""The curator: collect → reflect → consolidate → verify → propose."""

from dataclasses import dataclass, field
from typing import Any

from langgraph.graph import END, START, StateGraph
from langsmith import tracing_context

from memcurator.agents.curator.builtin.engine import BuiltinEngine
from memcurator.agents.curator.collect import collect
from memcurator.agents.curator.consolidate import next_view
from memcurator.agents.curator.plan import Plan
from memcurator.agents.curator.propose import propose
from memcurator.agents.curator.reflect import reflect
from memcurator.agents.curator.run import Engine, Progress, Report, Request, Run
from memcurator.agents.curator.verify import Verdict, verify
from memcurator.agents.curator.view import View
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import BadAnswer, ContextOverflow, LimitReached
from memcurator.storage import proposals
from memcurator.storage.agents import change_agent
from memcurator.storage.answers import Answers
from memcurator.storage.approval import current_memory
from memcurator.storage.database import Database
from memcurator.storage.errors import CuratorError
from memcurator.storage.memory.entries import Ref
from memcurator.storage.tables import CHAT, Agent

Update = dict[str, Any]
_MOST_STEPS = 10_000


@dataclass
class State:
    run: Run
    view: View | None = None
    plan: Plan = field(default_factory=lambda: Plan(operations=[]))
    verdict: Verdict = field(default_factory=Verdict)
    mended: bool = False
    seen: set[Ref] = field(default_factory=set)
    tried: set[int] = field(default_factory=set)


def curate(db: Database, agent: Agent, request: Request, endpoint: Endpoint | None, progress: Progress) -> Report:
    """One curation. A failed one keeps what it has stored, and the next goes on from there."""
    # Transcripts go to the chosen model and nowhere else, whatever tracing variables lie in the environment.
    with db.lock(f"curation-{agent.id}", wait=0), tracing_context(enabled=False):
        try:
            current_memory(db, agent)
            engine = _engine(db, agent, request, endpoint)
            run = Run(db, agent, request, engine, Report(engine.name, usage=engine.usage), progress)
            _graph().invoke(State(run), {"recursion_limit": _MOST_STEPS})
        except CuratorError as error:
            change_agent(db, agent, failure=str(error))
            raise
        change_agent(db, agent, failure=None, curated_at=request.clock())
    return run.report


def _graph() -> Any:
    graph = StateGraph(State)
    for node in (_collect, _reflect, _consolidate, _verify, _mend, _propose):
        graph.add_node(node.__name__.lstrip("_"), node)
    graph.add_edge(START, "collect")
    graph.add_edge("collect", "reflect")
    graph.add_edge("reflect", "consolidate")
    graph.add_conditional_edges("consolidate", lambda state: "verify" if state.view else END)
    graph.add_conditional_edges("verify", lambda s: "mend" if s.verdict.complaints and not s.mended else "propose")
    graph.add_edge("mend", "verify")
    # A large memory or a long backlog takes several views.
    graph.add_edge("propose", "consolidate")
    return graph.compile()


def _collect(state: State) -> Update:
    collect(state.run)
    return {}


def _reflect(state: State) -> Update:
    run = state.run
    reflect(run)
    if run.engine.name == CHAT:
        with run.db.transaction() as session:
            proposals.supersede_builtin(session, run.agent)
    return {}


def _consolidate(state: State) -> Update:
    run = state.run
    while view := next_view(run, state.seen, state.tried):
        run.progress("Drafting proposals", 0, 0)
        try:
            return {"view": view, "plan": run.engine.consolidate(view, None), "mended": False}
        except ContextOverflow:
            continue  # The engine has less room now.
        except LimitReached as error:
            if not run.report.usage.calls:
                raise
            run.report.warnings.append(str(error))
            break
    return {"view": None}


def _verify(state: State) -> Update:
    assert state.view
    return {"verdict": verify(state.plan, state.view)}


def _mend(state: State) -> Update:
    """A failure goes back to the engine once. What still fails after that is held."""
    assert state.view
    try:
        return {
            "plan": state.run.engine.consolidate(state.view, (state.plan, state.verdict.complaints)),
            "mended": True,
        }
    except (BadAnswer, ContextOverflow, LimitReached):
        return {"mended": True}


def _propose(state: State) -> Update:
    view = state.view
    assert view
    propose(state.run, view, state.plan, state.verdict)
    tidied = {entry.ref for entry in view.entries} if view.is_whole or not view.lessons else set()
    return {"seen": state.seen | tidied, "tried": state.tried | {lesson.id for lesson in view.lessons}}


def _engine(db: Database, agent: Agent, request: Request, endpoint: Endpoint | None) -> Engine:
    if endpoint is None:
        return BuiltinEngine()
    # The client takes a second to import.
    from memcurator.agents.curator.chat_engine import ChatEngine
    from memcurator.agents.models.chat import ChatModel

    return ChatEngine(ChatModel(endpoint, Answers(db, agent)), request.secrets)
