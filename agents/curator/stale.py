"""Hold the memory against its repository, and propose corrections for what is no longer true.

An entry is checked again only when its text or its subject has changed.
"""

import re
from functools import partial
from pathlib import Path

from memcurator.agents.curator.plan import Correction, Plan
from memcurator.agents.curator.propose import propose
from memcurator.agents.curator.run import Curation
from memcurator.agents.curator.verify.replay import replay
from memcurator.agents.curator.verify.verdict import verify
from memcurator.agents.curator.view import View
from memcurator.agents.models.chat import ChatModel
from memcurator.agents.models.errors import BadAnswer, ContextOverflow, LimitReached
from memcurator.agents.repository import corrections, subjects
from memcurator.agents.repository.investigation import Investigator, Judgement, batches
from memcurator.agents.repository.lookup import Findings, Lookup, describes_project
from memcurator.agents.repository.reading import Reader
from memcurator.agents.repository.tracked import Repository
from memcurator.storage.base import git
from memcurator.storage.base.text import counted
from memcurator.storage.base.tracing import ThreadPool
from memcurator.storage.conversations.missing_paths import conversations_missing
from memcurator.storage.database.tables import TAUGHT, EntryCheck, Proposal, ProposalStatus
from memcurator.storage.inbox import entry_checks, proposals
from memcurator.storage.inbox.proposals import Draft
from memcurator.storage.inbox.sync import locked_memory, sync_memory
from memcurator.storage.memory.edits import Edit, Remove, Replace, named_entries, wording
from memcurator.storage.memory.entries import Entry, Ref, parse
from memcurator.storage.memory.layout import Memory

_DECLINED: tuple[ProposalStatus, ...] = ("rejected", "reverted")


def correct_stale(run: Curation, model: ChatModel | None) -> None:
    """Check the entries that are due. The model takes part only if the person lets it read the repository."""
    if not run.agent.folder or run.request.skips_backlog:
        return
    repository = Repository.around(Path(run.agent.folder))
    if not repository.commit:
        return
    model = model if run.request.may_read_repository(run.agent) else None
    memory = sync_memory(run.db, run.agent)
    lookup = Lookup(repository, partial(conversations_missing, run.db, run.agent))
    due = _due(run, memory, lookup, has_model=bool(model))
    if not due:
        return
    run.progress("Checking against the repository", 0, 0)
    findings = lookup.findings(due)
    reader = Reader(repository, run.request.secrets)
    judged = _investigate(run, Investigator(model, reader, memory, findings, run.request.secrets), due) if model else {}
    found: dict[Entry, Correction] = {}
    for entry in due:
        judgement = judged.get(entry.ref, Judgement())
        correction = corrections.of_judgement(entry, judgement, findings[entry.ref], lookup, reader)
        if correction := correction or corrections.of_renames(entry, findings[entry.ref]):
            found[entry] = correction
    _propose(run, memory, due, found, replays=bool(judged))
    checks = {entry.ref: _check(run, repository, entry, findings[entry.ref], judged.get(entry.ref)) for entry in due}
    with run.db.transaction() as session:
        for ref in _corrected(proposals.pending(session, run.agent)) & checks.keys():
            checks[ref].has_proposal = True
        entry_checks.save(session, checks.values())
    left = [entry for entry in due if entry not in found and entry.ref not in judged]
    if count := sum(any(one.is_alarm for one in findings[entry.ref].missing) for entry in left):
        run.report.warnings.append(
            f"The repository lacks something named in {counted(count, 'entry', 'entries')}. See `memcurator check`."
        )


def _due(run: Curation, memory: Memory, lookup: Lookup, *, has_model: bool) -> list[Entry]:
    """Return the entries to check. One that a lesson is about to change waits for that decision."""
    entries = [one for document in memory.documents() for one in document.entries if one.is_content and not one.locked]
    keys = {entry: entry_checks.key(entry.ref) for entry in entries}
    with run.db.transaction() as session:
        stored = entry_checks.load(session, run.agent, set(keys.values()))
        pending = proposals.pending(session, run.agent)
        covered = _corrected([*pending, *proposals.with_status(session, run.agent, _DECLINED)])
    taught = [one for one in pending if one.kind in TAUGHT and not one.places]
    checks = {entry: stored[key] for entry, key in keys.items() if key in stored}
    # A correction of several entries ends when one of them is edited by hand. The others still need it.
    checks = {entry: check for entry, check in checks.items() if not check.has_proposal or entry.ref in covered}
    if has_model:
        checks = {entry: check for entry, check in checks.items() if check.by_model or not _is_for_model(entry, check)}
    older = [check for check in checks.values() if check.commit != lookup.repository.commit]
    settled = subjects.unchanged(checks, lookup)
    with run.db.transaction() as session:
        entry_checks.save(session, older)
    claimed = {ref for proposal in taught for ref in named_entries(proposal.edits)}
    due = [entry for entry in entries if entry not in settled and entry.ref not in claimed]
    return _on_default_branch(due, lookup.repository)


def _corrected(some: list[Proposal]) -> set[Ref]:
    """Return the entries that these proposals correct from the repository."""
    return {ref for proposal in some if proposal.places for ref in named_entries(proposal.edits)}


