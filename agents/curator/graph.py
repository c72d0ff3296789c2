"""The curator: collect → notice → gather → worth → consolidate → verify → replay → propose.

Then the memory is held against its repository, main files that differ are joined, sections move out to meet the budget,
and broken rules get guards.
The built-in engine has one stage, extract, in place of notice, gather and worth, and drafts no guards.
"""

from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from langgraph.graph import END, START, StateGraph
from langsmith import tracing_context

from memcurator.agents.collect.files import collect
from memcurator.agents.curator.align import align
from memcurator.agents.curator.budget.stage import move_out, view_to_condense
from memcurator.agents.curator.consolidate import next_view
from memcurator.agents.curator.disputes import ask_reviewer
from memcurator.agents.curator.engines.builtin.engine import BuiltinEngine
from memcurator.agents.curator.engines.chat import ChatEngine
from memcurator.agents.curator.extract import extract
from memcurator.agents.curator.gather import gather
from memcurator.agents.curator.guards.stage import propose_guards
from memcurator.agents.curator.notice import notice
from memcurator.agents.curator.plan import Plan
from memcurator.agents.curator.propose import propose
from memcurator.agents.curator.run import Curation, Engine, Progress, Report, Request
from memcurator.agents.curator.stale import correct_stale
from memcurator.agents.curator.touch import touch
from memcurator.agents.curator.verify.replay import abandoned, replay
from memcurator.agents.curator.verify.verdict import Verdict, verify
from memcurator.agents.curator.view import View
from memcurator.agents.curator.worth import weigh
from memcurator.agents.models.chat import ChatModel
from memcurator.agents.models.endpoint import Endpoint
from memcurator.agents.models.errors import BadAnswer, ContextOverflow, LimitReached, Unanswered
from memcurator.agents.models.meter import Meter
from memcurator.storage.agents import change_agent
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import shorten
from memcurator.storage.base.tracing import span
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Proposal
from memcurator.storage.inbox import evidence
from memcurator.storage.inbox.approval import approve_all
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.conflicts import refuse_conflicts
from memcurator.storage.memory.edits import named_entries
from memcurator.storage.memory.entries import Ref
from memcurator.storage.usage.answers import AnswerCache

Update = dict[str, Any]
_MOST_STEPS = 10_000


@dataclass
class State:
    run: Curation
    model: Any
    """The ChatModel, or None for the built-in engine."""
    view: View | None = None
    plan: Plan = field(default_factory=lambda: Plan(operations=[]))
    verdict: Verdict = field(default_factory=Verdict)
    repaired: frozenset[str] = frozenset()
    """The stages whose failures have gone back to the engine for this view. Each does so once."""
    failing: str = ""
    """The stage whose failures go back now."""
    earlier: list[Draft] = field(default_factory=list)
    """This view's drafts from before a repair."""
    seen: set[Ref] = field(default_factory=set)
    tried: set[int] = field(default_factory=set)
    condensed: bool = False


def curate(db: Database, agent: Agent, request: Request, endpoint: Endpoint | None, progress: Progress) -> Report:
    """Run one curation. A failed one keeps what it has stored, and the next goes on from there."""
    # LangGraph's own tracing would send the whole state away, with its secrets, wherever LangSmith's variables are set.
    with db.lock(f"curation-{agent.id}", wait=request.patience), tracing_context(enabled=False), ExitStack() as stack:
        try:
            refuse_conflicts(agent.folder, sync_memory(db, agent).files)
            engine, model = _engine(db, agent, request, endpoint, stack)
            run = Curation(db, agent, request, Report(engine.name, usage=engine.usage), progress, engine)
            _invoke(State(run, model))
            if agent.auto_approve:
                run.report.approved_ids = approve_all(
                    db, agent, lambda one: _is_automatic(agent, one), by="auto-approval"
                )
        except CuratorError as error:
            change_agent(db, agent, failure=str(error))
            raise
        change_agent(db, agent, failure=None, curated_at=request.clock())
    return run.report


def _is_automatic(agent: Agent, proposal: Proposal) -> bool:
    """Say whether the agent's auto-approval takes a proposal.

    What rests on tool output alone, on the repository or on end users' words always needs a person.
    """
    if evidence.of_proposal(proposal).users:
        return False
    if proposal.places or any(evidence.of_lessons([lesson]).is_tool_output_only for lesson in proposal.lessons):
        return False
    return proposal.kind in agent.auto_approve


def _invoke(state: State) -> None:
    try:
        _graph().invoke(state, {"recursion_limit": _MOST_STEPS})
    except LimitReached as error:
        if not state.run.report.usage.calls:
            raise
        state.run.report.warnings.append(str(error))


