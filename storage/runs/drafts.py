"""A run's draft, which is the message that its model is writing, and what a follower has not yet seen of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import update
from sqlalchemy.orm import Session

from memcurator.storage.database.connection import serialize
from memcurator.storage.database.tables import Job, Run, Step


@dataclass(frozen=True)
class Piece:
    """More text of the agent's message."""

    text: str
    replaces: bool
    """Whether it takes the place of the text so far: it begins a message, or, if empty, withdraws one."""


def store(session: Session, job: Job, text: str) -> None:
    serialize(session, f"conversations-{job.agent_id}")
    session.execute(update(Run).where(Run.job_id == job.id).values(draft=text))


def of(job: Job) -> str:
    """Return a job's draft. What a stopped job left is not shown."""
    return job.run.draft or "" if job.run and job.status == "running" else ""


@dataclass
class Follower:
    """Turns repeated looks at a run into its steps and the pieces of its messages, each once and in order."""

    after: int
    """The number of the last step that was given."""
    _shown: str = ""

    def news(self, job: Job, steps: Sequence[Step]) -> Iterator[Step | Piece]:
        """Yield what is new. `steps` are those after `after`, read no earlier than the job."""
        run = job.run
        if run is None:
            return
        if job.status == "running":  # A step that is newer than this look at the job waits for the next.
            steps = [step for step in steps if step.number <= run.model_calls + run.tool_calls]
        for step in steps:
            if self._shown:
                yield from self._move_to(self._whole_message(run, step))
                self._shown = ""
            self.after = step.number
            yield step
        yield from self._move_to(of(job))

    def _whole_message(self, run: Run, step: Step) -> str:
        """Return the message that a step ended. A step's text is cut short, but the reply may be a later message."""
        if step.failed or not step.text.strip():
            return ""
        return run.reply if run.reply and run.reply.startswith(self._shown) else step.text.strip()

    def _move_to(self, text: str) -> Iterator[Piece]:
        if text == self._shown:
            return
        if self._shown and text.startswith(self._shown):
            yield Piece(text[len(self._shown) :], replaces=False)
        else:
            yield Piece(text, replaces=True)
        self._shown = text
