"""Starts and stops the daemon: the queue, the periodic tasks, the heartbeat and the HTTP server."""

import re
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, timedelta
from importlib.metadata import version

import uvicorn
from apscheduler.schedulers.background import BackgroundScheduler
from systemd_watchdog.systemd_watchdog import WatchDog

from memcurator.daemon.actions import ended_sessions, trials
from memcurator.daemon.service import clock, footprint, heartbeat, schedule
from memcurator.daemon.service.notifier import Notifier
from memcurator.daemon.service.queue import Queue
from memcurator.daemon.service.worker import Worker
from memcurator.daemon.settings import Settings
from memcurator.daemon.telemetry import logs
from memcurator.daemon.telemetry.logs import log
from memcurator.daemon.telemetry.tracing import Tracing
from memcurator.daemon.web.app import create_app
from memcurator.storage.base.errors import Busy, CuratorError
from memcurator.storage.conversations import retention
from memcurator.storage.database.tables import now
from memcurator.storage.queue import dispatch, hosts, jobs

_GRACE_S = 5
_STOPPED_WITHIN_S = 8
_HUNG_AFTER_S = 120


def serve(settings: Settings, stop: threading.Event, on_ready: Callable[[str], None]) -> None:
    """Run the daemon until `stop` is set, and return within ten seconds of that.

    `on_ready` gets its address once it answers there. It may leave threads behind, so the caller must end the process.
    """
    _ = settings.endpoint()  # A wrong address should stop the start, and not each night's job.
    logs.configure()
    footprint.share_arenas()
    with ExitStack() as held:
        # Migrating may take long, and under a host's name it would be taken for a frozen host.
        with settings.database() as db:
            try:
                if db.file:
                    held.enter_context(db.lock("serve", wait=0))
            except Busy:
                raise CuratorError(f"A daemon already serves {db}. Stop it, or use PostgreSQL for several.") from None
        daemon = Daemon(settings, _listen(settings), stop)
        systemd = WatchDog()
        timers = clock.Timers(daemon.scheduler, now())
        daemon.start()
        systemd.ready()
        on_ready(daemon.heartbeat.address)
        while not stop.wait(1):
            timers.check(now())
            if daemon.is_healthy():
                systemd.ping()
        systemd.status("Stopping\nSTOPPING=1")
        stopping = threading.Thread(target=_logged("stop", daemon.stop), daemon=True)
        stopping.start()
        stopping.join(_STOPPED_WITHIN_S)
        log.info("stopped")
        held.pop_all()  # Until the process has ended, its workers may still run.


