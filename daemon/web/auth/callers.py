"""Who is calling, and what that lets them do.

A route takes its agent as `AgentToSubmit`, `AgentToReview` or `AgentToAdminister`, which checks role and reach.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, get_args

from fastapi import Depends, HTTPException, Path, Request
from sqlalchemy.orm import Session

from memcurator.daemon.web.service import TheService
from memcurator.storage.agents import agent_named
from memcurator.storage.base.errors import NotFound
from memcurator.storage.database.tables import Agent, Proposal, TokenRole
from memcurator.storage.inbox import proposals

_RANKS: tuple[TokenRole, ...] = get_args(TokenRole)


@dataclass(frozen=True)
class Caller:
    name: str
    role: TokenRole
    agents: frozenset[str]
    """Their names. Empty means all."""
    identity: str
    """The token's digest. A name can be given again after its token was revoked."""

    def has(self, role: TokenRole) -> bool:
        return _RANKS.index(self.role) >= _RANKS.index(role)

    def require(self, role: TokenRole) -> None:
        if not self.has(role):
            raise HTTPException(403, f"This needs the role {role}, and the token has {self.role}. Use another token.")

    def reaches(self, agent: str) -> bool:
        return not self.agents or agent in self.agents

    def may_touch(self, path: str) -> bool:
        """`tools.json` starts programs and may hold secrets. A link gives it another name, but no other suffix."""
        return self.has("admin") or not path.lower().endswith(".json")

    def may_decide(self, proposal: Proposal) -> bool:
        return all(map(self.may_touch, proposal.paths))


def open_to(session: Session, caller: Caller, agent: Agent, proposal_id: int) -> Proposal:
    proposal = proposals.find(session, agent, proposal_id)
    if not caller.may_decide(proposal):
        caller.require("admin")
    return proposal


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


TheCaller = Annotated[Caller, Depends(_caller)]


@dataclass(frozen=True)
class _AgentFor:
    role: TokenRole

    def __call__(
        self, agent: Annotated[str, Path(description="The agent's name.")], caller: TheCaller, service: TheService
    ) -> Agent:
        caller.require(self.role)
        with suppress(NotFound):
            if caller.reaches(agent):
                return agent_named(service.db, agent)
        # One answer for an agent that is out of reach and for one that does not exist.
        raise NotFound("This token has no agent of that name. See `GET /api/agents`.")


AgentToSubmit = Annotated[Agent, Depends(_AgentFor("submit"))]
AgentToReview = Annotated[Agent, Depends(_AgentFor("review"))]
AgentToAdminister = Annotated[Agent, Depends(_AgentFor("admin"))]
