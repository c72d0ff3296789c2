"""How much longer the guards' hook takes than a bare start of Python.

Run it with the Python of an ordinary install. An editable one loads much of the standard library at every start,
which hides half of the difference.

uv venv /tmp/plain && uv pip install --python /tmp/plain --no-deps --compile-bytecode .
PYTHONPATH=tests /tmp/plain/bin/python -m benchmarks.guard_hook
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from memcurator.daemon.harnesses.programs import program
from memcurator.storage.memory.guards import FOLDER, Guard

ROUNDS = 100
GUARDS = 21
LINE = "cd web && CI=1 npm run build 2>&1 | tail -20 > build.log && git add -A && git commit -m 'Build it'"


def write_guards(project):
    (project / FOLDER).mkdir(parents=True)
    for n in range(GUARDS // 3):
        for guard in (
            Guard(f"refuse-{n}", "refuse", "No.", (f"npm run deploy{n}*", f"git push --force{n}")),
            Guard(f"protect-{n}", "protect", "No.", paths=(f"gen{n}/", f"*.lock{n}")),
            Guard(f"require-{n}", "require", "No.", (f"make lint{n}",), (f"*.py{n}",), before="commit"),
        ):
            (project / guard.path).write_text(guard.text())


def event(cwd, command):
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    return json.dumps({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(cwd), **call}).encode()


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        project = root / "project"
        write_guards(project)
        hook = [program("memcurator-hook"), "guard", root / "state"]
        cases = {
            "bare Python": ([sys.executable, "-c", "pass"], b""),
            "no guards": (hook, event(root, LINE)),
            f"{GUARDS} guards, passed": (hook, event(project, LINE)),
            f"{GUARDS} guards, refused": (hook, event(project, f"{LINE} && npm run deploy0")),
        }
        times = {name: [] for name in cases}
        cpu_times = {name: [] for name in cases}
        for _ in range(ROUNDS):  # In turn, so that other load on the machine falls on all alike.
            for name, (command, given) in cases.items():
                started, cpu_before = time.perf_counter(), children_cpu_s()
                done = subprocess.run(command, input=given, capture_output=True, check=True)
                times[name].append((time.perf_counter() - started) * 1000)
                cpu_times[name].append((children_cpu_s() - cpu_before) * 1000)
                assert bool(done.stdout) == name.endswith("refused")
    for title, summarize, taken in (
        ("median CPU time", statistics.median, cpu_times),
        ("median time", statistics.median, times),
        ("fastest time", min, times),
    ):
        print(title)
        bare = summarize(taken["bare Python"])
        for name in cases:
            print(f"  {name:20} {summarize(taken[name]):5.1f} ms ({summarize(taken[name]) - bare:+5.1f})")


if __name__ == "__main__":
    main()
