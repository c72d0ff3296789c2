"""LangGraph's checkpoints, in our database.

LangGraph's own savers would need a connection of their own, through which a worker that has lost its job could still
write, and tables that neither our migrations nor forgetting a conversation would reach.
"""

import asyncio
from collections.abc import Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint import base
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from sqlalchemy import select

from memcurator.storage.database.connection import Database, insert_missing
from memcurator.storage.database.tables import Checkpoint, CheckpointWrite

# LangGraph would give a stored answer to every later try. Answers come from the `pauses` table alone.
_ANSWER = "__resume__"


class Checkpoints(base.BaseCheckpointSaver[int]):
    """Saves and loads a thread's checkpoints. The thread's id is the id of its conversation."""

    def __init__(self, db: Database) -> None:
        super().__init__(serde=JsonPlusSerializer(allowed_msgpack_modules=None))
        self.db = db

    def get_tuple(self, config: RunnableConfig) -> base.CheckpointTuple | None:
        place = _place(config)
        query = select(Checkpoint).filter_by(**place)
        if wanted := base.get_checkpoint_id(config):
            query = query.filter_by(id=wanted)
        with self.db.transaction() as session:
            if not (row := session.scalar(query.order_by(Checkpoint.id.desc()).limit(1))):
                return None
            since = select(CheckpointWrite).filter_by(**place, checkpoint_id=row.id)
            writes = session.scalars(since.where(CheckpointWrite.channel != _ANSWER)).all()
        checkpoint, metadata = self.serde.loads_typed((row.encoding, row.data))
        ordered = sorted(writes, key=lambda write: base.writes_sort_key(write.task_path, write.task_id, write.position))
        return base.CheckpointTuple(
            _config_at(config, row.id),
            checkpoint,
            metadata,
            _config_at(config, row.parent_id) if row.parent_id else None,
            [(write.task_id, write.channel, self.serde.loads_typed((write.encoding, write.data))) for write in ordered],
        )

    def put(
        self,
        config: RunnableConfig,
        checkpoint: base.Checkpoint,
        metadata: base.CheckpointMetadata,
        new_versions: base.ChannelVersions,
    ) -> RunnableConfig:
        encoding, data = self.serde.dumps_typed([checkpoint, base.get_checkpoint_metadata(config, metadata)])
        row = Checkpoint(**_place(config), id=checkpoint["id"], parent_id=base.get_checkpoint_id(config))
        row.encoding = encoding
        row.data = data
        with self.db.transaction() as session:
            session.merge(row)
        return _config_at(config, row.id)

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        task = {**_place(config), "checkpoint_id": base.get_checkpoint_id(config), "task_id": task_id}
        rows = []
        for at, (channel, value) in enumerate(writes):
            encoding, data = self.serde.dumps_typed(value)
            about = {"position": base.WRITES_IDX_MAP.get(channel, at), "task_path": task_path, "channel": channel}
            rows.append({**task, **about, "encoding": encoding, "data": data})
        with self.db.transaction() as session:
            # A task's first result stands. Its error, interrupt or answer is replaced by the next.
            for row in (row for row in rows if row["channel"] in base.WRITES_IDX_MAP):
                session.merge(CheckpointWrite(**row))
            if results := [row for row in rows if row["channel"] not in base.WRITES_IDX_MAP]:
                insert_missing(session, CheckpointWrite, results)

    async def aget_tuple(self, config: RunnableConfig) -> base.CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, config)

    async def aput(self, *given: Any, **named: Any) -> RunnableConfig:
        return await asyncio.to_thread(self.put, *given, **named)

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        # LangGraph passes `task_path` only to a method whose signature names it.
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)


def _place(config: RunnableConfig) -> dict[str, Any]:
    """Return the columns that identify the thread and the namespace in a LangGraph config."""
    given = config["configurable"]
    return {"conversation_id": int(given["thread_id"]), "namespace": given.get("checkpoint_ns", "")}


def _config_at(config: RunnableConfig, checkpoint_id: str) -> RunnableConfig:
    given = config["configurable"]
    place = {"thread_id": given["thread_id"], "checkpoint_ns": given.get("checkpoint_ns", "")}
    return {"configurable": {**place, "checkpoint_id": checkpoint_id}}
