"""`--wait`: print a run's steps and words as they come, and then its reply or its question."""

import sys
from contextlib import suppress

import typer

from memcurator.daemon.actions import following, jobs
from memcurator.daemon.cli.job_display import pause_lines, print_job, step_line
from memcurator.daemon.cli.terminal import note, say
from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.text import counted, visible
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Job, Step
from memcurator.storage.runs.drafts import Piece


class _Commentary:
    """Prints a run's steps, and the agent's words as they come, on stderr."""

    def __init__(self) -> None:
        self.said = ""
        """The last message that came in pieces."""
        self._is_mid_line = False

    def show(self, news: Step | Piece) -> None:
        if isinstance(news, Step):
            self.end_line()
            note(step_line(news))
            return
        if news.replaces:
            if self._is_mid_line:
                self.end_line()
                note("(That text was withdrawn.)", "yellow")
            self.said = ""
        if news.text:
            print(visible(news.text), end="", file=sys.stderr, flush=True)
            self.said += news.text
            self._is_mid_line = True

    def end_line(self) -> None:
        if self._is_mid_line:
            print(file=sys.stderr)
        self._is_mid_line = False


def wait_for(settings: Settings, db: Database, job: Job, as_json: bool) -> None:
    commentary = _Commentary()
    try:
        job = following.follow(
            settings,
            db,
            job,
            on_news=commentary.show,
            on_retry=lambda cause: note(f"{cause} The job will be tried again.", "yellow"),
        )
    except KeyboardInterrupt:
        commentary.end_line()
        with suppress(CuratorError):
            jobs.cancel(db, job.id)
        note(f"Cancelled job {job.id}. `memcurator jobs retry {job.id}` goes on with it.")
        raise typer.Exit(130) from None
    assert job.run
    _, steps = jobs.with_steps(db, job.id)
    if as_json:
        print_job(job, steps, as_json)
    elif job.status == "done":
        is_on_screen = commentary.said == job.run.reply and sys.stdout.isatty() and sys.stderr.isatty()
        if not is_on_screen:
            say(job.run.reply or "")
        note(f"Job {job.id} is done. To go on, pass --thread {job.run.thread.name}.", "dim")
    else:
        for line in pause_lines(job):
            say(line)
    if job.run.proposals:
        note(f"Its writes to the memory wait in `memcurator review --agent {job.agent.name}`.")
    if job.result.get("curation") and not jobs.is_daemon_running(db):
        note(f"A curation is queued, and no daemon runs. `memcurator curate --agent {job.agent.name}` does it now.")
    if job.status in ("failed", "cancelled"):
        message = f"Job {job.id} failed. {job.failure}" if job.failure else f"Job {job.id} was cancelled."
        if steps:
            message += f" `memcurator jobs show {job.id}` has its {counted(len(steps), 'step')}."
        raise CuratorError(message)
