"""Who is calling, and what that lets them do.

A route takes its agent as `AgentToSubmit`, `AgentToReview` or `AgentToAdminister`, which checks the role and the agent.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request

from memcurator.daemon.actions import agents
from memcurator.daemon.web.service import TheService
from memcurator.storage.base.errors import NotFound
from memcurator.storage.base.hints import SeeList
from memcurator.storage.database.tables import Agent, Proposal, TokenRole
from memcurator.storage.memory.scopes import PERSONAL, Scope

_RANKS: dict[TokenRole, int] = {"submit": 1, "review": 2, "admin": 3}


@dataclass(frozen=True)
class Caller:
    name: str
    role: TokenRole
    agents: frozenset[str]
    """The names of the agents that the token is limited to. Empty means all."""
    identity: str
    """The token's digest. A name can be given again after its token was revoked."""

    def has(self, role: TokenRole) -> bool:
        """Say whether the caller has this role or a higher one."""
        return _RANKS[self.role] >= _RANKS[role]

    def require(self, role: TokenRole) -> None:
        if not self.has(role):
            raise HTTPException(403, f"This needs the role {role}, and the token has {self.role}. Use another token.")

    def may_use_agent(self, agent: str) -> bool:
        return not self.agents or agent in self.agents

    def may_access_file(self, path: str) -> bool:
        """Say whether the caller may see and change a file. Only an admin may for JSON files.

        `tools.json` starts programs and may hold secrets. A link can give it another name, but no other suffix.
        """
        return self.has("admin") or not path.lower().endswith(".json")

    def may_decide(self, proposal: Proposal) -> bool:
        """Say whether the caller may see and decide a proposal. For personal ones, an admin stands for the person."""
        return self.has("admin") if proposal.is_personal else all(map(self.may_access_file, proposal.paths))

    def require_scope(self, scope: Scope) -> None:
        """Refuse the request if only an admin may give a proposal this scope."""
        if scope in PERSONAL:
            self.require("admin")

    def require_for(self, proposal: Proposal) -> Proposal:
        """Return the proposal, or refuse the request if only an admin may see it."""
        if not self.may_decide(proposal):
            self.require("admin")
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
            if caller.may_use_agent(agent):
                return agents.named(service.db, agent)
        # One answer for an agent that the token may not use and for one that does not exist.
        raise NotFound("This token has no agent of that name.", SeeList("agents"))


AgentToSubmit = Annotated[Agent, Depends(_AgentFor("submit"))]
AgentToReview = Annotated[Agent, Depends(_AgentFor("review"))]
AgentToAdminister = Annotated[Agent, Depends(_AgentFor("admin"))]