def _on_default_branch(entries: list[Entry], repository: Repository) -> list[Entry]:
    """Leave out the entries that may describe work in progress: those that the default branch does not have yet."""
    if not entries or not repository.has_work_in_progress:
        return entries
    paths = sorted({entry.ref.path for entry in entries})
    never_committed = git.ignored(repository.folder, paths)
    merged = {path: parse(path, repository.text(repository.prefix + path) or "").twins for path in paths}
    return [entry for entry in entries if entry.ref.path in never_committed or entry.text in merged[entry.ref.path]]


def _is_for_model(entry: Entry, found: EntryCheck | Findings) -> bool:
    """Say whether an entry is worth the model's tokens. In a skill, it must name something that is missing."""
    return describes_project(entry) or bool(found.missing)


def _investigate(run: Curation, investigator: Investigator, due: list[Entry]) -> dict[Ref, Judgement]:
    """Have the model judge the entries. Those that it did not reach stay due for it."""

    def judge(batch: list[Entry]) -> dict[Ref, Judgement]:
        try:
            return investigator.judge(batch)
        except LimitReached as error:
            warning, judged = str(error), {}
        except (BadAnswer, ContextOverflow) as error:
            # They count as checked, or every night would pay for the same failure.
            warning = f"Some entries of {batch[0].ref.path} were not checked against the repository. {error}"
            judged = {entry.ref: Judgement() for entry in batch}
        if warning not in run.report.warnings:
            run.report.warnings.append(warning)
        return judged

    wanted = [entry for entry in due if _is_for_model(entry, investigator.findings[entry.ref])]
    with ThreadPool(investigator.model.endpoint.concurrency) as pool:
        return {ref: one for judged in pool.map(judge, list(batches(wanted))) for ref, one in judged.items()}


def _check(
    run: Curation, repository: Repository, entry: Entry, found: Findings, judged: Judgement | None
) -> EntryCheck:
    return EntryCheck(
        agent_id=run.agent.id,
        entry_digest=entry_checks.key(entry.ref),
        commit=repository.commit,
        anchors=subjects.anchors(repository, found.lines + (judged.lines if judged else [])),
        missing=subjects.missing_names(found),
        by_model=judged is not None,
        has_proposal=False,
    )


def _propose(run: Curation, memory: Memory, due: list[Entry], found: dict[Entry, Correction], *, replays: bool) -> None:
    """Verify the corrections and store them. One that the person has turned down does not come back."""
    with locked_memory(run.db, run.agent), run.db.transaction() as session:
        for proposal in proposals.pending(session, run.agent):
            if proposal.places and _is_outdated(proposal, due, found):
                proposals.close(session, proposal, "withdrawn", "The repository has changed since.")
        pending = proposals.pending(session, run.agent)
        declined = proposals.with_status(session, run.agent, _DECLINED)
    refused = [edit for proposal in declined if proposal.places for edit in proposal.edits]
    found = {entry: one for entry, one in found.items() if not _was_refused(entry, one, refused)}
    if not found:
        return
    view = View(memory, list(found), pending=pending)
    plan = Plan(operations=[one.model_copy(update={"entries": [at]}) for at, one in enumerate(found.values(), 1)])
    verdict = verify(plan, view, will_replay=False)
    verdict.drafts = _grouped(verdict.drafts)
    if replays and run.prober:
        run.progress("Replaying", 0, 0)
        replay(run.prober, view, verdict.drafts)
    propose(run, view, plan, verdict)


def _is_outdated(proposal: Proposal, due: list[Entry], found: dict[Entry, Correction]) -> bool:
    """Say whether all of a pending correction's entries were checked again, and one now needs something else."""
    if not set(named_entries(proposal.edits)) <= {entry.ref for entry in due}:
        return False
    texts = {entry.ref: correction.text for entry, correction in found.items()}
    return any(texts.get(named_entries([edit])[0]) != wording([edit]) for edit in proposal.edits)


def _was_refused(entry: Entry, correction: Correction, refused: list[Edit]) -> bool:
    """Say whether the person has refused a correction of the same words in this entry, however it was worded."""
    dropped, _ = _change(entry.text, correction.text or "")
    for edit in refused:
        if isinstance(edit, Replace | Remove) and edit.entry.text == entry.text:
            earlier, _ = _change(entry.text, wording([edit]))
            if dropped & earlier or not dropped or not earlier:
                return True
    return False


def _grouped(drafts: list[Draft]) -> list[Draft]:
    """Join the drafts that make the same change to different entries, so that one fact is one proposal."""
    groups: dict[object, Draft] = {}
    for draft in drafts:
        old, new = named_entries(draft.edits)[0].text, wording(draft.edits)
        pieces = _pieces(old), _pieces(new)
        # Whole names are compared by what they lose and gain, since other words of an entry may repeat those.
        change = _change(" ".join(pieces[0] - pieces[1]), " ".join(pieces[1] - pieces[0]))
        first = groups.setdefault((draft.kind, change, bool(draft.faults)), draft)
        if first is not draft:
            first.edits += draft.edits
            first.places = list(dict.fromkeys(first.places + draft.places))
            first.faults = list(dict.fromkeys(first.faults + draft.faults))
    return list(groups.values())


def _pieces(text: str) -> set[str]:
    return set(re.findall(r"[\w/.:-]*\w", text))


def _change(old: str, new: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the words that a text loses, and those that it gains."""
    before, after = (frozenset(re.findall(r"\w+", text)) for text in (old, new))
    return before - after, after - before
