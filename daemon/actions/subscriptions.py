"""An installed harness as the model: offering one, and using it unattended only after a yes of its own."""

from dataclasses import dataclass

from memcurator.agents.curator.run import Request
from memcurator.agents.models import programs
from memcurator.daemon.actions import agents
from memcurator.daemon.actions.dry_run import dry_run
from memcurator.daemon.settings import Settings
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent


@dataclass(frozen=True)
class Offer:
    """The harnesses that could be an agent's model, and what one would be sent."""

    harnesses: list[str]
    conversations: int
    tokens: int


def offer(settings: Settings, db: Database, agent: Agent, request: Request) -> Offer | None:
    """Return what to offer a person who has made no choice yet, if there is anything. Nothing is run or sent."""
    has_chosen = agent.provider_from or "provider" in settings.model_fields_set or settings.model_label(agent)
    if has_chosen or not (installed := programs.installed()):
        return None
    found = dry_run(settings, db, agent, request)
    return Offer(installed, len(found.conversations), found.tokens) if found.conversations else None


def record_answer(db: Database, agent: Agent, harness: str | None, *, is_unattended: bool) -> None:
    """Store the answer to an offer. None is a no."""
    values: dict[str, object] = {
        "provider": harness,
        "provider_from": "question",
        "unattended": harness if is_unattended else None,
    }
    if harness:
        values["models"] = {}
    agents.change(db, agent, values)
