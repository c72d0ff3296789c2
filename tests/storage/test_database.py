import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from memcurator.storage.agents import add_agent
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.database.connection import SCHEMA, Database
from memcurator.storage.database.tables import Base
from memcurator.storage.inbox import proposals
from memcurator.storage.memory.edits import Remove
from memcurator.storage.memory.entries import Ref


@pytest.mark.migrates
def test_migrating_gives_the_schema_of_the_tables(database):
    with Database(database) as db, db.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "memcurator_version"})
        assert compare_metadata(context, Base.metadata) == []
        assert context.get_current_revision() == SCHEMA


def test_a_newer_database_is_refused(database):
    with Database(database) as db, db.transaction() as session:
        session.execute(text("UPDATE memcurator_version SET version_num = '9999'"))
    with pytest.raises(CuratorError, match="newer memcurator"), Database(database):
        pass


def test_a_lock_excludes_others_until_it_is_released(database):
    with Database(database) as one, Database(database) as other:
        with one.lock("a"), other.lock("b"), pytest.raises(CuratorError, match="Another"), other.lock("a", wait=0):
            pass
        with other.lock("a", wait=5):
            pass


def test_two_pending_proposals_cannot_change_one_entry(database, project):
    draft = proposals.Draft("retire", "Why.", [Remove(Ref("AGENTS.md", "a"))])
    with Database(database) as db:
        agent = add_agent(db, project.folder)
        with pytest.raises(IntegrityError), db.transaction() as session:
            for _ in range(2):
                proposals.store(session, agent, "chat", draft, {"AGENTS.md": "- a\n"})
                session.expunge_all()
