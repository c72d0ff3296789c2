"""Starts and stops trials, gives each thread its side, and ends a trial whose proposal is clearly worse."""

from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.base.errors import CuratorError, Invalid
from memcurator.storage.base.hints import SeeProposal
from memcurator.storage.base.text import digest
from memcurator.storage.database.tables import Agent, Job, Proposal, Trial, TrialRun
from memcurator.storage.inbox import proposals
from memcurator.storage.memory.editor import apply
from memcurator.storage.memory.edits import EditError
from memcurator.storage.memory.layout import DATA_ROLES, Memory, role
from memcurator.storage.memory.validation import new_problems
from memcurator.storage.runs import comparison, outcomes

_FIRST_SHARE = 5
_HELD = "It did clearly worse in a trial."


def set_share(session: Session, agent: Agent, proposal_id: int, share: int | None, memory: Memory, *, by: str) -> None:
    """Make a proposal live for this percentage of the threads, or with 0 for none. The caller holds the agent's lock.

    Another share is a new trial. To add up counts from different shares would mix the proposal's effect with time's.
    Without a share, a running trial stays as it is.
    """
    if share is not None and not 0 <= share < 100:
        raise Invalid(f"The share {share} is not from 1 to 99 percent. Give 0 to stop a trial.")
    proposals.find_pending(session, agent, proposal_id)
    count(session, proposal_id)
    proposal = session.get_one(Proposal, proposal_id)
    if share is None:
        share = proposal.running_trial.share if proposal.running_trial else _FIRST_SHARE
    current = session.scalar(select(Trial).where(Trial.agent_id == agent.id, Trial.ended_at.is_(None)))
    if share and current and current.proposal_id != proposal_id:
        raise CuratorError(
            f"Proposal {current.proposal_id} is on trial, and only one may be. Decide it or stop its trial first.",
            SeeProposal(current.proposal_id),
        )
    if trial := proposal.running_trial:
        if trial.share == share:
            return
        trial.end("stopped")
        session.flush()
    if share:
        as_tried(memory, proposal)
        session.add(Trial(agent_id=agent.id, proposal_id=proposal_id, share=share, by=by))


def as_tried(memory: Memory, proposal: Proposal) -> Memory:
    """Return the memory with a proposal's change, or raise CuratorError if that must not or need not be tried."""
    if proposal.is_personal:
        raise CuratorError(f"Proposal {proposal.id} is for one person, so it cannot be tried on the agent's threads.")
    if any(role(path) in DATA_ROLES for path in proposal.paths):
        raise CuratorError(f"Proposal {proposal.id} changes tools or a guard, which no job gets before its approval.")
    changed = replace(memory, files=apply(memory.files, proposal.edits))
    if problems := new_problems(memory.files, changed.files):
        raise CuratorError(f"Proposal {proposal.id} cannot be tried. {problems[0]}.")
    if changed.core().files == memory.core().files:
        raise CuratorError(f"Proposal {proposal.id} changes no file that a job reads. Approve or reject it.")
    return changed


def memory_for(session: Session, job: Job, memory: Memory) -> Memory:
    """Return the memory that a run gets, and record its side if a trial is running. Call it before the run begins."""
    assert job.run
    trial = session.scalar(select(Trial).where(Trial.agent_id == job.agent_id, Trial.ended_at.is_(None)))
    if trial is None:
        return memory
    entered = session.get(TrialRun, job.id)
    if job.run.revision is not None and (entered is None or entered.trial_id != trial.id):
        return memory  # It began before this trial.
    has_proposal = _place(trial.proposal_id, job.run.conversation_id) < trial.share
    if has_proposal:
        try:
            memory = replace(memory, files=apply(memory.files, session.get_one(Proposal, trial.proposal_id).edits))
        except EditError:
            return memory  # The memory has changed since it was read a moment ago.
    if entered is None:
        session.add(TrialRun(job_id=job.id, trial_id=trial.id, has_proposal=has_proposal))
    return memory


def running(session: Session, agent_id: int | None = None) -> list[int]:
    """Return the ids of the proposals that are on trial, of one agent or of all."""
    query = select(Trial.proposal_id).where(Trial.ended_at.is_(None))
    return list(session.scalars(query if agent_id is None else query.where(Trial.agent_id == agent_id)))


def count(session: Session, proposal_id: int) -> None:
    """Count both sides of a proposal's running trial. If the proposal is clearly worse, end the trial and hold it."""
    session.execute(select(Proposal.id).where(Proposal.id == proposal_id).with_for_update())
    session.expire_all()
    proposal = session.get_one(Proposal, proposal_id)
    if not (trial := proposal.running_trial):
        return
    trial.with_it = outcomes.of_side(session, trial, has_proposal=True)
    trial.without_it = outcomes.of_side(session, trial, has_proposal=False)
    verdict = comparison.verdict(trial.with_it, trial.without_it)
    if verdict == "better":
        trial.was_better = True
    elif verdict == "worse":
        trial.end("failing" if comparison.is_failing(trial.with_it, trial.without_it) else "worse")
        proposal.faults = list(dict.fromkeys([*proposal.faults, _HELD]))


def _place(proposal_id: int, thread_id: int) -> int:
    """Return a thread's place from 0 to 99. It is the same on every host, so a larger share only adds threads."""
    return int(digest("trial", proposal_id, thread_id), 16) % 100
