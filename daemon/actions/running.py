"""An agent's run: checking a request for one, doing it in a worker, and recording its end."""

from dataclasses import replace

from sqlalchemy.orm import Session

from memcurator.agents import personal_data
from memcurator.agents.models.endpoint import PROVIDERS
from memcurator.daemon.actions.tokens import configured_secrets
from memcurator.daemon.settings import Settings
from memcurator.storage.base.errors import CuratorError
from memcurator.storage.base.hints import RetryJob
from memcurator.storage.conversations import intake
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import Agent, Job, Pause, Run
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.queue import dispatch, hosts
from memcurator.storage.runs import agent_runs, pauses
from memcurator.storage.transcripts.remembering import asked_to_remember
from memcurator.storage.transcripts.turns import REMEMBER

_HOW = (
    "Set MEMCURATOR_MODEL to its name, with OPENAI_API_KEY for OpenAI or OPENAI_BASE_URL for another endpoint. "
    "`memcurator doctor` then tests it."
)
_NOTED_FOR_USER = "Noted."
_NOTED = "Noted. What comes of it will wait in the inbox for a person's approval."


def cleaned(settings: Settings, agent: Agent, text: str) -> str:
    """Return what a person says to an agent as it is stored: without secrets, and screened for personal data."""
    return personal_data.screened(agent_runs.cleaned(text, configured_secrets(settings)), agent.pii)


def checked(settings: Settings, db: Database, agent: Agent, asked: agent_runs.RunRequest) -> agent_runs.RunRequest:
    """Return the request without secrets, as it is stored. Raise if no process has a chat model to run it."""
    asked = replace(asked, text=cleaned(settings, agent, asked.text))
    if not asked.text:
        raise CuratorError("The text is empty. Say what the agent should do.")
    agent_runs.check_metadata(asked.metadata, configured_secrets(settings))
    with db.transaction() as session:
        daemons = hosts.running(session)
    has_model = any(host.has_model for host in daemons) if daemons else settings.runs_jobs
    harnesses = [host.harness for host in daemons] if daemons else [settings.harness()]
    if agent.provider:
        has_model = not PROVIDERS[agent.provider].is_harness
    if has_model or _only_remembers(asked.text):
        return asked
    if harness := agent.provider or next(filter(None, harnesses), None):
        raise CuratorError(_needs_api(agent, harness))
    where = "the daemon has none. Restart it with one" if daemons else "none is set"
    raise CuratorError(f"A job needs a chat model, and {where}. {_HOW}")


def run(settings: Settings, db: Database, job: Job) -> list[Pause]:
    """Run the agent until it ends or pauses. Return the pauses that wait for an answer."""
    assert job.run
    if _only_remembers(job.run.text):
        revision = sync_memory(db, job.agent).revision
        with db.transaction() as session:
            agent_runs.begin(session, job, revision)
            session.get_one(Run, job.id).reply = _NOTED_FOR_USER if _is_for_end_user(job) else _NOTED
        return []
    if harness := settings.harness(job.agent):
        raise CuratorError(_needs_api(job.agent, harness), RetryJob(job.id))
    if not (endpoint := settings.endpoint(job.agent)):
        raise CuratorError(
            f"A job needs a chat model, and {job.host} had none. Restart the daemon with MEMCURATOR_MODEL set.",
            RetryJob(job.id),
        )
    # Deep Agents takes seconds to import, which a daemon that only curates need not pay.
    from memcurator.agents.runner import run as runner

    return runner.run(db, job, runner.Dependencies(endpoint, settings.embedding, settings.secrets))


def conclude(settings: Settings, waiting: list[Pause], session: Session, job: Job) -> None:
    """Pause or end a run's job. At its end, queue a curation if anyone in it asked to remember."""
    assert job.run
    if waiting:
        pauses.pause(job, waiting)
        return
    dispatch.end(job)
    said = [pause.text for pause in job.run.pauses]
    if job.trigger != "schedule":
        said.append(job.run.text)
    person_asked = any(asked_to_remember(text, settings.remember_phrases) is not None for text in said)
    curation = intake.queue_if_asked(session, job.agent, remember=job.run.asks_to_remember or person_asked, by=job.by)
    if curation:
        job.result = {"curation": str(curation.id)}


def _needs_api(agent: Agent, harness: str) -> str:
    apis = ", ".join(name for name, kind in PROVIDERS.items() if not kind.is_harness)
    if agent.provider:
        how = "Choose one with `memcurator agents set --provider NAME --model NAME`."
    else:
        how = "Start the daemon with MEMCURATOR_PROVIDER and MEMCURATOR_MODEL set to one."
    return f"A job needs an API provider ({apis}), and {harness} only curates. {how}"


def _only_remembers(text: str) -> bool:
    return text.split(maxsplit=1)[:1] == [REMEMBER]


def _is_for_end_user(job: Job) -> bool:
    assert job.run
    return job.run.thread.user not in (None, *job.agent.teachers)
