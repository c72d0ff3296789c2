"""Says what a curation read, what it proposed, and why it proposed no more."""

from memcurator.agents.curator.run import Request
from memcurator.daemon.actions.curating import CurationResult
from memcurator.storage.base.text import counted
from memcurator.storage.database.tables import BUILTIN, Agent, Proposal
from memcurator.storage.memory.harnesses import HARNESSES


def summary(agent: Agent, curation: CurationResult, request: Request, listed: list[Proposal]) -> list[str]:
    """Return the lines that follow the `listed` proposals."""
    lines = [] if request.sources == () else [_what_was_read(agent, curation, request)]
    if curation.read.active:
        still = counted(curation.read.active, "conversation is", "conversations are")
        minutes = request.idle.total_seconds() / 60
        lines.append(
            f"{still} left for later, until idle for {minutes:g} minutes. `memcurator remember` reads the latest now."
        )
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
    if listed:
        statuses = [proposal.status for proposal in listed]
        tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
        lines.append(f"{counted(len(listed), 'proposal')}: {tally}.")
    elif curation.read.human_turns and not curation.unproposed_lessons and not curation.preferences:
        lines.append("Nothing to propose: no lasting lesson was found.")
    else:
        lines.append("Nothing to propose.")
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
