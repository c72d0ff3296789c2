"""All that is kept of one end user, as JSON."""

import base64
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import select
from sqlalchemy.orm import Session

from memcurator.storage.database.tables import Agent
from memcurator.storage.users.holdings import HELD


def rows_of(session: Session, agent: Agent, user: str) -> dict[str, list[dict[str, Any]]]:
    """Return a user's rows by the name of their table. Bytes are written in Base64."""
    found = {}
    for holding in HELD:
        table = holding.table
        query = select(*(column for column in table.c if column.name not in holding.shared))
        rows = session.execute(query.where(holding.rows(table, agent, user)).order_by(*table.primary_key))
        found[holding.name] = [{str(name): _as_json(value) for name, value in row.items()} for row in rows.mappings()]
    return found


def _as_json(value: object) -> Any:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else to_jsonable_python(value)
