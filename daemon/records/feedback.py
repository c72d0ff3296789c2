"""The JSON of feedback, and the words that commands and pages share for it."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from memcurator.storage.database.tables import FeedbackSource


class FeedbackRecord(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    source: FeedbackSource
    by: str = Field(description="The supervisor, or whoever passed on the user's feedback.")
    score: float | None = Field(description="From 0, bad, to 1, good.")
    comment: str
    corrected_reply: str
    created_at: datetime


def score_name(score: float) -> str:
    return {0.0: "bad", 1.0: "good"}.get(score, f"{score:g}")
