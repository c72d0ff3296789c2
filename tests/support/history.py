"""Conversations of a coding agent, with commands that fail and work."""

from datetime import UTC, datetime, timedelta

from support.project import claude, write_lines


def ran(command, output="", *, fails=False):
    """A shell call and its result."""
    return command, output, fails


def answered(text):
    """The agent's words at the end of its turn."""
    return claude(text, "assistant")


def code(project, *steps, day=None, cwd="/repo"):
    """Write a Claude Code transcript. A step is what the person typed, `ran` or `answered`. Each is a day later."""
    project.count += 1
    name = f"session{project.count}"
    start = datetime(2026, 1, 4, 9, tzinfo=UTC) + timedelta(days=day or project.count)
    records = []
    for number, step in enumerate(steps):
        about = {"sessionId": name, "cwd": cwd, "timestamp": (start + timedelta(minutes=number)).isoformat()}
        if isinstance(step, str):
            records += [claude(step, **about), claude("Working on it.", "assistant", **about)]
            continue
        if isinstance(step, dict):
            records.append(step | about)
            continue
        command, output, fails = step
        use = {"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": output, "is_error": fails}
        records += [claude([use], "assistant", **about), claude([result], **about)]
    return write_lines(project.transcripts / f"{name}.jsonl", records)