@cache
def _graph() -> Any:
    graph = StateGraph(State)
    for node in (
        _collect,
        _extract,
        _notice,
        _gather,
        _worth,
        _consolidate,
        _verify,
        _replay,
        _repair,
        _propose,
        _repository,
        _align,
        _move,
        _guard,
    ):
        name = node.__name__.lstrip("_")
        graph.add_node(name, span(name)(node))
    graph.add_edge(START, "collect")
    graph.add_conditional_edges("collect", lambda state: "notice" if state.model else "extract")
    graph.add_edge("extract", "consolidate")
    graph.add_edge("notice", "gather")
    graph.add_edge("gather", "worth")
    graph.add_edge("worth", "consolidate")
    graph.add_conditional_edges("consolidate", lambda state: "verify" if state.view else "repository")
    graph.add_conditional_edges("verify", lambda state: "repair" if state.failing else "replay")
    graph.add_conditional_edges("replay", lambda state: "repair" if state.failing else "propose")
    graph.add_edge("repair", "verify")
    # A large memory or a long backlog takes several views.
    graph.add_edge("propose", "consolidate")
    graph.add_edge("repository", "align")
    graph.add_edge("align", "move")
    graph.add_conditional_edges("move", lambda state: "guard" if state.model else END)
    graph.add_edge("guard", END)
    return graph.compile()


def _collect(state: State) -> Update:
    collect(state.run)
    touch(state.run)
    return {}


def _extract(state: State) -> Update:
    extract(state.run)
    return {}


def _notice(state: State) -> Update:
    notice(state.run, state.model)
    return {}


def _gather(state: State) -> Update:
    gather(state.run, state.model)
    return {}


def _worth(state: State) -> Update:
    weigh(state.run)
    ask_reviewer(state.run)
    return {}


def _consolidate(state: State) -> Update:
    run = state.run
    most = None
    while True:
        view = next_view(run, state.seen, state.tried, most)
        if not view and not state.condensed:
            view = view_to_condense(run)
        if not view:
            return {"view": None}
        run.progress("Drafting proposals", 0, 0)
        try:
            plan = run.engine.consolidate(view)
        except ContextOverflow:
            continue  # The engine now has less room for the next view.
        except Unanswered as error:
            new = [lesson for lesson in view.lessons if not lesson.considered]
            most = len(new) // 2 or None
            if not most:
                _pass_over(state, view, error)
            continue
        return {
            "view": view,
            "plan": plan,
            "repaired": frozenset(),
            "earlier": [],
            "condensed": state.condensed or view.condenses,
            "seen": state.seen,
            "tried": state.tried,
        }


def _pass_over(state: State, view: View, error: Unanswered) -> None:
    """Leave a view that got no answer for a later run, and say so."""
    state.tried |= {lesson.id for lesson in view.lessons}
    state.condensed |= view.condenses
    if view.lessons:
        what = f"The lesson “{shorten(view.lessons[-1].statement, 80)}” waits"
    else:
        state.seen |= {entry.ref for entry in view.entries}
        what = "A part of the memory was not tidied"
    state.run.report.warnings.append(f"{what}. {error}")


def _verify(state: State) -> Update:
    assert state.view
    verdict = verify(state.plan, state.view, will_replay=bool(state.run.prober))
    return {"verdict": verdict, "failing": _failing(state, "verify", verdict)}


def _replay(state: State) -> Update:
    assert state.view
    prober = state.run.prober
    if not prober:
        return {}
    state.run.progress("Replaying", 0, 0)
    faults: dict[int, list[str]] = {}
    # Other reviewers read a shared proposal's replay, so it is made without the person's files.
    shared = replace(state.view, memory=state.view.memory.shared())
    for view, is_personal in ((shared, False), (state.view, True)):
        drafts = [draft for draft in state.verdict.drafts if draft.is_personal == is_personal]
        for draft in replay(prober, view, drafts, state.earlier):
            faults |= dict.fromkeys(state.verdict.origins[draft], draft.faults + draft.doubts)
    verdict = replace(state.verdict, faults=faults)
    return {"verdict": verdict, "failing": _failing(state, "replay", verdict)}


def _failing(state: State, stage: str, verdict: Verdict) -> str:
    return stage if verdict.faults and stage not in state.repaired else ""


def _repair(state: State) -> Update:
    """Send the failed operations back to the engine. What still fails after this is held."""
    assert state.view
    plan = state.plan
    with suppress(BadAnswer, ContextOverflow):
        plan = state.run.engine.repair(state.view, plan, state.verdict.faults)
    return {"plan": plan, "repaired": state.repaired | {state.failing}, "earlier": state.earlier + state.verdict.drafts}


def _propose(state: State) -> Update:
    view = state.view
    assert view
    drafts = list(state.verdict.drafts)
    for draft in abandoned(state.earlier, drafts):
        if view.claims.keys().isdisjoint(named_entries(draft.edits)):
            drafts.append(draft)
    propose(state.run, view, state.plan, replace(state.verdict, drafts=drafts))
    tidied = {entry.ref for entry in view.entries if not view.lessons or entry.ref.path in view.tidies}
    return {"seen": state.seen | tidied, "tried": state.tried | {lesson.id for lesson in view.lessons}}


def _repository(state: State) -> Update:
    correct_stale(state.run, state.model)
    return {}


def _align(state: State) -> Update:
    align(state.run)
    return {}


def _move(state: State) -> Update:
    move_out(state.run)
    return {}


def _guard(state: State) -> Update:
    propose_guards(state.run, state.model)
    return {}


def _engine(
    db: Database, agent: Agent, request: Request, endpoint: Endpoint | None, stack: ExitStack
) -> tuple[Engine, ChatModel | None]:
    if endpoint is None:
        return BuiltinEngine(), None
    model = stack.enter_context(closing(ChatModel(endpoint, AnswerCache(db, agent), Meter(db, agent, endpoint))))
    return ChatEngine(model, request.secrets), model
