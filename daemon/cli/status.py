"""`status`: show what waits and what failed."""

from collections import Counter
from dataclasses import asdict

import typer

from memcurator.daemon import cron
from memcurator.daemon.actions import agents, private_files
from memcurator.daemon.actions.private_files import Beside
from memcurator.daemon.actions.status import AgentStatus, AgentSummary, daemons, of_agent, of_all
from memcurator.daemon.cli.agent_settings import schedule_line, unattended_line
from memcurator.daemon.cli.context import AgentName, AsJson, find_agent, settings_of
from memcurator.daemon.cli.preferences import say_pending
from memcurator.daemon.cli.terminal import print_json, print_table, say, warn, when
from memcurator.daemon.records.jobs import JobRecord
from memcurator.daemon.settings import Settings
from memcurator.storage.base.text import counted, shorten, tokens
from memcurator.storage.database.tables import Agent, Host
from memcurator.storage.memory.layout import Memory, role
from memcurator.storage.memory.sizes import harness_limits, loaded_tokens
from memcurator.storage.memory.validation import problems


def status(context: typer.Context, agent_name: AgentName = None, as_json: AsJson = False) -> None:
    """Show the memory's size, waiting proposals and failures. Outside an agent's folder, list all agents."""
    settings = settings_of(context)
    with settings.database() as db:
        running = daemons(db)
        if agents.find(db, agent_name) is None and (summaries := of_all(settings, db)):
            _print_all(summaries, running, as_json)
            return
        found = of_agent(settings, db, find_agent(db, agent_name))
        beside = private_files.beside(settings, db, found.agent, found.memory)
    for problem in beside.problems:
        warn(problem)
    if as_json:
        print_json(_as_record(settings, found, running) | {"harnesses": _load_records(beside)})
    else:
        _print_agent(settings, found, running)
        _print_beside(beside)


def _print_all(summaries: list[AgentSummary], running: list[Host], as_json: bool) -> None:
    if as_json:
        records = [
            {
                "agent": one.agent.name,
                "inbox": one.inbox,
                "curated_at": one.agent.curated_at,
                "next_run": one.next_run,
                "failure": one.failure,
            }
            for one in summaries
        ]
        print_json({"daemons": _daemon_records(running), "agents": records})
        return
    _print_daemons(running)
    rows = (
        (one.agent.name, one.inbox, when(one.agent.curated_at), when(one.next_run), shorten(one.failure or "", 80))
        for one in summaries
    )
    print_table(("agent", "inbox", "last run", "next run", "failure"), rows)


def _as_record(settings: Settings, found: AgentStatus, running: list[Host]) -> dict[str, object]:
    agent, memory = found.agent, found.memory
    files, core = _file_records(memory), memory.core().files
    return {
        "agent": agent.name,
        "folder": agent.folder,
        "model": found.model,
        "curated_at": agent.curated_at,
        "failure": agent.failure,
        "next_run": cron.next_run(agent, settings.timezone),
        "daemons": _daemon_records(running),
        "jobs": [JobRecord.of(job) for job in found.unfinished_jobs + found.failed_jobs],
        "proposals": found.proposals,
        "waiting_lessons": found.waiting_lessons,
        "pending_preferences": found.pending_preferences,
        "conversations": {"stored": found.stored_conversations, "unread": found.unread_conversations},
        "size": {
            "always_loaded": loaded_tokens(memory),
            "budget": agent.budget,
            "limits": [asdict(limit) for limit in harness_limits(memory)],
        },
        "files": [file for file in files if file["path"] in core],
        "rule_files": [file for file in files if file["path"] not in core],
    }


def _daemon_records(running: list[Host]) -> list[dict[str, object]]:
    return [{"host": host.id, "address": host.address, "seen_at": host.seen_at} for host in running]


def _file_records(memory: Memory) -> list[dict[str, object]]:
    always = memory.always_loaded()
    return [
        {"path": path, "tokens": tokens(text), "always_loaded": path in always, "problems": problems(path, text)}
        for path, text in sorted(memory.files.items(), key=lambda file: (file[0] not in always, file[0]))
    ]


