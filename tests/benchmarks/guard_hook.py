"""How much longer the guards' hook takes than a bare start of Python.

PYTHONPATH=tests python -m benchmarks.guard_hook
"""

import json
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
        for _ in range(ROUNDS):  # In turn, so that other load on the machine falls on all alike.
            for name, (command, given) in cases.items():
                started = time.perf_counter()
                done = subprocess.run(command, input=given, capture_output=True, check=True)
                times[name].append((time.perf_counter() - started) * 1000)
                assert bool(done.stdout) == name.endswith("refused")
    bare = statistics.median(times["bare Python"])
    for name, taken in times.items():
        median = statistics.median(taken)
        print(f"{name:20} median {median:5.1f} ms ({median - bare:+5.1f}), fastest {min(taken):5.1f} ms")


if __name__ == "__main__":
    main()
