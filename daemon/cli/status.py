"""`status`: what waits and what failed."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path

import typer

from memcurator.daemon import cron
from memcurator.daemon.cli.agent_settings import schedule_line
from memcurator.daemon.cli.context import AgentName, AsJson, find_agent, settings_of
from memcurator.daemon.cli.terminal import print_json, print_table, say, when
from memcurator.daemon.records.jobs import JobRecord
from memcurator.daemon.settings import Settings
from memcurator.storage.agents import agent_around, all_agents
from memcurator.storage.base.text import shorten, tokens
from memcurator.storage.conversations import store
from memcurator.storage.database.connection import Database
from memcurator.storage.database.tables import BUILTIN, CHAT, PENDING, UNFINISHED, Agent, Host
from memcurator.storage.inbox import lessons, proposals, ranking
from memcurator.storage.inbox.sync import sync_memory
from memcurator.storage.memory.sizes import harness_limits, loaded_tokens
from memcurator.storage.memory.validation import problems
from memcurator.storage.queue import hosts, jobs


def status(context: typer.Context, agent_name: AgentName = None, as_json: AsJson = False) -> None:
    """Show the memory, what waits for you, and what failed. Outside an agent's folder, a line for each agent."""
    settings = settings_of(context)
    with settings.database() as db:
        if agent_name or agent_around(db, Path.cwd()) or not all_agents(db):
            _of_agent(settings, db, find_agent(db, agent_name), as_json)
        else:
            _of_all(settings, db, as_json)


def _of_all(settings: Settings, db: Database, as_json: bool) -> None:
    agents = all_agents(db)
    with db.transaction() as session:
        daemons, inbox, failed = hosts.running(session), ranking.inbox_sizes(session), jobs.failing(session)
    failures = {job.agent_id: job.failure for job in failed} | {a.id: a.failure for a in agents if a.failure}
    rows = [(a, inbox.get(a.id, 0), cron.next_run(a, settings.timezone), failures.get(a.id)) for a in agents]
    if as_json:
        records = [
            {"agent": a.name, "inbox": waiting, "curated_at": a.curated_at, "next_run": slot, "failure": failure}
            for a, waiting, slot, failure in rows
        ]
        print_json({"daemons": _daemon_records(daemons), "agents": records})
        return
    _print_daemons(daemons)
    lines = ((a.name, n, when(a.curated_at), when(slot), shorten(failure or "", 80)) for a, n, slot, failure in rows)
    print_table(("agent", "inbox", "last run", "next run", "failure"), lines)


def _daemon_records(daemons: list[Host]) -> list[dict[str, object]]:
    return [{"host": host.id, "address": host.address, "seen_at": host.seen_at} for host in daemons]


def _print_daemons(daemons: list[Host]) -> None:
    if daemons:
        say(f"Daemon: running as {', '.join(f'{host.id} at {host.address}' for host in daemons)}.")
    else:
        say("Daemon: not running, so no schedule fires. See `memcurator serve` and `memcurator setup systemd`.")


def _of_agent(settings: Settings, db: Database, agent: Agent, as_json: bool) -> None:
    model = settings.model and agent.models.get("default", settings.model)
    memory = sync_memory(db, agent)
    with db.transaction() as session:
        statuses = [proposal.status for proposal in proposals.pending(session, agent)]
        waiting = len(lessons.with_status(session, agent, ["waiting"]))
        stored, unread = (
            len(store.listed(session, agent)),
            len(store.unread(session, agent, CHAT if model else BUILTIN)),
        )
        daemons, failed = hosts.running(session), jobs.failing(session, agent)
        unfinished = jobs.listed(session, agent, UNFINISHED, limit=10**6)
    inbox = {name: statuses.count(name) for name in PENDING}
    always = memory.always_loaded()
    files = [
        {"path": path, "tokens": tokens(text), "always_loaded": path in always, "problems": problems(path, text)}
        for path, text in sorted(memory.files.items(), key=lambda file: (file[0] not in always, file[0]))
    ]
    loaded, limits = loaded_tokens(memory), harness_limits(memory)
    if as_json:
        size = {"always_loaded": loaded, "budget": agent.budget, "limits": [asdict(limit) for limit in limits]}
        about = {"agent": agent.name, "folder": agent.folder, "model": model, "curated_at": agent.curated_at}
        counts = {"proposals": inbox, "waiting_lessons": waiting, "conversations": {"stored": stored, "unread": unread}}
        work = {
            "next_run": cron.next_run(agent, settings.timezone),
            "daemons": _daemon_records(daemons),
            "jobs": [JobRecord.of(job) for job in (*unfinished, *failed)],
        }
        print_json({**about, "failure": agent.failure, **work, **counts, "size": size, "files": files})
        return
    say(f"{agent.name} in {agent.folder or 'the database'}", style="bold")
    say(f"Engine: {f'the chat model {model}' if model else 'built-in'}. Last curated: {when(agent.curated_at)}.")
    say(schedule_line(agent, settings.timezone))
    _print_daemons(daemons)
    if any(host.has_model != bool(model) for host in daemons):
        say(
            f"The daemon has other settings: it uses {'the built-in engine' if model else 'a chat model'}.",
            style="yellow",
        )
    if unfinished:
        tallied = Counter(job.status for job in unfinished)
        say(f"Jobs: {', '.join(f'{count} {name}' for name, count in tallied.items())}.")
    for job in (job for job in unfinished if job.status == "paused"):
        say(f"Job {job.id} waits for an answer. See `memcurator jobs show {job.id}`.", style="yellow")
    for job in failed:
        say(f"Job {job.id} failed: {job.failure} Then: `memcurator jobs retry {job.id}`.", style="red")
    if agent.failure and all(job.failure != agent.failure for job in failed):
        say(f"The last curation failed: {agent.failure}", style="red")
    tally = ", ".join(f"{count} {name}" for name, count in inbox.items())
    say(f"Proposals: {tally}." + " Next: `memcurator review`." * bool(statuses))
    say(f"Lessons: {waiting} waiting. Conversations: {stored} stored, {unread} of them not read yet.")
    of_budget = f"of a budget of {agent.budget:,}" if agent.budget else "with no budget"
    say(f"Always loaded: {loaded:,} tokens, {of_budget}.", style="red" * (loaded > (agent.budget or loaded)))
    for limit in limits:
        say(f"  {limit}", style="red" * limit.is_passed)
    rows = [(file["path"], file["tokens"], "always" if file["always_loaded"] else "when needed") for file in files]
    if rows:
        print_table(("file", "tokens", "loaded"), rows)
    for path, text in memory.files.items():
        for problem in problems(path, text):
            say(f"{path} is invalid: {problem}.", style="yellow")
