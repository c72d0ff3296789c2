"""Run by Alembic, on the connection that `database.upgrade` hands over."""

from alembic import context

from memcurator.storage.database.tables import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    version_table="memcurator_version",
)
with context.begin_transaction():
    context.run_migrations()
