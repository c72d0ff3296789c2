"""Says what a curation read, what it proposed, and why it proposed no more."""

from datetime import timedelta

from memcurator.agents.curator.run import Request
from memcurator.daemon.actions.curating import CurationResult, Outcome
from memcurator.storage.base.text import counted
from memcurator.storage.database.tables import BUILTIN, Agent
from memcurator.storage.memory.harnesses import HARNESSES

HOW_TO_READ_NOW = "To read without waiting: `MEMCURATOR_IDLE_MINUTES=0 memcurator curate`."


def left_for_later(active: int, idle: timedelta) -> str:
    still = counted(active, "conversation is", "conversations are")
    return f"{still} left for later, until idle for {idle.total_seconds() / 60:g} minutes."


def summary(agent: Agent, curation: CurationResult, request: Request, outcome: Outcome) -> list[str]:
    """Return the lines that follow the outcome's proposals."""
    listed = outcome.proposals
    lines = [] if request.sources == () else [_what_was_read(agent, curation, request)]
    if curation.read.active:
        lines.append(f"{left_for_later(curation.read.active, request.idle)} {HOW_TO_READ_NOW}")
    if curation.read.from_programs and not curation.read.conversations:
        lines.append(
            f"Skipped {counted(curation.read.from_programs, 'conversation')} that a program started, as with "
            "`claude -p` or `codex exec`. MEMCURATOR_LEARN_FROM_PROGRAMS=true learns from those too."
        )
    lines += [
        f"{counted(count, 'lesson')} not proposed: {why.rstrip('.')}."
        for why, count in curation.unproposed_lessons.items()
    ]
    if curation.unproposed_lessons:
        lines[-1] += " See `memcurator lessons list`."
    for failure in curation.recurring_failures:
        worked = f" Then this worked: `{failure.fix}`." if failure.fix else ""
        lines.append(f"`{failure.command}` failed in {failure.conversations} conversations ({failure.error}).{worked}")
    if curation.preferences:
        lines.append(f"{counted(curation.preferences, 'new preference')} for single users.")
    if outcome.supported:
        noun = "proposal" if len(outcome.supported) == 1 else "proposals"
        lines.append(f"Added to {noun} {', '.join(map(str, outcome.supported))} as evidence.")
    if listed:
        statuses = [proposal.status for proposal in listed]
        tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
        lines.append(f"{counted(len(listed), 'proposal')}: {tally}.")
    elif not outcome.supported:
        found_none = curation.read.human_turns and not curation.unproposed_lessons and not curation.preferences
        lines.append("Nothing to propose: no lasting lesson was found." if found_none else "Nothing to propose.")
    if curation.usage.calls:
        lines.append(f"{curation.usage}.")
    if curation.engine == BUILTIN and (curation.read.human_turns or listed):
        lines.append("The built-in engine sent nothing anywhere, and takes only plain standing instructions.")
        if not agent.provider_from:
            lines.append(
                "With MEMCURATOR_MODEL set, or a coding agent as --provider, a chat model also learns from what you "
                "keep correcting and from failed commands."
            )
    return lines


def _what_was_read(agent: Agent, curation: CurationResult, request: Request) -> str:
    if curation.read.conversations:
        turns = counted(curation.read.human_turns, "new human turn")
        return f"Read {counted(curation.read.conversations, 'conversation')} with {turns}."
    if curation.read.transcripts and (curation.read.active or curation.read.from_programs):
        return f"Found {counted(curation.read.transcripts, 'transcript')}."
    if curation.read.transcripts or request.sources is not None:
        return f"Found {counted(curation.read.transcripts, 'transcript')}, with nothing new to read."
    if not agent.folder:
        return "Found no new conversation."
    *others, last = (harness.title for harness in HARNESSES)
    return f"Found no conversation of {', '.join(others)} or {last} in this folder. Name a transcript with --from PATH."
