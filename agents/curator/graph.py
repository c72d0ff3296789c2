"""The curator: collect → reflect → consolidate → verify → propose, then moves to meet the budget."""

from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from langgraph.graph import END, START, StateGraph
from langsmith import tracing_context

from memcurator.agents.collect.files import collect
from memcurator.agents.curator.budget.stage import move_out, view_to_condense
from memcurator.agents.curator.consolidate import next_view
from memcurator.agents.curator.engines.builtin.engine import BuiltinEngine
from memcurator.agents.curator.plan import Plan
from memcurator.agents.curator.propose import propose
from memcurator.agents.curator.reflect import reflect
from memcurator.agents.curator.run import Curation, Engine, Progress, Report, Request
from memcurator.agents.curator.verify.replay import abandoned, replay
from memcurator.agents.curator.verify.verdict import Verdict, verify
from memcurator.agents.curator.view import View
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import BadAnswer, ContextOverflow, LimitReached
from memcurator.agents.models.meter import Meter
from memcurator.storage.agents import change_agent
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.tracing import span
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent
from memcurator.storage.inbox.approval import approve_all
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.edits import named_entries
from memcurator.storage.memory.entries import Ref
from memcurator.storage.usage.answers import AnswerCache

Update = dict[str, Any]
_MOST_STEPS = 10_000


@dataclass
class State:
    run: Curation
    view: View | None = None
    plan: Plan = field(default_factory=lambda: Plan(operations=[]))
    verdict: Verdict = field(default_factory=Verdict)
    mended: frozenset[str] = frozenset()
    """The steps whose failures have gone back to the engine for this view. Each does so once."""
    failing: str = ""
    earlier: list[Draft] = field(default_factory=list)
    seen: set[Ref] = field(default_factory=set)
    tried: set[int] = field(default_factory=set)
    condensed: bool = False


def curate(db: Database, agent: Agent, request: Request, endpoint: Endpoint | None, progress: Progress) -> Report:
    """One curation. A failed one keeps what it has stored, and the next goes on from there."""
    # LangGraph's own tracing would send the whole state away, with its secrets, wherever LangSmith's variables are set.
    with db.lock(f"curation-{agent.id}", wait=request.patience), tracing_context(enabled=False), ExitStack() as stack:
        try:
            sync_memory(db, agent)
            engine = _engine(db, agent, request, endpoint, stack)
            run = Curation(db, agent, request, Report(engine.name, usage=engine.usage), progress, engine)
            _invoke(run)
            if kinds := agent.auto_approve:
                run.report.approved_ids = approve_all(db, agent, lambda p: p.kind in kinds, by="auto-approval")
        except CuratorError as error:
            change_agent(db, agent, failure=str(error))
            raise
        change_agent(db, agent, failure=None, curated_at=request.clock())
    return run.report


def _invoke(run: Curation) -> None:
    try:
        _graph().invoke(State(run), {"recursion_limit": _MOST_STEPS})
    except LimitReached as error:
        if not run.report.usage.calls:
            raise
        run.report.warnings.append(str(error))


@cache
def _graph() -> Any:
    graph = StateGraph(State)
    for node in (_collect, _reflect, _consolidate, _verify, _replay, _mend, _propose, _move):
        name = node.__name__.lstrip("_")
        graph.add_node(name, span(name)(node))
    graph.add_edge(START, "collect")
    graph.add_edge("collect", "reflect")
    graph.add_edge("reflect", "consolidate")
    graph.add_conditional_edges("consolidate", lambda state: "verify" if state.view else "move")
    graph.add_conditional_edges("verify", lambda state: "mend" if state.failing else "replay")
    graph.add_conditional_edges("replay", lambda state: "mend" if state.failing else "propose")
    graph.add_edge("mend", "verify")
    # A large memory or a long backlog takes several views.
    graph.add_edge("propose", "consolidate")
    graph.add_edge("move", END)
    return graph.compile()


def _collect(state: State) -> Update:
    collect(state.run)
    return {}


def _reflect(state: State) -> Update:
    reflect(state.run)
    return {}


def _consolidate(state: State) -> Update:
    run = state.run
    while view := next_view(run, state.seen, state.tried) or (None if state.condensed else view_to_condense(run)):
        run.progress("Drafting proposals", 0, 0)
        with suppress(ContextOverflow):  # The engine has less room for the next view.
            plan = run.engine.consolidate(view, None)
            return {"view": view, "plan": plan, "mended": frozenset(), "earlier": [], "condensed": view.condenses}
    return {"view": None}


def _verify(state: State) -> Update:
    assert state.view
    verdict = verify(state.plan, state.view, will_replay=bool(state.run.prober))
    return {"verdict": verdict, "failing": _failing(state, "verify", verdict.complaints)}


def _replay(state: State) -> Update:
    assert state.view
    if not (prober := state.run.prober):
        return {}
    state.run.progress("Replaying", 0, 0)
    complaints = replay(prober, state.view, state.verdict.drafts, state.earlier)
    return {"verdict": replace(state.verdict, complaints=complaints), "failing": _failing(state, "replay", complaints)}


def _failing(state: State, step: str, complaints: list[str]) -> str:
    return step if complaints and step not in state.mended else ""


def _mend(state: State) -> Update:
    """What still fails after this is held."""
    assert state.view
    plan = state.plan
    with suppress(BadAnswer, ContextOverflow):
        plan = state.run.engine.consolidate(state.view, (plan, state.verdict.complaints))
    return {"plan": plan, "mended": state.mended | {state.failing}, "earlier": state.earlier + state.verdict.drafts}


def _propose(state: State) -> Update:
    view = state.view
    assert view
    drafts = state.verdict.drafts
    unclaimed = (d for d in abandoned(state.earlier, drafts) if view.claims.keys().isdisjoint(named_entries(d.edits)))
    propose(state.run, view, state.plan, replace(state.verdict, drafts=[*drafts, *unclaimed]))
    tidied = {entry.ref for entry in view.entries} if view.is_whole or not view.lessons else set()
    return {"seen": state.seen | tidied, "tried": state.tried | {lesson.id for lesson in view.lessons}}


def _move(state: State) -> Update:
    move_out(state.run)
    return {}


def _engine(db: Database, agent: Agent, request: Request, endpoint: Endpoint | None, stack: ExitStack) -> Engine:
    if endpoint is None:
        return BuiltinEngine()
    # The client takes a second to import.
    from memcurator.agents.curator.engines.chat import ChatEngine
    from memcurator.agents.models.chat import ChatModel

    model = ChatModel(endpoint, AnswerCache(db, agent), Meter(db, agent, endpoint))
    return ChatEngine(stack.enter_context(closing(model)), request.secrets)
