"""PostgreSQL behind the real PgBouncer, which gives each transaction another session."""

from contextlib import ExitStack

import psycopg
import pytest
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph

from memcurator.agents.collect import checkpointers
from memcurator.storage.base.errors import Busy
from memcurator.storage.database.connection import Database
from support.daemon import until
from support.proxies import pgbouncer

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("database", ["postgresql"], indirect=True)]
SESSIONS = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
LEFT_BEHIND = """
SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
UNION ALL SELECT name FROM pg_prepared_statements
UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""


def left_behind(pool, at_least=1):
    """What the pool's sessions hold for their next clients. The open transactions keep each from being seen twice."""
    with ExitStack() as held:
        found = []
        first = held.enter_context(psycopg.connect(pool))
        for _ in range(max(first.execute(SESSIONS).fetchone()[0] - 1, at_least)):
            found += held.enter_context(psycopg.connect(pool)).execute(LEFT_BEHIND).fetchall()
        return found + first.execute(LEFT_BEHIND).fetchall()


def test_reading_a_checkpointer_leaves_nothing_in_its_owners_pool(database):
    with PostgresSaver.from_conn_string(database) as saver:
        saver.setup()
        graph = StateGraph(MessagesState).add_node("end", lambda _: None).add_edge(START, "end").compile(saver)
        graph.invoke({"messages": "Hello."}, {"configurable": {"thread_id": "t"}})
    with pgbouncer(database) as pool:
        with checkpointers.opened(pool) as theirs:
            assert [turn.text for thread in theirs.threads() for turn in theirs.read(thread, frozenset()).turns] == [
                "Hello."
            ]
            with pytest.raises(psycopg.errors.ReadOnlySqlTransaction), theirs._reading():
                theirs._connection.execute("DELETE FROM checkpoints")
        assert left_behind(pool) == []


@pytest.mark.migrates
def test_locks_commands_and_the_daemon_work_through_a_pool_and_readiness_follows_it(
    database, project, serve, monkeypatch
):
    with pgbouncer(database) as pool:
        monkeypatch.setenv("MEMCURATOR_DATABASE_URL", pool)
        assert left_behind(pool, at_least=3) == []  # This also fills the pool.
        with Database(pool) as one, Database(pool) as other:
            with one.lock("a"):
                for _ in range(5):
                    with pytest.raises(Busy), other.lock("a", wait=0):
                        pass
            with other.lock("a", wait=0):
                pass
        project.json("proposals", "approve", project.propose("Always answer in bullet points.")["id"])
        daemon = serve()
        daemon.http.post("/api/agents/project/curations").raise_for_status()
        assert until(lambda: daemon.events("job_ended"))[0]["outcome"] == "done"
        assert daemon.events("task_failed") == [] and left_behind(pool) == []
        assert daemon.http.get("/readyz").status_code == 200
    until(lambda: daemon.http.get("/readyz").status_code == 503)
    assert daemon.http.get("/healthz").status_code == 200
