"""`status`: what waits and what failed."""

from dataclasses import asdict

import typer

from memcurator.daemon.cli.context import AgentName, AsJson, opened, settings_of
from memcurator.daemon.cli.terminal import print_json, print_table, say, when
from memcurator.storage import lessons, proposals
from memcurator.storage.approval import current_memory
from memcurator.storage.conversations import store
from memcurator.storage.memory.sizes import harness_limits, loaded_tokens
from memcurator.storage.memory.validation import problems
from memcurator.storage.tables import BUILTIN, CHAT, PENDING
from memcurator.storage.text import tokens


def status(context: typer.Context, agent_name: AgentName = None, as_json: AsJson = False) -> None:
    """Show the memory, what waits for you, and what failed."""
    model = settings_of(context).model
    with opened(context, agent_name) as (db, agent):
        memory = current_memory(db, agent)
        with db.transaction() as session:
            statuses = [proposal.status for proposal in proposals.with_status(session, agent)]
            waiting = len(lessons.with_status(session, agent, ["waiting"]))
            stored, unread = (
                len(store.listed(session, agent)),
                len(store.unread(session, agent, CHAT if model else BUILTIN)),
            )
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
        print_json({**about, "failure": agent.failure, **counts, "size": size, "files": files})
        return
    say(f"{agent.name} in {agent.folder}", style="bold")
    say(f"Engine: {f'the chat model {model}' if model else 'built-in'}. Last curated: {when(agent.curated_at)}.")
    if agent.failure:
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
