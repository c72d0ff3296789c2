"""What does a job cost beside a bare `create_deep_agent` with the same checkpointer and an instant model?

    PYTHONPATH=tests python -m benchmarks.overhead [sqlite|postgresql] [--jobs N]

Both sides build their agent for each job, read the same files, and take turns, so that other load falls on both.
The aim is held against processor time, which other load changes least.
"""

import argparse
import asyncio
import logging
import os
import statistics
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import psutil
import structlog
from deepagents import create_deep_agent
from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend
from langchain.agents.middleware import TodoListMiddleware
from langchain_openai import ChatOpenAI
from sqlalchemy import event

from memcurator.agents.runner.checkpoints import Checkpoints
from memcurator.daemon.actions import jobs
from memcurator.daemon.service.worker import Worker
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import add_agent
from memcurator.storage.conversations import threads
from memcurator.storage.database.connection import Database
from memcurator.storage.runs import agent_runs
from support import workload
from support.cluster import Cluster
from support.hand import Hand
from support.model import call

MOST = 1.3
_WARM = 3


def ours(hand, worker, agent):
    with hand.db.transaction() as session:
        agent_runs.submit(session, agent, agent_runs.RunRequest("Go."), by="the benchmark")
    (ticket,) = hand.line()
    worker.work(ticket)


def bare(db, agent, model):
    with db.transaction() as session:
        thread = threads.thread(session, agent, None, None).id
    files = CompositeBackend(StateBackend(), {"/memory/": FilesystemBackend(agent.folder, virtual_mode=True)})
    built = create_deep_agent(
        ChatOpenAI(model="scripted", base_url=model.url, api_key="none"),
        backend=files,
        memory=["/memory/AGENTS.md"],
        skills=["/memory/skills/"],
        middleware=[TodoListMiddleware()],
        checkpointer=Checkpoints(db),
    )
    config = {"configurable": {"thread_id": str(thread)}}
    assert asyncio.run(built.ainvoke({"messages": "Go."}, config, durability="sync"))["messages"][-1].text == "Done."


class Cost(NamedTuple):
    clock_ms: float
    processor_ms: float
    """Of this process and of the database's."""
    transactions: float
    statements: float


class Gauge:
    """Measures a piece of work."""

    def __init__(self, db, server):
        self.server = server
        self.transactions, self.statements = [], []
        event.listen(db.engine, "begin", lambda _: self.transactions.append(None))
        event.listen(db.engine, "before_cursor_execute", lambda _, __, sql, *___: self.statements.append(sql))

    def cost(self, work, *given):
        self.transactions.clear()
        self.statements.clear()
        clock, server, own = time.perf_counter(), self._server_seconds(), time.process_time()
        work(*given)
        own, clock = time.process_time() - own, time.perf_counter() - clock
        in_server = sum(seconds - server.get(pid, 0) for pid, seconds in self._server_seconds().items())
        return Cost(1000 * clock, 1000 * (own + in_server), len(self.transactions), len(self.statements))

    def _server_seconds(self):
        """The processor time of each of PostgreSQL's processes."""
        found = {}
        for process in self.server.children() if self.server else ():
            with suppress(OSError):
                found[process.pid] = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e9
        return found


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("database", nargs="?", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--jobs", type=int, default=30)
    given, missed = parser.parse_args(), False
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    with ExitStack() as held:
        root = Path(held.enter_context(tempfile.TemporaryDirectory()))
        url, server = f"sqlite:///{root}/trial.db", None
        if given.database == "postgresql":
            cluster = held.enter_context(Cluster())
            url, server = cluster.url, psutil.Process(int((cluster.data / "postmaster.pid").read_text().split()[0]))
        model = held.enter_context(workload.scratch(root, url))
        os.environ["MEMCURATOR_REQUESTS_PER_MINUTE"] = "100000"
        (root / "agent" / "skills").mkdir(parents=True)
        (root / "agent" / "AGENTS.md").write_text("".join(f"- Keep to rule {number}.\n" for number in range(40)))
        db = held.enter_context(Database(url))
        hand, agent = Hand(db), add_agent(db, root / "agent", "trial")
        worker = Worker(Settings.load(), db, hand.host)
        gauge = Gauge(db, server)
        for calls in (0, 5):
            model.acts(*[call("read_file", file_path="/memory/AGENTS.md")] * calls, "Done.")
            model.script["other"] = lambda asked: model.script["run"](asked)
            pairs = []
            for _ in range(_WARM + given.jobs):
                pairs.append((gauge.cost(ours, hand, worker, agent), gauge.cost(bare, db, agent, model)))
                (job,) = jobs.listed(db, agent, (), limit=1)
                assert (job.status, job.run.reply, job.run.tool_calls) == ("done", "Done.", calls)
            with_us, without = map(median, zip(*pairs[_WARM:], strict=True))
            print(f"{calls} tool calls")
            for name, one, other in zip(Cost._fields, with_us, without, strict=True):
                print(f"  {name}: {one:.0f}, bare {other:.0f}, {one / other:.2f}×")
            missed |= with_us.processor_ms > MOST * without.processor_ms
    raise SystemExit("MISSED" if missed else 0)


if __name__ == "__main__":
    main()
