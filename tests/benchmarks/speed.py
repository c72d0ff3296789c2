"""Speed and memory, each beside its yardstick in the same run. Needs the public samples.

PYTHONPATH=tests python -m benchmarks.speed [reading|quiet|scaling]... [--megabytes N]
"""

import argparse
import json
import os
import re
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

from memcurator.agents.collect.files import collect
from memcurator.agents.curator.run import CollectContext, Report, Request
from memcurator.daemon.service import footprint
from memcurator.storage.agents import add_agent
from memcurator.storage.database.connection import Database
from support import workload
from support.project import SAMPLES, Project, claude, memcurator, write_lines


def seconds(work, *given, times=1, clock=time.perf_counter):
    """The best of some tries."""
    spent = []
    for _ in range(times):
        began = clock()
        work(*given)
        spent.append(clock() - began)
    return min(spent)


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        variables = {"PATH": os.environ["PATH"], "HOME": str(root), "MEMCURATOR_HOME": str(root / "state")}
        with mock.patch.dict(os.environ, variables, clear=True):
            yield root, Project(root)


def run(*arguments):
    result = memcurator(*arguments)
    assert result.code == 0, result.err
    return result.out


def reading(megabytes):
    """Copies of the Claude Code and Codex samples, each under ids of its own."""
    samples = [path for kind in ("claude-code", "codex") for path in (SAMPLES / "transcripts" / kind).glob("*.jsonl")]
    if not samples:
        print(f"Reading was not measured: {SAMPLES} has no transcripts. See docs/benchmarks.md.")
        return
    with scratch() as (root, project):
        size = copy = 0
        while size < megabytes * 10**6:
            for path in samples:
                data = path.read_bytes().replace(b'Id":"', b'Id":"%d' % copy).replace(b'"id":"', b'"id":"%d' % copy)
                # With the same times, the copies would be forks of each other.
                data = re.sub(rb'(?<="timestamp":")\d{4}', b"%d" % (2024 - copy), data)
                size += (project.transcripts / f"{copy}-{path.name}").write_bytes(data)
            copy += 1
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:
            parsing = apart.submit(seconds, _parse, project.transcripts, times=2, clock=time.process_time).result()
            storing, peak, stored = apart.submit(_store, root, project).result()
    print(f"reading {size / 1e6:.0f} MB, {stored}: {storing:.1f} s, json.loads {parsing:.1f} s")
    yield "reading, as times json.loads", storing / parsing, 2
    yield "reading, peak MB", peak, 300


def _parse(folder):
    for path in folder.iterdir():
        with path.open("rb") as lines:
            for line in lines:
                json.loads(line)


def _store(root, project):
    with Database.in_file(root / "trial.db") as db:
        request = Request(sources=(project.transcripts,))
        context = CollectContext(db, add_agent(db, project.folder), request, Report(""), lambda *_: None)
        spent = seconds(collect, context, clock=time.process_time)
        with db.engine.connect() as connection:
            counts = connection.exec_driver_sql("SELECT count(*), sum(length) FROM conversations").one()
    return (
        spent,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000,
        "{:,} conversations, {:,} turns".format(*counts),
    )


def quiet(_):
    """A night over known transcripts. Start-up is the same night before there were any."""
    with scratch() as (root, project):
        logs = root / ".claude" / "projects" / "".join(c if c.isalnum() else "-" for c in str(project.folder))
        start_up = seconds(run, "curate", project.folder, times=10)
        for number in range(10_000):
            write_lines(logs / f"{number}.jsonl", [claude("Hello.", sessionId=str(number), cwd=str(project.folder))])
        run("curate", project.folder)
        with mock.patch("memcurator.storage.transcripts.reading.Records", side_effect=AssertionError("It was opened.")):
            assert "10,000 transcripts, with nothing new" in run("curate", project.folder)
            night = seconds(run, "curate", project.folder, times=10) - start_up
        listing = seconds(lambda: [entry.stat() for entry in os.scandir(logs)], times=10)
    print(f"a quiet night: {1000 * night:.0f} ms, listing {1000 * listing:.0f} ms")
    yield "a quiet night, as times listing", night / listing, 3


def _conversations(project, count):
    for number in range(count):
        project.talk(workload.rule("trial", number) if number % 10 == 0 else f"Look at ticket {number}.")
    return seconds(project.curate)


def _entries(project, count):
    project.write("".join(f"- {workload.rule('trial', number)}\n" for number in range(count)))
    project.talk("From now on, always answer in bullet points.")
    return seconds(project.curate, "--yes")


def _revisions(project, count):
    run("agents", "add", "trial", project.folder)
    for number in range(count):
        project.write("".join(f"- {workload.rule('trial', at)}\n" for at in range(number, number + 30)))
        run("proposals", "list", "--agent", "trial")
    footprint.release()  # A command starts with empty caches.
    return seconds(lambda: [run(*words, "--agent", "trial") for words in (["history"], ["blame", "AGENTS.md"])])


def _agents(project, count):
    def night():
        for number in range(count):
            (folder := project.folder / str(number)).mkdir()
            run("curate", folder, "--from", project.transcripts)
        run("agents", "list")

    project.talk("From now on, always answer in bullet points.")
    return seconds(night)


def scaling(_):
    for trial, few in ((_conversations, 200), (_entries, 300), (_revisions, 100), (_agents, 20)):
        spent = []
        for count in (2, few, 10 * few):  # The first only warms up.
            with scratch() as (_, project):
                spent.append(trial(project, count))
        print(f"{few} {trial.__name__[1:]}: {spent[1]:.2f} s, {10 * few}: {spent[2]:.2f} s")
        yield f"ten times the {trial.__name__[1:]}", spent[2] / spent[1], 12


def main():
    trials = {trial.__name__: trial for trial in (reading, quiet, scaling)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("trials", nargs="*", default=list(trials))
    parser.add_argument("--megabytes", type=int, default=500)
    given = parser.parse_args()
    results = [result for name in given.trials for result in trials[name](given.megabytes)]
    for what, figure, most in results:
        print(f"{what}: {figure:.1f} (at most {most}){' MISSED' * (figure > most)}")
    raise SystemExit(any(figure > most for _, figure, most in results))


if __name__ == "__main__":
    main()
