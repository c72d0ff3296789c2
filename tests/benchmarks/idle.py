"""What does the daemon cost at rest, does it grow with work, and how fast is it beside bare DBOS?

    PYTHONPATH=tests python -m benchmarks.idle [sqlite|postgresql] [--jobs N]

CPU is the process's own time, so that other load on the machine matters little. Jobs per second do depend on it.
"""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path

import psutil
from sqlalchemy import func, select

from memcurator.storage.agents import all_agents
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import UNFINISHED, Job, Proposal
from memcurator.storage.queue import jobs
from support import workload
from support.cluster import Cluster
from support.daemon import Daemon

AGENTS = 100
MOST_CPU_PERCENT, MOST_MB = 2.5, 250
MOST_GROWTH_MB = 5
"""Per 1,000 jobs, once the first 200 have loaded the libraries and filled their caches. The allocator's own noise."""
_WARM_ROUNDS = 2
_WORKERS = 4


class Trial:
    def __init__(self, db, daemon):
        self.db, self.daemon, self.process = db, daemon, psutil.Process(daemon.process.pid)
        self.agents, self.taught, self.missed = all_agents(db), 0, []

    def cpu(self):
        return sum(self.process.cpu_times()[:4])

    def megabytes(self):
        return self.process.memory_info().rss / 1e6

    def rest(self, when):
        """A whole minute, so that it holds the tasks that run once in each."""
        time.sleep(5)
        before, began = self.cpu(), time.monotonic()
        time.sleep(60)
        percent, size = 100 * (self.cpu() - before) / (time.monotonic() - began), self.megabytes()
        print(f"idle {when}: {percent:.2f}% of a core, {size:.0f} MB")
        self.missed += [f"CPU {when}"] * (percent >= MOST_CPU_PERCENT) + [f"memory {when}"] * (size >= MOST_MB)

    def teach(self):
        for agent in self.agents:
            self.taught += 1
            body = workload.conversation(workload.rule(agent.name, self.taught))
            while (reply := self.daemon.http.post(f"/api/agents/{agent.name}/conversations", json=body)).is_error:
                assert reply.status_code == 429, reply.text
                time.sleep(int(reply.headers["Retry-After"]))

    def ask(self):
        with self.db.transaction() as session:
            for agent in self.agents:
                jobs.request_curation(session, agent, "request")

    def rounds(self, count, queue, what):
        """Each gives every agent one job, and waits for them all. Returns the memory after each."""
        sizes, before, began = [], self.cpu(), time.monotonic()
        for _ in range(count):
            queue()
            while self.count(Job, Job.status.in_(UNFINISHED)):
                assert self.daemon.process.poll() is None, "The daemon has ended."
                time.sleep(0.2)
            sizes.append(self.megabytes())
            held = f"{self.process.num_threads()} threads, {self.process.num_fds()} open files"
            print(f"  after {len(sizes) * AGENTS}: {sizes[-1]:.1f} MB, {held}")
        _print_speed(what, count * AGENTS, time.monotonic() - began, self.cpu() - before)
        return sizes

    def count(self, table, *where):
        with self.db.transaction() as session:
            return session.scalar(select(func.count()).select_from(table).where(*where))

    def run(self, count):
        self.rest("after the start")
        sizes = self.rounds(_WARM_ROUNDS + count // AGENTS, self.teach, "curations that propose a rule")
        warm = sizes[_WARM_ROUNDS - 1 :]
        growth = statistics.linear_regression(range(len(warm)), warm).slope * 1000 / AGENTS
        print(f"growth: {growth:.1f} MB per 1,000 jobs")
        self.missed += ["growth"] * (growth >= MOST_GROWTH_MB)
        self.rounds(3, self.ask, "curations with nothing new")
        self.rest("after the jobs")
        assert (self.count(Job, Job.status != "done"), self.count(Proposal)) == (0, self.taught)


def bare_dbos(url, count):
    """Empty workflows, with as many workers. Returns the seconds, and those of CPU."""
    from dbos import DBOS

    DBOS(config={"name": "bare", "system_database_url": url, "log_level": "ERROR"})

    @DBOS.workflow()
    def nothing():
        pass

    DBOS.launch()
    queue = DBOS.register_queue("bare", worker_concurrency=_WORKERS, polling_interval_sec=0.01)
    began, before = time.monotonic(), time.process_time()
    for handle in [queue.enqueue(nothing) for _ in range(count)]:
        handle.get_result(polling_interval_sec=0.2)
    spent = time.monotonic() - began, time.process_time() - before
    DBOS.destroy()
    return spent


def _print_speed(what, count, seconds, cpu):
    print(f"{what}: {count / seconds:.1f} jobs a second, {1000 * cpu / count:.0f} ms of CPU each")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("database", nargs="?", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--jobs", type=int, default=1000)
    given = parser.parse_args()
    with ExitStack() as held:
        root = Path(held.enter_context(tempfile.TemporaryDirectory()))
        url, bare_url = (
            held.enter_context(Cluster()).url if given.database == "postgresql" else f"sqlite:///{root}/{name}.db"
            for name in ("memcurator", "bare")
        )
        held.enter_context(workload.scratch(root, url))
        # A schedule is looked at every minute. This one does not come due during the trial.
        workload.add_agents(url, root, AGENTS, schedule=f"0 {(time.gmtime().tm_hour + 12) % 24} * * *", timezone="UTC")
        daemon = Daemon(root / "daemon.log", installed=True, MEMCURATOR_WORKERS=str(_WORKERS))
        held.callback(daemon.kill)
        trial = Trial(held.enter_context(Database(url)), daemon.ready())
        trial.run(given.jobs)
        daemon.stop()
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:
            _print_speed("bare DBOS", given.jobs, *apart.submit(bare_dbos, bare_url, given.jobs).result())
    raise SystemExit(f"MISSED: {', '.join(trial.missed)}" if trial.missed else 0)


if __name__ == "__main__":
    main()
