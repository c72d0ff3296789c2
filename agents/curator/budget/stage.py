"""The curator's budget stage: condenses wordy entries where that could be enough, then moves sections out."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from memcurator.agents.curator.budget.choosing import choose
from memcurator.agents.curator.budget.moves import Move
from memcurator.agents.curator.budget.pointers import Planned, with_pointers
from memcurator.agents.curator.propose import store_drafts
from memcurator.agents.curator.run import Curation
from memcurator.agents.curator.view import CONDENSE, View
from memcurator.agents.language import cues
from memcurator.agents.record.reading import read_record
from memcurator.storage.base.text import counted, shorten, tokens
from memcurator.storage.database.tables import Proposal
from memcurator.storage.history import tidiness
from memcurator.storage.inbox import proposals, regression
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import Append, EditError, Insert, named_entries
from memcurator.storage.memory.entries import Ref, parse
from memcurator.storage.memory.layout import Memory
from memcurator.storage.memory.rebase import rebase
from memcurator.storage.memory.scopes import leaves_folder
from memcurator.storage.memory.sizes import harness_limits, loaded_tokens, loads, size_of

# Aiming below the budget spares a move on every night that adds a rule.
_AIM = 0.95
# Past this share of the memory, no rewording closes the gap.
_CONDENSABLE = 0.25
_WORDY = 25


@dataclass(frozen=True)
class _State:
    """The memory, with the proposals that wait and those that the person refused."""

    memory: Memory
    pending: list[Proposal]
    rejected: list[Proposal]

    @cached_property
    def projected(self) -> Memory:
        """The memory as it would be if every pending proposal that is not held were approved."""
        files = self.memory.files
        ready = [proposal for proposal in self.pending if not proposal.faults]
        with suppress(EditError):  # At once is quick, and fails only where two proposals meet.
            return replace(self.memory, files=apply(files, [edit for proposal in ready for edit in proposal.edits]))
        for proposal in ready:
            try:
                files = apply(files, rebase(proposal.edits, self.memory.files, files))
            except EditError:
                continue  # Approving the others would withdraw it.
        return replace(self.memory, files=files)

    @property
    def pinned(self) -> set[Ref]:
        """The entries that must not move: those that pending proposals change or add to, and refused moves."""
        edits = [edit for proposal in self.pending for edit in proposal.edits]
        refused = [edit for proposal in self.rejected if proposal.kind == "move" for edit in proposal.edits]
        places = {e.after if isinstance(e, Insert) else e.heading for e in edits if isinstance(e, Insert | Append)}
        return {*named_entries(edits + refused), *filter(None, places)}


def view_to_condense(run: Curation) -> View | None:
    """Return the wordy entries for a model to shorten, if the memory is only a little over budget.

    Each version of a file is offered once. Returns None where there is nothing to ask.
    """
    if not run.budget or not run.engine.prober:
        return None
    state = _read_state(run)
    excess = loaded_tokens(state.projected) - run.budget
    if not 0 < excess <= _CONDENSABLE * run.budget:
        return None
    memory = state.memory
    room = run.engine.room
    with run.db.transaction() as session:
        changed = tidiness.untidy(session, run.agent, [CONDENSE], memory.files)
        probes = [probe for _, probe in regression.regression_set(session, run.agent)]
    paths = tuple(path for path in memory.without_copies(memory.always_loaded()) if path in changed)
    entries = [entry for path in paths for entry in parse(path, memory.files[path]).entries]
    wordy = set()
    for entry in sorted(entries, key=lambda entry: -len(entry.text)):
        if entry.kind in ("item", "paragraph") and _WORDY <= tokens(entry.text) <= room:
            wordy |= {entry.ref, entry.heading}
            room -= tokens(entry.text) + _WORDY
    shown = [entry for entry in entries if entry.ref in wordy]
    view = View(memory, shown, pending=state.pending, rejected=state.rejected, probes=probes, tidies=paths)
    return replace(view, is_whole=False, condenses=True) if shown else None


def move_out(run: Curation) -> None:
    """Propose moves until the memory would be within its budget, and report by how much it would still be over."""
    if not run.budget:
        return
    state = _read_state(run)
    for paths in loads(state.memory):
        # A move may save less than it was estimated to, or turn out to be impossible.
        while (size := size_of(state.projected, paths)) > run.budget:
            run.progress("Moving text out", 0, 0)
            drafts = _drafts(run, state, state.memory.without_copies(paths), size - int(run.budget * _AIM))
            store_drafts(run, drafts, state.memory.files)
            state = _read_state(run)
            if size_of(state.projected, paths) >= size:
                break
    run.report.over_budget = max(loaded_tokens(state.projected) - run.budget, 0)


def warn_of_size(run: Curation) -> None:
    """Warn of a budget that cannot be met or, without a budget, of files that are over a harness's limit."""
    if not run.budget:
        passed = (limit for limit in harness_limits(sync_memory(run.db, run.agent)) if limit.is_exceeded)
        run.report.warnings += [f"{limit} A --budget moves reference material out." for limit in passed]
    elif run.report.over_budget:
        run.report.warnings.append(_shortfall(_read_state(run), run.budget, run.report.over_budget))


