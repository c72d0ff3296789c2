"""The allowance: how many words the next plan may add to the always-loaded files, for lessons with little evidence.

A limit for each run would let many nights add many times what one large run adds. So the allowance belongs to the whole
history, and what earlier runs added is taken from it. It grows ever more slowly, as new lessons become rarer.
"""

import math

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from memcurator.storage.base.text import tokens
from memcurator.storage.database.tables import TAUGHT, Agent, Proposal, StoredConversation
from memcurator.storage.memory.edits import Worded
from memcurator.storage.memory.layout import Memory

_WORDS_FOR_ONE_CONVERSATION = 45
_MOST_WORDS = 440
"""For one plan. The prompt names the same limit."""
_WORDS_PER_TOKEN = 0.65
"""Text is measured in tokens, since not every language puts spaces between words."""


def words_left(session: Session, agent: Agent, memory: Memory, proposals: list[Proposal]) -> int:
    """Return what is left of the allowance. `proposals` are the agent's pending and decided ones."""
    conversations = session.scalar(select(func.count()).where(StoredConversation.agent_id == agent.id)) or 0
    allowed = _WORDS_FOR_ONE_CONVERSATION * math.sqrt(conversations)
    spent = _WORDS_PER_TOKEN * sum(map(tokens, _added_texts(memory.shared(), proposals)))
    return int(round(min(max(allowed - spent, 0), _MOST_WORDS), -1))


def _added_texts(memory: Memory, proposals: list[Proposal]) -> set[str]:
    """Return what lessons have put into the always-loaded files and is still there, and what waits to go there."""
    paths = {memory.main_file(), *memory.always_loaded()}
    loaded = "\n".join(memory.files.get(path, "") for path in paths)
    texts = set()
    for proposal in proposals:
        if proposal.kind not in TAUGHT or not proposal.lessons:
            continue
        for edit in proposal.edits:
            if not isinstance(edit, Worded) or not edit.text or edit.path not in paths:
                continue
            if proposal.state == "pending" or (proposal.state == "approved" and edit.text in loaded):
                texts.add(edit.text)
    return texts
