"""A throwaway PostgreSQL server, for trials that restart it or must have it to themselves."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path


def binaries():
    """Their folder, or None."""
    packaged = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    found = packaged[-1] if packaged else shutil.which("initdb")
    return found and Path(found).parent


class Cluster:
    """It listens only on a socket in its own folder."""

    def __enter__(self):
        if not binaries():
            raise SystemExit("There is no initdb in /usr/lib/postgresql or on PATH. Install PostgreSQL.")
        # Not under the trial's folder, which the server's user may not enter, and whose path may not fit a socket.
        self.data = Path(tempfile.mkdtemp(prefix="memcurator-pg.", dir="/tmp"))
        self.url = f"postgresql://postgres@/postgres?host={self.data}"
        self.user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if self.user:
            shutil.chown(self.data, self.user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.data / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.data)

    def start(self):
        options = f"-k {self.data} -c listen_addresses= -c fsync=off -c max_connections=200"
        self._run("pg_ctl", "-l", self.data / "log", "-w", "-o", options, "start")

    def crash(self):
        """Stop without a checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "-m", "immediate", "-w", "stop")

    def _run(self, program, *arguments):
        command = [binaries() / program, "-D", self.data, *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)