class Daemon:
    def __init__(self, settings: Settings, listener: socket.socket, stop: threading.Event) -> None:
        self.settings = settings
        self.listener = listener
        self.stopping = stop
        self.host = f"{re.sub(r'[^A-Za-z0-9-]', '', socket.gethostname().split('.')[0])[:40]}-{secrets.token_hex(3)}"
        self.db = settings.database(hosts.client_name(self.host))
        self.notifier = Notifier(settings) if settings.notify else None
        self.tracing = Tracing()
        self.worker = Worker(settings, self.db, self.host, self.tracing.tracers)
        self.queue = Queue(self.worker)
        self.heartbeat = heartbeat.Heartbeat(
            self.db, self.host, _address(listener), settings.runs_jobs, settings.heartbeat_seconds, settings.harness()
        )
        self.scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None, "coalesce": True})
        app = create_app(settings, self.db, is_ready=self.is_ready, wake=self.queue.wake.set)
        self.http = uvicorn.Server(
            uvicorn.Config(app, log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=3)
        )
        self._found_dead_host = threading.Event()
        self._dispatched_at = time.monotonic()
        self._reads_database = True
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        self.heartbeat.beat()
        self._spawn(self._beat)
        self.queue.start()
        self._spawn(self._dispatch)
        for task, trigger, when in (
            (self._fire_schedules, "cron", {"second": 0}),
            (self._collect_ended, "interval", {"seconds": 2}),
            (self.queue.recover, "interval", {"seconds": self.heartbeat.interval_s}),
            (self.queue.clear, "interval", {"minutes": 1}),
            (self._count_trials, "interval", {"minutes": 1}),
            (self._notify, "interval", {"seconds": self.heartbeat.interval_s}),
            (self._apply_retention, "interval", {"hours": 1}),
        ):
            self.scheduler.add_job(_logged(task.__name__, task), trigger, next_run_time=now(), **when)
        self.scheduler.start()
        serving = self._spawn(lambda: self.http.run([self.listener]))
        while serving.is_alive() and not self.http.started:
            time.sleep(0.02)
        about = {"address": self.heartbeat.address, "database": str(self.db), "model": self.settings.model_label()}
        log.info("started", host=self.host, version=version("memcurator"), **about)

    def stop(self) -> None:
        """Stop taking work, and give running jobs a few seconds to end.

        Those that do not end go back to the queue, and keep what they have stored.
        """
        self.worker.is_stopping = self.http.should_exit = True
        self.scheduler.shutdown(wait=False)
        self.queue.wake.set()
        deadline = time.monotonic() + _GRACE_S
        while time.monotonic() < deadline and (self.worker.active or any(t.is_alive() for t in self._threads)):
            time.sleep(0.05)
        with self.db.transaction() as session:
            dispatch.release(session, self.host)
        hosts.leave(self.db, self.host)
        self.tracing.flush()

    def is_healthy(self) -> bool:
        """Return whether all threads are alive and the dispatcher has run lately."""
        return all(t.is_alive() for t in self._threads) and time.monotonic() - self._dispatched_at < _HUNG_AFTER_S

    def is_ready(self) -> bool:
        """Return whether the daemon takes work, for which it must be able to read its database and write to it."""
        has_database = self._reads_database and self.heartbeat.is_stored()
        return has_database and self.is_healthy() and not self.stopping.is_set()

    def _spawn(self, loop: Callable[[], None]) -> threading.Thread:
        self._threads.append(thread := threading.Thread(target=loop, daemon=True))
        thread.start()
        return thread

    def _beat(self) -> None:
        while True:
            if _logged("remove_dead_hosts", self.heartbeat.remove_dead_hosts)():
                self._found_dead_host.set()
            if self.stopping.wait(self.heartbeat.interval_s):
                return
            _logged("beat", self.heartbeat.beat)()

    def _dispatch(self) -> None:
        was_woken = False
        while not self.stopping.is_set():
            self.queue.wake.clear()
            if self._found_dead_host.is_set():
                self._found_dead_host.clear()
                _logged("recover", self.queue.recover)()
            is_due = _logged("dispatch", self.queue.dispatch)()
            self._reads_database = is_due is not None
            self._dispatched_at = time.monotonic()
            # DBOS frees a worker a moment after its job has ended, so look once more soon after.
            was_woken = self.queue.wake.wait(0.05 if was_woken and is_due else 1)

    def _fire_schedules(self) -> None:
        schedule.fire_due(self.db, self.settings.timezone, now())
        self.queue.wake.set()

    def _collect_ended(self) -> None:
        """Store the conversations that hooks reported as ended. Queue a curation if a person asked to remember."""
        for agent in ended_sessions.take_in(self.settings, self.db, settle=1):
            with self.db.transaction() as session:
                jobs.request_curation(session, agent, "remember")
            self.queue.wake.set()

    def _count_trials(self) -> None:
        trials.count(self.db)

    def _notify(self) -> None:
        if self.notifier:
            self.notifier.tell(self.db, self.settings.public_url or self.heartbeat.address, now())

    def _apply_retention(self) -> None:
        retention.prune(self.db, now())
        if days := self.settings.retention_days:
            erased = retention.erase_text(self.db, now() - timedelta(days))
            if erased:
                log.info("text_erased", conversations=erased)


def _logged(name: str, task: Callable[[], object]) -> Callable[[], object]:
    """Return `task` wrapped so that an error is logged and not raised.

    A periodic task that fails, as when the database is down, then runs again at its next time.
    """

    def run() -> object:
        try:
            return task()
        except Exception as error:
            log.error("task_failed", task=name.lstrip("_"), exc_info=error)
            return None

    return run


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=512)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise CuratorError(
            f"Cannot listen on {settings.host}:{settings.port}: {cause}. Check --host and --port."
        ) from None


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