def _print_agent(settings: Settings, found: AgentStatus, running: list[Host]) -> None:
    agent = found.agent
    say(f"{agent.name} in {agent.folder or 'the database'}", style="bold")
    harness = settings.harness(agent)
    engine = f"the chat model {found.model}" if found.model else "built-in"
    if harness:
        engine = harness if found.model == harness else f"{engine}, through {harness}"
    say(f"Engine: {engine}. Last curated: {when(agent.curated_at)}.")
    say(schedule_line(agent, settings.timezone))
    if harness:
        say(unattended_line(agent, harness))
    _print_daemons(running)
    others = (host for host in running if (host.has_model, host.harness) != (settings.runs_jobs, settings.harness()))
    if not agent.provider and (other := next(others, None)):
        say(f"The daemon has other settings: it uses {_engine_of(other, agent)}.", style="yellow")
    _print_jobs(found)
    tally = ", ".join(f"{count} {name}" for name, count in found.proposals.items())
    next_step = " Next: `memcurator review`." if any(found.proposals.values()) else ""
    say(f"Proposals: {tally}.{next_step}")
    say_pending(found.pending_preferences)
    say(f"Lessons: {found.waiting_lessons} waiting.")
    reader = harness or ("the chat model" if found.model else "the built-in engine")
    unread = f"{found.unread_conversations} of them not read yet by {reader}"
    next_step = " Next: `memcurator curate`." if found.unread_conversations else ""
    say(f"Conversations: {found.stored_conversations} stored, {unread}.{next_step}")
    _print_memory(found.memory, agent.budget)


def _engine_of(host: Host, agent: Agent) -> str:
    if host.harness and host.harness == agent.unattended:
        return host.harness
    return "a chat model" if host.has_model else "the built-in engine"


def _print_daemons(running: list[Host]) -> None:
    if running:
        say(f"Daemon: running as {', '.join(f'{host.id} at {host.address}' for host in running)}.")
    else:
        say("Daemon: not running, so no schedule fires. See `memcurator serve` and `memcurator setup systemd`.")


def _print_jobs(found: AgentStatus) -> None:
    if found.unfinished_jobs:
        counts = Counter(job.status for job in found.unfinished_jobs)
        say(f"Jobs: {', '.join(f'{count} {name}' for name, count in counts.items())}.")
    for job in found.unfinished_jobs:
        if job.status == "paused":
            say(f"Job {job.id} waits for an answer. See `memcurator jobs show {job.id}`.", style="yellow")
    for job in found.failed_jobs:
        say(f"Job {job.id} failed: {job.failure} Then: `memcurator jobs retry {job.id}`.", style="red")
    failure = found.agent.failure
    if failure and all(job.failure != failure for job in found.failed_jobs):
        say(f"The last curation failed: {failure}", style="red")


def _print_memory(memory: Memory, budget: int | None) -> None:
    loaded = loaded_tokens(memory)
    of_budget = f"of a budget of {budget:,}" if budget else "with no budget"
    say(f"Always loaded: {loaded:,} tokens, {of_budget}.", style="red" if budget and loaded > budget else "")
    for limit in harness_limits(memory):
        say(f"  {limit}", style="red" if limit.is_exceeded else "")
    files = _file_records(memory)
    if files:
        rows = ((file["path"], file["tokens"], _when_loaded(memory, file)) for file in files)
        print_table(("file", "tokens", "loaded"), rows)
    for path, text in memory.files.items():
        for problem in problems(path, text):
            say(f"{path} is invalid: {problem}.", style="yellow")


def _when_loaded(memory: Memory, file: dict[str, object]) -> str:
    if file["always_loaded"]:
        return "always"
    if role(str(file["path"])) == "source":
        return "through the files generated from it"
    patterns = memory.reach(str(file["path"])).patterns
    return f"for {shorten(', '.join(patterns), 60)}" if patterns else "when needed"


def _load_records(beside: Beside) -> list[dict[str, object]]:
    return [
        {"harness": one.harness.name, "project": one.project, "personal": one.personal, "automatic": one.automatic}
        for one in beside.loads
    ]


def _print_beside(beside: Beside) -> None:
    if beside.loads:
        say()
        rows = ((one.harness.title, one.total, one.project, one.personal, one.automatic) for one in beside.loads)
        print_table(("harness", "always loads", "of the project", "of your own files", "of its automatic memory"), rows)
    for verb, pairs in (("may contradict", beside.contradictions), ("repeats", beside.repeats)):
        for note, entry in pairs:
            say(f"{note.file} {verb} {entry.ref.path}:{entry.start + 1}: {shorten(note.text, 80)}", style="yellow")
    print_offers(beside)


def print_offers(beside: Beside) -> None:
    """Say how many rules of the automatic memory wait to be offered, if any do."""
    if beside.offers:
        titles = " and ".join(dict.fromkeys(note.harness.title for note in beside.offers))
        rules = counted(len(beside.offers), "rule")
        say(f"The automatic memory of {titles} has {rules} that the project lacks. See `memcurator share`.")
