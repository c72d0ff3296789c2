"""The real programs that operators put in front of the database and the daemon. Each runs for one test."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import make_url

from support.daemon import until


@contextmanager
def pgbouncer(database):
    """Pool transactions in front of a database, and give the pool's URL. Its sessions take turns."""
    url = make_url(database)
    server = {"host": url.host, "port": url.port, "user": url.username, "password": url.password, **url.query}
    # Not under the test's folder, which the pooler's user may not enter, and whose path may not fit a socket.
    with tempfile.TemporaryDirectory(prefix="memcurator-pool.", dir="/tmp") as folder:
        config = Path(folder, "pgbouncer.ini")
        config.write_text(
            f"[databases]\n* = {' '.join(f'{key}={value}' for key, value in server.items() if value)}\n"
            f"[pgbouncer]\nunix_socket_dir = {folder}\nauth_type = any\n"
            "pool_mode = transaction\nserver_round_robin = 1\n"
        )
        user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if user:
            shutil.chown(folder, user)
        with _running("pgbouncer", "-q", config, ready=Path(folder, ".s.PGSQL.6432"), user=user):
            yield f"postgresql://{url.username}@/{url.database}?host={folder}&port=6432"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def nginx(folder, port, address):
    """Serve `address` over TLS. Like any nginx that is not told to, it passes on neither the name nor the scheme."""
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out cert"
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    temporary = " ".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"""daemon off; master_process off; pid pid; events {{}}
        http {{ access_log off; {temporary} server {{
            listen 127.0.0.1:{port} ssl; ssl_certificate cert; ssl_certificate_key key;
            location / {{ proxy_pass {address}; }}
        }} }}"""
    )
    with _running("nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr", ready=folder / "pid"):
        yield


@contextmanager
def _running(name, *arguments, ready, **options):
    """Run a program, from when it has made the file `ready`."""
    program = shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"no {name} on PATH")
    with subprocess.Popen([program, *arguments], **options) as process:
        try:
            until(lambda: ready.exists() or process.poll() is not None)
            assert process.poll() is None
            yield
        finally:
            process.terminate()
