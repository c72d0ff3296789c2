"""Which entries each conversation touched on."""

from sqlalchemy.orm import Mapped, mapped_column

from memcurator.storage.database.tables.base import Base, owner


class Touches(Base):
    """The entries whose subject came up in one conversation. It holds no word of the conversation."""

    __tablename__ = "touches"

    conversation_id: Mapped[int] = mapped_column(owner("conversations"), primary_key=True)
    revision: Mapped[int]
    """The number of the revision whose entries were first looked for. It says nothing of entries that came later."""
    entries: Mapped[list[str]]
    """The `lineage.entry_key` of each."""
