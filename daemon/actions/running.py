"""An agent's run, as the command line, the HTTP API and the workers ask for it."""

from dataclasses import replace

from sqlalchemy.orm import Session

from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.hints import RetryJob
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Job, Pause, Run
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.queue import dispatch, hosts, jobs
from memcurator.storage.runs import agent_runs
from memcurator.storage.transcripts.remembering import asked_to_remember
from memcurator.storage.transcripts.turns import REMEMBER

_HOW = (
    "Set MEMCURATOR_MODEL to its name, with OPENAI_API_KEY for OpenAI or OPENAI_BASE_URL for another endpoint. "
    "`memcurator doctor` then tests it."
)
_NOTED = "Noted. What comes of it will wait in the inbox for a person's approval."


def checked(
    session: Session, settings: Settings, asked: agent_runs.RunRequest, secrets: frozenset[str]
) -> agent_runs.RunRequest:
    """The submission as it is stored. Raises where nobody could run it."""
    asked = replace(asked, text=agent_runs.cleaned(asked.text, secrets))
    if not asked.text:
        raise CuratorError("The text is empty. Say what the agent should do.")
    daemons = hosts.running(session)
    if _only_remembers(asked.text) or (any(host.has_model for host in daemons) if daemons else settings.model):
        return asked
    where = "the daemon has none. Restart it with one" if daemons else "none is set"
    raise CuratorError(f"A job needs a chat model, and {where}. {_HOW}")


def run(settings: Settings, db: Database, job: Job) -> list[Pause]:
    assert job.run
    if _only_remembers(job.run.text):
        revision = sync_memory(db, job.agent).revision
        with db.transaction() as session:
            agent_runs.begin(session, job, revision)
            session.get_one(Run, job.id).reply = _NOTED
        return []
    if not (endpoint := settings.endpoint(job.agent)):
        raise CuratorError(
            f"A job needs a chat model, and {job.host} had none. Restart the daemon with MEMCURATOR_MODEL set.",
            RetryJob(job.id),
        )
    # Deep Agents takes seconds to import, which a daemon that only curates need not pay.
    from memcurator.agents.runner import run as runner

    return runner.run(db, job, runner.Dependencies(endpoint, settings.embedding, settings.secrets))


def conclude(settings: Settings, waiting: list[Pause], session: Session, job: Job) -> None:
    assert job.run
    if waiting:
        agent_runs.pause(job, waiting)
        return
    dispatch.end(job)
    said = [pause.text for pause in job.run.pauses] + [job.run.text] * (job.trigger != "schedule")
    if job.run.asks_to_remember or any(asked_to_remember(text, settings.remember_phrases) is not None for text in said):
        job.result = {"curation": str(jobs.request_curation(session, job.agent, "remember", job.by).id)}


def _only_remembers(text: str) -> bool:
    return text.split(maxsplit=1)[:1] == [REMEMBER]
