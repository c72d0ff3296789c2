"""The JSON of end users' preferences, exports and erasures. Fields may be added, and none taken away."""

from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from memcurator.storage.database.tables import Preference, PreferenceStatus
from memcurator.storage.users.erasure import Erased


class PreferenceRecord(BaseModel):
    id: str
    user: str
    text: str
    status: PreferenceStatus
    quote: str = Field(description="The user's own words.")
    conversation: str
    taught_at: datetime
    decided_by: str | None

    @classmethod
    def of(cls, preference: Preference) -> Self:
        same = {name: getattr(preference, name) for name in cls.model_fields}
        return cls(**same | {"id": str(preference.id), "conversation": preference.conversation.name})


class UserExport(BaseModel):
    agent: str
    user: str
    tables: dict[str, list[dict[str, Any]]] = Field(description="Their rows as stored. The columns may change.")


class ErasureRecord(BaseModel):
    conversations: int
    in_shared_memory: list[str] = Field(description="Proposals, once approved for all, that rested on them in part.")
    proposals: list[str] = Field(description="They undo what rested on this user alone.")

    @classmethod
    def of(cls, erased: Erased) -> Self:
        return cls(
            conversations=erased.conversations,
            in_shared_memory=list(map(str, erased.in_shared_memory)),
            proposals=list(map(str, erased.undoing)),
        )
