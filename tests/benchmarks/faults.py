"""Do three daemons keep their promises while they are killed and frozen, and the model and the database fail?

    PYTHONPATH=tests python -m benchmarks.faults [--seed N] [--keep DIR]

The seed fixes the order of the faults and their lengths, but not what a daemon is doing when one strikes.
"""

import argparse
import itertools
import json
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psycopg

from benchmarks import fault_evidence
from benchmarks.fault_evidence import Act, Fault
from support import workload
from support.cluster import Cluster
from support.daemon import TOKEN, Daemon
from support.model import HANG, error

TAKEN_OVER_WITHIN_S = 60
_DAEMONS = 3
_PATIENCE_S = 300


@dataclass(frozen=True)
class Size:
    jobs: int
    agents: int
    seconds: float
    """The jobs are spread over this time, and faults strike until the last is queued."""
    opening: tuple[str, ...]
    """The first faults. An empty one, and all later ones, are drawn from `then`."""
    then: tuple[str, ...]
    heartbeat_s: float = 5
    """The length of a freeze is a multiple of this."""


FULL = Size(500, 50, 300, ("kill", "long freeze", *[""] * 10, "restart"), ("kill", "kill", "freeze", "long freeze"))
SHORT = Size(40, 8, 25, ("long freeze", "kill", "restart"), ("freeze",), heartbeat_s=2)