def _read_state(run: Curation) -> _State:
    memory = sync_memory(run.db, run.agent)
    with run.db.transaction() as session:
        rejected = proposals.with_status(session, run.agent, ("rejected", "reverted"))
        return _State(memory, proposals.pending(session, run.agent), rejected)


def _drafts(run: Curation, state: _State, paths: list[str], excess: int) -> list[Draft]:
    """Return draft proposals that move `excess` tokens out of these files."""
    # A held move still waits for the person. Proposing others in its place would empty the file, run by run.
    excess += sum(proposal.growth for proposal in state.pending if proposal.kind == "move" and proposal.faults)
    if excess <= 0:
        return []
    reserved = {edit.path for proposal in state.pending for edit in proposal.edits if edit.op == "create"}
    unused = read_record(run.db, run.agent, state.memory).unused

    def plan(whens: dict[str, str]) -> Planned:
        moves = choose(state.memory, paths, excess, state.pinned, reserved, whens, unused)
        return [(move, draft) for move in moves if (draft := _draft(move))]

    found = with_pointers(run.engine.prober, plan, replays=run.request.replay) if run.engine.prober else plan({})
    return [draft for _, draft in found]


def _draft(move: Move) -> Draft | None:
    """Return the draft proposal for a move, or None if its edits cannot be applied."""
    edits = move.edits()
    try:
        apply(move.memory.files, edits)
    except EditError:
        return None  # What stays would run together. The section is left alone, and counts as over budget.
    reason = f"Over budget: “{shorten(move.name, 60)}” moves verbatim to {move.destination}, and a pointer stays."
    draft = Draft("move", reason, edits, faults=list(leaves_folder(edits, move.memory)))
    mentioned = sum(
        len(cues.FORBIDS.findall(e.text)) - len(cues.FORBIDS.findall(move.staying.get(e.ref, "")))
        for e in move.leaving
        if e.kind != "code"
    )
    if mentioned > 0:
        draft.notes.append(f"{counted(mentioned, 'phrase')} such as “never” in the middle of a sentence will move too.")
    return draft


def _shortfall(state: _State, budget: int, over: int) -> str:
    """Return the warning that says why the budget cannot be met."""
    reasons = ["prohibitions, safety rules, kept blocks, headings and pointers stay in the main file"]
    if waiting := sum(proposal.kind != "move" and bool(named_entries(proposal.edits)) for proposal in state.pending):
        reasons.append(f"what {counted(waiting, 'other proposal')} would change can move only once that is decided")
    if held := sum(proposal.kind == "move" and bool(proposal.faults) for proposal in state.pending):
        reasons.append(f"{counted(held, 'move')} held")
    if refused := sum(proposal.kind == "move" for proposal in state.rejected):
        reasons.append(f"{counted(refused, 'move')} rejected or reverted")
    return (
        f"The budget of {budget:,} tokens cannot be met safely; {over:,} are left over: {'; '.join(reasons)}. "
        "Raise the budget, or shorten those by hand."
    )
