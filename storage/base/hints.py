"""The next step that an error suggests, as data. The command line, the API and the pages each word it their own way."""

from dataclasses import dataclass
from typing import Literal

Listing = Literal[
    "agents",
    "proposals",
    "all proposals",
    "lessons",
    "conversations",
    "jobs",
    "schedules",
    "scenarios",
    "tokens",
    "preferences",
]


@dataclass(frozen=True)
class SeeList:
    """Look at a list, to find the right name or id."""

    listing: Listing


@dataclass(frozen=True)
class SeeProposal:
    """Look at this proposal."""

    proposal_id: int


@dataclass(frozen=True)
class RevertFirst:
    """Revert this later proposal, and then try again."""

    proposal_id: int


@dataclass(frozen=True)
class RetryJob:
    """Retry this job, once the cause of its failure is fixed."""

    job_id: int


@dataclass(frozen=True)
class ApproveTools:
    """An admin has to approve the agent's `tools.json`."""

    agent: str


@dataclass(frozen=True)
class RelinkFolder:
    """Link the agent to the folder's new place."""


Hint = SeeList | SeeProposal | RevertFirst | RetryJob | ApproveTools | RelinkFolder

_LIST_COMMANDS: dict[Listing, str] = {
    "all proposals": "proposals list --all",
    "schedules": "jobs schedules",
    "preferences": "preferences list --all",
}


def as_command(hint: Hint) -> str:
    """Word a hint for a person at a terminal."""
    match hint:
        case SeeList(listing):
            command = _LIST_COMMANDS.get(listing, f"{listing} list")
            return f"See `memcurator {command}`."
        case SeeProposal(proposal_id):
            return f"See `memcurator proposals show {proposal_id}`."
        case RevertFirst(proposal_id):
            return f"Run `memcurator revert {proposal_id}` first."
        case RetryJob(job_id):
            return f"Then run `memcurator jobs retry {job_id}`."
        case ApproveTools(agent):
            return f"Run `memcurator agents approve-tools --agent {agent}`."
        case RelinkFolder():
            return "If it moved, run `memcurator agents add NAME DIR`."
