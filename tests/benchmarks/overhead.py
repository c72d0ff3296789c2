"""What does a job cost beside a bare `create_deep_agent` with the same checkpointer and an instant model?

    PYTHONPATH=tests python -m benchmarks.overhead [sqlite|postgresql] [--jobs N]

Both sides build their agent for each job, read the same files, and take turns, so that other load falls on both.
"""

import argparse
import asyncio
import logging
import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import structlog
from deepagents import create_deep_agent
from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend
from langchain.agents.middleware import TodoListMiddleware
from langchain_openai import ChatOpenAI

from memcurator.agents.runner.checkpoints import Checkpoints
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


def ours(hand, agent):
    with hand.db.transaction() as session:
        agent_runs.submit(session, agent, agent_runs.RunRequest("Go."), by="the benchmark")
    assert hand.work().run.reply == "Done."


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


def seconds(work, *given):
    began = time.perf_counter()
    work(*given)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("database", nargs="?", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--jobs", type=int, default=30)
    given, missed = parser.parse_args(), False
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    with ExitStack() as held:
        root = Path(held.enter_context(tempfile.TemporaryDirectory()))
        url = held.enter_context(Cluster()).url if given.database == "postgresql" else f"sqlite:///{root}/trial.db"
        model = held.enter_context(workload.scratch(root, url))
        os.environ["MEMCURATOR_REQUESTS_PER_MINUTE"] = "100000"
        (root / "agent" / "skills").mkdir(parents=True)
        (root / "agent" / "AGENTS.md").write_text("".join(f"- Keep to rule {number}.\n" for number in range(40)))
        db = held.enter_context(Database(url))
        hand, agent = Hand(db), add_agent(db, root / "agent", "trial")
        for calls in (0, 5):
            model.acts(*[call("read_file", file_path="/memory/AGENTS.md")] * calls, "Done.")
            model.script["other"] = lambda asked: model.script["run"](asked)
            pairs = [(seconds(ours, hand, agent), seconds(bare, db, agent, model)) for _ in range(_WARM + given.jobs)]
            with_us, without = (1000 * statistics.median(side) for side in zip(*pairs[_WARM:], strict=True))
            print(f"{calls} tool calls: {with_us:.0f} ms, bare {without:.0f} ms, {with_us / without:.2f}×")
            missed |= with_us > MOST * without
    raise SystemExit("MISSED" if missed else 0)


if __name__ == "__main__":
    main()
