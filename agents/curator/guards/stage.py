"""Guard: a model fills in a guard for a rule that keeps being broken, and code tests it on the history."""

from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.agents.curator.engines.excerpts import pack
from memcurator.agents.curator.guards import asking, backtest, candidates
from memcurator.agents.curator.guards.asking import Suggestion, Suggestions
from memcurator.agents.curator.guards.backtest import Past
from memcurator.agents.curator.run import Curation
from memcurator.agents.models.chat import ChatModel
from memcurator.agents.models.errors import BadAnswer, ContextOverflow
from memcurator.skills import instructions
from memcurator.storage.base.redaction import redact
from memcurator.storage.base.text import counted, tokens
from memcurator.storage.database.tables import Agent, Proposal, Sighting, Theme
from memcurator.storage.guards.patterns import any_command
from memcurator.storage.guards.steps import Ran
from memcurator.storage.inbox import evidence, proposals
from memcurator.storage.inbox.sync import locked_memory
from memcurator.storage.memory.edits import Create, Files, Rewrite, wording
from memcurator.storage.memory.guards import Guard, GuardError, parse
from memcurator.storage.memory.layout import role

_OVERRULED = "A later conversation reversed the rule that this guard checks."


def propose_guards(run: Curation, model: ChatModel) -> None:
    """Propose guards for the themes that have changed. Only a linked agent has a harness that could check them."""
    if not run.agent.folder:
        return
    with run.db.transaction() as session:
        if not candidates.changed_themes(session, run.agent):
            return
    broken = _broken_themes(run)
    with run.db.transaction() as session:
        history = backtest.load(session, run.agent) if broken else []
        if not any(event.steps for past in history for event in past.events):
            candidates.mark_seen(session, broken)
            return
    while broken:
        run.progress("Drafting guards", 0, 0)
        context = model.context
        shown = broken[: len(next(pack([tokens(asking.describe(theme)) for theme in broken], context // 4)))]
        try:
            suggestions = _ask(run, model, shown, history)
        except ContextOverflow:
            model.narrow(context)
            continue
        with locked_memory(run.db, run.agent) as memory, run.db.transaction() as session:
            for suggestion in suggestions:
                if draft := _draft(run, session, suggestion, shown, history, memory.files):
                    _store(run, session, draft, memory.files)
            candidates.mark_seen(session, shown)
        broken = broken[len(shown) :]


def _broken_themes(run: Curation) -> list[Theme]:
    """Return the changed themes that need a guard. The guards of overruled themes are taken back on the way."""
    with locked_memory(run.db, run.agent) as memory, run.db.transaction() as session:
        broken = []
        for theme in candidates.changed_themes(session, run.agent):
            if theme.verdict == "overruled":
                _take_back(run, session, theme, memory.files)
            elif candidates.needs_guard(session, theme):
                broken.append(theme)
                continue
            candidates.mark_seen(session, [theme])
        return broken


def _take_back(run: Curation, session: Session, theme: Theme, files: Files) -> None:
    """Withdraw a theme's pending guards, and propose to delete its approved ones."""
    for proposal in candidates.proposals_for(session, theme):
        if proposal.state == "pending":
            proposals.close(session, proposal, "withdrawn", _OVERRULED)
        elif proposal.state == "approved" and proposal.paths[0] in files:
            removal = Rewrite(proposal.paths[0], None, ())
            if all(removal not in other.edits for other in proposals.pending(session, run.agent)):
                _store(run, session, proposals.Draft("retire", _OVERRULED, [removal]), files)


def _ask(run: Curation, model: ChatModel, shown: list[Theme], history: list[Past]) -> list[Suggestion]:
    with locked_memory(run.db, run.agent) as memory, run.db.transaction() as session:
        known = _known_guards(session, run.agent, memory.files)
    text = redact("".join(asking.render(shown, history, known, run.request.secrets)), run.request.secrets)
    messages = [("system", instructions("guard")), ("user", text)]
    try:
        return model.ask(messages, Suggestions, "consolidate", accept=Suggestions.check).guards
    except BadAnswer as error:
        run.report.warnings.append(f"No guard was drafted. {error}")
        return []


def _known_guards(session: Session, agent: Agent, files: Files) -> list[Guard]:
    """Return the guards of the memory, and all that were proposed and not withdrawn."""
    texts = [(path, text) for path, text in files.items() if role(path) == "guard"]
    query = select(Proposal).where(
        Proposal.agent_id == agent.id, Proposal.kind == "guard", Proposal.state != "withdrawn"
    )
    texts += [(one.paths[0], wording(one.edits)) for one in session.scalars(query.order_by(Proposal.id)) if one.edits]
    known = []
    for path, text in texts:
        with suppress(GuardError):
            known.append(parse(path, text))
    return list(dict.fromkeys(known))


def _draft(
    run: Curation, session: Session, suggestion: Suggestion, shown: list[Theme], history: list[Past], files: Files
) -> proposals.Draft | None:
    """Test a guard on the history. One that is known, or that would never have fired, gets no draft."""
    known = _known_guards(session, run.agent, files)
    guard = _with_free_name(suggestion.guard(), {*files, *(other.path for other in known)})
    if redact(guard.text(), run.request.secrets) != guard.text() or any(_is_same(guard, other) for other in known):
        return None
    themes = [theme for number, theme in enumerate(shown, 1) if number in suggestion.themes]
    # Read anew, since a conversation may have been forgotten while the model worked.
    sightings = list(session.scalars(select(Sighting).where(Sighting.theme_id.in_([theme.id for theme in themes]))))
    result = backtest.backtest(guard, history, sightings)
    if not sightings or not result.fired:
        return None
    reason = f"This rule keeps being broken: {themes[0].statement}"
    draft = proposals.Draft("guard", reason, [Create(guard.path, guard.text())], sightings=sightings, backtest=result)
    if result.accepted:
        draft.faults.append(f"It would have fired {counted(result.accepted, 'time')} on work that you accepted.")
    if guard.kind == "require" and not _has_worked(guard.commands[0], history):
        draft.faults.append(f"The agent has never run `{guard.commands[0]}` with success.")
    if evidence.of_sightings(sightings).is_tool_output_only:
        draft.notes.append("It rests on tool output alone, and on no words of yours.")
    draft.notes.append("It works where `memcurator setup HARNESS --guards` has installed the hook.")
    return draft


def _with_free_name(guard: Guard, taken: set[str]) -> Guard:
    name = guard.name
    number = 1
    while guard.path in taken:
        number += 1
        guard = guard._replace(name=f"{name}-{number}")
    return guard


def _is_same(guard: Guard, other: Guard) -> bool:
    """Say whether two guards check the same, whatever their names and reasons."""
    return (guard.kind, guard.before) == (other.kind, other.before) and all(
        set(getattr(guard, field)) == set(getattr(other, field)) for field in ("commands", "paths", "unless")
    )


def _has_worked(command: str, history: list[Past]) -> bool:
    steps = (step for past in history for event in past.events if event.outcome == "ok" for step in event.steps)
    return any(isinstance(step, Ran) and any_command([command], step.words) for step in steps)


def _store(run: Curation, session: Session, draft: proposals.Draft, files: Files) -> None:
    run.report.proposal_ids.append(proposals.store(session, run.agent, run.engine.name, draft, files).id)