class Trial:
    def __init__(self, root, cluster, model, size, seed):
        self.root, self.cluster, self.model, self.size, self.seed = root, cluster, model, size, seed
        self.daemons, self.slots = [], []
        """All that were ever started, and the three of now."""
        self.faults, self.requests, self.taught, self.job_ids = [], [], [], set()
        self.frozen, self.injected, self.outages = {}, Counter(), {}
        self.dice = random.Random(f"model {seed}")
        self.http = httpx.Client(timeout=5)
        model.before = self._misbehave

    def run(self):
        self.agents = workload.add_agents(self.cluster.url, self.root, self.size.agents, schedule=None)
        self.query(fault_evidence.AUDIT)
        self.slots = [self._start() for _ in range(_DAEMONS)]
        for daemon in self.slots:
            daemon.ready()
        feeding = threading.Thread(target=self._feed, daemon=True)
        feeding.start()
        self._strike(feeding.is_alive)
        self._wait(lambda: not self.frozen and not self._unfinished(), _PATIENCE_S)
        # A job that the model made fail leaves its conversation to the agent's next job. Some agents have none.
        self.model.before = self._note
        again = self.query(
            "SELECT name FROM jobs JOIN agents ON agents.id = agent_id"
            " WHERE status = 'failed' AND jobs.id IN (SELECT max(id) FROM jobs GROUP BY agent_id)"
        )
        for (agent,) in again:
            self._post("curations", agent, f"again-{agent}")
        self._wait(lambda: not self._unfinished(), _PATIENCE_S)
        self._wait(lambda: not any(map(fault_evidence.is_working, self.slots)), 30)
        self.curated_again = len(again)

    def close(self):
        self.http.close()
        for daemon in self.daemons:
            daemon.kill()

    def query(self, sql):
        deadline = time.monotonic() + _PATIENCE_S
        while True:
            try:
                with psycopg.connect(self.cluster.url, autocommit=True) as connection:
                    cursor = connection.execute(sql)
                    return cursor.fetchall() if cursor.description else None
            except psycopg.OperationalError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)

    def _start(self):
        number = len(self.daemons)
        daemon = Daemon(
            self.root / f"daemon-{number}.log",
            installed=self.size == FULL,
            HOME=str(self.root / "home"),
            MEMCURATOR_HOME=str(self.root / f"state-{number}"),
            MEMCURATOR_HEARTBEAT_SECONDS=str(self.size.heartbeat_s),
            MEMCURATOR_MODEL_TIMEOUT="4",
            MEMCURATOR_RETRY_SECONDS="1",
            OPENAI_API_KEY=f"key-{number}",  # So the model knows who asks.
        )
        self.daemons.append(daemon)
        return daemon

    def _note(self, asked):
        agent = (found := workload.AGENT.search(asked.text)) and found[0]
        self.requests.append(Act("request", agent, int(asked.headers["Authorization"].split("-")[1]), time.time()))

    def _misbehave(self, asked):
        self._note(asked)
        agent, roll = workload.AGENT.search(asked.text)[0], self.dice.random()
        time.sleep(self.dice.uniform(0.05, 0.6))
        if roll < 0.005:  # Longer than the client's own retries, so that the job goes back to the queue.
            self.outages[agent] = time.monotonic() + 6
        for name, applies, answer in (
            ("outage", time.monotonic() < self.outages.get(agent, 0), error(503, "Away.")),
            ("hang", roll < 0.02, HANG),
            ("500", roll < 0.06, error(500, "Oops.")),
            ("401", roll < 0.065, error(401, "Who?")),
        ):
            if applies:
                self.injected[name] += 1
                return answer
        return None

    def _feed(self):
        """Half of the posts go to an agent whose curation is running, where there is one."""
        dice, began = random.Random(f"posts {self.seed}"), time.monotonic()
        while len(self.job_ids) < self.size.jobs and time.monotonic() < began + self.size.seconds + _PATIENCE_S:
            due = began + self.size.seconds * len(self.job_ids) / self.size.jobs
            time.sleep(max(due - time.monotonic(), 0.05))
            unfinished = self._unfinished()
            free = [agent for agent in self.agents if (agent, "queued") not in unfinished]
            running = [agent for agent in free if (agent, "running") in unfinished]
            if free:
                agent = dice.choice(running if running and dice.random() < 0.5 else free)
                self.taught.append(text := workload.rule(agent, len(self.taught)))
                posted = self._post("conversations", agent, f"post-{len(self.taught)}", workload.conversation(text))
                self.job_ids.add(int(posted["job"]["id"]))

    def _post(self, route, agent, key, body=None):
        """As a client behind a load balancer would: to any daemon, and with the same key until one answers."""
        headers = {"Authorization": f"Bearer {TOKEN}", "Idempotency-Key": key}
        deadline = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline:
            for daemon in random.sample(awake := self._awake(), len(awake)):
                url = f"{daemon.events('started')[0]['address']}/api/agents/{agent}/{route}"
                with suppress(httpx.TransportError):
                    reply = self.http.post(url, json=body, headers=headers)
                    if reply.status_code != 503:
                        return reply.raise_for_status().json()
            time.sleep(0.2)
        raise TimeoutError(f"No daemon took {key}.")

    def _strike(self, goes_on):
        dice = random.Random(f"faults {self.seed}")
        for place in itertools.count():
            is_opening = place < len(self.size.opening)
            kind = (is_opening and self.size.opening[place]) or dice.choice(self.size.then)
            pause, share, slot = dice.uniform(2, 2 + self.size.seconds / 25), dice.random(), dice.random()
            self._wait(lambda: False, pause)
            if kind != "restart":  # One daemon is always left to take over.
                self._wait(lambda: len(self._awake()) > 1, _PATIENCE_S)
            if not is_opening and not goes_on():
                return
            self._wait(lambda: any(map(fault_evidence.is_working, self._awake())), 5)
            awake = self._awake()
            victims = [daemon for daemon in awake if fault_evidence.is_working(daemon)] or awake
            self._inflict(kind, victims and victims[int(slot * len(victims))], share)

    def _inflict(self, kind, daemon, share):
        if kind == "restart":
            self.faults.append(Fault(kind, None, time.time()))
            self.cluster.crash()
            self._wait(lambda: False, 3 + 4 * share)
            self.cluster.start()
            self.faults[-1].until = time.time()
            return
        daemon.process.send_signal(signal.SIGKILL if kind == "kill" else signal.SIGSTOP)
        self.faults.append(fault := Fault(kind, self.daemons.index(daemon), time.time()))
        if kind == "kill":
            daemon.process.wait()
            self.slots[self.slots.index(daemon)] = self._start()
        else:
            beats = 0.2 + 3.8 * share if kind == "freeze" else 9 + 4 * share
            self.frozen[daemon] = fault, time.time() + beats * self.size.heartbeat_s

    def _wait(self, holds, most):
        """Meanwhile, wake those whose time has come, and start again any that has ended, as systemd would."""
        deadline = time.monotonic() + most
        while not holds() and time.monotonic() < deadline:
            time.sleep(0.1)
            for daemon, (fault, until) in list(self.frozen.items()):
                if time.time() >= until:
                    fault.until = time.time()
                    daemon.process.send_signal(signal.SIGCONT)
                    del self.frozen[daemon]
            for slot, daemon in enumerate(self.slots):
                if daemon.process.poll() is not None:
                    self.faults.append(Fault("exit", self.daemons.index(daemon), time.time()))
                    self.slots[slot] = self._start()

    def _awake(self):
        return [daemon for daemon in self.slots if daemon not in self.frozen and daemon.events("started")]

    def _unfinished(self):
        joined = "jobs JOIN agents ON agents.id = agent_id"
        return set(self.query(f"SELECT name, status FROM {joined} WHERE status IN ('queued', 'running')"))


def run(root, size, seed):
    """The figures, and the promises that were broken. How long a takeover took is only among the figures."""
    began = time.monotonic()
    with Cluster() as cluster, workload.scratch(root, cluster.url) as model:
        trial = Trial(root, cluster, model, size, seed)
        try:
            trial.run()
            figures, broken = fault_evidence.judge(trial)
        finally:
            trial.close()
            (root / "faults.json").write_text(json.dumps([vars(fault) for fault in trial.faults], indent=1))
            (root / "postgresql.log").write_bytes((cluster.data / "log").read_bytes())
    return {"seed": seed, "seconds": round(time.monotonic() - began), **figures}, broken


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--short", action="store_true", help="the size that the tests run")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the logs in this new folder")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        figures, broken = run((given.keep or Path(temporary)).resolve(), SHORT if given.short else FULL, given.seed)
    if figures["slowest takeover"] > TAKEN_OVER_WITHIN_S:
        broken.append(f"A takeover took {figures['slowest takeover']} s.")
    print(*(f"{name}: {value}" for name, value in figures.items()), *(f"BROKEN {it}" for it in broken), sep="\n")
    raise SystemExit(bool(broken))


if __name__ == "__main__":
    main()
