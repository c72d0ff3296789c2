"""What an engine answers. Both engines use these records, and the same code checks and applies them."""

from typing import Literal

from pydantic import BaseModel

from memcurator.storage.database.tables import LessonBasis, LessonKind


class Teaching(BaseModel):
    quote: str
    statement: str
    kind: LessonKind = "rule"
    basis: Literal["stated", "inferred"] = "inferred"


class Reflection(BaseModel):
    lessons: list[Teaching]


class Finding(BaseModel):
    """A teaching that code has looked for in the conversation."""

    position: int
    quote: str
    statement: str
    kind: LessonKind
    basis: LessonBasis
    fault: str = ""


class Operation(BaseModel):
    kind: Literal["add", "replace", "retire", "merge", "generalize", "condense"]
    entries: list[int] = []
    lessons: list[int] = []
    text: str | None = None
    under: int | None = None
    after: int | None = None
    file: str | None = None
    heading: str | None = None
    description: str | None = None
    rejected: int | None = None
    reason: str = ""


class Suspicion(Operation):
    """An operation that the built-in engine is unsure of. It is held."""

    doubt: str


class SetAside(BaseModel):
    lesson: int
    outcome: Literal["known", "overruled", "not_lasting", "waits", "pending"]
    proposal: int | None = None


class Withdrawal(BaseModel):
    proposal: int
    lesson: int


class Plan(BaseModel):
    operations: list[Operation]
    set_aside: list[SetAside] = []
    withdraw: list[Withdrawal] = []
