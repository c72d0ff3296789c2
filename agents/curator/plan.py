"""What an engine answers. Both engines use these records, and the same code checks and applies them."""

from typing import Literal

from pydantic import BaseModel

from memcurator.storage.database.tables import LessonBasis, LessonKind, RepositoryPlace

# Why a lesson is in no proposal, as people read it.
NEEDS_SECOND = "waits for a second correction"
OVERRULED = "taken back or replaced by a later lesson"
NOT_LASTING = "not lasting"
DISPUTED = "two people disagree"


class Finding(BaseModel):
    """A sentence in which the built-in engine sees a lesson, with the position of its turn."""

    position: int
    quote: str
    statement: str
    kind: LessonKind
    basis: LessonBasis


# The next four classes are also the schema that a chat model is sent. A docstring would be paid for in every call.
# All numbers are places in a `View`.
class Operation(BaseModel):
    kind: Literal["add", "replace", "retire", "merge", "generalize", "condense"]
    entries: list[int] = []
    lessons: list[int] = []
    text: str | None = None
    scope: Literal["project", "path", "person"] | None = None
    pattern: str | None = None
    under: int | None = None
    after: int | None = None
    file: str | None = None
    heading: str | None = None
    description: str | None = None
    rejected: int | None = None
    reason: str = ""


class Suspicion(Operation):
    """An operation that the built-in engine is unsure of. It is held, with `doubt` as the reason."""

    doubt: str


class Correction(Operation):
    """An operation that rests on the repository, and on no lesson. `faults` say why it is held."""

    places: list[RepositoryPlace]
    faults: list[str] = []


class SetAside(BaseModel):
    lesson: int
    outcome: Literal["known", "overruled", "not_lasting", "personal", "waits", "pending"]
    proposal: int | None = None
    entry: int | None = None


class Withdrawal(BaseModel):
    proposal: int
    lesson: int


class Plan(BaseModel):
    operations: list[Operation]
    set_aside: list[SetAside] = []
    withdraw: list[Withdrawal] = []
