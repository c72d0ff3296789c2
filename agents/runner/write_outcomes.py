"""The outcome of an agent's write to its memory, and the adapter that carries it through Deep Agents.

Deep Agents knows two results of a write. On success it tells the model "Updated file", which is false for a proposal.
On failure it passes on our own words. So every outcome must travel in a result's `error` field, and Deep Agents marks
the tool call as failed. `as_error_field` is the one place that does this, and `reporting_proposals_as_success` corrects
the mark. An agent that is built with the public API lacks that correction, but its model gets the same words.
"""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from langchain_core.messages import ToolMessage

Result = TypeVar("Result")


@dataclass(frozen=True)
class Proposed:
    """The write is valid, and waits for a person as this proposal."""

    proposal_id: int


@dataclass(frozen=True)
class Refused:
    """The write is not valid, and nothing was stored."""

    message: str
    """What the model is told."""


WriteOutcome = Proposed | Refused

# A list, since the backend runs in a copy of the tool call's context and could not set a value for it.
_OUTCOMES: ContextVar[list[WriteOutcome]] = ContextVar("write outcomes of this tool call")


def as_error_field(outcome: WriteOutcome) -> str:
    """Word an outcome for the model, and note it for the tool call that is running."""
    _OUTCOMES.get([]).append(outcome)
    match outcome:
        case Proposed(proposal_id):
            return (
                f"Proposed, not written: this is proposal {proposal_id}, and waits for a person's approval. "
                "Until then the file stays as it is."
            )
        case Refused(message):
            return message


async def reporting_proposals_as_success(call_tool: Callable[[], Awaitable[Result]]) -> Result:
    """Run a tool call. Where its write became a proposal, mark its result as a success."""
    outcomes: list[WriteOutcome] = []
    token = _OUTCOMES.set(outcomes)
    try:
        result = await call_tool()
    finally:
        _OUTCOMES.reset(token)
    if isinstance(result, ToolMessage) and any(isinstance(outcome, Proposed) for outcome in outcomes):
        result.status = "success"
    return result
