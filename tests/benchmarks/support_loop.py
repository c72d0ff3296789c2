"""Drives `examples/support` from feedback to approval: `PYTHONPATH=tests python -m benchmarks.support_loop`.

PostgreSQL, the two daemons and the MCP server are real. The users and the model are simulated, and so is the effect of
the change: it shows that the parts work together, and nothing about a real model.
"""

import os
import random
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

from support.cluster import Cluster
from support.daemon import Daemon, until
from support.model import Model, call, operation, teaching
from support.project import ROOT, memcurator
from support.proxies import free_port

EXAMPLE = ROOT / "examples" / "support"
API = "/api/agents/support"
USERS = [f"user-{number}" for number in range(200)]
CORRECTION = "You did not say when the money arrives."
RULE = "When you refund an order, say when the money arrives."
GOOD_IF_TOLD = 0.9
GOOD_IF_NOT = 0.5


def script(model):
    """Have the model refund each order, and say when the money arrives only if its memory asks for that."""

    def reply(asked):
        result = asked.said("tool")[-1]
        refunded, _, when = (result if isinstance(result, str) else result[0]["text"]).partition(". ")
        return f"{refunded}. {when}" if RULE in asked.system else f"{refunded}."

    model.acts(call("find_order"), call("refund"), reply)
    model.teaches(teaching(CORRECTION, RULE, "correction"))
    model.plans(lambda asked: [operation("add", RULE, lessons=[1], reason="A supervisor corrected this.")])


def run(*arguments, code=0):
    """Run a command, and print it with its output."""
    result = memcurator(*arguments)
    print(f"$ memcurator {shlex.join(map(str, arguments))}\n{result.out}{result.err}", flush=True)
    assert result.code == code


def day(daemons, users, chance):
    """Have each user ask for a refund and rate the reply, through the daemons in turn. Returns the jobs."""
    clients = cycle(daemon.http for daemon in daemons)
    text = "My teapot arrived broken."
    queued = [next(clients).post(f"{API}/jobs", json={"text": text, "user": user}).json() for user in users]
    while next(clients).get(f"{API}/jobs", params={"status": ["queued", "running"], "limit": 1}).json()["items"]:
        time.sleep(5)
    jobs = [next(clients).get(f"{API}/jobs/{job['id']}").json() for job in queued]
    for job in jobs:
        assert job["status"] == "done", job["failure"]
        is_good = chance() < (GOOD_IF_TOLD if "five days" in job["run"]["reply"] else GOOD_IF_NOT)
        given = {"user": job["run"]["user"], "score": int(is_good)}
        next(clients).post(f"{API}/jobs/{job['id']}/feedback", json=given).raise_for_status()
    return jobs


def loop(daemons):
    """Go from feedback to approval, and return every job."""
    chance = random.Random(0).random
    agent = ("--agent", "support")
    jobs = day(daemons, USERS[:30], chance)
    run("jobs", "feedback", 1, "--score", "bad", "--comment", CORRECTION)
    run("scenarios", "add", 1, "--calls", "refund", "--says", "five days")
    run("curate", *agent)
    run("check", *agent, code=1)
    run("check", *agent, "--proposal", 1)
    run("proposals", "try", 1, "--share", 50, *agent)
    jobs += day(daemons, USERS, chance)
    run("proposals", "show", 1, *agent)
    run("proposals", "approve", 1, *agent)
    jobs += day(daemons, USERS[-30:], chance)
    run("report", *agent)
    return jobs


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main():
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = Model()
        stack.callback(model.close)
        script(model)
        port = free_port()
        for name in [name for name in os.environ if name.startswith(("MEMCURATOR_", "OPENAI_"))]:
            del os.environ[name]
        os.environ |= {
            "HOME": str(root),
            "MEMCURATOR_HOME": str(root / "state"),
            "MEMCURATOR_DATABASE_URL": stack.enter_context(Cluster()).url,
            "MEMCURATOR_MODEL": "scripted",
            "MEMCURATOR_REPLAY": "false",
            "MEMCURATOR_REQUESTS_PER_MINUTE": "100000",
            "MEMCURATOR_DAILY_TOKENS": "100000000",
            "OPENAI_BASE_URL": model.url,
            "ORDERS_URL": f"http://127.0.0.1:{port}/mcp",
        }
        refunds = stack.enter_context((root / "refunds").open("w"))
        server = stack.enter_context(
            subprocess.Popen([sys.executable, EXAMPLE / "server.py", str(port)], stdout=refunds)
        )
        stack.callback(server.terminate)
        until(lambda: is_listening(port))
        run("agents", "add", "support", EXAMPLE, "--hosted")
        daemons = []
        for number in range(2):
            daemons.append(Daemon(root / f"daemon-{number}.log"))
            stack.callback(daemons[-1].kill)
        for daemon in daemons:
            # A daemon closes an idle connection after five seconds, perhaps just as a poll uses it again.
            daemon.ready().http.headers["Connection"] = "close"
        try:
            jobs = loop(daemons)
        except Exception:
            for daemon in daemons:
                print(f"Exit code {daemon.process.poll()}. Its log ends:\n{daemon.log.read_text()[-3000:]}")
            raise
        print(f"{len(jobs)} jobs of {len({job['run']['user'] for job in jobs})} users")
        print("by daemon:", *Counter(job["host"] for job in jobs).values())
        print("refunds that the server got:", (root / "refunds").read_text().count("Refunded"))


if __name__ == "__main__":
    main()
