"""The base class and the column types that all tables share."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from pydantic import TypeAdapter
from sqlalchemy import JSON, DateTime, Dialect, ForeignKey, MetaData, Text, TypeDecorator
from sqlalchemy.orm import DeclarativeBase


def now() -> datetime:
    """Return the present time, in UTC."""
    return datetime.now(UTC)


class Instant(TypeDecorator[datetime]):
    """A column for a time in UTC. It restores the zone on reading, since SQLite does not store one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class TypedJson(TypeDecorator[Any]):
    """A column that stores a typed value as JSON, and validates it on reading."""

    impl = JSON
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self._adapter: TypeAdapter[Any] = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return self._adapter.dump_python(value, mode="json")

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else self._adapter.validate_python(value)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        Literal: Text,
        datetime: Instant,
        list[str]: JSON,
        dict[str, str]: JSON,
        dict[str, Any]: JSON,
    }


def owner(table: str, key: str = "id") -> ForeignKey:
    """Return a foreign key to the row that owns this one. Deleting the owner deletes this row too."""
    return ForeignKey(f"{table}.{key}", ondelete="CASCADE")
