"""The graph that turns lessons into proposals: consolidate → verify → replay → propose, with repairs."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from langgraph.graph import END, START, StateGraph
from langsmith import tracing_context

from memcurator.agents.curator.budget.stage import view_to_condense
from memcurator.agents.curator.consolidate import next_view
from memcurator.agents.curator.plan import Plan
from memcurator.agents.curator.propose import propose
from memcurator.agents.curator.run import Curation
from memcurator.agents.curator.verify import repository_notes
from memcurator.agents.curator.verify.replay import abandoned, replay
from memcurator.agents.curator.verify.verdict import Verdict, verify
from memcurator.agents.curator.view import View
from memcurator.agents.models.errors import BadAnswer, ContextOverflow, Unanswered
from memcurator.storage.base.text import shorten
from memcurator.storage.base.tracing import span
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.memory.edits import named_entries
from memcurator.storage.memory.entries import Ref

Update = dict[str, Any]
_MOST_STEPS = 10_000


@dataclass
class State:
    run: Curation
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


def draft_proposals(run: Curation) -> None:
    """Propose what the waiting lessons and the untidy files call for."""
    # LangGraph's own tracing would send the whole state away, with its secrets, wherever LangSmith's variables are set.
    with tracing_context(enabled=False):
        _graph().invoke(State(run), {"recursion_limit": _MOST_STEPS})


@cache
def _graph() -> Any:
    graph = StateGraph(State)
    for node in (_consolidate, _verify, _replay, _repair, _propose):
        name = node.__name__.lstrip("_")
        graph.add_node(name, span(name)(node))
    graph.add_edge(START, "consolidate")
    graph.add_conditional_edges("consolidate", lambda state: "verify" if state.view else END)
    graph.add_conditional_edges("verify", lambda state: "repair" if state.failing else "replay")
    graph.add_conditional_edges("replay", lambda state: "repair" if state.failing else "propose")
    graph.add_edge("repair", "verify")
    # A large memory or a long backlog takes several views.
    graph.add_edge("propose", "consolidate")
    return graph.compile()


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
    repository_notes.add_notes(view, drafts)
    propose(state.run, view, state.plan, replace(state.verdict, drafts=drafts))
    tidied = {entry.ref for entry in view.entries if not view.lessons or entry.ref.path in view.tidies}
    return {"seen": state.seen | tidied, "tried": state.tried | {lesson.id for lesson in view.lessons}}
