"""Processor time and peak memory of some work, at its usual size and at ten times that.

PYTHONPATH=tests python -m benchmarks.growth [ROW]... [--scale FRACTION]

To add a row, write a function under `@row`. It fills a scratch project for a size, and returns the work to measure.
"""

import argparse
import hashlib
import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from multiprocessing import get_context

from benchmarks.speed import run, scratch
from memcurator.storage.base.redaction import redact
from support import workload
from support.project import claude

MOST_TIMES = 12
MOST_MEGABYTES = 300
ROWS = {}


def row(usual, unit):
    """Make a function a row of the table, with its usual size and what that counts."""

    def add(prepare):
        ROWS[prepare.__name__] = (prepare, usual, unit)
        return prepare

    return add


@row(280, "KB")
def git_log(project, kilobytes):
    """Redaction of a pasted `git log`, in which every tenth message leaks a key of its own."""
    commits = []
    for number in range(kilobytes * 1000 // 175):
        name = hashlib.sha256(str(number).encode()).hexdigest()
        message = f"Set API_KEY={name[40:]}" if number % 10 == 0 else f"Refresh the token of client {number}"
        header = "Author: A Developer <dev@example.com>\nDate:   Thu Jan 1 12:00:00 2026 +0000"
        commits.append(f"commit {name[:40]}\n{header}\n\n    {message}\n\n")
    text = "".join(commits)
    return lambda: redact(text)


@row(100, "lessons")
def lessons(project, count):
    """A first curation with the built-in engine, of conversations that each teach a rule of their own."""
    project.write("# Rules\n\n- Be brief.\n")
    for number in range(count):
        project.talk(workload.rule("trial", number))
    return lambda: run("curate", project.folder, "--from", project.transcripts)


@row(30, "proposals")
def approving(project, count):
    """`curate --yes` on proposals that are pending."""
    lessons(project, count)()
    return lambda: run("curate", project.folder, "--from", project.transcripts, "--yes")


@row(40, "KB")
def budget(project, kilobytes):
    """`--budget` of a quarter of the main file, which has sections of about 1 KB."""
    sections = (
        f"## Depot {depot}\n\n"
        + "".join(f"- Shelf {depot}-{shelf} holds {shelf * 7} crates of part {depot + shelf}.\n" for shelf in range(25))
        for depot in range(kilobytes)
    )
    project.write("# Depots\n\n" + "\n".join(sections))
    return lambda: run("curate", project.folder, "--from", project.transcripts, "--budget", kilobytes * 1000 // 16)


def exchange(number, prompt):
    """A prompt and its answer, with eight tool calls, as Claude Code writes them: about 33 KB and 18 turns."""
    contents = [("user", prompt)]
    for call in range(8 * number, 8 * number + 8):
        words = [hashlib.sha256(b"%d %d" % (call, part)).hexdigest()[:8] for part in range(12)]
        output = "".join(f"{line}: return handle(request, {words[line % 12]!r})\n" for line in range(80))
        use = {"type": "tool_use", "id": f"t{call}", "name": "Bash", "input": {"command": f"cat src/{words[0]}.py"}}
        result = {"type": "tool_result", "tool_use_id": f"t{call}", "content": output}
        contents += [("assistant", [use]), ("user", [result])]
    contents.append(("assistant", f"Ticket {number} is done. " * 10))
    at = datetime.fromtimestamp(1_700_000_000 + number, UTC).isoformat()
    records = (
        claude(content, kind, timestamp=at, uuid=f"u{place}", parentUuid=f"u{place - 1}")
        for place, (kind, content) in enumerate(contents, len(contents) * number)
    )
    return "".join(f"{json.dumps(record)}\n" for record in records)


def write_transcript(project, megabytes):
    """Write one long transcript that ends by teaching a rule. Returns its path and its number of exchanges."""
    path = project.transcripts / "long.jsonl"
    number = 0
    with path.open("w") as file:
        while file.tell() < megabytes * 10**6:
            file.write(exchange(number, f"Look at ticket {number}."))
            number += 1
        file.write(exchange(number, "Always sort imports."))
    return path, number + 1


@row(100, "MB")
def transcript(project, megabytes):
    """A first curation of one long transcript."""
    project.write("# Rules\n\n- Be brief.\n")
    write_transcript(project, megabytes)
    return project.propose


@row(10, "MB")
def resumed(project, megabytes):
    """A curation after that transcript has gained one exchange, with another rule. Its length should not matter."""
    path, count = write_transcript(project, megabytes)
    project.propose()
    with path.open("a") as file:
        file.write(exchange(count, "Never skip hooks."))
    return project.propose


def measure(name, size):
    """Return the processor seconds of a row's work, and the peak megabytes of this process, preparation included."""
    with scratch() as (_, project):  # Imports would flatter the ratio.
        ROWS[name][0](project, 1)()
    with scratch() as (_, project):
        work = ROWS[name][0](project, size)
        began = time.process_time()
        work()
        spent = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return spent, peak / (1e6 if sys.platform == "darwin" else 1e3)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("rows", nargs="*", default=list(ROWS), metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size, for a quick look")
    given = parser.parse_args()
    if unknown := set(given.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}")
    missed = False
    for name in given.rows:
        _, usual, unit = ROWS[name]
        size = max(1, round(usual * given.scale))
        # A process for each size, since a peak never falls.
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as apart:
            (small, small_peak), (large, large_peak) = apart.map(measure, [name, name], [size, 10 * size])
        is_missed = large > MOST_TIMES * small or max(small_peak, large_peak) > MOST_MEGABYTES
        missed |= is_missed
        print(
            f"{name}: {size:,} {unit} {small:.2f} s, {small_peak:.0f} MB; {10 * size:,} {unit} {large:.2f} s, "
            f"{large_peak:.0f} MB; {large / small:.1f} times{' MISSED' if is_missed else ''}",
            flush=True,
        )
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
